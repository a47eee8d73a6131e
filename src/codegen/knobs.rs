//! The choices of a plan that tuning may change.
//!
//! A planner offers only values that give right results, given its earlier choices. So any table is safe, even one
//! from another release: a choice that is not on offer leaves the default.

use std::collections::BTreeMap;
use std::fmt::Display;

/// A value for some of a kernel's [`Knob`]s, by their names.
pub type Choices = BTreeMap<String, String>;

/// One choice in a kernel's plan. Names and values may change between releases.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Knob {
    /// Its key in [`Choices`].
    pub name: &'static str,
    /// The values that it can have besides the default.
    pub others: Vec<String>,
    /// That which the plan has, unless it is the default.
    pub chosen: Option<String>,
}

pub(super) struct Knobs<'a> {
    choices: &'a Choices,
    pub offered: Vec<Knob>,
}

impl<'a> Knobs<'a> {
    pub fn new(choices: &'a Choices) -> Self {
        Self { choices, offered: Vec::new() }
    }

    pub fn pick<T: Display>(
        &mut self,
        name: &'static str,
        default: T,
        options: impl IntoIterator<Item = T>,
    ) -> T {
        let (default_text, mut picked) = (default.to_string(), default);
        let mut knob = Knob { name, others: Vec::new(), chosen: None };
        for (text, option) in options.into_iter().map(|option| (option.to_string(), option)) {
            if text != default_text && !knob.others.contains(&text) {
                if self.choices.get(name) == Some(&text) {
                    (picked, knob.chosen) = (option, Some(text.clone()));
                }
                knob.others.push(text);
            }
        }
        self.offered.extend(Some(knob).filter(|knob| !knob.others.is_empty()));
        picked
    }

    /// A switch that can be on only where that `is_possible`.
    pub fn switch(&mut self, name: &'static str, default: bool, is_possible: bool) -> bool {
        self.pick(name, default, [false, is_possible])
    }
}
