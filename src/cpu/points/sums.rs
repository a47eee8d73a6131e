//! Between one component's nodal values and its *jets* at a batch of points: the value, and then the slopes.

use std::mem::MaybeUninit;

use super::batch::BATCH;
use super::functions::Functions;
use crate::cpu::contraction::{add_terms, contract, inlined, with_const};
use crate::cpu::simd::{Vector, align_stack};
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
    fn of<V: Vector<Scalar = f64>, const P: usize, const R: usize, const SPREAD_R: usize>(
        has_grad: bool,
    ) -> Sums {
        match has_grad {
            false => {
                Sums { evaluate: evaluate::<V, P, R, false, false>, spread: spread::<V, P, SPREAD_R, false> }
            }
            true => {
                Sums { evaluate: evaluate::<V, P, R, true, false>, spread: spread::<V, P, SPREAD_R, true> }
            }
        }
    }
    let (spec, has_grad) = (functions.spec, functions.spec.eval.has_grad());
    let any = of::<V, 0, 4, 4>(has_grad);
    if spec.weights == PointWeights::Given {
        return Sums { evaluate: evaluate::<V, 0, 4, false, true>, ..any };
    }
    if V::IS_COMMON && spec.cell().is_none() && spec.dim > 1 {
        return with_const!(
            spec.p,
            P in [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12] => of::<V, P, { P.div_ceil(P.div_ceil(5)) }, P>(has_grad),
            else any
        );
    }
    any
}

/// Those of a batch. With a P, they are a tensor basis's in 2D or 3D.
#[derive(Clone, Copy)]
struct Factors<const P: usize> {
    lens: [usize; 3],
    num_slopes: usize,
    starts: [usize; 4],
    first: *const f64,
}

impl<const P: usize> Factors<P> {
    #[inline(always)]
    fn new(functions: &Functions, first: *const f64, has_grad: bool) -> Self {
        let &Functions { mut lens, mut num_slopes, mut starts, .. } = functions;
        if P > 0 {
            let each = P * (1 + usize::from(has_grad));
            (lens, num_slopes, starts) = ([P, P, lens[2]], 1, [0, each, 2 * each, starts[3]]);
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

/// It takes R nodes along x at a time. If it MASKS, a NaN at a node whose weight is zero does not spread.
#[allow(clippy::needless_range_loop)]
unsafe fn evaluate<
    V: Vector<Scalar = f64>,
    const P: usize,
    const R: usize,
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
            align_stack();
            let factors = Factors::<P>::new(functions, factors, GRAD);
            let Factors { lens: [nx, ny, nz], num_slopes, .. } = factors;
            let masked =
                inlined!(|value: V, weight: V| if MASKS { value.unless_zero(weight) } else { value });
            // A nodal value that has been read serves two sums: those of two vectors, or else a value's and its slope's along y.
            let step = if GRAD || MASKS { 1 } else { 2 };
            for vector in (0..vectors.div_ceil(step)).map(|index| index * step) {
                let pair = [vector, if step == 1 { vector } else { (vector + 1).min(vectors - 1) }];
                let at =
                    inlined!(|l: usize, factor, row, node| factors.get::<V>(pair[l], [factor, row, node]));
                let (mut totals, mut along_x, mut along_z) = ([V::zero(); 2], [V::zero(); 3], V::zero());
                for k in 0..nz {
                    let (mut planes, mut slopes) = ([V::zero(); 2], [V::zero(); 3]);
                    for first in (0..nx.div_ceil(R)).map(|chunk| chunk * R) {
                        let node = inlined!(|r: usize, j: usize| {
                            masked(
                                V::splat(*nodes.add((k * ny + j) * nx + (first + r).min(nx - 1))),
                                at(0, 1, 0, j),
                            )
                        });
                        let sums = contract::<V, R, 2>(
                            ny,
                            node,
                            inlined!(|j, l| at(l, 1, if GRAD { l } else { 0 }, j)),
                        );
                        for r in 0..R {
                            if first + r < nx {
                                for l in 0..2 {
                                    let weight = at(l, 0, 0, first + r);
                                    planes[l] = weight.times_plus(masked(sums[r][l], weight), planes[l]);
                                }
                                for dir in 0..3 {
                                    if dir < num_slopes {
                                        slopes[dir] =
                                            at(0, 0, 1 + dir, first + r).times_plus(sums[r][0], slopes[dir]);
                                    }
                                }
                            }
                        }
                    }
                    for l in 0..2 {
                        totals[l] = at(l, 2, 0, k).times_plus(masked(planes[l], at(l, 2, 0, k)), totals[l]);
                    }
                    if GRAD {
                        for dir in 0..3 {
                            along_x[dir] = at(0, 2, 0, k).times_plus(slopes[dir], along_x[dir]);
                        }
                        along_z = at(0, 2, 1, k).times_plus(planes[0], along_z);
                    }
                }
                let put =
                    inlined!(|l: usize, row: usize, value: V| value
                        .store(jets.add(row * BATCH + pair[l] * V::LEN)));
                put(0, 0, totals[0]);
                put(1, if GRAD { 1 + num_slopes } else { 0 }, totals[1]);
                if GRAD {
                    put(0, 2 + num_slopes, along_z);
                    for dir in 0..3 {
                        if dir < num_slopes {
                            put(0, 1 + dir, along_x[dir]);
                        }
                    }
                }
            }
        },
    );
}

/// It takes R nodes along x at a time. Lanes without a point must have zeros in their jets.
#[allow(clippy::needless_range_loop)]
unsafe fn spread<V: Vector<Scalar = f64>, const P: usize, const R: usize, const GRAD: bool>(
    functions: &Functions,
    (factors, vectors): (*const f64, usize),
    jets: *const f64,
    nodes: *mut f64,
) {
    // SAFETY: as above.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let factors = Factors::<P>::new(functions, factors, GRAD);
            let Factors { lens: [nx, ny, nz], num_slopes, .. } = factors;
            let at = inlined!(|vector, factor, row, node| factors.get::<V>(vector, [factor, row, node]));
            let jet = inlined!(|vector: usize, row: usize| V::load(jets.add(row * BATCH + vector * V::LEN)));
            // What each of a jet's rows has become in a plane. The last, that along z, joins the value.
            let mut in_plane = MaybeUninit::<[f64; (JET_ROWS - 1) * BATCH]>::uninit();
            let in_plane = in_plane.as_mut_ptr().cast::<f64>();
            let share = inlined!(|vector: usize, row: usize| in_plane.add(row * BATCH + vector * V::LEN));
            for k in 0..nz {
                for vector in 0..vectors {
                    let weight = at(vector, 2, 0, k);
                    let value = weight * jet(vector, 0);
                    if GRAD {
                        at(vector, 2, 1, k).times_plus(jet(vector, 2 + num_slopes), value)
                    } else {
                        value
                    }
                    .store(share(vector, 0));
                    for row in 1..if GRAD { 2 + num_slopes } else { 1 } {
                        (weight * jet(vector, row)).store(share(vector, row));
                    }
                }
                for j in 0..ny {
                    for first in (0..nx.div_ceil(R)).map(|chunk| chunk * R) {
                        let mut sums = [[V::zero(); 1]; R];
                        for vector in 0..vectors {
                            for row in 0..1 + num_slopes {
                                let mut amount = at(vector, 1, 0, j) * V::load(share(vector, row));
                                if GRAD && row == 0 {
                                    amount = at(vector, 1, 1, j)
                                        .times_plus(V::load(share(vector, 1 + num_slopes)), amount);
                                }
                                let entry = inlined!(|r: usize| at(vector, 0, row, (first + r).min(nx - 1)));
                                add_terms(&mut sums, false, entry, [amount]);
                            }
                        }
                        for r in 0..R {
                            if first + r < nx {
                                *nodes.add((k * ny + j) * nx + first + r) += sums[r][0].sum_of_lanes();
                            }
                        }
                    }
                }
            }
        },
    );
}
