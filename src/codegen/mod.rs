//! From a spec to a plan, and from the plan to CUDA source. Pure: it needs no GPU and no NVRTC.
//!
//! A family's planner makes every decision, and its template prints them.

mod arch;
mod launch;
mod templates;
mod tensor;
mod walk;
mod weights;

pub use arch::Arch;
pub(crate) use launch::{Grid, Launch};
pub(crate) use tensor::{folds, pack_tables};

use serde::Serialize;

use crate::error::{Error, Result};
use crate::spec::KernelSpec;

/// Which of a spec's kernels is meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Variant {
    /// It serves any tables.
    General,
    /// It halves the arithmetic of mirror-symmetric tables.
    Folded,
}

/// Every decision about one kernel. It alone feeds both the template and the launch.
trait Plan: Serialize {
    const TEMPLATE: &'static str;

    /// A C identifier that tells the kernel from all others for its architecture.
    fn name(&self) -> &str;
    fn launch(&self) -> Launch;
    /// The decisions that a reader wants, without what follows from them.
    fn summary(&self) -> impl Serialize;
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
    /// Renders every kernel that an apply of `spec` can launch on `arch`, whatever its tables.
    pub fn render_all(spec: &KernelSpec, arch: Arch) -> Result<Vec<Self>> {
        spec.validate()?;
        let variants: &[Variant] = match spec {
            KernelSpec::Tensor(spec) if folds(spec) => &[Variant::Folded, Variant::General],
            KernelSpec::Tensor(_) | KernelSpec::Weights(_) => &[Variant::General],
        };
        variants.iter().map(|&variant| Self::render(spec, variant, arch)).collect()
    }

    pub(crate) fn render(spec: &KernelSpec, variant: Variant, arch: Arch) -> Result<Self> {
        let _span = tracing::debug_span!("render", ?spec, ?variant, %arch).entered();
        match spec {
            KernelSpec::Tensor(spec) => Self::from_plan(&tensor::plan(spec, variant, arch), arch),
            KernelSpec::Weights(spec) => Self::from_plan(&weights::plan(spec), arch),
        }
    }

    fn from_plan<P: Plan>(plan: &P, arch: Arch) -> Result<Self> {
        #[derive(Serialize)]
        struct Summary<'a, S> {
            kernel: &'a str,
            arch: String,
            template: &'a str,
            launch: Launch,
            plan: S,
        }
        let (name, launch) = (plan.name(), plan.launch());
        let summary = Summary {
            kernel: name,
            arch: arch.to_string(),
            template: P::TEMPLATE,
            launch,
            plan: plan.summary(),
        };
        Ok(Self {
            name: name.to_owned(),
            arch,
            source: templates::render(P::TEMPLATE, plan)?,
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
