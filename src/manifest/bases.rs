//! The bases that a selection names, by their sizes or as built-in elements.

use itertools::iproduct;

use super::keys::{Problem, Selection, blame, or};
use super::ops::Family;
use super::values::{Count, numbers, numbers_or};
use crate::element::{CellQuadrature, Element, Space};
use crate::spec::{Cell, Shape, check_dense_len, check_dim, check_num_comp, check_points_1d, check_stride};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Basis {
    /// In the dense family, P and Q are totals.
    pub shape: Shape,
    pub space: Space,
    /// Of a built-in element.
    pub cell: Option<Cell>,
    pub leading_dims: (usize, usize),
}

type Visit<'a> = &'a mut dyn FnMut(Basis) -> Result<(), Problem>;

impl Selection {
    /// Visits every combination, up to the first that is past a limit.
    pub fn for_each_basis(&self, spaces: &[Space], visit: Visit) -> Result<(), Problem> {
        if self.has("cell") {
            self.for_each_element(spaces, visit)
        } else {
            self.for_each_size(spaces, visit)
        }
    }

    fn for_each_size(&self, spaces: &[Space], visit: Visit) -> Result<(), Problem> {
        let (lists, default_dim) = (&self.lists, if self.family == Family::Remap { 2 } else { 3 });
        let (dims, ps) = (numbers_or(&lists.dim, [default_dim]), numbers_or(&lists.p, [1]));
        let counts =
            or(&lists.q, &[Count::FromP(matches!(self.family, Family::Tensor | Family::Operator).into())]);
        for (dim, p, count, &space) in iproduct!(dims, ps, &counts, spaces) {
            let check_len = |name, len| match self.family {
                Family::Dense => check_dense_len(name, len),
                _ => check_points_1d(name, len, dim),
            };
            blame("dim", check_dim(dim))?;
            blame("p", check_len("P", p))?;
            for q in count.for_p(p) {
                blame(if self.has("q") { "q" } else { "p" }, check_len("Q", q))?;
                self.for_each_field([dim, p, q], space, None, visit)?;
            }
        }
        Ok(())
    }

    fn for_each_element(&self, spaces: &[Space], visit: Visit) -> Result<(), Problem> {
        let lists = &self.lists;
        for (&cell, degree, &space) in iproduct!(&lists.cell, numbers(&lists.degree), spaces) {
            let element = match space {
                Space::H1 => Element::lagrange(cell, degree),
                Space::HDiv => Element::raviart_thomas(cell, degree),
                Space::HCurl => Element::nedelec(cell, degree),
            };
            let p = blame("degree", element)?.num_unknowns();
            if self.family == Family::Points {
                self.for_each_field([cell.dim(), degree + 1, degree + 1], space, Some(cell), visit)?;
                continue;
            }
            for exact_to in numbers_or(&lists.quadrature_degree, [2 * degree]) {
                let q = blame("quadrature_degree", CellQuadrature::of_degree(cell, exact_to))?.num_points();
                self.for_each_field([cell.dim(), p, q], space, Some(cell), visit)?;
            }
        }
        Ok(())
    }

    fn for_each_field(
        &self,
        [dim, p, q]: [usize; 3],
        space: Space,
        cell: Option<Cell>,
        visit: Visit,
    ) -> Result<(), Problem> {
        let (lists, usual_comps) = (&self.lists, if self.family == Family::Locate { dim } else { 1 });
        for (num_comp, at_nodes, at_points) in iproduct!(
            numbers_or(&lists.num_comp, [usual_comps]),
            numbers_or(&lists.node_stride, [p]),
            numbers_or(&lists.point_stride, [q]),
        ) {
            blame("num_comp", check_num_comp(num_comp))?;
            blame("node_stride", check_stride("the nodal values", at_nodes, "P", p))?;
            blame("point_stride", check_stride("the values at the points", at_points, "Q", q))?;
            visit(Basis {
                shape: Shape { dim, p, q, num_comp },
                space,
                cell,
                leading_dims: (at_nodes, at_points),
            })?;
        }
        Ok(())
    }
}
