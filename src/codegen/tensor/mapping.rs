//! The choices that decide a tensor kernel's speed.

use serde::Serialize;

use super::padding::SharedLayout;
use super::phases;
use crate::codegen::Arch;
use crate::spec::{Direction, TensorSpec};

/// How values get between device memory and the nearest sweep.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Route {
    /// The sweep's threads read or write their own lines.
    Direct,
    /// The block copies the tile through shared memory, fully coalesced.
    Staged,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(super) struct Mapping {
    pub threads: usize,
    pub tile_elems: usize,
    pub tile_comps: usize,
    pub axes: Vec<usize>,
    pub input: Route,
    pub output: Route,
    pub dir_by_dir: bool,
    pub min_blocks: usize,
    pub prefetch_ahead: usize,
    pub prefetch_output: bool,
}

impl Mapping {
    pub fn choose(spec: &TensorSpec, arch: Arch) -> Self {
        let dim = spec.shape.dim;
        let n = spec.shape.p.max(spec.shape.q);
        let mut axes: Vec<usize> = (0..dim).collect();
        if spec.direction == Direction::Transpose {
            axes.reverse();
        }
        let (input, output) =
            spec.direction.order(Route::Staged, if dim == 3 { Route::Direct } else { Route::Staged });
        let mut m = Self {
            threads: 128,
            tile_elems: (256 / n.pow(dim as u32 - 1)).max(1),
            tile_comps: if spec.interleaves_comps() && spec.shape.num_comp < 4 && n < 5 {
                spec.shape.num_comp
            } else {
                1
            },
            axes,
            input,
            output,
            dir_by_dir: false,
            min_blocks: 1,
            prefetch_ahead: 0,
            prefetch_output: false,
        };
        while m.tile_elems > 1 && m.shared_bytes(spec) > 32768 {
            m.tile_elems /= 2;
        }
        m.dir_by_dir = m.shared_bytes(spec) > arch.shared_bytes_per_block();
        m
    }

    fn shared_bytes(&self, spec: &TensorSpec) -> usize {
        SharedLayout::unpadded(&phases::list(spec, self), spec.precision).bytes
    }
}
