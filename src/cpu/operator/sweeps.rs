//! Sum factorization on an operator's tile, where each lane takes an element.

use super::schedule::Schedule;
use crate::cpu::engine::Engine;
use crate::cpu::lines::{Inner, Matrices, Table};
use crate::cpu::lookahead::Lookahead;
use crate::cpu::scratch::buffer_stride;
use crate::physics::Jet;
use crate::spec::{Direction, Eval, Factorization, Scalar, TensorTables};

/// A tile's buffers should stay in the first level of the cache together.
const BUFFER_BYTES: usize = 4096;

pub(super) struct Sweeps<T> {
    passes: Vec<Pass<T>>,
    /// Where the nodal values start or end.
    pub nodal: Place,
    pub num_spares: usize,
    /// Of the lookahead's steps in one group.
    pub weight: usize,
}

/// A buffer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// That which holds this part of the field at the points. It may hold other values before or after.
    Field(usize),
    Spare(usize),
}

struct Pass<T> {
    table: Table<T>,
    from: Place,
    to: Place,
    /// What is outside of the axis, in one group.
    outer: usize,
}

/// The sizes of the tiles in which elements go through the sweeps. A *group* has an element for each lane.
#[derive(Clone, Copy)]
pub(super) struct Tiling {
    pub lanes: usize,
    pub groups: usize,
    /// Between buffers.
    pub stride: usize,
}

impl Tiling {
    /// For elements with at most `len` values in any buffer.
    pub fn new<T>(lanes: usize, len: usize) -> Self {
        let groups = (BUFFER_BYTES / (len * lanes * size_of::<T>())).max(1);
        Self { lanes, groups, stride: buffer_stride::<T>(groups * len * lanes) }
    }

    pub fn elems(self) -> usize {
        self.groups * self.lanes
    }
}

/// One component's buffers.
#[derive(Clone, Copy)]
pub(super) struct Buffers<T> {
    pub field: *mut T,
    pub spares: *mut T,
    pub stride: usize,
}

impl<T> Buffers<T> {
    pub fn at(&self, place: Place) -> *mut T {
        match place {
            Place::Field(part) => self.field.wrapping_add(part * self.stride),
            Place::Spare(index) => self.spares.wrapping_add(index * self.stride),
        }
    }
}

impl<T: Scalar> Sweeps<T> {
    /// For these parts of a field: 0 is its value, and 1 + a direction that derivative.
    pub fn new(
        engine: &Engine<T>,
        (jet, dim): (Jet, usize),
        direction: Direction,
        tables: &TensorTables,
    ) -> Self {
        let axes = &[0, 1, 2][..dim];
        let whole = Factorization::of_jet(jet, direction, axes);
        let parts = whole.jet_slots(jet);
        // It takes no more operations to interpolate first and then to differentiate between the points, and in 3D fewer.
        let at_points = (dim > 1 && jet.has_gradients()).then(|| tables.between_points()).flatten();
        let stages = match &at_points {
            None => vec![(whole, tables)],
            Some(at_points) => {
                let interp = Factorization::new(Eval::Interp, direction, axes);
                <[_; 2]>::from(direction.order((interp, tables), (whole, at_points))).into()
            }
        };

        let num_slots = direction.order(1, parts.len()).0;
        let (mut schedule, mut work) = (Schedule::new(num_slots), Vec::new());
        for (factorization, tables) in stages {
            schedule.extend(&factorization, tables.are_collocated());
            for pass in &schedule.passes[work.len()..] {
                let matrix = tables.oriented(pass.table, direction);
                let inner = Inner::Elems(matrix.rows().pow(pass.axis as u32));
                let table = Table::new(
                    &engine.products,
                    Matrices::One(&matrix, pass.table.parity()),
                    inner,
                    pass.adds,
                );
                work.push((table, matrix.cols().pow((dim - 1 - pass.axis) as u32)));
            }
        }

        let (nodal, at_points) = direction.order((0..num_slots).collect(), schedule.slots.clone());
        let place = |buffer: usize| match at_points.iter().position(|&other| other == buffer) {
            Some(slot) => Place::Field(parts[slot]),
            None => Place::Spare((0..buffer).filter(|lower| !at_points.contains(lower)).count()),
        };
        let passes = schedule.passes.iter().zip(work);
        let passes: Vec<_> = passes
            .map(|(pass, (table, outer))| Pass { table, from: place(pass.from), to: place(pass.to), outer })
            .collect();
        Self {
            weight: passes.iter().map(|pass| pass.outer * pass.table.weight).sum(),
            passes,
            nodal: place(nodal[0]),
            num_spares: schedule.num_buffers().max(at_points.len()) - at_points.len(),
        }
    }

    /// The buffers must have room for so many groups.
    pub unsafe fn run(&self, buffers: Buffers<T>, groups: usize, ahead: &mut Lookahead) {
        for &Pass { ref table, from, to, outer } in &self.passes {
            // SAFETY: no pass has the same buffer twice.
            unsafe { table.apply(groups * outer, buffers.at(from), 0, buffers.at(to), ahead) };
        }
    }
}
