//! A mesh that is ready to be searched.

use std::array::from_fn;

use fearless_simd::Level;

use super::element::Element;
use super::modes::{Modes, expand, on_lattice};
use super::tree::Tree;
use crate::cpu::Cpu;
use crate::cpu::threads::{FirstFault, Shared};
use crate::math::algebra::{Vector, minus};
use crate::spec::{FaultKind, MeshForm, Scalar, Search};

/// Seeds that are compared at once.
const BATCH: usize = 16;

pub(crate) struct Mesh<const D: usize> {
    pub(super) tree: Tree<D>,
    /// `[elem][mode]`.
    coefficients: Vec<Vector<D>>,
    /// Of the twisted elements, in order: the image of a lattice, from the origin and in units of the size.
    seeds: Vec<(usize, Vec<[[f32; BATCH]; D]>)>,
    pub(super) p: usize,
    pub(super) search: Search,
    pub(super) border: f64,
    /// The width of the smallest element's border.
    pub(super) least_border: f64,
    pub(super) level: Level,
}

impl<const D: usize> Mesh<D> {
    pub(super) fn new<T: Scalar>(cpu: Cpu, form: &MeshForm, nodal: &[T], faults: &FirstFault) -> Self {
        let (p, search, num_nodes) = (form.spec.p, form.spec.search(), form.spec.num_nodes());
        let mut coefficients = vec![[0.0; D]; form.num_elem * num_nodes];
        let mut elements = vec![Element::EMPTY; form.num_elem];
        let shared = Shared::new(&mut elements);
        cpu.threads.split_array(
            (&mut coefficients, num_nodes),
            30.0 * num_nodes as f64,
            |elems, coefficients| {
                let mut spare = vec![[0.0; D]; num_nodes + num_nodes / p];
                for (elem, modes) in elems.zip(coefficients.chunks_mut(num_nodes)) {
                    let origin = expand(form, &nodal[elem * form.strides[0]..], modes, &mut spare);
                    match Element::new(&search, p, origin, modes) {
                        // SAFETY: no other thread has this element.
                        Some(element) => *unsafe { shared.at(elem) } = element,
                        None => faults.report(FaultKind::Node, elem),
                    }
                }
            },
        );
        let tree = Tree::new(cpu.threads, elements, &search, form.border);
        let sizes = tree.elements.iter().map(|element| element.size).filter(|&size| size > 0.0);
        let mesh = Self {
            least_border: form.border * sizes.fold(f64::MAX, f64::min),
            tree,
            coefficients,
            seeds: Vec::new(),
            p,
            search,
            border: form.border,
            level: cpu.level(),
        };
        let twisted = (0..form.num_elem).filter(|&elem| mesh.is_twisted(elem));
        Self { seeds: twisted.map(|elem| (elem, mesh.sow(elem))).collect(), ..mesh }
    }

    #[inline(always)]
    pub(super) fn modes(&self, elem: usize) -> Modes<'_, D> {
        let len = self.p.pow(D as u32);
        Modes { coefficients: &self.coefficients[elem * len..][..len], p: self.p }
    }

    #[inline(always)]
    pub(super) fn is_twisted(&self, elem: usize) -> bool {
        self.search.seeds > 0 && self.tree.elements[elem].starts as usize >= self.search.twisted_starts
    }

    /// Of a point's reference coordinates, within the cell.
    #[inline(always)]
    pub(super) fn estimate(&self, elem: usize, x: Vector<D>) -> Vector<D> {
        let Element { frame, size, .. } = &self.tree.elements[elem];
        if !self.is_twisted(elem) {
            return frame.local(x).map(|xi| if xi > -1.0 { xi.min(1.0) } else { -1.0 });
        }
        let (offset, mut best) =
            (minus(x, frame.origin).map(|entry| (entry / size) as f32), [(f32::MAX, 0_u32); BATCH]);
        for (seeds, batch) in
            self.seeds[self.seeds.partition_point(|&(other, _)| other < elem)].1.iter().zip(0..)
        {
            for (lane, best) in best.iter_mut().enumerate() {
                let square = (0..D).map(|k| (seeds[k][lane] - offset[k]).powi(2)).sum();
                *best = if square < best.0 { (square, batch) } else { *best };
            }
        }
        let lane = (1..BATCH).fold(0, |least, lane| if best[lane].0 < best[least].0 { lane } else { least });
        on_lattice(best[lane].1 as usize * BATCH + lane, self.search.seeds)
    }

    fn sow(&self, elem: usize) -> Vec<[[f32; BATCH]; D]> {
        let (count, size, mut tangents) = (self.search.seeds, self.tree.elements[elem].size, Vec::new());
        let places: Vec<_> = (0..count.pow(D as u32)).map(|seed| on_lattice(seed, count)).collect();
        self.modes(elem).evaluate_each(self.level, &places, &mut tangents);
        let batches = tangents.chunks(BATCH);
        batches
            .map(|batch| {
                from_fn(|k| {
                    from_fn(|lane| batch.get(lane).map_or(f32::MAX, |at| (at.value[k] / size) as f32))
                })
            })
            .collect()
    }
}
