//! Looking for a faster plan: one knob at a time from the default, then further knobs from the best so far.

use anyhow::{Context, Result, anyhow};
use basisjit::{Choices, Kernel, Scalar};
use itertools::Itertools;

use super::trial::{Times, Trials};
use crate::timing::median;

const MAX_ROUNDS: usize = 4;
/// A change is tried again on top of others unless it has made a plan this much slower.
const PROMISING: f64 = 1.01;
/// A plan that is this much slower on the first problem is not tried on the others.
const HOPELESS: f64 = 1.15;
/// A round must gain this much, which is about the noise.
const PROGRESS: f64 = 1.007;
/// Over the current plan, in the geometric mean of the large problems.
const CLEAR_WIN: f64 = 1.03;
/// The most that a winner may lose on any large problem, and on the small one, whose time is noisier.
const HARMLESS: [f64; 2] = [1.02, 1.06];
/// The finalists take turns so many times, so that a drifting clock favours none.
const FINAL_TURNS: usize = 3;

pub struct Verdict {
    /// Unless the current plan stays.
    pub winner: Option<Kernel>,
    /// Of the current plan and of that which is used from now on, on the large problems.
    pub seconds: [f64; 2],
    /// Of the winner over the default.
    pub speedup: f64,
    pub tried: usize,
    pub wrong: usize,
}

/// `None` if the current plan leaves these sizes to another kernel.
pub fn search<T: Scalar>(trials: &mut Trials<T>, current: &Kernel) -> Result<Option<Verdict>> {
    let default = trials.plan(&Choices::new())?;
    if *current != default && matches!(trials.measure(current, f64::INFINITY)?, Ok(None)) {
        return Ok(None);
    }
    let base = measure_sound(trials, &default)?;
    let (mut best, mut tried, mut wrong) = ((default.clone(), base.mean()), vec![default.clone()], 0);
    let mut dropped = Vec::new();
    for _ in 0..MAX_ROUNDS {
        let (mut changes, mut plans) = (Vec::new(), Vec::new());
        for change in changes_of(&best.0).into_iter().filter(|change| !dropped.contains(change)) {
            let plan = trials.plan(&best.0.choices().into_iter().chain([change.clone()]).collect())?;
            if !tried.contains(&plan) {
                tried.push(plan.clone());
                changes.push(change);
                plans.push(plan);
            }
        }
        trials.compile(&plans)?;
        let before = best.1;
        for (change, plan) in changes.into_iter().zip(plans) {
            let times = trials.measure(&plan, HOPELESS * base.large[0])?.inspect_err(|difference| {
                eprintln!("{} is wrong with {:?}: {difference}", plan.name(), plan.choices());
                wrong += 1;
            });
            let times = times.ok().flatten();
            tracing::debug!(kernel = plan.name(), choices = ?plan.choices(), seconds = ?times.as_ref().map(|times| &times.large), "tried");
            match times {
                Some(times) if times.mean() < best.1 && times.is_harmless(&base) => {
                    best = (plan, times.mean())
                }
                Some(times) if times.mean() < PROMISING * before => {}
                _ => dropped.push(change),
            }
        }
        if before < PROGRESS * best.1 {
            break;
        }
    }

    let finalists = [current.clone(), default, best.0];
    let [of_current, of_default, of_best] = time_in_turns(trials, &finalists)?;
    // The current plan may have been chosen on another GPU, or for other sizes.
    let holder = if of_current.is_harmless(&of_default) {
        (current, &of_current)
    } else {
        (&finalists[1], &of_default)
    };
    let wins = of_best.clearly_beats(holder.1) && of_best.is_harmless(&of_default);
    let (plan, times) = if wins { (&finalists[2], &of_best) } else { holder };
    let after = times.mean();
    Ok(Some(Verdict {
        winner: (plan != current).then(|| plan.clone()),
        seconds: [of_current.mean(), after],
        speedup: (100.0 * of_default.mean() / after).round() / 100.0,
        tried: tried.len(),
        wrong,
    }))
}

/// Each is a knob's name and a value.
fn changes_of(plan: &Kernel) -> Vec<(String, String)> {
    let values = plan
        .knobs()
        .iter()
        .flat_map(|knob| knob.others.iter().map(|value| (knob.name.to_owned(), value.clone())));
    values.collect()
}

/// For a plan that is in use, a wrong result is an error.
fn measure_sound<T: Scalar>(trials: &mut Trials<T>, plan: &Kernel) -> Result<Times> {
    let times = trials.measure(plan, f64::INFINITY)?;
    let times = times.map_err(|difference| anyhow!("it is wrong with {:?}: {difference}", plan.choices()))?;
    times.context("it was not launched")
}

/// The medians. Equal plans are timed as one.
fn time_in_turns<T: Scalar>(trials: &mut Trials<T>, plans: &[Kernel; 3]) -> Result<[Times; 3]> {
    let first_equal = plans.each_ref().map(|plan| plans.iter().position(|other| other == plan).unwrap_or(0));
    let distinct: Vec<_> = first_equal.into_iter().unique().collect();
    let mut runs = [const { Vec::new() }; 3];
    for _ in 0..if distinct.len() > 1 { FINAL_TURNS } else { 1 } {
        for &index in &distinct {
            runs[index].push(measure_sound(trials, &plans[index])?);
        }
    }
    Ok(first_equal.map(|index| {
        let middle = |pick: &dyn Fn(&Times) -> f64| median(runs[index].iter().map(pick).collect());
        let large =
            (0..runs[index][0].large.len()).map(|probe| middle(&|times| times.large[probe])).collect();
        Times { small: middle(&|times| times.small), large }
    }))
}

impl Times {
    fn mean(&self) -> f64 {
        self.large.iter().product::<f64>().powf(1.0 / self.large.len() as f64)
    }

    fn is_harmless(&self, other: &Self) -> bool {
        self.large.iter().zip(&other.large).all(|(own, other)| *own <= HARMLESS[0] * other)
            && self.small <= HARMLESS[1] * other.small
    }

    fn clearly_beats(&self, other: &Self) -> bool {
        CLEAR_WIN * self.mean() <= other.mean() && self.is_harmless(other)
    }
}

#[cfg(test)]
mod tests {
    use super::Times;

    #[test]
    fn only_a_gain_past_the_noise_that_hurts_no_size_is_a_win() {
        let current = Times { small: 1.0, large: vec![10.0, 20.0] };
        for (small, large, wins) in [
            (1.0, [9.6, 19.2], true),
            (1.05, [9.0, 20.2], true),
            (1.0, [9.8, 19.6], false),
            (1.0, [5.0, 21.0], false),
            (1.1, [5.0, 10.0], false),
        ] {
            assert_eq!(
                Times { small, large: large.into() }.clearly_beats(&current),
                wins,
                "{small} {large:?}"
            );
        }
    }
}
