"""PyTorch's tensors, and its automatic differentiation."""

import functools
from typing import Any

import numpy.typing as npt
import torch
from torch.autograd.forward_ad import unpack_dual

from . import _native
from ._devices import CPU, Site
from ._frameworks import Array, Framework
from ._map import LinearMap
from ._shapes import Shape

_DTYPES = {name: getattr(torch, name) for name in ("float64", "float32", "int32", "int64")}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
# PyTorch is retiring that tracer.
_is_jit_tracing = getattr(torch._C, "_is_tracing", lambda: False)


class PyTorch(Framework):
    name = "PyTorch"

    def site(self, array: Array) -> Site:
        if not (array.is_cuda or array.is_cpu):
            raise TypeError(f"the tensor is on {array.device}; expected the CPU or CUDA")
        return array.get_device(), _NAMES.get(array.dtype) or str(array.dtype).removeprefix("torch.")

    def contiguous(self, array: Array) -> Array:
        # A tensor may carry its sign as a flag.
        return array if array.is_contiguous() and not array.is_neg() else array.resolve_neg().contiguous()

    def address(self, array: Array) -> int:
        return int(array.data_ptr())

    def empty(self, site: Site, shape: Shape) -> Array:
        gpu, dtype = site
        # PyTorch parses a keyword faster than a first argument that is a tuple.
        array = torch.empty(size=shape, dtype=_DTYPES[dtype], device=_device(gpu))
        if gpu == CPU:
            _native.will_fill(array.data_ptr(), array.nbytes)
        return array

    def to_numpy(self, array: Array) -> npt.NDArray[Any]:
        values: npt.NDArray[Any] = array.numpy(force=True)
        return values

    def will_write(self, array: Array) -> None:
        self.refuse_tracked(array, "it cannot be written in place")
        # Autograd then notices if it has saved the old values.
        torch.autograd.graph.increment_version(array)

    def refuse_tracked(self, array: Array, consequence: str) -> None:
        if _is_tracked(array):
            raise RuntimeError(f"the tensor requires gradients, so {consequence}")

    def stream(self, gpu: int) -> int:
        # The code that torch.compile generates asks this way too. The public call makes a `Stream` each time.
        return 0 if gpu == CPU else torch._C._cuda_getCurrentRawStream(gpu)

    def acquire(self, array: Array, device: _native.Device, gpu: int) -> None:
        _refuse_recording()
        super().acquire(array, device, gpu)

    def apply(self, map: LinearMap, u: Array, out: Array | None, adds: bool, fills: bool = True) -> Array:
        if torch.compiler.is_compiling():
            # A compiled function must not keep an address or a stream as a constant.
            return torch.compiler.disable(self.apply)(map, u, out, adds, fills)
        _refuse_recording()
        if out is not None:
            self.refuse_tracked(u, "its result cannot go to `out`; use `@`")
        elif (is_tracked := _is_tracked(u)) or torch._C._are_functorch_transforms_active():
            return _differentiable(u, map, fills and not is_tracked)
        return Framework.apply(self, map, u, out, adds, fills)


class _Apply(torch.autograd.Function):
    @staticmethod
    def forward(u: torch.Tensor, map: LinearMap, fills: bool) -> Any:
        return Framework.apply(FRAMEWORK, map, u, None, False, fills)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        u, map, _ = inputs
        ctx.map, ctx.shape, ctx.version = map, u.shape, map._state.version

    @staticmethod
    def backward(ctx: Any, *cotangents: torch.Tensor) -> Any:
        if ctx.map._state.version != ctx.version:
            raise RuntimeError("the map's points, mesh or coefficients have been updated since the forward pass")
        return _differentiable(cotangents[0], ctx.map.T, False).reshape(ctx.shape), None, None

    @staticmethod
    def jvp(ctx: Any, *tangents: torch.Tensor) -> Any:
        return _differentiable(tangents[0], ctx.map, False)

    @staticmethod
    def vmap(info: Any, in_dims: tuple[int, ...], *inputs: Any) -> Any:
        batch, map, fills = inputs
        # Only without its batch does a tensor show whether it is tracked.
        return torch.stack([FRAMEWORK.apply(map, u, None, False, fills) for u in batch.unbind(in_dims[0])]), 0


def _differentiable(u: torch.Tensor, map: LinearMap, fills: bool) -> Any:
    return _Apply.apply(u, map, fills)


def _refuse_recording() -> None:
    """A tracer would see the output being made, but not being written."""
    if torch._C._len_torch_dispatch_stack() or _is_jit_tracing():
        raise RuntimeError("a call of basisjit cannot be recorded, as by make_fx, linearize or torch.jit.trace")


@functools.cache
def _device(gpu: int) -> torch.device:
    return torch.device("cpu") if gpu == CPU else torch.device("cuda", gpu)


def _is_tracked(tensor: torch.Tensor) -> bool:
    return (tensor.requires_grad and torch.is_grad_enabled()) or unpack_dual(tensor).tangent is not None


FRAMEWORK = PyTorch()
