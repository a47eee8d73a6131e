//! The benchmark's table and CSV file.

use std::io::{Write, stdout};
use std::path::Path;

use anyhow::Result;
use basisjit::{Layout, Precision, TensorSpec, Update, WeightsSpec};
use serde::Serialize;

use crate::files::write_whole;
use crate::kernels::{LAYOUTS, MAPS, UPDATES, name_of};

pub struct Peer {
    pub name: String,
    pub seconds: f64,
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
    op: &'static str,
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
}

impl Case {
    pub fn tensor(
        spec: &TensorSpec,
        num_elem: usize,
        bytes: usize,
        seconds: f64,
        peer: Option<Peer>,
    ) -> Self {
        let layout = (spec.layout != Layout::default()).then(|| name_of(&LAYOUTS, spec.layout));
        let update = (spec.update != Update::Overwrite).then(|| name_of(&UPDATES, spec.update));
        let changes: Vec<_> = layout.into_iter().chain(update).collect();
        let base = Self::new(spec.precision, num_elem, bytes, seconds);
        Self {
            dim: spec.shape.dim,
            p: spec.shape.p,
            q: spec.shape.q,
            num_comp: spec.shape.num_comp,
            op: name_of(&MAPS, (spec.eval, spec.direction)),
            variant: if changes.is_empty() { base.variant } else { changes.join("+") },
            peer_ms: peer.as_ref().map(|peer| rounded(1e3 * peer.seconds, 6)),
            speedup: peer.as_ref().map(|peer| rounded(peer.seconds / seconds, 2)),
            peer: peer.map(|peer| peer.name),
            ..base
        }
    }

    pub fn weights(spec: &WeightsSpec, num_elem: usize, bytes: usize, seconds: f64) -> Self {
        Self {
            dim: spec.dim,
            q: spec.q,
            op: "weights",
            ..Self::new(spec.precision, num_elem, bytes, seconds)
        }
    }

    fn new(precision: Precision, num_elem: usize, bytes: usize, seconds: f64) -> Self {
        Self {
            family: "tensor",
            num_elem,
            precision: Some(precision),
            variant: "default".to_owned(),
            megabytes: rounded(bytes as f64 / 1e6, 3),
            ms: rounded(1e3 * seconds, 6),
            gb_per_s: rounded(bytes as f64 / 1e9 / seconds, 2),
            ..Self::default()
        }
    }
}

pub struct Report {
    device: String,
    copy_gb_per_s: f64,
    cases: Vec<Case>,
}

impl Report {
    pub fn start(device: &str, copy_rate: f64) -> Result<Self> {
        let copy_gb_per_s = copy_rate / 1e9;
        writeln!(stdout(), "{device}: a copy reads and writes {copy_gb_per_s:.1} GB/s")?;
        writeln!(
            stdout(),
            "dim  p  q comp  elements op       type variant                ms    GB/s  copy   peer ms  ratio"
        )?;
        Ok(Self { device: device.to_owned(), copy_gb_per_s, cases: Vec::new() })
    }

    pub fn add(&mut self, mut case: Case) -> Result<()> {
        case.device.clone_from(&self.device);
        case.share_of_copy = rounded(case.gb_per_s / self.copy_gb_per_s, 3);
        let Case { dim, p, q, num_comp, num_elem, op, variant, ms, gb_per_s, .. } = &case;
        let precision = case.precision.map(|precision| precision.to_string()).unwrap_or_default();
        let share = 100.0 * case.share_of_copy;
        let peer = match (&case.peer, case.peer_ms, case.speedup) {
            (Some(name), Some(ms), Some(speedup)) => format!(" {ms:9.4} {speedup:5.2}x {name}"),
            _ => String::new(),
        };
        writeln!(
            stdout(),
            "{dim:3} {p:2} {q:2} {num_comp:4} {num_elem:9} {op:8} {precision:4} {variant:15} {ms:9.4} {gb_per_s:7.1} {share:4.0}%{peer}"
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
