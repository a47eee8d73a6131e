"""Order with the frameworks' streams, and with other threads."""

import contextlib
import sys
import threading

import numpy as np
import pytest
from oracle import assert_close

import basisjit

LINE = basisjit.TensorBasis(1, 2)
SLOW_CYCLES = 200_000_000


@contextlib.contextmanager
def after_a_slow_producer(kit, is_default, *arrays):
    """Gives arrays that the current stream fills only much later."""
    sources, targets = [kit.array(a) for a in arrays], [kit.array(np.zeros_like(a)) for a in arrays]
    if kit.name == "torch_gpu":
        import torch

        torch.cuda.synchronize()
        stream, sleep = torch.cuda.stream(None if is_default else torch.cuda.Stream()), torch.cuda._sleep
    else:
        import cupy

        cupy.cuda.get_current_stream().synchronize()
        stream, sleep = contextlib.nullcontext() if is_default else cupy.cuda.Stream(non_blocking=True), None
        # The emulator's streams are slow enough: they run nothing until they are waited for.
        if hasattr(cupy, "RawKernel"):
            source = 'extern "C" __global__ void f(long long n) { for (auto t = clock64(); clock64() < t + n;) {} }'
            sleep = lambda cycles: cupy.RawKernel(source, "f")((1,), (1,), (np.int64(cycles),))
    with stream:
        if sleep:
            sleep(SLOW_CYCLES)
        for source, target in zip(sources, targets, strict=True):
            target[...] = source
        yield targets


def maps():
    """Each takes [[3, 3]] to threes. The first has no memory of its own."""
    points, restriction = basisjit.Points([0], [0.5], num_elem=1), basisjit.Restriction([[0, 1]], num_nodes=2)
    return [LINE.interp(), LINE.at(points).interp(), basisjit.Operator("mass", LINE, restriction, [[[-1.0, 1.0]]])]


@pytest.mark.kinds("torch_gpu", "cupy")
@pytest.mark.parametrize("is_default", [False, True])
def test_calls_follow_a_slow_producer(kit, is_default):
    threes = np.full((1, 2), 3.0)
    for map in maps():
        # Loading a kernel may wait for the whole GPU.
        kit.read(map @ kit.array(threes))
        with after_a_slow_producer(kit, is_default, threes) as (u,):
            assert kit.read(map @ u) == pytest.approx(3)

    locator = basisjit.Locator(LINE, kit.array([[[0.0, 4.0]]]))
    found = locator.find(kit.array([1.0]))
    with after_a_slow_producer(kit, is_default, np.array([3.0])) as (x,):
        assert_close(kit.read(locator.find_again(x, found).coords), [[0.5]])


def slowly(kit, values):
    """The same values, after a while of JAX's work."""
    import jax
    import jax.numpy as jnp

    def idle(u):
        count = 20_000 if "gpu" in kit.name else 2_000_000
        return u + (jax.lax.fori_loop(0, count, lambda _, x: jnp.sin(x), u.sum()) > 2)

    return jax.jit(idle)(kit.array(values))


@pytest.mark.kinds("jax")
def test_jax_calls_follow_a_slow_producer(kit):
    for map in maps():
        kit.read(map @ kit.array(np.ones((1, 2))))
        assert kit.read(map @ slowly(kit, np.full((1, 2), 3.0))) == pytest.approx(3)
    assert_close(kit.read(basisjit.Locator(LINE, [[[0.0, 4.0]]]).find(slowly(kit, np.array([3.0]))).coords), [[0.5]])


@pytest.mark.kinds("jax")
def test_an_update_does_not_overtake_a_jax_call(kit):
    points = basisjit.Points([0], [-1.0], num_elem=1)
    interp = LINE.at(points).interp()
    kit.read(interp @ kit.array(np.ones(2)))
    before = interp @ slowly(kit, np.array([1.0, 5.0]))
    points.update([0], [1.0])
    assert_close(kit.read(before), [1])


@pytest.mark.kinds("torch_gpu")
def test_calls_are_captured_in_a_graph(kit):
    import torch

    for map in maps():
        u, graph = kit.array(np.ones((1, 2))), torch.cuda.CUDAGraph()
        map @ u
        with torch.cuda.graph(graph):
            values = map @ u
        u *= 3
        graph.replay()
        assert kit.read(values) == pytest.approx(3)


def test_the_gil_is_released():
    """With no time slices, the other thread can run only when a call lets go."""
    grad, u = basisjit.TensorBasis(3, 6).grad(), np.ones((200, 6, 6, 6))
    out, go, has_run = grad @ u, threading.Event(), []
    thread = threading.Thread(target=lambda: go.wait() and has_run.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        assert any(grad.apply(u, out) is out and has_run for _ in range(10_000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()
