//! The keys that name kernels, which are also the command's flags.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::ops::{Family, Op};
use super::values::{Count, SPACES, Weights, choice, count, is_named, range};
use crate::element::Space;
use crate::spec::{Cell, Components, Layout, Precision, Update};

/// With a line of help for each.
pub(super) const KEYS: &[(&str, &str)] = &[
    ("dim", "Dimensions [default: 3, or 2 for remap]"),
    ("p", "Nodes along each direction, which is the degree plus one; for dense, all of an element's"),
    (
        "q",
        "Quadrature points, likewise: numbers, or p, p+1, p-1 and so on [default: p+1 for tensor and operator, else p]",
    ),
    ("cell", "For dense and points, in place of dim, p and q: triangle, tetrahedron, prism"),
    ("degree", "The degrees of the built-in elements on those cells"),
    ("quadrature_degree", "The degrees of their quadrature [default: twice the element's]"),
    (
        "space",
        "For dense: h1, hdiv, hcurl; on cells, Lagrange, Raviart-Thomas, Nédélec [default: as op needs, else h1]",
    ),
    ("num_comp", "Components [default: 1, or dim for locate and elasticity]"),
    ("op", "Operations; _t is the transpose [default: all]"),
    (
        "weights",
        "Of points and sources: lagrange; tables, for a basis without nodes; given by the caller [default: lagrange]",
    ),
    ("precision", "f64, f32 [default: f64]"),
    ("layout", "Of the nodal values: comp-major, elem-major [default: comp-major]"),
    (
        "update",
        "What becomes of the output's old values: overwrite, add [default: both for a warm-up, else overwrite]",
    ),
    ("node_stride", "For dense: leading dimensions of the nodal values [default: p]"),
    ("point_stride", "And those of the values at the points [default: q]"),
    ("comp_order", "For operator: of the global vectors; blocked, interleaved [default: blocked]"),
    (
        "mesh_p",
        "For operator: nodes along each direction of the mesh's elements [default: 2, and p or at least 3]",
    ),
    ("expression", "For operator: the statements of custom physics, as a recorded manifest has them"),
];

/// How messages write a key.
#[derive(Clone, Copy)]
pub(super) enum Spelling {
    Flag,
    Toml,
}

/// What is wrong, and with which key, if with one.
pub(super) struct Problem {
    pub key: Option<&'static str>,
    pub message: String,
}

impl From<crate::Error> for Problem {
    fn from(error: crate::Error) -> Self {
        Self { key: None, message: error.to_string() }
    }
}

pub(super) fn blame<T>(key: &'static str, result: crate::Result<T>) -> Result<T, Problem> {
    result.map_err(|error| Problem { key: Some(key), ..error.into() })
}

type Ranges = Vec<RangeInclusive<usize>>;

/// One family's keys. Every combination of their values counts, and an empty list stands for the default.
pub(super) struct Selection {
    pub family: Family,
    pub spelling: Spelling,
    /// The keys that have been set.
    pub given: Vec<&'static str>,
    pub lists: Lists,
}

#[derive(Default)]
pub(super) struct Lists {
    pub dim: Ranges,
    pub p: Ranges,
    pub q: Vec<Count>,
    pub cell: Vec<Cell>,
    pub degree: Ranges,
    pub quadrature_degree: Ranges,
    pub space: Vec<Space>,
    pub num_comp: Ranges,
    pub op: Vec<Op>,
    pub weights: Vec<Weights>,
    pub precision: Vec<Precision>,
    pub layout: Vec<Layout>,
    pub update: Vec<Update>,
    pub node_stride: Ranges,
    pub point_stride: Ranges,
    pub components: Vec<Components>,
    pub mesh_p: Ranges,
    /// Its statements, which are not alternatives.
    pub expression: Vec<String>,
}

impl Selection {
    pub fn new(family: Family, spelling: Spelling) -> Self {
        Self { family, spelling, given: Vec::new(), lists: Lists::default() }
    }

    /// Adds the values in `list`, which commas separate. It gives the key's own name.
    pub fn set(&mut self, key: &str, list: &str) -> Result<&'static str, String> {
        let key = find_key(key)?;
        for text in list.split(',').map(str::trim) {
            self.push(key, text)
                .map_err(|expected| format!("{} is {text:?}; expected {expected}", self.spell(key)))?;
        }
        self.given.push(key);
        Ok(key)
    }

    pub fn has(&self, key: &str) -> bool {
        self.given.contains(&key)
    }

    pub fn spell(&self, key: &str) -> String {
        match self.spelling {
            Spelling::Flag => format!("--{}", key.replace('_', "-")),
            Spelling::Toml => format!("`{key}`"),
        }
    }

    /// The message is the key and then `complaint`.
    pub fn problem(&self, key: &'static str, complaint: &str) -> Problem {
        Problem { key: Some(key), message: format!("{} {complaint}", self.spell(key)) }
    }

    /// Checks that the keys suit the family and each other.
    pub fn check_keys(&self) -> Result<(), Problem> {
        let only_for: [(&[&str], &[Family]); 4] = [
            (&["comp_order", "mesh_p", "expression"], &[Family::Operator]),
            (&["space", "quadrature_degree", "node_stride", "point_stride"], &[Family::Dense]),
            (&["cell", "degree"], &[Family::Dense, Family::Points]),
            (&["weights"], &[Family::Points, Family::Sources]),
        ];
        for &key in &self.given {
            let misfit = only_for
                .iter()
                .find(|(keys, families)| keys.contains(&key) && !families.contains(&self.family));
            let complaint = match (key, misfit) {
                (_, Some((_, families))) => {
                    format!(
                        "is for {}, not for {}",
                        families.iter().map(|family| family.name()).join(" and "),
                        self.family.name()
                    )
                }
                ("cell", _) if !self.has("degree") => format!("needs {}", self.spell("degree")),
                ("degree" | "quadrature_degree", _) if !self.has("cell") => {
                    format!("needs {}", self.spell("cell"))
                }
                ("dim" | "p" | "q" | "weights", _) if self.has("cell") => {
                    format!("cannot go with {}, which sets it", self.spell("cell"))
                }
                ("op", _) if self.lists.op.contains(&Op::Operator(None)) && !self.has("expression") => {
                    format!("custom needs {}", self.spell("expression"))
                }
                ("expression", _) if self.lists.op.iter().any(|&op| op != Op::Operator(None)) => {
                    format!("cannot go with any {} but custom", self.spell("op"))
                }
                _ => continue,
            };
            return Err(self.problem(key, &complaint));
        }
        let needs_no_p = |&op: &Op| op.ignores_basis() || (op == Op::Weights && self.has_fixed_q());
        if self.has("p") || self.has("cell") || (self.has("op") && self.lists.op.iter().all(needs_no_p)) {
            return Ok(());
        }
        Err(self.problem("p", "is missing"))
    }

    fn has_fixed_q(&self) -> bool {
        self.has("q") && self.lists.q.iter().all(|count| matches!(count, Count::Fixed(_)))
    }

    fn push(&mut self, key: &str, text: &str) -> Result<(), String> {
        let lists = &mut self.lists;
        match key {
            "dim" => lists.dim.push(range(text)?),
            "p" => lists.p.push(range(text)?),
            "q" => lists.q.push(count(text)?),
            "cell" => {
                lists.cell.push(choice(text, &[Cell::Triangle, Cell::Tetrahedron, Cell::Prism], Cell::name)?)
            }
            "degree" => lists.degree.push(range(text)?),
            "quadrature_degree" => lists.quadrature_degree.push(range(text)?),
            "space" => lists.space.push(choice(text, &SPACES, Space::name)?),
            "num_comp" => lists.num_comp.push(range(text)?),
            "op" => lists.op.push(choice(text, &self.family.ops(), Op::name)?),
            "weights" => lists.weights.push(choice(text, &Weights::ALL, Weights::name)?),
            "precision" => {
                lists.precision.push(choice(text, &[Precision::F64, Precision::F32], |p| p.to_string())?)
            }
            "layout" => {
                lists.layout.push(choice(text, &[Layout::CompMajor, Layout::ElemMajor], Layout::name)?)
            }
            "update" => lists.update.push(choice(text, &[Update::Overwrite, Update::Add], Update::name)?),
            "node_stride" => lists.node_stride.push(range(text)?),
            "point_stride" => lists.point_stride.push(range(text)?),
            "comp_order" => lists.components.push(choice(
                text,
                &[Components::Blocked, Components::Interleaved],
                Components::name,
            )?),
            "mesh_p" => lists.mesh_p.push(range(text)?),
            "expression" => lists.expression.push(text.to_owned()),
            _ => unreachable!("{key} is among the keys"),
        }
        Ok(())
    }
}

/// Its own name.
pub(super) fn find_key(key: &str) -> Result<&'static str, String> {
    let names = || KEYS.iter().map(|&(name, _)| name);
    let found = names().find(|name| is_named(key, name));
    found.ok_or_else(|| format!("`{key}` is unknown; the keys are family, {}", names().join(", ")))
}

pub(super) fn or<T: Clone>(given: &[T], default: &[T]) -> Vec<T> {
    if given.is_empty() { default } else { given }.to_vec()
}
