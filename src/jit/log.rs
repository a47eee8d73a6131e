//! Reading NVRTC's log.

use std::fmt::{self, Write};

use crate::codegen::Kernel;

/// Lines before and after one that the log is about.
const CONTEXT: usize = 2;

/// What a compiled kernel takes of a multiprocessor.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Resources {
    /// Of a thread.
    pub registers: usize,
    /// That the code stores to local memory for lack of registers.
    pub spill_store_bytes: usize,
    /// That it loads back.
    pub spill_load_bytes: usize,
    /// A thread's local memory, for spills and for arrays that are not in registers.
    pub stack_bytes: usize,
    /// Of a block. Where that follows the call, it is the most.
    pub shared_bytes: usize,
}

impl Resources {
    /// From what `ptxas -v` says.
    pub(super) fn from_log(log: &str, kernel: &Kernel) -> Option<Self> {
        let numbers_before = |words| {
            log.match_indices(words).filter_map(|(at, _)| log[..at].rsplit(' ').next()?.parse::<usize>().ok())
        };
        Some(Self {
            registers: numbers_before(" registers").max()?,
            spill_store_bytes: numbers_before(" bytes spill stores").sum(),
            spill_load_bytes: numbers_before(" bytes spill loads").sum(),
            stack_bytes: numbers_before(" bytes stack frame").sum(),
            shared_bytes: numbers_before(" bytes smem").sum::<usize>() + kernel.launch.shared_bytes,
        })
    }
}

impl fmt::Display for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { registers, spill_store_bytes, spill_load_bytes, stack_bytes, shared_bytes } = self;
        write!(
            f,
            "{registers} registers, {spill_store_bytes} bytes of spill stores and {spill_load_bytes} of loads, \
             {stack_bytes} stack bytes, {shared_bytes} shared bytes"
        )
    }
}

/// The log, with the numbered lines around each error after its paragraph.
pub(super) fn beside_source(log: &str, source: &str) -> String {
    let mut text = String::new();
    for paragraph in log.split("\n\n").map(str::trim_end).filter(|paragraph| !paragraph.is_empty()) {
        let _ = writeln!(text, "{paragraph}");
        if let Some(wrong) = paragraph.lines().find_map(line_of_error) {
            let lines = (1..).zip(source.lines()).filter(|(number, _)| wrong.abs_diff(*number) <= CONTEXT);
            for (number, line) in lines {
                let _ = writeln!(text, "{} {number:4} | {line}", if number == wrong { '>' } else { ' ' });
            }
        }
        text.push('\n');
    }
    text.trim_end().to_owned()
}

/// Of a line such as `kernel.cu(12): error: expected a ";"`.
fn line_of_error(line: &str) -> Option<usize> {
    let (place, _) = line.split_once("): ").filter(|(_, message)| message.contains("error"))?;
    place.rsplit_once('(')?.1.parse().ok()
}
