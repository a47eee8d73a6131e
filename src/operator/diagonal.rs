//! An operator's diagonal, by sum factorization: Σ over points of coefficient × ∂φ × ∂′φ is a transposed basis whose tables
//! are products of the basis's own, entry by entry.

use itertools::iproduct;

use super::Operator;
use crate::device::{Arrays, BasisKernel, Buffer, Row, TensorKernel, chunks};
use crate::error::{Result, require};
use crate::math::Matrix;
use crate::physics::DiagonalTerm;
use crate::spec::{Scalar, TensorTables};

impl<T: Scalar> Operator<T> {
    /// The diagonal of its matrix, for Jacobi and Chebyshev smoothers. A Dirichlet unknown has 1, and any other that
    /// is in no element 0.
    ///
    /// The physics must be linear in the field. Where one element has a global node twice, as across a period of one
    /// element, the coupling between the two is left out.
    pub fn diagonal(&self) -> Result<Buffer<T>> {
        let (device, spec, num_elem) = (self.device(), &self.kernel.spec, self.restriction.num_elem());
        require!(
            spec.expression.is_linear(),
            "the physics is not linear in the field, so the operator has no diagonal; take that of its linearization"
        );
        let (shape, terms) = (spec.shape(), DiagonalTerm::of(&spec.expression));
        let sums =
            terms.iter().map(|&term| (TensorKernel::new(spec.diagonal_sum(term)), self.products(term)));
        let (sums, at_once) = (sums.collect::<Vec<_>>(), DiagonalTerm::comps_at_once(&spec.expression));
        let per_elem = at_once * DiagonalTerm::all_pairs(&spec.expression).len() * shape.num_points();

        let chunks = chunks(device, num_elem, per_elem);
        let mut coefficients =
            device.zeros(chunks.clone().next().map_or(0, |elems| elems.len()) * per_elem)?;
        let mut local = device.zeros(self.restriction.shape.local_len())?;
        for (first_comp, elems) in iproduct!((0..shape.num_comp).step_by(at_once), chunks) {
            self.kernel.diagonal_coefficients(
                &self.call(),
                (elems.clone(), first_comp),
                &mut coefficients,
            )?;
            let mut start = 0;
            for (comp, (kernel, tables)) in iproduct!(first_comp..first_comp + at_once, &sums) {
                let [first, end] =
                    [elems.start, elems.end].map(|elem| (comp * num_elem + elem) * shape.num_nodes());
                let part = start..start + elems.len() * kernel.values_per_elem().0;
                start = part.end;
                kernel.apply(
                    tables,
                    Arrays::new(device, coefficients.slice(part)?, local.slice_mut(first..end)?)?,
                )?;
            }
        }
        let mut diagonal = self.restriction.gather().transpose().evaluate(&local)?;
        self.dirichlet
            .iter()
            .try_for_each(|fixed| fixed.constrain(device, Row::Constant(1.0), diagonal.view_mut()))?;
        Ok(diagonal)
    }

    fn products(&self, term: DiagonalTerm) -> TensorTables {
        let (TensorTables { interp: b, grad: g }, spec) = (&self.kernel.tables.matrices, &self.kernel.spec);
        let factors = match term {
            DiagonalTerm::Values | DiagonalTerm::Mixed => [(b, b), (b, g)],
            DiagonalTerm::Squares => [(b, b), (g, g)],
            DiagonalTerm::Crossed => [(b, g), (b, b)],
        };
        let [interp, grad] = factors.map(|(first, second)| {
            Matrix::from_fn(spec.q, spec.p, |row, col| first.at(row, col) * second.at(row, col))
        });
        TensorTables { interp, grad }
    }
}
