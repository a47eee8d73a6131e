//! Tracing: numbers that record the arithmetic that is done with them.

use std::cell::RefCell;
use std::collections::HashMap;

use super::{Op, Operate, impl_number};

thread_local! {
    /// Symbols are `Copy`, so they cannot own it.
    static TAPE: RefCell<Tape> = RefCell::default();
}

/// What a program's inputs are taken from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Array {
    Field,
    Data,
    Param,
    Geometry,
    Place,
    Selector,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    /// The bits of an `f64`.
    Constant(u64),
    Input(Array, usize),
    /// Of the statement with this number.
    Result(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Statement {
    pub op: Op,
    /// Those past the operation's own are zero.
    args: [Symbol; 3],
}

/// Straight-line code. No statement is repeated or unused.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Program {
    pub statements: Vec<Statement>,
    pub outputs: Vec<Symbol>,
}

#[derive(Default)]
struct Tape {
    statements: Vec<Statement>,
    numbers: HashMap<Statement, usize>,
    limit: usize,
    has_overflowed: bool,
}

impl Array {
    pub fn symbols(self, len: usize) -> Vec<Symbol> {
        (0..len).map(|index| Symbol::Input(self, index)).collect()
    }
}

impl Statement {
    pub fn args(&self) -> &[Symbol] {
        &self.args[..self.op.arity()]
    }
}

impl Symbol {
    pub const ZERO: Self = Self::Constant(0);
    const ONE: Self = Self::Constant(1.0_f64.to_bits());

    fn constant(self) -> Option<f64> {
        if let Self::Constant(bits) = self { Some(f64::from_bits(bits)) } else { None }
    }
}

impl From<f64> for Symbol {
    fn from(value: f64) -> Self {
        // Text has only one NaN.
        Self::Constant(if value.is_nan() { f64::NAN } else { value }.to_bits())
    }
}

impl Operate for Symbol {
    fn operate(op: Op, mut args: [Self; 3]) -> Self {
        args[op.arity()..].fill(Self::ZERO);
        if let [Some(a), Some(b), Some(c)] = args.map(Self::constant) {
            return f64::operate(op, [a, b, c]).into();
        }
        match (op, args) {
            (Op::Add | Op::Sub, [only, Self::ZERO, _])
            | (Op::Add, [Self::ZERO, only, _])
            | (Op::Mul | Op::Div, [only, Self::ONE, _])
            | (Op::Mul, [Self::ONE, only, _]) => only,
            _ => TAPE.with_borrow_mut(|tape| tape.record(Statement { op, args })),
        }
    }
}

impl_number!([] Symbol);

impl Tape {
    fn record(&mut self, statement: Statement) -> Symbol {
        if self.statements.len() == self.limit && !self.numbers.contains_key(&statement) {
            self.has_overflowed = true;
            return Symbol::ZERO;
        }
        Symbol::Result(*self.numbers.entry(statement).or_insert_with(|| {
            self.statements.push(statement);
            self.statements.len() - 1
        }))
    }
}

impl Program {
    /// Records how `compute` gets its results.
    pub fn trace(compute: impl FnOnce() -> Vec<Symbol>) -> Self {
        Self::trace_at_most(usize::MAX, compute).expect("there is no limit")
    }

    /// `None` if that takes more statements.
    pub(super) fn trace_at_most(limit: usize, compute: impl FnOnce() -> Vec<Symbol>) -> Option<Self> {
        let outer = TAPE.replace(Tape { limit, ..Tape::default() });
        let outputs = compute();
        let Tape { statements, has_overflowed, .. } = TAPE.replace(outer);
        (!has_overflowed).then(|| Self { statements, outputs }.pruned())
    }

    /// Runs it on any kind of value.
    pub(super) fn evaluate<V: Operate + From<f64>>(&self, input: impl Fn(Array, usize) -> V) -> Vec<V> {
        let value = |results: &[V], symbol| match symbol {
            Symbol::Constant(bits) => f64::from_bits(bits).into(),
            Symbol::Input(array, index) => input(array, index),
            Symbol::Result(number) => results[number],
        };
        let mut results = Vec::with_capacity(self.statements.len());
        for Statement { op, args } in &self.statements {
            results.push(V::operate(*op, args.map(|arg| value(&results, arg))));
        }
        self.outputs.iter().map(|&output| value(&results, output)).collect()
    }

    /// The indices at which it reads the array, with repeats.
    pub(super) fn reads(&self, wanted: Array) -> impl Iterator<Item = usize> {
        let symbols = self.statements.iter().flat_map(Statement::args).chain(&self.outputs);
        symbols.filter_map(move |symbol| match *symbol {
            Symbol::Input(array, index) if array == wanted => Some(index),
            _ => None,
        })
    }

    fn pruned(self) -> Self {
        let mut is_used = vec![false; self.statements.len()];
        let mut unseen = self.outputs.clone();
        while let Some(symbol) = unseen.pop() {
            if let Symbol::Result(number) = symbol
                && !std::mem::replace(&mut is_used[number], true)
            {
                unseen.extend(self.statements[number].args);
            }
        }
        let kept: Vec<_> = (0..is_used.len()).filter(|&number| is_used[number]).collect();
        let renamed = |symbol| match symbol {
            Symbol::Result(number) => Symbol::Result(kept.partition_point(|&other| other < number)),
            other => other,
        };
        let statements = kept.iter().map(|&number| self.statements[number]);
        Self {
            statements: statements
                .map(|Statement { op, args }| Statement { op, args: args.map(renamed) })
                .collect(),
            outputs: self.outputs.into_iter().map(renamed).collect(),
        }
    }
}
