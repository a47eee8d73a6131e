//! Tuning tables: the built-in ones, and those at `CACHE/tuning/ARCH.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Deserializer, Serialize};

use super::Cache;
use super::cache::open_private;
use crate::codegen::{Arch, Choices};
use crate::error::{Error, Result};
use crate::files::{line_at, read_text};
use crate::lock::Lock;

const FORMAT: u32 = 1;
const BUILT_IN: [(Arch, &str); 1] = [(Arch::SM_90, include_str!("../../cache/tuning/sm_90.toml"))];

/// Plans that were measured to be faster than the default, for one architecture.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Tuning {
    /// By the kernels' names.
    pub kernels: BTreeMap<String, Tuned>,
}

/// One kernel's row in a [`Tuning`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tuned {
    /// The name of the GPU that was measured.
    pub gpu: String,
    /// Over the default plan.
    pub speedup: f64,
    /// With none, the default plan overrules a built-in row.
    #[serde(deserialize_with = "any_values")]
    pub choices: Choices,
}

/// People leave the quotes off numbers and switches.
fn any_values<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Choices, D::Error> {
    let text = |value: toml::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Ok(toml::Table::deserialize(deserializer)?.into_iter().map(|(knob, value)| (knob, text(value))).collect())
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: u32,
    #[serde(default)]
    kernels: BTreeMap<String, Tuned>,
}

impl Tuning {
    /// The table that is part of the crate. It is empty for most architectures.
    pub fn built_in(arch: Arch) -> Self {
        let table = BUILT_IN.iter().find(|(own, _)| *own == arch);
        table.map_or_else(Self::default, |(_, text)| {
            Self::parse(text).expect("the built-in tables are tested")
        })
    }

    fn parse(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct AnyFormat {
            format: u32,
        }
        let parsed = toml::from_str::<File>(text);
        let format = parsed
            .as_ref()
            .map(|file| file.format)
            .or_else(|_| toml::from_str(text).map(|any: AnyFormat| any.format));
        match (format, parsed) {
            (Ok(format), _) if format != FORMAT => {
                Err(format!("its format is {format}; this basisjit reads format {FORMAT}"))
            }
            (_, Ok(file)) => Ok(Self { kernels: file.kernels }),
            (_, Err(error)) => Err(format!(
                "line {}: {}",
                line_at(text, error.span().unwrap_or_default().start),
                error.message()
            )),
        }
    }
}

impl Cache {
    /// The table that `basisjit tune` has stored for an architecture. Without one, it is empty.
    pub fn tuning(&self, arch: Arch) -> Result<Tuning> {
        let path = self.tuning_path(arch);
        let parsed = match read_text(&path) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(Tuning::default());
            }
            text => text.map_err(|error| error.to_string()).and_then(|text| Tuning::parse(&text)),
        };
        parsed.map_err(|reason| {
            Error::Cache(format!("cannot read the tuning table {}: {reason}", path.display()))
        })
    }

    /// The architectures that have a table.
    pub fn tuned_archs(&self) -> Vec<Arch> {
        let files = fs::read_dir(self.tuning_folder()).into_iter().flatten().flatten();
        let arch = |path: &Path| {
            path.file_stem()?.to_str()?.parse().ok().filter(|&arch| self.tuning_path(arch) == path)
        };
        itertools::sorted(files.filter_map(|file| arch(&file.path()))).collect()
    }

    /// Changes an architecture's table, for every later [`Jit`](crate::Jit). One that cannot be read is left as it is.
    pub fn edit_tuning(&self, arch: Arch, edit: impl FnOnce(&mut Tuning)) -> Result<()> {
        let (folder, failure) = (self.tuning_folder(), |error| self.failure("write to", error));
        let lock = self.create_folder(&folder).and_then(|()| open_private(&folder.join("writing.lock")));
        let _lock = Lock::wait(lock.map_err(failure)?);
        let old = self.tuning(arch)?;
        let mut tuning = old.clone();
        edit(&mut tuning);
        if tuning == old {
            return Ok(());
        }
        let publish = || {
            let text = toml::to_string(&File { format: FORMAT, kernels: tuning.kernels })
                .map_err(io::Error::other)?;
            let file = self.unfinished_file(&folder, text.as_bytes())?;
            // Unlike a kernel, a table that a crash has torn cannot be made again.
            file.as_file().sync_all()?;
            file.persist(self.tuning_path(arch))?;
            Ok(())
        };
        publish().map_err(failure)
    }

    /// The file of an architecture's table.
    pub fn tuning_path(&self, arch: Arch) -> PathBuf {
        self.tuning_folder().join(format!("{arch}.toml"))
    }

    fn tuning_folder(&self) -> PathBuf {
        self.path().join("tuning")
    }
}
