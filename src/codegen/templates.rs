//! The embedded Tera templates.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use serde::Serialize;
use tera::{Context, Tera};

use crate::error::{Error, Result};

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../../templates/", $name, ".tera")))),*]
    };
}

const SOURCES: &[(&str, &str)] = &embed![
    "common/async.cu",
    "common/block_sum.cu",
    "common/contraction.cu",
    "common/divide.cu",
    "common/fault.cu",
    "common/indices.cu",
    "common/kernel.cu",
    "common/lines.cu",
    "common/mma.cu",
    "common/prefetch.cu",
    "common/skew.cu",
    "common/split_table.cu",
    "common/strided.cu",
    "common/walk.cu",
    "common/warp.cu",
    "dense/apply.cu",
    "dense/arrays.cu",
    "dense/fragments.cu",
    "dense/lanes.cu",
    "dense/moves.cu",
    "dense/table.cu",
    "dense/weights.cu",
    "grouping/base.cu",
    "grouping/cells.cu",
    "grouping/count.cu",
    "grouping/gather.cu",
    "grouping/keys.cu",
    "grouping/restore.cu",
    "grouping/scan.cu",
    "grouping/scatter.cu",
    "grouping/stretch.cu",
    "lattice/contract.cu",
    "lattice/factors.cu",
    "lattice/spread.cu",
    "points/base.cu",
    "points/centre.cu",
    "points/contract.cu",
    "points/crews.cu",
    "points/forward.cu",
    "points/fragments.cu",
    "points/invert.cu",
    "points/lanes.cu",
    "points/merge.cu",
    "points/modes.cu",
    "points/monic.cu",
    "points/part.cu",
    "points/reduce.cu",
    "points/rows.cu",
    "points/set.cu",
    "points/shares.cu",
    "points/steps.cu",
    "points/store.cu",
    "points/table.cu",
    "points/teams.cu",
    "points/tile.cu",
    "points/transpose.cu",
    "points/weights.cu",
    "remap/base.cu",
    "remap/direct.cu",
    "remap/horizontal.cu",
    "remap/levels.cu",
    "remap/target.cu",
    "remap/tiles.cu",
    "remap/transpose.cu",
    "remap/vertical.cu",
    "sources/base.cu",
    "sources/deltas.cu",
    "sources/scales.cu",
    "tensor/apply.cu",
    "tensor/load.cu",
    "tensor/prefetch.cu",
    "tensor/store.cu",
    "tensor/sweep.cu",
    "tensor/weights.cu",
];

/// For each template, itself and those that it uses. Parsing all of them would delay every first result.
static PARSED: [OnceLock<Result<Tera>>; SOURCES.len()] = [const { OnceLock::new() }; SOURCES.len()];

pub(super) fn render(template: &str, plan: &impl Serialize) -> Result<String> {
    let index = index_of(template).ok_or_else(|| Error::Template(format!("{template} is not embedded")))?;
    let tera = PARSED[index].get_or_init(|| parse(index)).as_ref().map_err(Error::clone)?;
    let context = Context::from_serialize(plan).map_err(template_error)?;
    tera.render(template, &context).map_err(template_error)
}

fn index_of(template: &str) -> Option<usize> {
    SOURCES.iter().position(|&(name, _)| name == template)
}

/// A template names another only as a string literal, but any of them may call a component.
fn parse(root: usize) -> Result<Tera> {
    let (mut used, mut unread) = (BTreeSet::new(), vec![root]);
    unread.extend((0..SOURCES.len()).filter(|&index| SOURCES[index].1.contains("endcomponent")));
    while let Some(index) = unread.pop() {
        if used.insert(index) {
            unread.extend(SOURCES[index].1.split('"').filter_map(index_of));
        }
    }
    let mut tera = Tera::new();
    tera.add_raw_templates(used.into_iter().map(|index| SOURCES[index])).map_err(template_error)?;
    Ok(tera)
}

fn template_error(error: tera::Error) -> Error {
    Error::Template(error.to_string())
}
