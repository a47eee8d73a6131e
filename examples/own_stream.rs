//! basisjit inside a program that owns its CUDA stream and memory, with two applies captured in a graph.
//!
//! The driver calls stand for whatever the program uses. It needs a GPU.

use std::error::Error;

use basisjit::{Device, Nodes, Quadrature, Shape, TensorBasis, ViewMut};
use cudarc::driver::{result, sys};

const SHAPE: Shape = Shape { dim: 2, p: 2, q: 3, num_comp: 1 };
const NUM_ELEM: usize = 1000;
const STEPS: usize = 10;

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = Device::cuda(0)?;
    let basis = TensorBasis::<f64>::lagrange(&gpu, SHAPE, Nodes::Lobatto, Quadrature::Gauss)?;
    let (at_nodes, at_points) = (NUM_ELEM * SHAPE.num_nodes(), NUM_ELEM * SHAPE.num_points());

    // SAFETY: the stream and the arrays live until the process ends, and only this stream uses the arrays.
    let sums = unsafe {
        result::ctx::set_current(result::primary_ctx::retain(result::device::get(0)?)?)?;
        let stream = result::stream::create(result::stream::StreamKind::NonBlocking)?;
        let allocate =
            |len: usize| result::malloc_sync(len * size_of::<f64>()).map(|address| address as *mut f64);

        let device = gpu.with_stream(stream.cast())?;
        let mut u = ViewMut::from_raw(&device, allocate(at_nodes)?, at_nodes)?;
        let mut v = ViewMut::from_raw(&device, allocate(at_points)?, at_points)?;
        let mut r = ViewMut::from_raw(&device, allocate(at_nodes)?, at_nodes)?;
        device.copy(&vec![1.0; at_nodes], &mut u)?;
        device.copy(&vec![0.0; at_nodes], &mut r)?;

        // Nothing may be compiled or loaded during a capture.
        let interp = basis.interp()?.on(&device)?;
        interp.prepare()?;
        interp.transpose().prepare()?;

        result::stream::begin_capture(stream, sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        interp.apply(&u, &mut v)?;
        interp.transpose().apply_add(&v, &mut r)?;
        let graph = result::stream::end_capture(stream)?;

        let mut executable = std::ptr::null_mut();
        sys::cuGraphInstantiateWithFlags(&mut executable, graph, 0).result()?;
        for _ in 0..STEPS {
            result::graph::launch(executable, stream)?;
        }
        device.download(&r)?
    };

    // Each step spreads the 9 points of an element evenly over its 4 nodes.
    println!("after {STEPS} steps on {}, a node holds {:.4}", gpu.name(), sums[0]);
    assert!(sums.iter().all(|sum| (sum - STEPS as f64 * 9.0 / 4.0).abs() < 1e-12), "the results are wrong");
    Ok(())
}
