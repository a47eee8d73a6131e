"""JAX's arrays. A map is a custom call, so XLA gives it its stream and its output, also inside `jit`."""

import contextlib
import itertools
import threading
import weakref
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpy.typing as npt
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from . import _native
from ._devices import CPU, Site
from ._frameworks import NUMPY, Array, Framework
from ._map import LinearMap, Natives
from ._shapes import Shape

_TARGET = "basisjit_apply"

# By ticket.
_natives: dict[int, Natives] = {}
_retired: list[tuple[int, bool]] = []
_free: list[int] = []
_numbers = itertools.count()
_issuing = threading.RLock()


class Jax(Framework):
    name = "JAX"

    def site(self, array: Array) -> Site:
        if isinstance(array, jax.core.Tracer):
            raise TypeError("the array is being traced by JAX; only the field that a map is applied to may be")
        device, *others = array.devices()
        # An array on several devices is gathered on the host.
        return CPU if others or device.platform != "gpu" else device.local_hardware_id, array.dtype.name

    def contiguous(self, array: Array) -> Array:
        order = array.format.layout.major_to_minor
        if order == tuple(sorted(order)):
            return array
        with jax.ensure_compile_time_eval():
            return array.ravel()

    def address(self, array: Array) -> int:
        return int(array.unsafe_buffer_pointer())

    def empty(self, site: Site, shape: Shape) -> Array:
        """Nothing else has the new array yet, so it may still be written."""
        gpu, dtype = site
        devices = jax.local_devices(backend="cpu" if gpu == CPU else "gpu")
        with jax.ensure_compile_time_eval(), jax.enable_x64(True):
            return jnp.zeros(shape, dtype, device=next(d for d in devices if gpu in (CPU, d.local_hardware_id)))

    def to_numpy(self, array: Array) -> npt.NDArray[Any]:
        return np.asarray(array)

    def will_write(self, array: Array) -> None:
        raise TypeError("JAX's arrays are immutable, so none can be written in place")

    def acquire(self, array: Array, device: _native.Device, gpu: int) -> None:
        """JAX shows its stream only to custom calls, so other calls wait before and after."""
        array.block_until_ready()

    def release(self, device: _native.Device, gpu: int) -> None:
        device.synchronize()

    def apply(self, map: LinearMap, u: Array, out: Array | None, adds: bool, fills: bool = True) -> Array:
        if out is not None:
            self.will_write(out)
        map._state.wait = _before_update
        return _bind(u, map, fills)


class _Ticket:
    """The number by which a custom call finds a map, for as long as this object lives and then until JAX is idle.

    Each number takes a compilation, so those of eager calls are used again. No program that JAX keeps has one of them.
    """

    def __init__(self, map: LinearMap, *, is_eager: bool) -> None:
        with _issuing:
            if retired := [_retired.pop() for _ in range(len(_retired))]:
                _wait()
            for number, was_eager in retired:
                del _natives[number]
                _free.extend([number] * was_eager)
            self.number = _free.pop() if is_eager and _free else next(_numbers)
        _natives[self.number] = map._natives
        weakref.finalize(self, _retired.append, (self.number, is_eager))


def _wait() -> None:
    """JAX runs calls later, in threads of its own. Any that matters leads to an array that is alive."""
    for platform in {"cpu", jax.default_backend()}:
        with contextlib.suppress(RuntimeError):  # the platform is switched off
            for array in jax.live_arrays(platform):
                with contextlib.suppress(RuntimeError):  # its error is for whoever reads it
                    array.block_until_ready()


def _before_update() -> None:
    if isinstance(jax.lax.neg(0), jax.core.Tracer):
        raise TypeError("an update cannot be part of a function that JAX compiles, since it would run only once")
    _wait()


def _execute(
    ticket: int, gpu: int, dtype: str, stream: int, adds: bool, input: tuple[int, int], output: tuple[int, int]
) -> None:
    native = _natives[ticket].at((gpu, dtype))
    if gpu == CPU:
        _native.will_fill(output[0], output[1] * np.dtype(dtype).itemsize)
    native.apply(stream, adds, (*input, dtype, gpu != CPU), (*output, dtype, gpu != CPU))


def _custom_call(u: Array, ticket: int, shape: Shape, adds: bool) -> Array:
    result = jax.ShapeDtypeStruct(shape, u.dtype)
    call = jax.ffi.ffi_call(_TARGET, result, input_output_aliases={1: 0} if adds else None)
    return call(u, *[jnp.zeros(shape, u.dtype)] * adds, ticket=np.int64(ticket))


_compiled = jax.jit(_custom_call, static_argnums=(1, 2, 3))
_eager_tickets: weakref.WeakKeyDictionary[LinearMap, _Ticket] = weakref.WeakKeyDictionary()


def _bind(u: Array, map: LinearMap, fills: bool) -> Array:
    """JAX remembers what it has derived from the parameters, so the shape, which follows the points, is one of them."""
    shape, _, _ = map._sizes(NUMPY.name_of(u.dtype), u.shape)
    return _primitive.bind(u, map=map, shape=shape, adds=map._has_fill and not fills)


def _run_eagerly(u: Array, *, map: LinearMap, shape: Shape, adds: bool) -> Array:
    ticket = _eager_tickets.get(map) or _eager_tickets.setdefault(map, _Ticket(map, is_eager=True))
    return _compiled(u, ticket.number, shape, adds)


def _describe(u: Any, *, shape: Shape, **_: Any) -> Any:
    return jax.core.ShapedArray(shape, u.dtype)


def _lower(ctx: Any, u: Any, *, map: LinearMap, shape: Shape, adds: bool) -> Any:
    ticket = _Ticket(map, is_eager=False)
    ctx.module_context.add_keepalive(ticket)
    return mlir.lower_fun(lambda u: _custom_call(u, ticket.number, shape, adds), multiple_results=False)(ctx, u)


def _differentiate(primals: Any, tangents: Any, *, map: LinearMap, **_: Any) -> Any:
    return tuple(_bind(u, map, False) for u in (primals[0], ad.instantiate_zeros(tangents[0])))


def _transpose(cotangent: Any, u: Any, *, map: LinearMap, **_: Any) -> Any:
    return [_bind(ad.instantiate_zeros(cotangent), map.T, False).reshape(u.aval.shape)]


def _batch(arrays: Any, axes: Any, **params: Any) -> Any:
    return jax.lax.map(lambda u: _primitive.bind(u, **params), jnp.moveaxis(arrays[0], axes[0], 0)), 0


_primitive = Primitive(_TARGET)
_primitive.def_impl(_run_eagerly)
_primitive.def_abstract_eval(_describe)
mlir.register_lowering(_primitive, _lower)
ad.primitive_jvps[_primitive] = _differentiate
ad.primitive_transposes[_primitive] = _transpose
batching.primitive_batchers[_primitive] = _batch
for _platform, _handler in zip(("cpu", "CUDA"), _native.xla_handlers(_execute), strict=True):
    jax.ffi.register_ffi_target(_TARGET, _handler, platform=_platform)

FRAMEWORK = Jax()
