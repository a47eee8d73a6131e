//! Physics as a value: the record of one call of its integrand.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::analysis::Traits;
use super::{
    Array, AtPoint, BuiltIn, Counts, Inputs, MAX_COMPS, Number, Physics, Program, Symbol, integrate,
};
use crate::error::{Error, Result, require};

pub(super) const MAX_STATEMENTS: usize = 20_000;
pub(super) const MAX_DATA: usize = 256;
/// They are a kernel's arguments.
pub(super) const MAX_PARAMS: usize = 256;

/// The arithmetic of some [`Physics`] for one dimension and number of components. It is part of an operator's spec, and
/// a [`Manifest`](crate::Manifest) holds it as the text that `Display` gives. It is cheap to clone.
///
/// It is physics itself, which the CPU interprets slowly.
#[derive(Clone)]
pub struct Expression(Arc<Traced>);

struct Traced {
    dim: usize,
    /// As far as the terms depend on the inputs.
    counts: Counts,
    program: Program,
    traits: Traits,
    /// Of all the above.
    digest: blake3::Hash,
}

impl Expression {
    /// Calls the integrand once, and records what it does.
    pub fn trace(physics: &impl Physics, dim: usize, num_comp: usize) -> Result<Self> {
        Ok(Self::trace_and_count(physics, dim, num_comp)?.0)
    }

    /// With how many of each input it has asked for, whether or not they matter.
    pub(crate) fn trace_and_count(
        physics: &impl Physics,
        dim: usize,
        num_comp: usize,
    ) -> Result<(Self, Counts)> {
        if let Some(own) = (physics as &dyn Any).downcast_ref::<Self>() {
            let sizes @ [own_dim, own_comps] = [own.dim(), own.num_comp()];
            require!(
                sizes == [dim, num_comp],
                "the expression is for DIM = {own_dim} and NUM_COMP = {own_comps}; the field has {dim} and {num_comp}"
            );
        }
        let mut asked = Counts::default();
        let expression = Self::record(dim, num_comp, |terms| {
            let (field, data) = (Array::Field.symbols(terms.len()), Array::Data.symbols(MAX_DATA));
            let inputs = Inputs { field: &field, data: &data, params: &Array::Param.symbols(MAX_PARAMS) };
            asked = integrate(physics, dim, inputs, terms);
            let Counts { comps, data, params } = asked;
            require!(comps <= num_comp, "the physics uses {comps} components; the field has {num_comp}");
            require!(data <= MAX_DATA, "the physics reads {data} fields of data; the limit is {MAX_DATA}");
            require!(
                params <= MAX_PARAMS,
                "the physics reads {params} parameters; the limit is {MAX_PARAMS}"
            );
            Ok(())
        })?;
        Ok((expression, asked))
    }

    /// `fill` sets the terms, which start as zeros.
    pub(super) fn record(
        dim: usize,
        num_comp: usize,
        fill: impl FnOnce(&mut [Symbol]) -> Result<()>,
    ) -> Result<Self> {
        require!((1..=3).contains(&dim), "DIM is {dim}; it must be from 1 to 3");
        require!(
            (1..=MAX_COMPS).contains(&num_comp),
            "NUM_COMP is {num_comp}; an operator has from 1 to {MAX_COMPS}"
        );
        let mut outcome = Ok(());
        let program = Program::trace_at_most(MAX_STATEMENTS, || {
            let mut terms = vec![Symbol::ZERO; num_comp * (1 + dim)];
            outcome = fill(&mut terms);
            terms
        });
        let too_long =
            || format!("the physics takes more than {MAX_STATEMENTS} operations, which is the limit");
        let program = outcome.and(program.ok_or_else(|| Error::InvalidArgument(too_long())))?;
        require!(program.outputs.iter().any(|&term| term != Symbol::ZERO), "the physics adds no terms");

        let count = |array| program.reads(array).max().map_or(0, |last| last + 1);
        let counts = Counts { comps: num_comp, data: count(Array::Data), params: count(Array::Param) };
        let text = super::text::print(&program, dim).join("\n");
        let digest = blake3::hash(format!("{dim} {num_comp}\n{text}").as_bytes());
        Ok(Self(Arc::new(Traced { dim, counts, traits: Traits::of(&program, dim), program, digest })))
    }

    /// The dimension of space.
    pub fn dim(&self) -> usize {
        self.0.dim
    }

    /// The components of the field.
    pub fn num_comp(&self) -> usize {
        self.0.counts.comps
    }

    /// The fields of data that it needs.
    pub fn num_data(&self) -> usize {
        self.0.counts.data
    }

    /// The parameters that it needs.
    pub fn num_params(&self) -> usize {
        self.0.counts.params
    }

    /// Whether it is linear in the field, which gives its operator a diagonal.
    pub fn is_linear(&self) -> bool {
        self.traits().is_linear
    }

    /// The built-in physics that has the same arithmetic, if any.
    pub fn built_in(&self) -> Option<BuiltIn> {
        let is_same = |physics: &BuiltIn| {
            Self::trace(physics, self.dim(), self.num_comp()).is_ok_and(|own| own == *self)
        };
        BuiltIn::ALL.iter().copied().find(is_same)
    }

    /// For kernels' names.
    pub(crate) fn label(&self) -> String {
        self.built_in()
            .map_or_else(|| self.0.digest.to_hex()[..16].to_owned(), |physics| physics.name().to_owned())
    }

    pub(crate) fn num_statements(&self) -> usize {
        self.0.program.statements.len()
    }

    pub(crate) fn traits(&self) -> &Traits {
        &self.0.traits
    }

    /// Its text, a statement at a time.
    pub(crate) fn lines(&self) -> Vec<String> {
        super::text::print(&self.0.program, self.dim())
    }
}

impl Physics for Expression {
    fn integrand<N: Number, const D: usize>(&self, at: &mut AtPoint<N, D>) {
        let per_comp = 1 + self.dim();
        let terms = self.0.program.evaluate(|array, index| match (array, index % per_comp) {
            (Array::Data, _) => at.data(index),
            (Array::Param, _) => at.param(index),
            (_, 0) => at.value(index / per_comp),
            // Called from other physics, it may meet a field in fewer dimensions, which is constant along the rest.
            (_, slot) => at.grad(index / per_comp).get(slot - 1).copied().unwrap_or(N::from(0.0)),
        });
        for (comp, terms) in terms.chunks(per_comp).enumerate() {
            at.test_value(comp, terms[0]);
            at.test_grad(
                comp,
                std::array::from_fn(|dir| terms.get(1 + dir).copied().unwrap_or(N::from(0.0))),
            );
        }
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.0.digest == other.0.digest
    }
}

impl Eq for Expression {}

impl Hash for Expression {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.digest.hash(state);
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.lines().join(", "))
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expression({})", self.label())
    }
}
