//! A thread's work on one element: its nodal values, and a batch of its points at a time.

use std::ops::Range;
use std::sync::Arc;

use super::functions::Functions;
use super::sums::{JET_ROWS, Sums};
use super::{PointSet, Routines};
use crate::cpu::scratch::with_scratch;
use crate::cpu::{Cpu, DenseKernel, Threads};
use crate::spec::{DenseSpec, Direction, Layout, PointTables, PointsSpec, Scalar, Update};

/// Spreading sums the lanes after each batch, so it wants long ones.
pub(super) const BATCH: usize = 128;
/// This keeps the factors in the first level of the cache.
pub(super) const SHORT_BATCH: usize = 32;

/// What follows from a spec.
pub(super) struct Method {
    pub functions: Functions,
    routines: &'static Routines,
    sums: Sums,
    /// Of whole layers of nodal values to the lattice, and the transpose.
    conversions: Option<[DenseKernel<f64>; 2]>,
}

pub(super) struct Batch<'a> {
    method: &'a Method,
    /// `[comp][node]`.
    pub nodes: &'a mut [f64],
    converted: &'a mut [f64],
    /// Rows that are not the spec's channels hold zeros, unless it has evaluated.
    pub jets: &'a mut [[f64; BATCH]; JET_ROWS],
    positions: &'a mut [f64],
    factors: &'a mut [f64],
    len: usize,
}

impl Method {
    pub fn new(cpu: Cpu, spec: PointsSpec, tables: &Arc<PointTables>) -> Self {
        let (routines, functions) = (cpu.at_points(), Functions::new(spec, Arc::clone(tables)));
        let conversions = spec.conversion().zip(tables.to_lattice.as_ref()).map(|(dense, table)| {
            let dense =
                DenseSpec { num_comp: 1, layout: Layout::CompMajor, update: Update::Overwrite, ..dense };
            [Direction::Forward, Direction::Transpose]
                .map(|direction| DenseKernel::new(cpu, &DenseSpec { direction, ..dense }, table))
        });
        Self { sums: (routines.sums)(&functions), functions, routines, conversions }
    }

    /// Roughly, for each of a set's located points.
    pub fn nanos<T: Scalar>(&self, points: &PointSet<T>) -> f64 {
        let spec = self.functions.spec;
        let each_vector = 20.0 + (spec.num_comp * spec.num_channels() * spec.num_nodes()) as f64 / 5.0;
        let vectors =
            1.0 / self.routines.lanes as f64 + points.cells.len() as f64 / points.num_located().max(1) as f64;
        each_vector * vectors
    }

    pub fn with_batch(&self, work: impl FnOnce(&mut Batch)) {
        let spec = self.functions.spec;
        let nodes = spec.num_comp * spec.num_nodes();
        let lens = [
            self.functions.starts[3] * BATCH,
            JET_ROWS * BATCH,
            spec.dim * spec.axis_rows() * BATCH,
            nodes,
            if self.conversions.is_some() { nodes } else { 0 },
        ];
        with_scratch::<f64, _>(lens.iter().sum(), |mut scratch| {
            let [factors, jets, positions, nodes, converted] =
                lens.map(|len| scratch.split_off_mut(..len).expect("it has been counted"));
            jets.fill(0.0);
            let jets = jets.as_chunks_mut().0.try_into().expect("it has been counted");
            work(&mut Batch { method: self, nodes, converted, jets, positions, factors, len: 0 });
        });
    }
}

/// A cell's points, in batches.
pub(super) fn batches(points: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    let end = points.end;
    points.step_by(len).map(move |first| first..end.min(first + len))
}

impl Batch<'_> {
    pub fn load<T: Scalar>(&mut self, nodal: &[T], num_elem: usize, elem: usize) {
        let (spec, len) = (&self.method.functions.spec, self.num_nodes());
        for comp in 0..spec.num_comp {
            let values = &nodal[spec.nodal_offset(num_elem, elem, comp)..][..len];
            self.nodes[comp * len..].iter_mut().zip(values).for_each(|(node, &value)| *node = value.into());
        }
    }

    /// Takes the nodal values to the lattice, or applies the transpose.
    #[inline]
    pub fn convert(&mut self, direction: Direction) {
        if let Some(kernels) = &self.method.conversions {
            let layers = self.nodes.len() / self.method.functions.lens[0];
            kernels[direction as usize].apply(Threads(1), self.nodes, self.converted, layers);
            std::mem::swap(&mut self.nodes, &mut self.converted);
        }
    }

    /// Takes these sorted points, which are at least one and at most a batch.
    pub fn move_to<T: Scalar>(&mut self, set: &PointSet<T>, points: Range<usize>) {
        self.len = points.len();
        let (vectors, lanes) = (self.vectors(), self.method.routines.lanes);
        for (row, positions) in self.positions.as_chunks_mut::<BATCH>().0.iter_mut().enumerate() {
            let given = &set.row(row)[points.clone()];
            positions.iter_mut().zip(given).for_each(|(position, &given)| *position = given.into());
            // Any other place might give a NaN that no point has.
            positions[self.len..vectors * lanes].fill(given[self.len - 1].into());
        }
        (self.method.routines.tabulate)(&self.method.functions, self.positions, vectors, self.factors);
    }

    /// Sets the jets.
    #[inline]
    pub fn evaluate(&mut self, comp: usize) {
        let (len, factors) = (self.num_nodes(), (self.factors.as_ptr(), self.vectors()));
        let (nodes, jets) = (self.nodes[comp * len..][..len].as_ptr(), self.jets.as_mut_ptr().cast());
        // SAFETY: the arrays have the sizes that the routine was chosen for.
        unsafe { (self.method.sums.evaluate)(&self.method.functions, factors, nodes, jets) }
    }

    /// Adds the jets to the nodal values.
    #[inline]
    pub fn spread(&mut self, comp: usize) {
        let (len, factors) = (self.num_nodes(), (self.factors.as_ptr(), self.vectors()));
        let (spec, spare) = (&self.method.functions.spec, self.len..factors.1 * self.method.routines.lanes);
        self.jets[..spec.eval.num_channels(spec.dim) + 1]
            .iter_mut()
            .for_each(|row| row[spare.clone()].fill(0.0));
        let nodes = self.nodes[comp * len..][..len].as_mut_ptr();
        // SAFETY: as above.
        unsafe {
            (self.method.sums.spread)(&self.method.functions, factors, self.jets.as_ptr().cast(), nodes)
        }
    }

    #[inline]
    pub fn num_nodes(&self) -> usize {
        self.method.functions.lens.iter().product()
    }

    #[inline]
    fn vectors(&self) -> usize {
        let lanes = self.method.routines.lanes;
        (self.len + lanes - 1) >> lanes.trailing_zeros()
    }
}
