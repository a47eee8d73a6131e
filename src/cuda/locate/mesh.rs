//! A mesh's coefficients and tree in device memory, and the kernels that build them.

use std::sync::Arc;

use crate::codegen::{KernelId, MAX_DIGIT_BITS, Records, Stage};
use crate::cuda::function::{Argument, Function, arguments};
use crate::cuda::memory::{Address, Growing};
use crate::cuda::sort::{Amount, ITEM_BYTES, Sorter};
use crate::cuda::stream::Stream;
use crate::error::Result;
use crate::spec::{KernelSpec, MeshForm, Scalar, TreeShape};

/// The `Mesh` of `locate/mesh.cu`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct MeshArgument {
    modes: Address,
    seeds: Address,
    elements: Address,
    slots: Address,
    nodes: Address,
    planes: Address,
    num_elem: i32,
    pub slot_bits: u32,
    root_shift: u32,
    border: f64,
    middle: f64,
    half: f64,
}

/// The `Level` of `locate/level.cu`.
#[repr(C)]
struct Level {
    planes: Address,
    planes_above: Address,
    nodes: Address,
    shift: u32,
    node_shift: u32,
}

pub(crate) struct Locator {
    pub(super) mesh: MeshArgument,
    /// By [`Stage`].
    functions: Vec<Arc<Function>>,
    pub(super) sorter: Sorter,
    pub(super) records: Records,
    items: [Address; 2],
    counts: Address,
    _memory: Growing,
}

impl Locator {
    /// It must be indexed before it is searched.
    pub fn new(stream: &Stream, form: &MeshForm) -> Result<Self> {
        let functions = stream.gpu.functions(&KernelId::all_of(&KernelSpec::Locate(form.spec)))?;
        let (sorter, records) = (Sorter::new(stream, form.spec.precision)?, Records::new(&form.spec));
        let (num_elem, shape, mut memory) = (form.num_elem, form.tree(), Growing::default());
        let [counts, first_items, second_items, planes, nodes, elements, seeds, modes] = memory
            .reserve_parts(
                stream,
                [
                    sorter.scratch_bytes(stream, num_elem),
                    num_elem * ITEM_BYTES,
                    num_elem * ITEM_BYTES,
                    shape.first_plane(0) * records.plane,
                    shape.first_node(0) * records.node,
                    num_elem * records.element,
                    num_elem * records.num_seeds * form.spec.dim * size_of::<f32>(),
                    num_elem * records.modes,
                ],
            )?;
        stream.reserve_fault_word()?;
        let (middle, half) = form.middle_and_half();
        let mesh = MeshArgument {
            modes,
            seeds,
            elements,
            slots: first_items,
            nodes,
            planes,
            num_elem: num_elem as i32,
            slot_bits: shape.slot_bits(),
            root_shift: shape.root_shift(),
            border: form.border,
            middle,
            half,
        };
        Ok(Self {
            mesh,
            functions,
            sorter,
            records,
            items: [first_items, second_items],
            counts,
            _memory: memory,
        })
    }

    /// Expands the elements and builds the tree, from the root down.
    ///
    /// # Safety
    /// `nodal` has the form's coordinates, and is valid until the stream has run the kernels.
    pub unsafe fn index<T: Scalar>(
        &mut self,
        stream: &Stream,
        form: &MeshForm,
        nodal: Address,
        faults: Address,
    ) -> Result<()> {
        let (mesh, shape, num_elem, mut items) = (self.mesh, form.tree(), form.num_elem, self.items);
        if num_elem == 0 {
            return Ok(());
        }
        let table: Vec<_> = form.to_modes.iter().copied().map(T::from_f64).collect();
        let amount = Amount { most: num_elem, ..Amount::default() };
        // Graded meshes need far more bits than their elements' numbers have.
        let key_bits = (shape.slot_bits() + 12).next_multiple_of(MAX_DIGIT_BITS).min(i32::BITS - 1);
        // SAFETY: these are the templates' parameters, and the arrays have been sized for this form.
        unsafe {
            for dir in 0..form.spec.dim as i32 {
                self.launch(
                    stream,
                    Stage::Expand,
                    num_elem * self.records.num_lines * form.spec.dim,
                    arguments![table[..], mesh, nodal, form.strides[0], form.strides[1], dir],
                )?;
            }
            self.launch(stream, Stage::Bounds, num_elem, arguments![mesh, items[0], faults])?;
            if self.records.num_seeds > 0 {
                self.launch(stream, Stage::Seeds, num_elem * self.records.num_seeds, arguments![mesh])?;
            }
            for shift in (0..=shape.root_shift()).rev() {
                let level = self.level(shape, shift);
                self.launch(
                    stream,
                    Stage::Split,
                    shape.num_ranges(shift),
                    arguments![mesh, level, items[0]],
                )?;
                if (1..=shape.slot_bits()).contains(&shift) {
                    self.launch(stream, Stage::Rank, num_elem, arguments![mesh, level, items[0], key_bits])?;
                    items = self.sorter.sort(stream, amount, key_bits, items, self.counts)?;
                }
            }
            self.mesh.slots = items[0];
            self.launch(stream, Stage::Fit, num_elem, arguments![self.mesh, form.spec.search().tolerance])
        }
    }

    /// Of the children of these nodes. It waits for the stream.
    #[cfg(feature = "mpi")]
    pub fn hulls<T: Scalar>(
        &self,
        stream: &Stream,
        dim: usize,
        nodes: std::ops::Range<usize>,
    ) -> Result<Vec<crate::spec::Hull>> {
        let Records { node, frame, .. } = self.records;
        // SAFETY: they are among the tree's nodes.
        let bytes = unsafe {
            stream.read::<u8>(self.mesh.nodes + (nodes.start * node) as Address, nodes.len() * node)
        }?;
        let of_node = |node: &[u8]| {
            let own: Vec<_> =
                bytemuck::pod_collect_to_vec::<_, T>(&node[..frame]).into_iter().map(Into::into).collect();
            crate::spec::Hull::of_children(dim, &own, &bytemuck::pod_collect_to_vec(&node[frame..]))
        };
        Ok(bytes.chunks(node).flat_map(of_node).collect())
    }

    /// # Safety
    /// As for [`Function::launch`].
    pub(super) unsafe fn launch(
        &self,
        stream: &Stream,
        stage: Stage,
        work: usize,
        arguments: &[Argument],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.functions[stage as usize].launch_for(stream, work, arguments) }
    }

    fn level(&self, shape: TreeShape, shift: u32) -> Level {
        let planes = |shift| self.mesh.planes + (shape.first_plane(shift) * self.records.plane) as Address;
        let node_shift = shift.next_multiple_of(TreeShape::NODE_BITS);
        let nodes = self.mesh.nodes + (shape.first_node(node_shift) * self.records.node) as Address;
        Level { planes: planes(shift), planes_above: planes(shift + 1), nodes, shift, node_shift }
    }
}
