//! Reading the flags' values.

use basisjit::{Nodes, Precision};
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};

pub const PRECISIONS: [(&str, Precision); 2] = [("f64", Precision::F64), ("f32", Precision::F32)];
pub const NODES: [(&str, Nodes); 5] = [
    ("lobatto", Nodes::Lobatto),
    ("gauss", Nodes::Gauss),
    ("chebyshev-gauss", Nodes::ChebyshevGauss),
    ("chebyshev-lobatto", Nodes::ChebyshevLobatto),
    ("uniform", Nodes::Uniform),
];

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

/// Of elements or points.
pub fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=i32::MAX as u64)
}
