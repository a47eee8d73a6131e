//! From a spec to a plan, and from the plan to CUDA source. Pure: it needs no GPU and no NVRTC.
//!
//! A family's planner makes every decision, and its template prints them.

mod arch;
mod dense;
mod helpers;
mod id;
mod launch;
mod points;
mod remap;
mod templates;
mod tensor;
mod walk;
mod weights;

pub use arch::Arch;
pub(crate) use dense::{Elements, pack_dense_table};
pub(crate) use helpers::{Helper, MAX_DIGIT_BITS};
pub(crate) use id::{KernelId, Variant};
pub(crate) use launch::{Grid, Launch, ShareGrid, Shares, Tiles, Work};
pub(crate) use remap::{ColumnTiles, MAX_FIELDS};
pub(crate) use tensor::{folds, pack_tables};

use serde::Serialize;

use crate::error::{Error, Result};
use crate::spec::{Direction, KernelSpec};

/// Every decision about one kernel. It alone feeds both the template and the launch.
trait Plan: Serialize {
    fn header(&self) -> &Header;
    /// The decisions that a reader wants, without what follows from them.
    fn summary(&self) -> impl Serialize;
}

/// What every plan has. Templates see its fields as the plan's own.
#[derive(Serialize)]
struct Header {
    /// A C identifier that tells the kernel from all others for its architecture.
    name: String,
    template: &'static str,
    launch: Launch,
}

/// The CUDA source of one kernel for one architecture.
#[derive(Debug, Clone)]
pub struct Kernel {
    name: String,
    arch: Arch,
    source: String,
    plan: String,
    pub(crate) launch: Launch,
}

impl Kernel {
    /// Renders every kernel that using `spec` can launch on `arch`, whatever the data. Its own come first.
    /// Helpers follow, which other specs may share.
    pub fn render_all(spec: &KernelSpec, arch: Arch) -> Result<Vec<Self>> {
        spec.validate()?;
        KernelId::all_of(spec).into_iter().map(|id| Self::render(id, arch)).collect()
    }

    pub(crate) fn render(id: KernelId, arch: Arch) -> Result<Self> {
        let _span = tracing::debug_span!("render", kernel = ?id, %arch).entered();
        match id {
            KernelId::Tensor(spec, variant) => Self::from_plan(&tensor::plan(&spec, variant, arch), arch),
            KernelId::Weights(spec) => Self::from_plan(&weights::plan(&spec), arch),
            KernelId::Dense(spec, elements) => Self::from_plan(&dense::plan(&spec, elements, arch), arch),
            KernelId::DenseWeights(precision) => Self::from_plan(&weights::plan_dense(precision), arch),
            KernelId::Points(spec, density) => match spec.direction {
                Direction::Forward => Self::from_plan(&points::plan_forward(&spec, density, arch), arch),
                Direction::Transpose => Self::from_plan(&points::plan_transpose(&spec, density, arch), arch),
            },
            KernelId::Remap(spec, kernel) => Self::from_plan(&remap::plan(&spec, kernel, arch), arch),
            KernelId::Helper(helper, precision) => Self::from_plan(&helpers::plan(helper, precision), arch),
        }
    }

    fn from_plan(plan: &impl Plan, arch: Arch) -> Result<Self> {
        #[derive(Serialize)]
        struct Summary<'a, S> {
            kernel: &'a str,
            arch: String,
            template: &'a str,
            launch: Launch,
            plan: S,
        }
        let Header { ref name, template, launch } = *plan.header();
        let summary =
            Summary { kernel: name, arch: arch.to_string(), template, launch, plan: plan.summary() };
        Ok(Self {
            name: name.to_owned(),
            arch,
            source: templates::render(template, plan)?,
            plan: toml::to_string(&summary).map_err(|error| Error::Template(error.to_string()))?,
            launch,
        })
    }

    /// The name of the `__global__` function, such as `tensor_grad_3d_p4_q5_c3_f64`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The architecture that the kernel was planned for.
    pub fn arch(&self) -> Arch {
        self.arch
    }

    /// The CUDA source. It includes no headers.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The launch shape and the planner's choices, as TOML for people to read. Its keys may change.
    pub fn plan(&self) -> &str {
        &self.plan
    }
}

/// A part of a kernel's name.
fn tag(wanted: bool, text: &'static str) -> &'static str {
    if wanted { text } else { "" }
}
