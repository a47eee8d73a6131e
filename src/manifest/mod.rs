//! Naming kernels, in a TOML file or by the command's flags, and recording those that a run uses.

mod bases;
mod entry;
mod file;
mod keys;
mod operation;
mod operators;
mod ops;
mod record;
mod selection;
mod values;

pub use operation::Operation;
pub use ops::Family;
pub(crate) use record::Recorder;

use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use itertools::Itertools;

use self::keys::{Selection, Spelling};
use self::selection::Named;
use crate::codegen::{Arch, Kernel};
use crate::error::{Error, Result};
use crate::jit::Jit;
use crate::spec::KernelSpec;

/// A valid list of at most 100,000 kernels, for [`Jit::warm_up`](crate::Jit::warm_up).
///
/// ```
/// let manifest = basisjit::Manifest::parse(r#"
///     [[kernels]]
///     family = "tensor"
///     p = "2-4"
///     op = ["grad", "grad_t"]
///     update = "overwrite"
/// "#)?;
/// assert_eq!(manifest.specs().len(), 6);
/// # Ok::<(), basisjit::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Manifest {
    archs: Vec<Arch>,
    named: Named,
}

impl Manifest {
    /// The keys of a `[[kernels]]` table besides `family`, each with a line of help.
    pub const KEYS: &[(&str, &str)] = keys::KEYS;

    /// Reads a TOML file. An error names the line.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_all([path])
    }

    /// Reads several files as one.
    pub fn read_all(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut manifest = Self::default();
        for path in paths {
            let origin = path.as_ref().display().to_string();
            let text = crate::files::read_text(path.as_ref())
                .map_err(|error| Error::InvalidArgument(format!("cannot read {origin}: {error}")))?;
            manifest.add_toml(&origin, &text)?;
        }
        Ok(manifest)
    }

    /// Reads the text of such a file.
    pub fn parse(text: &str) -> Result<Self> {
        let mut manifest = Self::default();
        manifest.add_toml("the manifest", text).map(|()| manifest)
    }

    /// One table, as the command's flags give it: each key with a list such as `2-5,8`.
    pub fn from_flags<'a>(
        family: Family,
        flags: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self> {
        let (mut manifest, mut selection) = (Self::default(), Selection::new(family, Spelling::Flag));
        for (key, list) in flags {
            selection.set(key, list).map_err(Error::InvalidArgument)?;
        }
        manifest.named.add(&selection).map_err(|problem| Error::InvalidArgument(problem.message))?;
        Ok(manifest)
    }

    /// The architectures that it names, if any.
    pub fn archs(&self) -> &[Arch] {
        &self.archs
    }

    /// The architectures of a warm-up: those `named`, else its own, else those of this machine's GPUs.
    pub fn choose_archs(&self, named: &[Arch]) -> Vec<Arch> {
        let given = [named, &self.archs].into_iter().find(|archs| !archs.is_empty());
        given.map_or_else(local_archs, <[_]>::to_vec)
    }

    /// The architecture of a dump: the one `named`, else its own first, else this machine's newest GPU's, else sm_90.
    pub fn choose_arch(&self, named: Option<Arch>) -> Arch {
        named.or(self.archs.first().copied()).or_else(|| local_archs().pop()).unwrap_or(Arch::SM_90)
    }

    /// What a warm-up builds. Without `update`, that is both overwriting and adding.
    pub fn specs(&self) -> &[KernelSpec] {
        &self.named.specs
    }

    /// What is dumped, timed and tuned. Without `update`, that is only overwriting.
    pub fn operations(&self) -> &[Operation] {
        &self.named.operations
    }

    /// Renders the kernels of those operations, each once.
    pub fn render<'a>(&'a self, jit: &'a Jit, arch: Arch) -> impl Iterator<Item = Result<Kernel>> + 'a {
        // Specs share their helpers.
        let mut names = HashSet::new();
        let specs = self.operations().iter().flat_map(Operation::specs).unique();
        let kernels = specs.map(move |spec| jit.render(&spec, arch)).flatten_ok();
        kernels.filter_ok(move |kernel| names.insert(kernel.name().to_owned()))
    }

    fn add_arch(&mut self, arch: Arch) {
        if !self.archs.contains(&arch) {
            self.archs.push(arch);
        }
    }
}

/// Each once, and the newest last.
fn local_archs() -> Vec<Arch> {
    crate::gpus().iter().flatten().filter_map(|gpu| gpu.arch().ok()).sorted().dedup().collect()
}

impl fmt::Debug for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Manifest({} specs)", self.specs().len())
    }
}
