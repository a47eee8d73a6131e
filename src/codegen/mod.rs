//! From a spec to a plan, and from the plan to CUDA source. It needs no GPU and no NVRTC.
//!
//! A family's planner makes every decision, and its template prints them.

mod arch;
mod dense;
mod embedded;
mod helpers;
mod id;
mod knobs;
mod launch;
mod locate;
mod names;
mod operator;
mod points;
mod remap;
mod templates;
mod tensor;
mod walk;
mod weights;

pub use arch::Arch;
pub(crate) use dense::{Elements, TableOrder};
pub(crate) use helpers::{Helper, MAX_DIGIT_BITS};
pub(crate) use id::{KernelId, Variant};
pub use knobs::{Choices, Knob};
pub(crate) use launch::{Grid, Launch, ShareGrid, Shares, Tiles, Work};
pub(crate) use locate::{Records, Stage};
pub(crate) use operator::TableKind;
pub(crate) use remap::{ColumnTiles, MAX_FIELDS};
pub(crate) use templates::Templates;
pub(crate) use tensor::{folds, pack_tables};

use serde::Serialize;

use self::knobs::Knobs;
use crate::error::{Error, Result};
use crate::spec::Direction;

/// Every decision about one kernel. It alone feeds both the template and the launch.
trait Plan: Serialize {
    fn header(&self) -> &Header;
    /// The decisions that a reader wants, without what follows from them.
    fn summary(&self) -> impl Serialize;
}

/// What every plan has. Templates see its fields as the plan's own, beside the kernel's `name`.
#[derive(Serialize)]
struct Header {
    template: &'static str,
    launch: Launch,
}

/// The CUDA source of one kernel for one architecture, from [`Jit::render`](crate::Jit::render).
///
/// Kernels are equal if they have the same source and are launched alike.
#[derive(Debug, Clone)]
pub struct Kernel {
    pub(crate) id: KernelId,
    name: String,
    arch: Arch,
    pub(crate) template: &'static str,
    source: String,
    plan: String,
    knobs: Vec<Knob>,
    pub(crate) launch: Launch,
}

/// What a plan needs to become a kernel.
struct Renderer<'a> {
    id: KernelId,
    arch: Arch,
    templates: &'a Templates,
    knobs: Knobs<'a>,
}

impl Kernel {
    pub(crate) fn render(id: KernelId, arch: Arch, templates: &Templates, choices: &Choices) -> Result<Self> {
        let _span = tracing::debug_span!("render", kernel = id.name(), %arch).entered();
        let renderer = Renderer { id: id.clone(), arch, templates, knobs: Knobs::new(choices) };
        match id {
            KernelId::Tensor(spec, variant) => {
                renderer.render(|knobs| tensor::plan(&spec, variant, arch, knobs))
            }
            KernelId::Weights(spec) => renderer.render(|_| weights::plan(&spec)),
            KernelId::Dense(spec, elements) => {
                renderer.render(|knobs| dense::plan(&spec, elements, arch, knobs))
            }
            KernelId::DenseWeights(precision) => renderer.render(|_| weights::plan_dense(precision)),
            KernelId::Points(spec, density) => match spec.direction {
                Direction::Forward => {
                    renderer.render(|knobs| points::plan_forward(&spec, density, arch, knobs))
                }
                Direction::Transpose => {
                    renderer.render(|knobs| points::plan_transpose(&spec, density, arch, knobs))
                }
            },
            KernelId::Remap(spec, kernel) => renderer.render(|knobs| remap::plan(&spec, kernel, arch, knobs)),
            KernelId::Locate(spec, stage) => renderer.render(|_| locate::plan(&spec, stage)),
            KernelId::Helper(helper, precision) => renderer.render(|_| helpers::plan(&helper, precision)),
            KernelId::Operator(spec, form, kind) => {
                renderer.render(|knobs| operator::plan(&spec, form, kind, arch, knobs))
            }
        }
    }

    /// The name of the `__global__` function, such as `tensor_grad_3d_p4_q5_c3_f64`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The architecture that the kernel was planned for.
    pub fn arch(&self) -> Arch {
        self.arch
    }

    /// The name of a dump of it, such as `tensor_grad_3d_p4_q5_c3_f64.sm_90.cu`.
    pub fn file_name(&self, extension: &str) -> String {
        format!("{}.{}.{extension}", self.name, self.arch)
    }

    /// The CUDA source. It includes no headers.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The launch shape and the planner's choices, as TOML for people to read. Its keys may change.
    pub fn plan(&self) -> &str {
        &self.plan
    }

    /// What tuning can change in its plan.
    pub fn knobs(&self) -> &[Knob] {
        &self.knobs
    }

    /// Where its plan differs from the default.
    pub fn choices(&self) -> Choices {
        choices(&self.knobs)
    }

    /// Of a kernel at points that is meant for crowded elements: the mean number of points in one from which it is used.
    pub fn least_points_per_elem(&self) -> usize {
        if let Work::Shares(shares) = self.launch.work { shares.dense_from } else { 0 }
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        (self.arch, self.launch, &self.source) == (other.arch, other.launch, &other.source)
    }
}

impl Renderer<'_> {
    fn render<P: Plan>(mut self, plan: impl FnOnce(&mut Knobs) -> P) -> Result<Kernel> {
        #[derive(Serialize)]
        struct Summary<'a, S> {
            kernel: &'a str,
            arch: String,
            template: &'a str,
            #[serde(skip_serializing_if = "Choices::is_empty")]
            tuned: Choices,
            launch: Launch,
            plan: S,
        }
        let plan = plan(&mut self.knobs);
        let (Self { id, arch, .. }, Header { template, launch }) = (&self, plan.header());
        let (name, knobs) = (id.name(), &self.knobs.offered);
        let summary = Summary {
            kernel: &name,
            arch: arch.to_string(),
            template,
            tuned: choices(knobs),
            launch: *launch,
            plan: plan.summary(),
        };
        Ok(Kernel {
            id: id.clone(),
            arch: *arch,
            template,
            source: self.templates.render(template, &name, &plan)?,
            plan: toml::to_string(&summary).map_err(|error| Error::Template(error.to_string()))?,
            launch: *launch,
            name,
            knobs: self.knobs.offered,
        })
    }
}

fn choices(knobs: &[Knob]) -> Choices {
    knobs.iter().filter_map(|knob| Some((knob.name.to_owned(), knob.chosen.clone()?))).collect()
}
