//! How a call is timed.

use std::time::Instant;

use anyhow::Result;
use basisjit::Device;

const BATCHES: usize = 5;
/// Long enough that the final wait adds about 0.1%.
const BATCH_SECONDS: f64 = 0.008;
/// A call this short is bound by its launch, and queues absorb short batches, so it gets `MAX_CALLS`.
const LAUNCH_BOUND_SECONDS: f64 = 10e-6;
const MAX_CALLS: usize = 10_000;

/// The median, over batches of back-to-back calls, of the wall time until `device` has finished them.
pub fn seconds_per_call(device: &Device, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut batch = |calls: usize| -> Result<f64> {
        let start = Instant::now();
        (0..calls).try_for_each(|_| call())?;
        device.synchronize()?;
        Ok(start.elapsed().as_secs_f64() / calls as f64)
    };
    batch(1)?;
    let estimate = batch(8)?;
    let calls =
        if estimate < LAUNCH_BOUND_SECONDS { MAX_CALLS } else { (BATCH_SECONDS / estimate).ceil() as usize };
    let mut times = (0..BATCHES).map(|_| batch(calls)).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[BATCHES / 2])
}
