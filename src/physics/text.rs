//! An expression as text: statements such as `t0 = mul data0 u0_x` and `v0_x = t0`. Manifests store it, so every
//! later release must read it.

use std::collections::HashMap;

use itertools::Itertools;

use super::expression::{MAX_DATA, MAX_PARAMS};
use super::{Array, Expression, Op, Operate, Program, Symbol};
use crate::error::{Error, Result};

const SUFFIXES: [&str; 4] = ["", "_x", "_y", "_z"];

pub(super) fn print(program: &Program, dim: usize) -> Vec<String> {
    let name = |symbol: &Symbol| match *symbol {
        Symbol::Constant(bits) => format!("{:?}", f64::from_bits(bits)),
        Symbol::Input(array, index) => input_name(array, index, dim),
        Symbol::Result(number) => format!("t{number}"),
    };
    let statements = program.statements.iter().enumerate().map(|(number, statement)| {
        format!("t{number} = {} {}", statement.op.name(), statement.args().iter().map(name).join(" "))
    });
    let terms = program.outputs.iter().enumerate().filter(|&(_, &term)| term != Symbol::ZERO);
    statements
        .chain(terms.map(|(index, term)| format!("{} = {}", slot_name('v', index, dim), name(term))))
        .collect()
}

impl Expression {
    /// Reads statements. It keeps nothing of their text.
    pub(crate) fn parse(statements: &[String], dim: usize, num_comp: usize) -> Result<Self> {
        Self::record(dim, num_comp, |terms| {
            let arrays = [(Array::Field, terms.len()), (Array::Data, MAX_DATA), (Array::Param, MAX_PARAMS)];
            let inputs = arrays.into_iter().flat_map(|(array, len)| {
                (0..len).map(move |index| (input_name(array, index, dim), Symbol::Input(array, index)))
            });
            let mut known: HashMap<_, _> = inputs.collect();
            let outputs: Vec<_> = (0..terms.len()).map(|index| slot_name('v', index, dim)).collect();
            for statement in statements {
                let in_context = |problem| {
                    Error::InvalidArgument(format!(
                        "in {statement:?}, {problem} (DIM is {dim}, NUM_COMP is {num_comp})"
                    ))
                };
                let (target, value) = read(statement, &known).map_err(in_context)?;
                match outputs.iter().position(|output| output == target) {
                    Some(index) => terms[index] = value,
                    None if target.starts_with('t') => {}
                    None => {
                        return Err(in_context(format!(
                            "`{target}` is neither a term nor a name with t first"
                        )));
                    }
                }
                if known.insert(target.to_owned(), value).is_some() {
                    return Err(in_context(format!("`{target}` is set a second time")));
                }
            }
            Ok(())
        })
    }
}

fn read<'a>(statement: &'a str, known: &HashMap<String, Symbol>) -> Result<(&'a str, Symbol), String> {
    let operand = |word: &str| {
        let found = known.get(word).copied().or_else(|| word.parse::<f64>().ok().map(Symbol::from));
        found.ok_or_else(|| format!("`{word}` is no input, number or earlier result"))
    };
    let (target, source) = statement.split_once('=').ok_or("there is no `=`")?;
    let value = match source.split_whitespace().collect_vec()[..] {
        [] => return Err("nothing follows the `=`".to_owned()),
        [word] => operand(word)?,
        [name, ref words @ ..] => {
            // The geometry's own reciprocal is right only for some numbers.
            let ops = || Op::ALL.iter().copied().filter(|&op| op != Op::NormalRecip);
            let op = ops().find(|op| op.name() == name).ok_or_else(|| {
                format!("`{name}` is unknown; the operations are {}", ops().map(Op::name).join(", "))
            })?;
            if words.len() != op.arity() {
                return Err(format!("`{name}` has {} operands; it takes {}", words.len(), op.arity()));
            }
            let mut args = [Symbol::ZERO; 3];
            for (arg, word) in args.iter_mut().zip(words) {
                *arg = operand(word)?;
            }
            Symbol::operate(op, args)
        }
    };
    Ok((target.trim(), value))
}

fn input_name(array: Array, index: usize, dim: usize) -> String {
    match array {
        Array::Data => format!("data{index}"),
        Array::Param => format!("param{index}"),
        _ => slot_name('u', index, dim),
    }
}

fn slot_name(field: char, index: usize, dim: usize) -> String {
    format!("{field}{}{}", index / (1 + dim), SUFFIXES[index % (1 + dim)])
}
