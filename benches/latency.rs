//! The time to a first result, cold and from the disk cache, and the cost of one small apply.
//!
//! `cargo bench --bench latency` needs a GPU. Each first result is timed in a process of its own.

use std::error::Error;
use std::process::Command;
use std::time::Instant;

use basisjit::{Device, Nodes, Quadrature, Shape, TensorBasis};
use cudarc::driver::result;

const SHAPE: Shape = Shape { dim: 3, p: 6, q: 7, num_comp: 1 };
const NUM_ELEM: usize = 64;
const CALLS: usize = 10_000;
const REPEATS: usize = 5;
const OPS: [&str; 4] = ["interp", "grad", "interp_t", "grad_t"];

fn main() -> Result<(), Box<dyn Error>> {
    basisjit::driver_version()?;
    if let [_, flag, op] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == "--measure"
    {
        let (first_ms, apply_us) = measure(op)?;
        println!("{first_ms} {apply_us}");
        return Ok(());
    }

    println!("{SHAPE:?}, {NUM_ELEM} elements; medians of {REPEATS} processes");
    println!("op        cold ms  cached ms  apply µs");
    for op in OPS {
        let mut figures = [const { Vec::new() }; 3];
        for _ in 0..REPEATS {
            let cache = tempfile::tempdir()?;
            let ((cold, _), (cached, apply)) = (in_new_process(op, &cache)?, in_new_process(op, &cache)?);
            figures.iter_mut().zip([cold, cached, apply]).for_each(|(all, figure)| all.push(figure));
        }
        let [cold, cached, apply] =
            figures.map(|mut all| *all.select_nth_unstable_by(REPEATS / 2, f64::total_cmp).1);
        println!("{op:8} {cold:8.1} {cached:10.1} {apply:9.2}");
    }
    Ok(())
}

fn in_new_process(op: &str, cache: &tempfile::TempDir) -> Result<(f64, f64), Box<dyn Error>> {
    let mut command = Command::new(std::env::current_exe()?);
    let output = command.args(["--measure", op]).env("BASISJIT_CACHE_DIR", cache.path()).output()?;
    let text = String::from_utf8(output.stdout)?;
    let (first, apply) =
        text.trim().split_once(' ').ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    Ok((first.parse()?, apply.parse()?))
}

/// Milliseconds from `Device::cuda` to the first result, and microseconds for each later apply.
fn measure(op: &str) -> Result<(f64, f64), Box<dyn Error>> {
    // A program pays for its context once, whichever library it uses.
    // SAFETY: the driver has just given this handle.
    unsafe { result::primary_ctx::retain(result::device::get(0)?) }?;

    let start = Instant::now();
    let device = Device::cuda(0)?;
    let basis = TensorBasis::<f64>::lagrange(&device, SHAPE, Nodes::Lobatto, Quadrature::Gauss)?;
    let mut map = if op.starts_with("grad") { basis.grad() } else { basis.interp() }?;
    let mut len = NUM_ELEM * SHAPE.num_nodes();
    if op.ends_with("_t") {
        (len, map) = (map.output_len(len)?, map.transpose());
    }
    let input = device.upload(&(0..len).map(|i| 1.0 / (1 + i) as f64).collect::<Vec<_>>())?;
    let mut output = map.evaluate(&input)?;
    device.synchronize()?;
    let first_ms = 1e3 * start.elapsed().as_secs_f64();

    let start = Instant::now();
    (0..CALLS).try_for_each(|_| map.apply(&input, &mut output))?;
    device.synchronize()?;
    Ok((first_ms, 1e6 * start.elapsed().as_secs_f64() / CALLS as f64))
}
