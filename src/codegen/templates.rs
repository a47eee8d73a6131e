//! The embedded Tera templates.

use std::sync::LazyLock;

use serde::Serialize;
use tera::{Context, Tera};

use crate::error::{Error, Result};

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../../templates/", $name, ".tera")))),*]
    };
}

static TEMPLATES: LazyLock<Result<Tera>> = LazyLock::new(|| {
    let mut tera = Tera::new();
    let embedded = embed![
        "common/contraction.cu",
        "common/divide.cu",
        "common/kernel.cu",
        "common/lines.cu",
        "common/prefetch.cu",
        "common/skew.cu",
        "common/split_table.cu",
        "common/walk.cu",
        "tensor/apply.cu",
        "tensor/load.cu",
        "tensor/prefetch.cu",
        "tensor/store.cu",
        "tensor/sweep.cu",
        "tensor/weights.cu",
    ];
    tera.add_raw_templates(embedded).map_err(template_error)?;
    Ok(tera)
});

pub(super) fn render(template: &str, plan: &impl Serialize) -> Result<String> {
    let tera = TEMPLATES.as_ref().map_err(Error::clone)?;
    let context = Context::from_serialize(plan).map_err(template_error)?;
    tera.render(template, &context).map_err(template_error)
}

fn template_error(error: tera::Error) -> Error {
    Error::Template(error.to_string())
}
