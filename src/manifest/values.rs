//! Reading one value of a key.

use std::ops::RangeInclusive;

use itertools::Itertools;

use crate::element::Space;

pub(super) const SPACES: [Space; 3] = [Space::H1, Space::HDiv, Space::HCurl];

/// A value of `q`.
#[derive(Clone)]
pub(super) enum Count {
    Fixed(RangeInclusive<usize>),
    FromP(isize),
}

impl Count {
    pub fn for_p(&self, p: usize) -> RangeInclusive<usize> {
        match self {
            Self::Fixed(range) => range.clone(),
            Self::FromP(step) => p.saturating_add_signed(*step)..=p.saturating_add_signed(*step),
        }
    }
}

/// Where the weights of points and sources come from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Weights {
    Lagrange,
    Tables,
    Given,
}

impl Weights {
    pub const ALL: [Self; 3] = [Self::Lagrange, Self::Tables, Self::Given];

    pub fn name(self) -> &'static str {
        match self {
            Self::Lagrange => "lagrange",
            Self::Tables => "tables",
            Self::Given => "given",
        }
    }
}

/// Names differ neither by letter case nor by `-` for `_`.
pub(super) fn is_named(text: &str, name: &str) -> bool {
    text.trim().replace('-', "_").eq_ignore_ascii_case(&name.replace('-', "_"))
}

/// An error says what was expected.
pub(super) fn choice<T: Copy, N: AsRef<str>>(
    text: &str,
    options: &[T],
    name: impl Fn(T) -> N,
) -> Result<T, String> {
    let found = options.iter().copied().find(|&option| is_named(text, name(option).as_ref()));
    found.ok_or_else(|| {
        format!("one of {}", options.iter().map(|&option| name(option).as_ref().to_owned()).join(", "))
    })
}

pub(super) fn numbers(ranges: &[RangeInclusive<usize>]) -> impl Iterator<Item = usize> + Clone {
    ranges.iter().cloned().flatten()
}

pub(super) fn numbers_or<const N: usize>(
    given: &[RangeInclusive<usize>],
    default: [usize; N],
) -> impl Iterator<Item = usize> + Clone {
    numbers(given).chain(given.is_empty().then_some(default).into_iter().flatten())
}

pub(super) fn range(text: &str) -> Result<RangeInclusive<usize>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("a number such as 4, or an ascending range such as 2-8".to_owned()),
    }
}

pub(super) fn count(text: &str) -> Result<Count, String> {
    match text.replace(' ', "").strip_prefix(['p', 'P']) {
        None => range(text).map(Count::Fixed),
        Some("") => Ok(Count::FromP(0)),
        Some(step) => (step.parse().ok().filter(|_| step.starts_with(['+', '-'])).map(Count::FromP))
            .ok_or_else(|| "p, or a step from it such as p+1".to_owned()),
    }
}
