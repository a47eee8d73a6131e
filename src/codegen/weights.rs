//! The plan of the kernel that writes quadrature weights.

use serde::Serialize;

use super::{Launch, Plan, Tiles, Work};
use crate::spec::WeightsSpec;

const THREADS: usize = 256;
const VALUES_PER_THREAD: usize = 16;

#[derive(Serialize)]
pub(super) struct WeightsPlan {
    name: String,
    spec: WeightsSpec,
    launch: Launch,
    num_points: usize,
}

pub(super) fn plan(spec: &WeightsSpec) -> WeightsPlan {
    let WeightsSpec { dim, q, precision } = *spec;
    let launch = Launch {
        threads: THREADS,
        shared_bytes: q * precision.bytes(),
        work: Work::Tiles(Tiles {
            items_per_elem: spec.num_points(),
            min_tile_len: THREADS,
            max_tile_len: THREADS * VALUES_PER_THREAD,
            blocks_per_tile: 1,
        }),
    };
    let name = format!("tensor_weights_{dim}d_q{q}_{precision}");
    WeightsPlan { name, spec: *spec, launch, num_points: spec.num_points() }
}

impl Plan for WeightsPlan {
    fn template(&self) -> &'static str {
        "tensor/weights.cu"
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn launch(&self) -> Launch {
        self.launch
    }

    fn summary(&self) -> impl Serialize {
        self.spec
    }
}
