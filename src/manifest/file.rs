//! A manifest's TOML. Every error names its line.

use std::ops::Range;

use itertools::Itertools;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Manifest;
use super::keys::{Selection, Spelling, find_key};
use super::ops::Family;
use super::values::{choice, is_named};
use crate::error::{Error, Result};
use crate::files::line_at;

const FORMAT: &str = "1";

type Value<'a> = Spanned<DeValue<'a>>;
/// With the bytes that it is about.
type Complaint = (Range<usize>, String);

impl Manifest {
    /// `origin` begins each message.
    pub(super) fn add_toml(&mut self, origin: &str, text: &str) -> Result<()> {
        let parsed = DeTable::parse(text).map_err(|error| {
            (error.span().unwrap_or_default(), format!("this is not valid TOML: {}", error.message()))
        });
        parsed.and_then(|document| self.add_document(document.get_ref())).map_err(|(span, message)| {
            Error::InvalidArgument(format!("{origin}, line {}: {message}", line_at(text, span.start)))
        })
    }

    fn add_document(&mut self, document: &DeTable) -> Result<(), Complaint> {
        // A later format may have keys that this one lacks.
        if let Some(value) = find(document, "format") {
            let format = list("format", value)?;
            if format != FORMAT {
                return Err((
                    value.span(),
                    format!("the format is {format}; this basisjit reads format {FORMAT}"),
                ));
            }
        }
        for (key, value) in in_order(document) {
            match key.get_ref().to_ascii_lowercase().as_str() {
                "format" => {}
                "arch" => {
                    for name in list("arch", value)?.split(',') {
                        self.add_arch(
                            name.parse().map_err(|error: Error| (value.span(), error.to_string()))?,
                        );
                    }
                }
                "kernels" => {
                    let tables =
                        value.get_ref().as_array().map_or(std::slice::from_ref(value), |array| array);
                    tables.iter().try_for_each(|table| self.add_table(table))?;
                }
                _ => {
                    let message = format!("`{key}` is unknown; expected format, arch or a [[kernels]] table");
                    return Err((key.span(), message));
                }
            }
        }
        Ok(())
    }

    fn add_table(&mut self, table: &Value) -> Result<(), Complaint> {
        let complain = |message: &str| (table.span(), message.to_owned());
        let keys = table.get_ref().as_table().ok_or_else(|| complain("expected a [[kernels]] table"))?;
        let family = find(keys, "family").map(|value| {
            let name = list("family", value)?;
            choice(&name, Family::ALL, Family::name)
                .map_err(|expected| (value.span(), format!("`family` is {name:?}; expected {expected}")))
        });
        let Some(family) = family else {
            // It may be there, but misspelt.
            let unknown =
                in_order(keys).find_map(|(key, _)| Some((key.span(), find_key(key.get_ref()).err()?)));
            return Err(unknown.unwrap_or_else(|| complain("`family` is missing")));
        };

        let (mut selection, mut spans) = (Selection::new(family?, Spelling::Toml), Vec::new());
        for (key, value) in in_order(keys) {
            let name = match key.get_ref() {
                name if is_named(name, "family") => "family",
                name => selection.set(name, &list(name, value)?).map_err(|message| (key.span(), message))?,
            };
            if spans.iter().any(|&(earlier, _)| earlier == name) {
                return Err((key.span(), format!("`{name}` is given twice")));
            }
            spans.push((name, key.span()));
        }
        self.named.add(&selection).map_err(|problem| {
            let blamed = spans.into_iter().find(|&(name, _)| Some(name) == problem.key);
            (blamed.map_or(table.span(), |(_, span)| span), problem.message)
        })
    }
}

fn in_order<'a, 'i>(
    table: &'a DeTable<'i>,
) -> impl Iterator<Item = (&'a Spanned<toml::de::DeString<'i>>, &'a Value<'i>)> {
    table.iter().sorted_by_key(|(key, _)| key.span().start)
}

fn find<'a, 'i>(table: &'a DeTable<'i>, name: &str) -> Option<&'a Value<'i>> {
    in_order(table).find(|(key, _)| is_named(key.get_ref(), name)).map(|(_, value)| value)
}

/// The value as a flag would have it, with commas between its items.
fn list(key: &str, value: &Value) -> Result<String, Complaint> {
    let complain = |what: &str| {
        (value.span(), format!("`{key}` is {what}; expected a whole number, a string, or an array of those"))
    };
    match value.get_ref() {
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
            .map(|number| number.to_string())
            .map_err(|_| complain("too large")),
        DeValue::Array(items) if items.is_empty() => Err(complain("empty")),
        DeValue::Array(items) => {
            Ok(items.iter().map(|item| list(key, item)).collect::<Result<Vec<_>, _>>()?.join(","))
        }
        other => Err(complain(&format!("a {}", other.type_str()))),
    }
}
