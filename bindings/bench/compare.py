"""Times the same applies from Rust, C and Python, and a 3D gradient against torch.einsum.

    python compare.py cpu|cuda RUST_PROGRAM C_PROGRAM

The programs are benches/calls.rs and calls.c. Each figure is the best of three rounds, in microseconds.
"""

import contextlib
import functools
import os
import subprocess
import sys
import time
from collections import defaultdict

import numpy as np
import torch

import basisjit

DEVICE, *PROGRAMS = sys.argv[1:]
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


def microseconds(call, wait):
    """The best of some batches, each of at least 20 ms."""
    wait(call())
    # Otherwise a GPU starts as hot as the last case has left it.
    time.sleep(0.2)
    calls, times = 1, []
    while len(times) < 10:
        start = time.perf_counter()
        for _ in range(calls - 1):
            call()
        wait(call())
        seconds = time.perf_counter() - start
        if seconds < 0.02:
            calls *= 2
        else:
            times.append(1e6 * seconds / calls)
    return min(times)


def wait_for_torch(_):
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def python_cases():
    """Each column's name, how it makes an array, how it waits for one, and the stream that it runs in."""
    import jax

    jax.config.update("jax_enable_x64", True)
    plain, to_torch = contextlib.nullcontext, functools.partial(torch.tensor, device=DEVICE)
    if DEVICE == "cuda":
        import cupy

        yield "CuPy", cupy.array, lambda _: cupy.cuda.runtime.deviceSynchronize(), plain
        yield "PyTorch, side stream", to_torch, wait_for_torch, lambda: torch.cuda.stream(torch.cuda.Stream())
    else:
        yield "NumPy", np.array, lambda _: None, plain
    yield "PyTorch", to_torch, wait_for_torch, plain
    yield "JAX", functools.partial(jax.device_put, device=jax.devices(DEVICE)[0]), jax.block_until_ready, plain


def in_jit(map, u, wait):
    """For each apply of one program. XLA cannot tell that its arguments are the same, so it keeps all."""
    import jax

    fields = [u] * (64 if u.size < 1000 else 8)
    program = jax.jit(lambda fields: [map @ field for field in fields])
    return microseconds(functools.partial(program, fields), wait) / len(fields)


def time_python(record):
    basis, corners = basisjit.TensorBasis(3, 6, 7), basisjit.TensorBasis(3, 2)
    for num_elem in [1, 32768, 131072]:
        waves = np.sin(np.arange(216 * num_elem))
        restriction = basisjit.Restriction(np.arange(len(waves)).reshape(num_elem, -1), num_nodes=len(waves))
        cubes = np.indices((num_elem, 2, 2, 2), float)[:0:-1].copy()
        for column, array, wait, stream in python_cases():
            with stream():
                coords = array(waves[: 192 * num_elem].reshape(-1, 3))
                points = basisjit.Points(np.arange(num_elem).repeat(64), coords, num_elem=num_elem)
                operator = basisjit.Operator("diffusion", basis, restriction, array(cubes), mesh=corners)
                for name, map in [
                    ("grad", basis.grad()),
                    ("points", basis.at(points).interp()),
                    ("operator", operator),
                ]:
                    u = array(waves if map is operator else waves.reshape(1, num_elem, 6, 6, 6))
                    record(name, num_elem, f"{column} @", microseconds(functools.partial(map.__matmul__, u), wait))
                    if column != "JAX":
                        call = functools.partial(map.apply, u, map @ u)
                        record(name, num_elem, f"{column} out=", microseconds(call, wait))
                    else:
                        record(name, num_elem, "JAX in jit", in_jit(map, u, wait))
                if column == "JAX" and num_elem == 1:
                    record("negation", 1, "JAX @", microseconds(u.__neg__, wait))


def compare_interfaces():
    best = defaultdict(dict)

    def record(name, num_elem, column, figure):
        row = best[column]
        row[name, int(num_elem)] = min(float(figure), row.get((name, int(num_elem)), np.inf))

    for _ in range(3):
        for column, program in zip(["Rust", "C"], PROGRAMS, strict=True):
            printed = subprocess.check_output([program], env=os.environ | {"BASISJIT_DEVICE": DEVICE}, text=True)
            for name, num_elem, figure in map(str.split, printed.splitlines()):
                record(name, num_elem, column, figure)
        time_python(record)
    print("|", *(f"| {name} {num_elem}" for name, num_elem in best["Rust"]), "|")
    for column, row in best.items():
        print(f"| {column}", *(f"| {row[case]:.2f}" for case in best["Rust"]), "|")
    print(f"JAX's own -u takes {best['JAX @']['negation', 1]:.1f}")


def in_three_calls(u, b, g):
    return torch.stack([torch.einsum("cezyx,kz,jy,ix->cekji", u, *t) for t in ([b, b, g], [b, g, b], [g, b, b])])


def with_shared_sweeps(u, b, g):
    along_x, along_y, along_z = (
        functools.partial(torch.einsum, f"cezyx,i{axis}->ce{'zyx'.replace(axis, 'i')}") for axis in "xyz"
    )
    bx, gx = along_x(u, b), along_x(u, g)
    return torch.stack([along_z(along_y(gx, b), b), along_z(along_y(bx, g), b), along_z(along_y(bx, b), g)])


def compare_with_einsum():
    print("| P | Q | NUM_COMP | Elements | Type | basisjit | einsum | Ratio |")
    for p, q, num_comp in [(2, 3, 1), (4, 5, 3), (7, 7, 1), (10, 12, 1)]:
        basis = basisjit.TensorBasis(3, p, q, num_comp)
        for num_elem in [8, (8_000_000 if DEVICE == "cuda" else 1_000_000) // (num_comp * p**3)]:
            for dtype in [torch.float64, torch.float32]:
                u = torch.rand(num_comp, num_elem, p, p, p, dtype=dtype, device=DEVICE)
                tables = [
                    torch.tensor(t, dtype=dtype, device=DEVICE) for t in (basis.interp_table, basis.derivative_table)
                ]
                calls = [lambda u=u, basis=basis: basis.grad() @ u]
                calls += [functools.partial(form, u, *tables) for form in (in_three_calls, with_shared_sweeps)]
                assert all(torch.allclose(calls[0](), call(), atol=1e-3) for call in calls[1:])
                ours, *theirs = (microseconds(call, wait_for_torch) for call in calls)
                cells = [
                    p,
                    q,
                    num_comp,
                    num_elem,
                    str(dtype)[6:],
                    *(f"{x:.1f}" for x in (ours, min(theirs), min(theirs) / ours)),
                ]
                print(*(f"| {cell}" for cell in cells), "|", flush=True)


compare_interfaces()
compare_with_einsum()
