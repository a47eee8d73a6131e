//! The flags that give the bases' sizes, or name built-in elements.

use std::ops::RangeInclusive;

use basisjit::{Cell, CellQuadrature, DenseShape, Element, Shape, Space};
use itertools::iproduct;

use super::values::{Count, numbers, parse_count, parse_range};
use super::{Family, choice, or};
use crate::WrongCall;

const CELLS: [Cell; 3] = [Cell::Triangle, Cell::Tetrahedron, Cell::Prism];
pub const SPACES: [(&str, Space); 3] = [("h1", Space::H1), ("hdiv", Space::HDiv), ("hcurl", Space::HCurl)];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Basis {
    /// In the dense family, P and Q are totals.
    pub shape: Shape,
    pub space: Space,
    /// Of a built-in element.
    pub cell: Option<Cell>,
}

impl Basis {
    pub fn dense_shape(&self) -> DenseShape {
        let Shape { dim, p, q, num_comp } = self.shape;
        DenseShape { dim, p, q, num_comp }
    }
}

#[derive(clap::Args)]
pub struct Bases {
    /// Dimensions [default: 3, or 2 for remap]
    #[arg(long, value_delimiter = ',', value_parser = parse_range)]
    dim: Vec<RangeInclusive<usize>>,
    /// Nodes along each direction, which is the degree plus one; for dense, all of an element's
    #[arg(long, value_delimiter = ',', value_parser = parse_range, required_unless_present = "cell")]
    p: Vec<RangeInclusive<usize>>,
    /// Quadrature points, likewise: numbers, or p, p+1, p-1 and so on [default: p+1 for tensor, else p]
    #[arg(long, value_delimiter = ',', value_parser = parse_count)]
    q: Vec<Count>,
    /// For dense and points: the cells of built-in elements, in place of --dim, --p and --q
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = choice(CELLS.map(|cell| (cell.name(), cell))))]
    #[arg(requires = "degree", conflicts_with_all = ["dim", "p", "q", "weights"])]
    cell: Vec<Cell>,
    /// Those elements' degrees
    #[arg(long, value_delimiter = ',', value_parser = parse_range, requires = "cell", conflicts_with = "p")]
    degree: Vec<RangeInclusive<usize>>,
    /// The degrees of their quadrature [default: twice the element's]
    #[arg(long, value_delimiter = ',', value_parser = parse_range, requires = "cell", conflicts_with = "p")]
    quadrature_degree: Vec<RangeInclusive<usize>>,
    /// For dense. Its built-in elements are Lagrange, Raviart-Thomas and Nédélec [default: as --op needs, else h1]
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = choice(SPACES))]
    space: Vec<Space>,
    /// Components
    #[arg(long, value_delimiter = ',', value_parser = parse_range, default_value = "1")]
    num_comp: Vec<RangeInclusive<usize>>,
}

impl Bases {
    pub fn spaces(&self, default: &[Space]) -> Vec<Space> {
        or(&self.space, &or(default, &[Space::H1]))
    }

    /// Visits every combination, up to the first that is past a limit.
    pub fn for_each(
        &self,
        family: Family,
        spaces: &[Space],
        mut visit: impl FnMut(Basis) -> Result<(), WrongCall>,
    ) -> Result<(), WrongCall> {
        if family != Family::Dense && !(self.space.is_empty() && self.quadrature_degree.is_empty()) {
            return Err(WrongCall::new("--space and --quadrature-degree are for the family dense"));
        }
        if !matches!(family, Family::Dense | Family::Points) && !self.cell.is_empty() {
            return Err(WrongCall::new("--cell is for the families dense and points"));
        }
        let mut with_sizes = |[dim, p, q]: [usize; 3], space, cell| {
            numbers(&self.num_comp).try_for_each(|num_comp| {
                let basis = Basis { shape: Shape { dim, p, q, num_comp }, space, cell };
                if family == Family::Dense {
                    basis.dense_shape().validate()
                } else {
                    basis.shape.validate()
                }?;
                visit(basis)
            })
        };

        let default_dim = if family == Family::Remap { 2 } else { 3 };
        let dims = or(&self.dim, &[default_dim..=default_dim]);
        let counts = or(&self.q, &[Count::FromP((family == Family::Tensor).into())]);
        for (dim, p, count, &space) in iproduct!(numbers(&dims), numbers(&self.p), &counts, spaces) {
            count.for_p(p).try_for_each(|q| with_sizes([dim, p, q], space, None))?;
        }
        for (&cell, degree, &space) in iproduct!(&self.cell, numbers(&self.degree), spaces) {
            let element = match space {
                Space::HDiv => Element::raviart_thomas(cell, degree),
                Space::HCurl => Element::nedelec(cell, degree),
                _ => Element::lagrange(cell, degree),
            }?;
            if family == Family::Points {
                with_sizes([cell.dim(), degree + 1, degree + 1], space, Some(cell))?;
                continue;
            }
            for exact_to in numbers(&or(&self.quadrature_degree, &[2 * degree..=2 * degree])) {
                let q = CellQuadrature::of_degree(cell, exact_to)?.num_points();
                with_sizes([cell.dim(), element.num_unknowns(), q], space, Some(cell))?;
            }
        }
        Ok(())
    }
}
