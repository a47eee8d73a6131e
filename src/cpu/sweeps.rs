//! Sum factorization on a tile: the terms of a [`Factorization`] as passes between buffers.

use super::engine::Engine;
use super::lines::{Form, Lines, Table};
use super::lookahead::Lookahead;
use crate::physics::Jet;
use crate::spec::{Direction, Eval, Factorization, Scalar, TensorTables};

/// A tile's buffers should stay in the first level of the cache together.
const BUFFER_BYTES: usize = 4096;
const CACHE_LINE_BYTES: usize = 64;

pub(super) struct Sweeps<T> {
    tables: Vec<Table<T>>,
    passes: Vec<Pass>,
    /// Where the nodal values start or end.
    pub nodal: Place,
    pub num_spares: usize,
}

/// A buffer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// That which holds this part of the field at the points. It may hold other values before or after.
    Field(usize),
    Spare(usize),
}

struct Pass {
    table: usize,
    from: Place,
    to: Place,
    /// Of one group.
    lines: Lines,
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
        // With an odd count of lines, the same place in different buffers is in different sets of the cache.
        let lines = (groups * len * lanes * size_of::<T>()).div_ceil(CACHE_LINE_BYTES) | 1;
        Self { lanes, groups, stride: lines * CACHE_LINE_BYTES / size_of::<T>() }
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
        // In 3D it takes fewer operations to interpolate first, and then to differentiate between the points.
        let at_points = (dim == 3 && jet.has_gradients()).then(|| tables.between_points()).flatten();
        let stages = match &at_points {
            None => vec![(whole, tables)],
            Some(at_points) => {
                let interp = Factorization::new(Eval::Interp, direction, axes);
                <[_; 2]>::from(direction.order((interp, tables), (whole, at_points))).into()
            }
        };

        // Buffers have numbers until it is known which of them hold the field at the points.
        let first: Vec<_> = (0..direction.order(1, parts.len()).0).collect();
        let (mut slots, mut passes, mut all_tables) = (first.clone(), Vec::new(), Vec::new());
        for (factorization, tables) in stages {
            let (is_collocated, first_table) = (tables.are_collocated(), all_tables.len());
            all_tables.extend(
                [Eval::Interp, Eval::Grad].map(|table| {
                    Table::new(&tables.oriented(table, direction), table.parity(), engine.lines)
                }),
            );
            let Form { rows, cols, .. } = all_tables[first_table].form;
            for sweep in &factorization.sweeps {
                let (outer, inner) = (cols.pow((dim - 1 - sweep.axis) as u32), rows.pow(sweep.axis as u32));
                let (mut next, mut left) = (Vec::new(), &sweep.terms[..]);
                for terms in sweep.terms.chunk_by(|a, b| a.to == b.to) {
                    // Interpolating to the nodes themselves leaves the values where they are.
                    let kept = terms.iter().find(|term| is_collocated && term.table == Eval::Interp);
                    let is_free = |buffer: &usize| {
                        !next.contains(buffer) && left.iter().all(|term| slots[term.from] != *buffer)
                    };
                    let to = kept.map_or_else(|| (0..).find(is_free).unwrap_or(0), |term| slots[term.from]);
                    for (index, term) in terms.iter().filter(|&term| Some(term) != kept).enumerate() {
                        let lines = Lines { outer, inner, adds: index > 0 || kept.is_some() };
                        passes.push((first_table + term.table as usize, slots[term.from], to, lines));
                    }
                    next.push(to);
                    left = &left[terms.len()..];
                }
                slots = next;
            }
        }

        let (nodal, at_points) = direction.order(first, slots);
        let place = |buffer: usize| match at_points.iter().position(|&other| other == buffer) {
            Some(slot) => Place::Field(parts[slot]),
            None => Place::Spare((0..buffer).filter(|lower| !at_points.contains(lower)).count()),
        };
        let num_buffers = passes.iter().map(|pass| pass.2 + 1).fold(at_points.len(), usize::max);
        let passes = passes.into_iter().map(|(table, from, to, lines)| Pass {
            table,
            from: place(from),
            to: place(to),
            lines,
        });
        Self {
            tables: all_tables,
            passes: passes.collect(),
            nodal: place(nodal[0]),
            num_spares: num_buffers - at_points.len(),
        }
    }

    /// The lines of one group.
    pub fn steps(&self) -> usize {
        self.passes.iter().map(|pass| pass.lines.outer * pass.lines.inner).sum()
    }

    /// The buffers must have room for so many groups.
    pub unsafe fn run(&self, buffers: Buffers<T>, groups: usize, ahead: &mut Lookahead) {
        for &Pass { table, from, to, lines } in &self.passes {
            let lines = Lines { outer: groups * lines.outer, ..lines };
            // SAFETY: no pass has the same buffer twice.
            unsafe { self.tables[table].apply(lines, buffers.at(from), buffers.at(to), ahead) };
        }
    }
}
