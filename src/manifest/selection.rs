//! From a selection's lists to its operations.

use std::collections::HashSet;

use itertools::{Itertools, iproduct};

use super::bases::Basis;
use super::keys::{Problem, Selection, or};
use super::operation::Operation;
use super::ops::{Family, Op};
use super::values::Weights;
use crate::codegen::KernelId;
use crate::element::Space;
use crate::spec::{Components, KernelSpec, Layout, PointWeights, Precision, Shape, Update};

const MAX_KERNELS: usize = 100_000;
/// Combinations may name the same kernels again, but not without end.
const MAX_COMBINATIONS: usize = 5 * MAX_KERNELS;

/// Some specs do not tell all bases apart, but their benchmarks do.
type OperationKey = (Op, KernelSpec, Option<(Basis, PointWeights)>, Option<(Update, Option<RestrictionKey>)>);
type RestrictionKey = (Shape, Layout, Components);

/// What some selections name, each once and in order.
#[derive(Default, Clone)]
pub(super) struct Named {
    /// Where a selection has no `update`, only those that overwrite.
    pub operations: Vec<Operation>,
    /// All that a warm-up builds.
    pub specs: Vec<KernelSpec>,
    seen_operations: HashSet<OperationKey>,
    seen_specs: HashSet<KernelSpec>,
    pub kernels: HashSet<KernelId>,
    combinations: usize,
}

impl Named {
    pub fn add(&mut self, selection: &Selection) -> Result<(), Problem> {
        selection.check_keys()?;
        let (Selection { family, lists, .. }, spaces) = (selection, selection.spaces()?);
        let (precisions, layouts) =
            (or(&lists.precision, &[Precision::F64]), or(&lists.layout, &[Layout::CompMajor]));
        let (sources, updates) =
            (or(&lists.weights, &[Weights::Lagrange]), or(&lists.update, &[Update::Overwrite, Update::Add]));
        let (ops, orders) = (selection.ops(), or(&lists.components, &[Components::Blocked]));
        selection.for_each_basis(&spaces, &mut |basis| {
            let Basis { space, cell, leading_dims, .. } = basis;
            let fields = ops.iter().filter_map(|&op| selection.field_of(op, basis.shape).transpose());
            let (fields, mesh_ps): (Vec<_>, _) = (fields.try_collect()?, selection.mesh_ps(basis.shape)?);
            for (&precision, &layout, &source, &components, &update, &(op, shape, ref expression)) in
                iproduct!(&precisions, &layouts, &sources, &orders, &updates, &fields)
            {
                self.combinations += 1;
                self.check_size()?;
                // Given weights have no derivatives, so "all" leaves those out.
                let lacks_grad = !selection.has("op") && source == Weights::Given && op.needs_coordinates();
                if lacks_grad || op.space().is_some_and(|own| own != space) {
                    continue;
                }
                let weights = match source {
                    Weights::Lagrange => cell.map_or(PointWeights::Lagrange, PointWeights::Cell),
                    Weights::Tables => PointWeights::Tables { q: shape.q },
                    Weights::Given => PointWeights::Given,
                };
                let operation = Operation {
                    family: *family,
                    shape,
                    space,
                    leading_dims,
                    precision,
                    op,
                    layout,
                    weights,
                    update,
                    components,
                    expression: expression.clone(),
                    mesh_ps: mesh_ps.clone(),
                };
                for spec in operation.specs().filter(|spec| self.seen_specs.insert(spec.clone())) {
                    spec.validate()?;
                    self.kernels.extend(KernelId::all_of(&spec));
                    self.specs.push(spec);
                }
                let key = (
                    op,
                    operation.spec(),
                    (*family == Family::Dense || op == Op::Update).then_some((basis, weights)),
                    match op {
                        Op::Operator(_) => Some((update, None)),
                        Op::Restriction(_) => Some((update, Some((shape, layout, components)))),
                        _ => None,
                    },
                );
                if (selection.has("update") || update == Update::Overwrite)
                    && self.seen_operations.insert(key)
                {
                    self.operations.push(operation);
                }
            }
            self.check_size()
        })
    }

    fn check_size(&self) -> Result<(), Problem> {
        let message = if self.kernels.len() > MAX_KERNELS {
            format!("the ranges name more than {MAX_KERNELS} kernels, which is the limit")
        } else if self.combinations > MAX_COMBINATIONS {
            format!(
                "the ranges have more than {MAX_COMBINATIONS} combinations; the limit is that, or {MAX_KERNELS} kernels"
            )
        } else {
            return Ok(());
        };
        Err(Problem { key: None, message })
    }
}

impl Selection {
    fn spaces(&self) -> Result<Vec<Space>, Problem> {
        let needed: Vec<_> = self.lists.op.iter().filter_map(|op| op.space()).unique().collect();
        let spaces = or(&self.lists.space, &or(&needed, &[Space::H1]));
        match needed.iter().find(|space| !spaces.contains(space)) {
            Some(space) => Err(self.problem(
                "op",
                &format!("{} needs {} {}", space.derivative_name(), self.spell("space"), space.name()),
            )),
            None => Ok(spaces),
        }
    }
}
