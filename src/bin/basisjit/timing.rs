//! How a call is timed.

use std::time::Instant;

use anyhow::Result;
use basisjit::Device;

/// A call this short is bound by its launch, and queues absorb short batches.
const LAUNCH_BOUND_SECONDS: f64 = 10e-6;

/// A call, and the device that it queues its work on.
pub type Timed<'a> = (&'a Device, &'a mut dyn FnMut() -> Result<()>);

pub struct Method {
    trial_calls: usize,
    batches: usize,
    batch_seconds: f64,
    launch_bound_calls: usize,
}

impl Method {
    /// The final wait adds about 0.1% to a batch.
    pub const THOROUGH: Self =
        Self { trial_calls: 8, batches: 5, batch_seconds: 0.008, launch_bound_calls: 10_000 };
    /// For ranking many plans.
    pub const QUICK: Self =
        Self { trial_calls: 2, batches: 3, batch_seconds: 0.0015, launch_bound_calls: 300 };

    /// The median, over batches of back-to-back calls, of the wall time until `device` has finished them.
    pub fn seconds_per_call(&self, device: &Device, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
        Ok(self.in_turns(&mut [(device, &mut call)])?[0])
    }

    /// The same for several, whose batches take turns.
    pub fn in_turns(&self, rivals: &mut [Timed]) -> Result<Vec<f64>> {
        let lens = rivals.iter_mut().map(|rival| self.batch_len(rival)).collect::<Result<Vec<_>>>()?;
        let mut times = vec![Vec::new(); rivals.len()];
        for _ in 0..self.batches {
            for ((rival, &calls), times) in rivals.iter_mut().zip(&lens).zip(&mut times) {
                times.push(batch(rival, calls)?);
            }
        }
        Ok(times.into_iter().map(median).collect())
    }

    fn batch_len(&self, timed: &mut Timed) -> Result<usize> {
        // The first call may compile, so it says nothing of the others.
        batch(timed, 1)?;
        let single = batch(timed, 1)?;
        Ok(match if single > self.batch_seconds { single } else { batch(timed, self.trial_calls)? } {
            ..LAUNCH_BOUND_SECONDS if timed.0.is_cuda() => self.launch_bound_calls,
            estimate => (self.batch_seconds / estimate).ceil() as usize,
        })
    }
}

/// The seconds for each call.
fn batch((device, call): &mut Timed, calls: usize) -> Result<f64> {
    let start = Instant::now();
    (0..calls).try_for_each(|_| call())?;
    device.synchronize()?;
    Ok(start.elapsed().as_secs_f64() / calls as f64)
}

pub fn seconds_per_call(device: &Device, call: impl FnMut() -> Result<()>) -> Result<f64> {
    Method::THOROUGH.seconds_per_call(device, call)
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
