//! `basisjit cache`.

use std::io::{ErrorKind, Write};
use std::time::UNIX_EPOCH;

use anyhow::{Result, ensure};
use basisjit::{Cache, CacheEntry, Jit, JitOptions, Removed};
use bytesize::ByteSize;
use indicatif::HumanDuration;
use rayon::prelude::*;
use serde_json::{Value, json};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print one JSON object
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the cache's folder
    Path,
    /// List its kernels and tuning tables
    List,
    /// Check every entry's checksum, and that the tuning tables can be read. It changes nothing
    Verify,
    /// Remove damaged entries, what killed processes left behind, and the least recently used entries past the cap
    Prune {
        /// Such as 200MB [default: BASISJIT_CACHE_SIZE, else 1GiB]
        #[arg(long, value_name = "SIZE", value_parser = Cache::parse_size)]
        max_size: Option<u64>,
    },
    /// Remove all kernels. Files that the cache did not write stay
    Clear {
        /// Also remove the tables that `tune` has stored
        #[arg(long)]
        tuning: bool,
    },
}

/// The same facts for people and for programs.
struct Answer {
    lines: Vec<String>,
    json: Value,
    faults: usize,
}

pub fn run(args: &Args) -> Result<()> {
    let jit = Jit::new(JitOptions::from_env()?);
    let cache = jit.cache()?;
    let mut answer = match args.action {
        Action::Path => {
            Answer { lines: vec![cache.path().display().to_string()], json: json!({}), faults: 0 }
        }
        Action::List => list(cache)?,
        Action::Verify => verify(cache)?,
        Action::Prune { max_size } => removal(cache.prune(max_size.unwrap_or(cache.max_bytes()))?, 0),
        Action::Clear { tuning } => {
            let archs = if tuning { cache.tuned_archs() } else { Vec::new() };
            archs.iter().try_for_each(|&arch| std::fs::remove_file(cache.tuning_path(arch)))?;
            removal(cache.clear()?, archs.len())
        }
    };
    answer.json["path"] = cache.path().to_string_lossy().into();
    let text = if args.json { format!("{:#}", answer.json) } else { answer.lines.join("\n") };
    writeln!(std::io::stdout(), "{text}")?;
    ensure!(
        answer.faults == 0,
        "the cache has damaged files; `basisjit cache prune` removes the kernels among them"
    );
    Ok(())
}

fn list(cache: &Cache) -> Result<Answer> {
    let entries = cache.entries()?;
    let disk_bytes = entries.iter().map(CacheEntry::disk_bytes).sum();
    let line = |CacheEntry { arch, nvrtc, bytes, last_used, kernel, .. }: &CacheEntry| {
        let age = format!("{} ago", HumanDuration(last_used.elapsed().unwrap_or_default()));
        format!("{:7}NVRTC {nvrtc} {:>10}  {age:15} {kernel}", arch.to_string(), ByteSize(*bytes))
    };
    let (mut lines, mut tables): (Vec<_>, _) = (entries.iter().map(line).collect(), Vec::new());
    for arch in cache.tuned_archs() {
        let (path, count) =
            (cache.tuning_path(arch), cache.tuning(arch).ok().map(|tuning| tuning.kernels.len()));
        let rows = count.map_or("damaged".to_owned(), |count| format!("{count} kernels"));
        lines.push(format!("tuning for {arch}: {rows}, in {}", path.display()));
        tables.push(json!({ "arch": arch.to_string(), "kernels": count, "path": path.to_string_lossy() }));
    }
    let (used, cap) = (ByteSize(disk_bytes), ByteSize(cache.max_bytes()));
    lines.push(format!("{} entries take {used} of {cap} in {}", entries.len(), cache.path().display()));
    let json = json!({
        "disk_bytes": disk_bytes,
        "max_bytes": cache.max_bytes(),
        "entries": entries.iter().map(describe).collect::<Value>(),
        "tuning": tables,
    });
    Ok(Answer { lines, json, faults: 0 })
}

fn describe(entry: &CacheEntry) -> Value {
    json!({
        "kernel": entry.kernel,
        "arch": entry.arch.to_string(),
        "nvrtc": entry.nvrtc.to_string(),
        "bytes": entry.bytes,
        "last_used": entry.last_used.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(),
        "path": entry.path.to_string_lossy(),
    })
}

fn verify(cache: &Cache) -> Result<Answer> {
    let check = |entry: CacheEntry| match entry.is_whole() {
        Ok(is_whole) => Some((
            entry.path,
            (!is_whole).then(|| "it does not match its key, length or checksum".to_owned()),
        )),
        // Another process has dropped it.
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => Some((entry.path, Some(error.to_string()))),
    };
    let mut files: Vec<_> = cache.entries()?.into_par_iter().filter_map(check).collect();
    let tables = cache.tuned_archs().into_iter();
    files.extend(
        tables.map(|arch| (cache.tuning_path(arch), cache.tuning(arch).err().map(|error| error.to_string()))),
    );
    let damaged: Vec<_> =
        files.iter().filter_map(|(path, reason)| Some((path.to_string_lossy(), reason.as_ref()?))).collect();
    let whole = files.len() - damaged.len();
    let lines = damaged.iter().map(|(path, reason)| format!("{path}: {reason}"));
    let listed = damaged.iter().map(|(path, reason)| json!({ "path": path, "reason": reason }));
    Ok(Answer {
        lines: lines.chain([format!("{whole} files are whole, and {} damaged", damaged.len())]).collect(),
        json: json!({ "whole": whole, "damaged": listed.collect::<Value>() }),
        faults: damaged.len(),
    })
}

fn removal(Removed { entries, disk_bytes, disk_bytes_left, .. }: Removed, tables: usize) -> Answer {
    let mut line = format!("removed {entries} entries of {}", ByteSize(disk_bytes));
    if tables > 0 {
        line += &format!(" and {tables} tuning tables");
    }
    Answer {
        lines: vec![format!("{line}; {} are left", ByteSize(disk_bytes_left))],
        json: json!({
            "removed": entries,
            "removed_bytes": disk_bytes,
            "removed_tables": tables,
            "disk_bytes": disk_bytes_left,
        }),
        faults: 0,
    }
}
