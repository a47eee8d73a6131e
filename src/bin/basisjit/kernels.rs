//! The arguments that name kernels, which `dump`, `warmup`, `bench` and `tune` share.

use std::path::PathBuf;

use anyhow::Result;
use basisjit::{Family, Manifest};
use clap::{Arg, ArgAction, ArgMatches, Command};
use itertools::Itertools;

use crate::WrongCall;
use crate::values::choice;

#[derive(clap::Args)]
#[command(next_help_heading = "Kernels (each flag takes a list, such as 2-5,8)", after_help = operations())]
pub struct Kernels {
    /// The kernel family
    #[arg(ignore_case = true, value_parser = choice(Family::ALL.iter().map(|&family| (family.name(), family))))]
    #[arg(required_unless_present = "manifest")]
    family: Option<Family>,
    /// A TOML file, in place of the family and its flags; it may be given again
    #[arg(long, value_name = "FILE", conflicts_with = "family")]
    manifest: Vec<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

/// A flag for each key of a manifest.
struct Flags(Vec<(&'static str, String)>);

impl Kernels {
    pub fn read(&self) -> Result<Manifest> {
        let flags = self.flags.0.iter().map(|(key, list)| (*key, list.as_str()));
        let manifest = match self.family {
            Some(family) => Manifest::from_flags(family, flags).map_err(WrongCall::from)?,
            None => Manifest::read_all(&self.manifest)?,
        };
        let files = self.manifest.iter().map(|path| path.display()).join(", ");
        anyhow::ensure!(!manifest.specs().is_empty(), "there is no [[kernels]] table in {files}");
        Ok(manifest)
    }
}

impl clap::Args for Flags {
    fn augment_args(command: Command) -> Command {
        command.args(Manifest::KEYS.iter().map(|&(key, help)| {
            let flag = Arg::new(key).long(key.replace('_', "-")).value_name("LIST").help(help);
            flag.action(ArgAction::Append).conflicts_with("manifest")
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |&(key, _): &(&'static str, _)| Some((key, matches.get_many::<String>(key)?.join(",")));
        Ok(Self(Manifest::KEYS.iter().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

fn operations() -> String {
    let line = |family: &Family| format!("  {:8} {}", family.name(), family.op_names().join(", "));
    format!("Operations:\n{}", Family::ALL.iter().map(line).join("\n"))
}
