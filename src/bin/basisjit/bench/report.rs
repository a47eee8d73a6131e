//! The benchmark's table and CSV file.

use std::io::{Write, stdout};
use std::path::Path;

use anyhow::Result;
use basisjit::{Device, Layout, Operation, Precision, Shape, Update};
use serde::Serialize;

use crate::files::write_whole;
use crate::info::describe;

const DEFAULT: &str = "default";

pub struct Peer {
    pub name: String,
    pub seconds: f64,
}

pub struct Timing {
    /// The fewest that the work must move.
    pub bytes: usize,
    pub seconds: f64,
    pub peer: Option<Peer>,
}

/// A row of the CSV file. A size that does not apply is 0.
#[derive(Default, Serialize)]
pub struct Case {
    family: &'static str,
    dim: usize,
    p: usize,
    q: usize,
    num_comp: usize,
    points_per_elem: usize,
    num_elem: usize,
    pub op: String,
    device: String,
    precision: Option<Precision>,
    variant: String,
    megabytes: f64,
    ms: f64,
    gb_per_s: f64,
    share_of_copy: f64,
    peer: Option<String>,
    peer_ms: Option<f64>,
    speedup: Option<f64>,
    pub num_points: usize,
}

impl Case {
    pub fn new(
        operation: &Operation,
        shape: Shape,
        num_elem: usize,
        Timing { bytes, seconds, peer }: Timing,
    ) -> Self {
        Self {
            family: operation.family.name(),
            dim: shape.dim,
            p: shape.p,
            q: shape.q,
            num_comp: shape.num_comp,
            num_elem,
            op: operation.name(),
            precision: Some(operation.precision),
            variant: DEFAULT.to_owned(),
            megabytes: rounded(bytes as f64 / 1e6, 3),
            ms: rounded(1e3 * seconds, 6),
            gb_per_s: rounded(bytes as f64 / 1e9 / seconds, 2),
            peer_ms: peer.as_ref().map(|peer| rounded(1e3 * peer.seconds, 6)),
            speedup: peer.as_ref().map(|peer| rounded(peer.seconds / seconds, 2)),
            peer: peer.map(|peer| peer.name),
            ..Self::default()
        }
    }

    pub fn with_points(self, num_points: usize) -> Self {
        Self { points_per_elem: num_points / self.num_elem, num_points, ..self }
    }

    pub fn with_modes(self, layout: Layout, update: Update) -> Self {
        let layout = (layout != Layout::default()).then(|| layout.name());
        let update = (update != Update::Overwrite).then(|| update.name());
        layout.into_iter().chain(update).fold(self, Self::with_variant)
    }

    pub fn with_variant(self, change: &str) -> Self {
        let variant =
            if self.variant == DEFAULT { change.to_owned() } else { format!("{}+{change}", self.variant) };
        Self { variant, ..self }
    }
}

pub struct Report {
    device: String,
    copy_gb_per_s: f64,
    cases: Vec<Case>,
}

impl Report {
    pub fn start(device: &Device, copy_rate: f64) -> Result<Self> {
        let copy_gb_per_s = copy_rate / 1e9;
        let (device, options) =
            (device.name(), device.cpu_options().map(|options| format!(" ({})", describe(options))));
        writeln!(
            stdout(),
            "{device}{}: a copy reads and writes {copy_gb_per_s:.1} GB/s",
            options.unwrap_or_default()
        )?;
        writeln!(
            stdout(),
            "dim    p    q comp  elements    points op              type variant                ms    GB/s  copy   peer ms  ratio"
        )?;
        Ok(Self { device: device.to_owned(), copy_gb_per_s, cases: Vec::new() })
    }

    pub fn add(&mut self, mut case: Case) -> Result<()> {
        case.device.clone_from(&self.device);
        case.share_of_copy = rounded(case.gb_per_s / self.copy_gb_per_s, 3);
        let Case { dim, p, q, num_comp, num_elem, num_points, op, variant, ms, gb_per_s, .. } = &case;
        let precision = case.precision.map(|precision| precision.to_string()).unwrap_or_default();
        let share = 100.0 * case.share_of_copy;
        let peer = match (&case.peer, case.peer_ms, case.speedup) {
            (Some(name), Some(ms), Some(speedup)) => format!(" {ms:9.4} {speedup:5.2}x {name}"),
            _ => String::new(),
        };
        writeln!(
            stdout(),
            "{dim:3} {p:4} {q:4} {num_comp:4} {num_elem:9} {num_points:9} {op:15} {precision:4} {variant:15} {ms:9.4} {gb_per_s:7.1} {share:4.0}%{peer}"
        )?;
        self.cases.push(case);
        Ok(())
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        write_whole(path, |file| {
            let mut writer = csv::Writer::from_writer(file);
            self.cases.iter().try_for_each(|case| writer.serialize(case))?;
            writer.flush()
        })
    }
}

fn rounded(value: f64, decimals: i32) -> f64 {
    let scale = 10_f64.powi(decimals);
    (value * scale).round() / scale
}
