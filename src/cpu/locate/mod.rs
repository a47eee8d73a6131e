//! Locating physical points on the host, in `f64`. It is the search of `templates/locate`.

#[cfg(feature = "mpi")]
mod directory;
mod element;
mod guess;
mod mesh;
mod modes;
mod nearest;
mod newton;
mod search;
mod tree;
mod walk;

#[cfg(feature = "mpi")]
pub(crate) use self::directory::Directory;
use self::mesh::Mesh;
use crate::cpu::threads::FirstFault;
use crate::cpu::{Cpu, Threads};
use crate::spec::{Faults, Integer, MeshForm, Scalar};

/// A mesh of any dimension.
pub(crate) enum Locator {
    Lines(Mesh<1>),
    Quadrilaterals(Mesh<2>),
    Hexahedra(Mesh<3>),
}

/// For each point, in the caller's order.
#[derive(Default)]
pub(crate) struct Findings<T> {
    pub elements: Vec<i32>,
    pub statuses: Vec<i32>,
    pub coords: Vec<T>,
    pub distances: Vec<T>,
}

impl<T> Findings<T> {
    /// The next search tries these elements first, for its first points.
    pub fn start_from<I: Integer>(&mut self, hints: &[I]) {
        self.elements.clear();
        self.elements.extend(hints.iter().map(|&elem| i32::try_from(elem.into()).unwrap_or(-1)));
    }
}

macro_rules! with_mesh {
    ($locator:expr, $mesh:ident => $body:expr) => {
        match $locator {
            Locator::Lines($mesh) => $body,
            Locator::Quadrilaterals($mesh) => $body,
            Locator::Hexahedra($mesh) => $body,
        }
    };
}

impl Locator {
    pub fn new<T: Scalar>(cpu: Cpu, form: &MeshForm, nodal: &[T]) -> (Self, Faults) {
        let faults = FirstFault::default();
        let locator = match form.spec.dim {
            1 => Self::Lines(Mesh::new(cpu, form, nodal, &faults)),
            2 => Self::Quadrilaterals(Mesh::new(cpu, form, nodal, &faults)),
            _ => Self::Hexahedra(Mesh::new(cpu, form, nodal, &faults)),
        };
        (locator, faults.into_faults())
    }

    /// The points are an array for each axis, or one that is `[point][dim]`. Their coordinates are laid out likewise.
    /// The findings' elements count from `base`.
    pub fn find<T: Scalar>(
        &self,
        threads: Threads,
        (form, base): (&MeshForm, i32),
        arrays: &[&[T]],
        findings: &mut Findings<T>,
    ) {
        let num_points = arrays.len() * arrays[0].len() / form.spec.dim;
        findings.elements.resize(num_points, -1);
        findings.statuses.resize(num_points, 0);
        findings.coords.resize(num_points * form.spec.dim, T::default());
        findings.distances.resize(num_points, T::default());
        with_mesh!(self, mesh => mesh.find(threads, (form, base), arrays, findings));
    }

    /// Of the children of these nodes.
    #[cfg(feature = "mpi")]
    pub fn hulls(&self, nodes: std::ops::Range<usize>) -> Vec<crate::spec::Hull> {
        with_mesh!(self, mesh => mesh.tree.hulls(nodes))
    }
}
