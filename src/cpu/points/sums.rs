//! Between one component's nodal values and its *jets* at a batch of points: the value, and then the slopes.

use super::batch::BATCH;
use super::functions::Functions;
use crate::cpu::contraction::{add_terms, contract, inlined, with_const};
use crate::cpu::simd::Vector;
use crate::spec::PointWeights;

/// The first factor may have three slopes, and the others then give zeros.
pub(super) const JET_ROWS: usize = 6;

/// Each takes the factors of so many vectors, an input and an output. Jets are `[row][point]`.
#[derive(Clone, Copy)]
pub(super) struct Sums {
    pub evaluate: Routine,
    /// It adds to the nodal values.
    pub spread: Routine,
}

type Routine = unsafe fn(&Functions, (*const f64, usize), *const f64, *mut f64);

pub(super) fn select<V: Vector<Scalar = f64>>(functions: &Functions) -> Sums {
    fn of<V: Vector<Scalar = f64>, const R: usize, const IS_EXACT: bool>(has_grad: bool) -> Sums {
        match has_grad {
            false => Sums {
                evaluate: evaluate::<V, R, IS_EXACT, false, false>,
                spread: spread::<V, R, IS_EXACT, false>,
            },
            true => Sums {
                evaluate: evaluate::<V, R, IS_EXACT, true, false>,
                spread: spread::<V, R, IS_EXACT, true>,
            },
        }
    }
    let (spec, has_grad) = (functions.spec, functions.spec.eval.has_grad());
    let any = of::<V, 4, false>(has_grad);
    if spec.weights == PointWeights::Given {
        return Sums { evaluate: evaluate::<V, 4, false, false, true>, ..any };
    }
    if V::IS_COMMON && spec.cell().is_none() && spec.dim > 1 {
        return with_const!(spec.p, P in [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12] => of::<V, P, true>(has_grad), else any);
    }
    any
}

/// The factors of one vector of points. R nodes along x are taken at a time, and if that IS_EXACT, it is P.
#[derive(Clone, Copy)]
struct Factors<const R: usize, const IS_EXACT: bool> {
    lens: [usize; 3],
    num_slopes: usize,
    starts: [usize; 4],
    first: *const f64,
}

impl<const R: usize, const IS_EXACT: bool> Factors<R, IS_EXACT> {
    #[inline(always)]
    fn new(functions: &Functions, first: *const f64, has_grad: bool) -> Self {
        let &Functions { mut lens, mut num_slopes, mut starts, .. } = functions;
        if IS_EXACT {
            let each = R * (1 + usize::from(has_grad));
            (lens, num_slopes, starts) = ([R, R, lens[2]], 1, [0, each, 2 * each, starts[3]]);
        }
        Self { lens, num_slopes: if has_grad { num_slopes } else { 0 }, starts, first }
    }

    /// Row 0 has the values, and the slopes follow.
    #[inline(always)]
    unsafe fn get<V: Vector<Scalar = f64>>(&self, vector: usize, [factor, row, node]: [usize; 3]) -> V {
        let index = vector * self.starts[3] + self.starts[factor] + row * self.lens[factor] + node;
        // SAFETY: the caller names one that was tabulated.
        unsafe { V::load(self.first.add(index * V::LEN)) }
    }
}

/// If it MASKS, a NaN at a node whose weight is zero does not spread.
#[allow(clippy::needless_range_loop)]
unsafe fn evaluate<
    V: Vector<Scalar = f64>,
    const R: usize,
    const IS_EXACT: bool,
    const GRAD: bool,
    const MASKS: bool,
>(
    functions: &Functions,
    (factors, vectors): (*const f64, usize),
    nodes: *const f64,
    jets: *mut f64,
) {
    // SAFETY: the caller vouches for the arrays, and every index is within the functions' lengths.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let factors = Factors::<R, IS_EXACT>::new(functions, factors, GRAD);
            let Factors { lens: [nx, ny, nz], num_slopes, .. } = factors;
            let masked =
                inlined!(|value: V, weight: V| if MASKS { value.unless_zero(weight) } else { value });
            for vector in 0..vectors {
                let at = inlined!(|factor, row, node| factors.get::<V>(vector, [factor, row, node]));
                let (mut along_x, mut along_y, mut along_z) = ([V::zero(); 4], V::zero(), V::zero());
                for k in 0..nz {
                    let (mut plane, mut across) = ([V::zero(); 4], V::zero());
                    for first in (0..nx.div_ceil(R)).map(|chunk| chunk * R) {
                        let node = inlined!(|r: usize, j: usize| {
                            masked(
                                V::splat(*nodes.add((k * ny + j) * nx + (first + r).min(nx - 1))),
                                at(1, 0, j),
                            )
                        });
                        let sums = contract::<V, R, 1>(ny, node, inlined!(|j, _| at(1, 0, j)));
                        for r in (0..R).filter(|r| first + r < nx) {
                            for row in (0..4).filter(|&row| row <= num_slopes) {
                                let weight = at(0, row, first + r);
                                plane[row] = weight.times_plus(masked(sums[r][0], weight), plane[row]);
                            }
                        }
                        if GRAD {
                            let sums = contract::<V, R, 1>(ny, node, inlined!(|j, _| at(1, 1, j)));
                            for r in (0..R).filter(|r| first + r < nx) {
                                across = at(0, 0, first + r).times_plus(sums[r][0], across);
                            }
                        }
                    }
                    let weight = at(2, 0, k);
                    for row in 0..if IS_EXACT { 1 + num_slopes } else { 1 + 3 * usize::from(GRAD) } {
                        along_x[row] = weight.times_plus(masked(plane[row], weight), along_x[row]);
                    }
                    if GRAD {
                        (along_y, along_z) =
                            (weight.times_plus(across, along_y), at(2, 1, k).times_plus(plane[0], along_z));
                    }
                }
                let put =
                    inlined!(|row: usize, value: V| value.store(jets.add(row * BATCH + vector * V::LEN)));
                for row in (0..4).filter(|&row| row <= num_slopes) {
                    put(row, along_x[row]);
                }
                if GRAD {
                    put(1 + num_slopes, along_y);
                    put(2 + num_slopes, along_z);
                }
            }
        },
    );
}

/// Lanes without a point must have zeros in their jets.
#[allow(clippy::needless_range_loop)]
unsafe fn spread<V: Vector<Scalar = f64>, const R: usize, const IS_EXACT: bool, const GRAD: bool>(
    functions: &Functions,
    (factors, vectors): (*const f64, usize),
    jets: *const f64,
    nodes: *mut f64,
) {
    // SAFETY: as above.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let factors = Factors::<R, IS_EXACT>::new(functions, factors, GRAD);
            let Factors { lens: [nx, ny, nz], num_slopes, .. } = factors;
            let at = inlined!(|vector, factor, row, node| factors.get::<V>(vector, [factor, row, node]));
            let jet = inlined!(|vector: usize, row: usize| V::load(jets.add(row * BATCH + vector * V::LEN)));
            for k in 0..nz {
                for j in 0..ny {
                    for first in (0..nx.div_ceil(R)).map(|chunk| chunk * R) {
                        let mut sums = [[V::zero(); 1]; R];
                        for vector in 0..vectors {
                            let (y, z) = (at(vector, 1, 0, j), at(vector, 2, 0, k));
                            let weight = y * z;
                            for row in 0..1 + num_slopes {
                                let mut amount = weight * jet(vector, row);
                                if GRAD && row == 0 {
                                    amount = (at(vector, 1, 1, j) * z)
                                        .times_plus(jet(vector, 1 + num_slopes), amount);
                                    amount = (at(vector, 2, 1, k) * y)
                                        .times_plus(jet(vector, 2 + num_slopes), amount);
                                }
                                let entry = inlined!(|r: usize| at(vector, 0, row, (first + r).min(nx - 1)));
                                add_terms(&mut sums, false, entry, [amount]);
                            }
                        }
                        for r in (0..R).filter(|r| first + r < nx) {
                            *nodes.add((k * ny + j) * nx + first + r) += sums[r][0].sum_of_lanes();
                        }
                    }
                }
            }
        },
    );
}
