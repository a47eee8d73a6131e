//! Working inside a program that owns its context, streams and memory.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use basisjit::{Device, ViewMut};
use cudarc::driver::{result, sys};

use crate::harness::{Suite, assert_close, assert_error, tests};
use crate::oracle::{evaluate, shape, standard_basis};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Cuda):
        work_follows_a_slow_producer, applies_replay_from_a_graph, the_current_context_is_kept, a_map_moves_between_streams,
        one_stream_waits_for_another,
    );
}

/// Runs `test` on a new non-blocking stream, with the GPU's context current as in a CUDA program.
pub fn with_own_stream(gpu: &Device, test: impl FnOnce(&Device, sys::CUstream)) {
    let handle = result::device::get(gpu.gpu().unwrap().ordinal as i32).unwrap();
    // SAFETY: the calls pair up, and all that `test` makes is dropped before the stream is destroyed.
    unsafe {
        sys::cuCtxPushCurrent_v2(result::primary_ctx::retain(handle).unwrap()).result().unwrap();
        let stream = result::stream::create(result::stream::StreamKind::NonBlocking).unwrap();
        test(&gpu.with_stream(stream.cast()).unwrap(), stream);
        result::stream::destroy(stream).unwrap();
        sys::cuCtxPopCurrent_v2(&mut null_mut()).result().unwrap();
        result::primary_ctx::release(handle).unwrap();
    }
}

/// Captures `work` in a graph, and runs that so many times.
pub fn replay(stream: sys::CUstream, times: usize, work: impl FnOnce()) {
    // SAFETY: the graph has run by the time that the caller can drop an array.
    unsafe {
        result::stream::begin_capture(stream, sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)
            .unwrap();
        work();
        let (graph, mut executable) = (result::stream::end_capture(stream).unwrap(), null_mut());
        sys::cuGraphInstantiateWithFlags(&mut executable, graph, 0).result().unwrap();
        (0..times).for_each(|_| result::graph::launch(executable, stream).unwrap());
        result::stream::synchronize(stream).unwrap();
        result::graph::exec_destroy(executable).unwrap();
        result::graph::destroy(graph).unwrap();
    }
}

unsafe extern "C" fn produce_slowly(done: *mut c_void) {
    std::thread::sleep(Duration::from_millis(200));
    // SAFETY: the test waits for the stream before the flag goes.
    unsafe { &*done.cast::<AtomicBool>() }.store(true, Ordering::SeqCst);
}

fn work_follows_a_slow_producer(gpu: &Device) {
    with_own_stream(gpu, |device, stream| {
        let interp = standard_basis::<f64>(gpu, shape(1, 4, 5, 1)).interp().unwrap().on(device).unwrap();
        interp.prepare().unwrap();
        let (produced, done) = (device.upload(&[3.0; 400]).unwrap(), AtomicBool::new(false));
        // SAFETY: the memory is the test's own, and is used on this stream alone until it is freed.
        let values = unsafe {
            let address = result::malloc_sync(900 * size_of::<f64>()).unwrap();
            let (mut u, mut v) =
                ViewMut::from_raw(device, address as *mut f64, 900).unwrap().split_at(400).unwrap();
            device.copy(&[0.0; 400], &mut u).unwrap();

            result::stream::launch_host_function(stream, produce_slowly, done.as_ptr().cast()).unwrap();
            device.copy(&produced, &mut u).unwrap();
            interp.apply(&u, &mut v).unwrap();
            let values = device.download(&v).unwrap();
            result::free_sync(address).unwrap();
            values
        };
        assert!(done.load(Ordering::SeqCst));
        assert_close(&values, &[3.0; 500], 1e-14);
    });
}

/// A capture fails on any allocation or wait, so this also shows that a prepared apply only launches.
fn applies_replay_from_a_graph(gpu: &Device) {
    with_own_stream(gpu, |device, stream| {
        let basis = standard_basis::<f64>(gpu, shape(3, 2, 2, 1)).on(device).unwrap();
        let interp = basis.interp().unwrap();
        basis.prepare().unwrap();
        let [mut u, mut v, mut r, mut weights] = [(); 4].map(|()| device.zeros::<f64>(800).unwrap());

        // SAFETY: the graph runs only while the arrays live.
        unsafe {
            result::stream::begin_capture(
                stream,
                sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
            )
            .unwrap();
            interp.apply(&u, &mut v).unwrap();
            basis.interp().unwrap().transpose().apply_add(&v, &mut r).unwrap();
            basis.weights(&mut weights).unwrap();
            let (graph, mut executable) = (result::stream::end_capture(stream).unwrap(), null_mut());
            sys::cuGraphInstantiateWithFlags(&mut executable, graph, 0).result().unwrap();
            assert_eq!(weights.to_vec().unwrap(), [0.0; 800], "capturing runs nothing");

            for value in [1.0, 10.0, 100.0] {
                device.copy(&[value; 800], &mut u).unwrap();
                result::graph::launch(executable, stream).unwrap();
            }
            assert_close(&r.to_vec().unwrap(), &[111.0; 800], 1e-12);
            assert_close(&weights.to_vec().unwrap(), &[1.0; 800], 2e-15);
            result::graph::exec_destroy(executable).unwrap();
            result::graph::destroy(graph).unwrap();
        }
    });
}

fn the_current_context_is_kept(gpu: &Device) {
    let work = |q| {
        let before = result::ctx::get_current().unwrap();
        let values = evaluate(gpu, &standard_basis::<f64>(gpu, shape(1, 1, q, 1)).interp().unwrap(), &[2.0]);
        assert!(gpu.zeros::<f64>(1 << 50).is_err());
        assert_eq!((values, result::ctx::get_current().unwrap()), (vec![2.0; q], before));
        before
    };
    std::thread::scope(|scope| scope.spawn(|| assert_eq!(work(2), None)).join().unwrap());
    with_own_stream(gpu, |_, _| assert!(work(3).is_some()));
}

fn a_map_moves_between_streams(gpu: &Device) {
    let interp = standard_basis::<f64>(gpu, shape(1, 4, 5, 1)).interp().unwrap();
    with_own_stream(gpu, |first, stream| {
        assert_eq!(first.stream(), Some(stream.cast()));
        with_own_stream(gpu, |second, _| {
            for (step, device) in [first, second, gpu, first].into_iter().enumerate() {
                let values = evaluate(device, &interp.on(device).unwrap(), &[step as f64; 8]);
                assert_close(&values, &[step as f64; 10], 1e-14);
            }
        });
    });
}

fn one_stream_waits_for_another(gpu: &Device) {
    with_own_stream(gpu, |device, stream| {
        let interp = standard_basis::<f64>(gpu, shape(1, 4, 5, 1)).interp().unwrap();
        interp.prepare().unwrap();
        let (produced, done) = (device.upload(&[3.0; 400]).unwrap(), AtomicBool::new(false));
        let [mut u, mut v] = [400, 500].map(|len| device.upload(&vec![0.0; len]).unwrap());
        // SAFETY: the arrays outlive the download, and the waits order the streams.
        unsafe {
            result::stream::launch_host_function(stream, produce_slowly, done.as_ptr().cast()).unwrap();
            device.copy(&produced, &mut u).unwrap();
            let [input, output] = [&mut u, &mut v]
                .map(|array| ViewMut::from_raw(gpu, array.view_mut().as_mut_ptr(), array.len()).unwrap());
            gpu.wait_for(device).unwrap();
            interp.apply(&input, output).unwrap();
            device.wait_for(gpu).unwrap();
        }
        assert_close(&v.to_vec().unwrap(), &[3.0; 500], 1e-14);
        assert_error(device.wait_for(&Device::cpu()), &["the CPU is neither"]);
    });
}
