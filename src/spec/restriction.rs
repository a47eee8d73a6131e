//! The sizes of a restriction, and where its values lie.

use super::{Components, Direction, Layout};
use crate::error::{Result, require};

const MAX_COUNT: usize = i32::MAX as usize;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct RestrictionShape {
    pub num_elem: usize,
    pub elem_nodes: usize,
    pub num_nodes: usize,
    pub num_comp: usize,
    pub components: Components,
    pub layout: Layout,
}

/// The `Strides` of `restriction/base.cu`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct RestrictionStrides {
    pub elem_nodes: usize,
    pub num_comp: usize,
    /// Of the global vector: from node to node, and from component to component.
    pub global: [usize; 2],
    /// Of the elements' values: from element to element, and from component to component.
    pub local: [usize; 2],
}

impl RestrictionShape {
    /// For one component, and `len` offsets.
    pub fn new(elem_nodes: usize, num_nodes: usize, len: usize) -> Result<Self> {
        require!(
            (1..=MAX_COUNT).contains(&elem_nodes),
            "an element has {elem_nodes} nodes; it must have from 1 to {MAX_COUNT}"
        );
        require!(num_nodes <= MAX_COUNT, "the mesh has {num_nodes} nodes; the limit is {MAX_COUNT}");
        require!(len <= MAX_COUNT, "there are {len} offsets; the limit is {MAX_COUNT}");
        require!(
            len.is_multiple_of(elem_nodes),
            "there are {len} offsets, which is not a multiple of the {elem_nodes} nodes of one element"
        );
        let (components, layout) = Default::default();
        Ok(Self { num_elem: len / elem_nodes, elem_nodes, num_nodes, num_comp: 1, components, layout })
    }

    pub fn output_len(&self, direction: Direction, input_len: usize) -> Result<usize> {
        let (needed, output_len) = direction.order(self.global_len(), self.local_len());
        require!(
            input_len == needed,
            "input has {input_len} values; {} needs {needed}",
            self.describe(direction).0
        );
        Ok(output_len)
    }

    /// The input and the output, for messages.
    pub fn describe(&self, direction: Direction) -> (String, String) {
        let Self { num_elem, elem_nodes, num_nodes, num_comp, .. } = self;
        let field =
            if *num_comp > 1 { format!("a field of {num_comp} components") } else { "a field".to_owned() };
        direction.order(
            format!("{field} on {num_nodes} global nodes"),
            format!("{field} on {num_elem} elements of {elem_nodes} nodes"),
        )
    }

    pub fn num_offsets(&self) -> usize {
        self.num_elem * self.elem_nodes
    }

    pub fn global_len(&self) -> usize {
        self.num_comp * self.num_nodes
    }

    pub fn local_len(&self) -> usize {
        self.num_comp * self.num_offsets()
    }

    pub fn strides(&self) -> RestrictionStrides {
        let Self { num_elem, elem_nodes, num_nodes, num_comp, .. } = *self;
        let global = if self.components == Components::Blocked { [1, num_nodes] } else { [num_comp, 1] };
        let local = self.layout.strides(num_elem, num_comp).map(|stride| stride * elem_nodes);
        RestrictionStrides { elem_nodes, num_comp, global, local }
    }
}

impl RestrictionStrides {
    pub fn global_index(&self, node: usize, comp: usize) -> usize {
        node * self.global[0] + comp * self.global[1]
    }
}
