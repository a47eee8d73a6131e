//! Reading the flags' values.

use std::ops::RangeInclusive;

use clap::builder::{PossibleValuesParser, TypedValueParser};

/// A value of `--q`.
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

/// A parser for values that have names. The argument must ignore case.
pub fn choice<T: Clone + Send + Sync + 'static>(
    named: impl IntoIterator<Item = (&'static str, T)>,
) -> impl TypedValueParser<Value = T> {
    let named: Vec<_> = named.into_iter().collect();
    PossibleValuesParser::new(named.iter().map(|(name, _)| *name)).try_map(move |text| {
        let found = named.iter().find(|(name, _)| name.eq_ignore_ascii_case(&text));
        found.map(|(_, value)| value.clone()).ok_or("no such value")
    })
}

/// The inverse of [`choice`].
pub fn name_of<T: PartialEq>(named: &[(&'static str, T)], value: T) -> &'static str {
    named.iter().find(|(_, candidate)| *candidate == value).map_or("?", |(name, _)| name)
}

pub(super) fn numbers(ranges: &[RangeInclusive<usize>]) -> impl Iterator<Item = usize> + Clone {
    ranges.iter().cloned().flatten()
}

pub(super) fn parse_range(text: &str) -> Result<RangeInclusive<usize>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("expected a number such as 4, or an ascending range such as 2-8".to_owned()),
    }
}

pub(super) fn parse_count(text: &str) -> Result<Count, String> {
    match text.replace(' ', "").strip_prefix(['p', 'P']) {
        None => parse_range(text).map(Count::Fixed),
        Some("") => Ok(Count::FromP(0)),
        Some(step) => (step.parse().ok().filter(|_| step.starts_with(['+', '-'])).map(Count::FromP))
            .ok_or_else(|| "expected p, or a step from it such as p+1".to_owned()),
    }
}
