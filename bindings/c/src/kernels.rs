//! Warm-ups and dumps.

use std::ffi::{c_char, c_int};

use basisjit::{JitOptions, Manifest};
use basisjit_erased::{Emit, dump, invalid, warm_up};

use crate::arguments::{choice, path, text};
use crate::status::{basisjit_status, guard};

/// What a dump holds.
#[repr(C)]
pub enum basisjit_emit {
    Cuda,
    Plan,
    /// It needs NVRTC.
    Ptx,
    /// So does this.
    Cubin,
}

/// Compiles the kernels of a manifest file into the disk cache. It needs no GPU. `archs` is a list such as `sm_80,sm_90`; with null
/// or "" they are the manifest's, else those of this machine's GPUs. With 0 jobs there is one thread for each core.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_warm_up(
    manifest: *const c_char,
    archs: *const c_char,
    jobs: c_int,
) -> basisjit_status {
    guard(|| {
        let manifest = Manifest::read(path("manifest", manifest)?)?;
        warm_up(JitOptions::from_env()?, &manifest, text(archs).as_deref(), jobs.into()).map(drop)
    })
}

/// Writes a file of a `basisjit_emit` for each kernel of a manifest file. With null or "" as `arch`, that is the manifest's first,
/// else this machine's newest GPU's, else sm_90.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_dump(
    manifest: *const c_char,
    arch: *const c_char,
    emit: c_int,
    folder: *const c_char,
) -> basisjit_status {
    guard(|| {
        let emit = choice!("emit", emit, basisjit_emit {
            Cuda => Emit::Cuda,
            Plan => Emit::Plan,
            Ptx => Emit::Ptx,
            Cubin => Emit::Cubin,
        })?;
        let (manifest, folder) = (Manifest::read(path("manifest", manifest)?)?, path("folder", folder)?);
        dump(JitOptions::from_env()?, &manifest, (text(arch).as_deref(), emit), |name, bytes| {
            let file = folder.join(name);
            let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&file, bytes));
            written.map_err(|error| invalid(format!("cannot write {}: {error}", file.display())))
        })
    })
}
