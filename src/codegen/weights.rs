//! The plans of the kernels that write quadrature weights.

use serde::Serialize;

use super::{Header, Launch, Plan, Tiles, Work};
use crate::spec::{Precision, WeightsSpec};

const THREADS: usize = 256;
const VALUES_PER_THREAD: usize = 16;

#[derive(Serialize)]
struct WeightsPlan<S> {
    #[serde(flatten)]
    header: Header,
    spec: S,
    num_points: usize,
}

pub(super) fn plan(spec: &WeightsSpec) -> impl Plan + use<> {
    let launch = launch(spec.num_points(), spec.q * spec.precision.bytes());
    WeightsPlan {
        header: Header { template: "tensor/weights.cu", launch },
        spec: *spec,
        num_points: spec.num_points(),
    }
}

/// Its number of points is an argument, so a launch counts places rather than elements.
pub(super) fn plan_dense(precision: Precision) -> impl Plan {
    #[derive(Serialize)]
    struct Spec {
        precision: Precision,
    }
    WeightsPlan {
        header: Header { template: "dense/weights.cu", launch: launch(1, 0) },
        spec: Spec { precision },
        num_points: 1,
    }
}

fn launch(items_per_elem: usize, shared_bytes: usize) -> Launch {
    let tiles = Tiles {
        items_per_elem,
        min_tile_len: THREADS,
        max_tile_len: THREADS * VALUES_PER_THREAD,
        blocks_per_tile: 1,
    };
    Launch::new(THREADS, shared_bytes, Work::Tiles(tiles))
}

impl<S: Serialize> Plan for WeightsPlan<S> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn summary(&self) -> impl Serialize {
        &self.spec
    }
}
