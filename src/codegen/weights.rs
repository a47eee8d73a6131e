//! The plan of the kernel that writes quadrature weights.

use serde::Serialize;

use super::{Header, Launch, Plan, Tiles, Work};
use crate::spec::WeightsSpec;

const THREADS: usize = 256;
const VALUES_PER_THREAD: usize = 16;

#[derive(Serialize)]
pub(super) struct WeightsPlan {
    #[serde(flatten)]
    header: Header,
    spec: WeightsSpec,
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
    WeightsPlan {
        header: Header { name, template: "tensor/weights.cu", launch },
        spec: *spec,
        num_points: spec.num_points(),
    }
}

impl Plan for WeightsPlan {
    fn header(&self) -> &Header {
        &self.header
    }

    fn summary(&self) -> impl Serialize {
        self.spec
    }
}
