//! A basis's functions at a batch of points.
//!
//! A function is a product of three *factors*, along x, y and z. One that the cell lacks is 1. On a non-tensor cell, the
//! first is a polynomial of the simplex's lattice, with a slope for each of its axes, and the second that of a prism's layer.

use std::sync::Arc;

use super::batch::BATCH;
use crate::cpu::contraction::{inlined, with_const};
use crate::cpu::number::Numeric;
use crate::cpu::simd::Vector;
use crate::math::lattice;
use crate::physics::Number;
use crate::spec::{Cell, MAX_LAGRANGE_DEGREE, PointEval, PointTables, PointWeights, PointsSpec};

pub(super) struct Functions {
    pub spec: PointsSpec,
    tables: Arc<PointTables>,
    /// For each factor, how many there are.
    pub lens: [usize; 3],
    /// Of the first factor. The others have one each.
    pub num_slopes: usize,
    /// For a vector of points, where each factor has its values, which its slopes follow; and the end.
    pub starts: [usize; 4],
    lattice: Vec<[usize; 3]>,
}

/// From `[row][point]` of a batch to the factors of so many vectors.
pub(super) type Tabulate = fn(&Functions, &[f64], usize, &mut [f64]);

impl Functions {
    pub fn new(spec: PointsSpec, tables: Arc<PointTables>) -> Self {
        let degree = spec.p - 1;
        let (lens, num_slopes) = match spec.cell() {
            Some(cell) => ([cell.layer_nodes(degree), cell.layers(degree), 1], cell.simplex_dim()),
            None => ([0, 1, 2].map(|axis| if axis < spec.dim { spec.p } else { 1 }), 1),
        };
        let mut starts = [0; 4];
        for (factor, slopes) in [num_slopes, 1, 1].into_iter().enumerate() {
            starts[factor + 1] =
                starts[factor] + lens[factor] * (1 + slopes * usize::from(spec.eval.has_grad()));
        }
        let lattice = spec.cell().into_iter().flat_map(|cell| lattice(cell.simplex_dim(), degree)).collect();
        Self { spec, tables, lens, num_slopes, starts, lattice }
    }

    #[inline(always)]
    fn at<N: Number, const SLOPES: bool>(&self, position: impl Fn(usize) -> N, factors: &mut [N]) {
        let Self { spec, tables, .. } = self;
        for factor in 0..3 {
            let (values, slopes) =
                factors[self.starts[factor]..self.starts[factor + 1]].split_at_mut(self.lens[factor]);
            let axis = match spec.cell() {
                Some(_) if factor == 0 => {
                    self.on_lattice::<N, SLOPES>(&position, values, slopes);
                    continue;
                }
                Some(cell) => (factor == 1 && cell == Cell::Prism).then_some(2),
                None => (factor < spec.dim).then_some(factor),
            };
            let Some(axis) = axis else {
                values[0] = N::from(1.0);
                slopes.fill(N::from(0.0));
                continue;
            };
            if spec.weights == PointWeights::Given {
                for (node, value) in values.iter_mut().enumerate() {
                    *value = position(axis * spec.p + node);
                }
            } else {
                // Unrolled, it takes half as long. That matters beside the values' sums, but not beside a gradient's.
                let x = position(axis);
                with_const!(
                    if !SLOPES && tables.are_anchored() { values.len() } else { 0 },
                    P in [3, 4, 5, 6, 7, 8, 9, 10, 11, 12] => tables.lagrange::<N, false>(x, &mut values[..P], slopes),
                    else tables.tabulate::<N, SLOPES>(x, values, slopes)
                );
            }
            if spec.eval == PointEval::Source {
                for (value, &scale) in values.iter_mut().zip(&tables.node_factors) {
                    *value = *value * scale;
                }
            }
        }
    }

    /// The Lagrange polynomials of equally spaced nodes. Each is the product, over the barycentric coordinates λ and
    /// their entries m of the index, of ∏ (degree λ − j) / (j + 1) for j < m.
    #[inline(always)]
    fn on_lattice<N: Number, const SLOPES: bool>(
        &self,
        position: &impl Fn(usize) -> N,
        values: &mut [N],
        slopes: &mut [N],
    ) {
        let (degree, dim, zero) = (self.spec.p - 1, self.num_slopes, N::from(0.0));
        let [x, y, z] = [position(0), position(1), if dim == 3 { position(2) } else { zero }];
        // With their slopes in λ.
        let mut products = [[[N::from(1.0), zero]; MAX_LAGRANGE_DEGREE + 1]; 4];
        for (products, lambda) in products.iter_mut().zip([N::from(1.0) - x - y - z, x, y, z]) {
            for j in 0..degree {
                let ([product, slope], scale) = (products[j], 1.0 / (j + 1) as f64);
                let linear = (lambda * degree as f64 - j as f64) * scale;
                products[j + 1] = [product * linear, slope * linear + product * (degree as f64 * scale)];
            }
        }
        for (node, &[a, b, c]) in self.lattice.iter().enumerate() {
            let [rest, x, y, z] =
                [products[0][degree - a - b - c], products[1][a], products[2][b], products[3][c]];
            let (near, far) = (rest[0] * x[0], y[0] * z[0]);
            values[node] = near * far;
            if SLOPES {
                let (shared, len) = (rest[1] * x[0] * far, values.len());
                slopes[node] = rest[0] * x[1] * far - shared;
                slopes[len + node] = near * y[1] * z[0] - shared;
                if dim == 3 {
                    slopes[2 * len + node] = near * y[0] * z[1] - shared;
                }
            }
        }
    }
}

pub(super) fn tabulate<V: Vector<Scalar = f64>>(
    functions: &Functions,
    positions: &[f64],
    vectors: usize,
    factors: &mut [f64],
) {
    // SAFETY: a vector is its lanes, whose bits are all valid.
    let ([], factors, _) = (unsafe { factors.align_to_mut::<Numeric<V>>() }) else {
        unreachable!("scratch is aligned")
    };
    V::vectorize(
        #[inline(always)]
        move || {
            let len = functions.starts[3];
            for vector in 0..vectors {
                // SAFETY: the slice has a vector's length.
                let position = inlined!(|row: usize| unsafe {
                    Numeric(V::load(positions[row * BATCH + vector * V::LEN..][..V::LEN].as_ptr()))
                });
                let factors = &mut factors[vector * len..][..len];
                if functions.spec.eval.has_grad() {
                    functions.at::<_, true>(position, factors);
                } else {
                    functions.at::<_, false>(position, factors);
                }
            }
        },
    );
}
