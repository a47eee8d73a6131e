"""What basisjit needs of an array library, and NumPy as the first of them."""

from __future__ import annotations

import importlib
import math
import sys
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._devices import CPU, Site, describe
from ._shapes import Shape

if TYPE_CHECKING:
    from ._map import LinearMap

#: An array of NumPy, PyTorch, CuPy or JAX, or what NumPy can make one of.
Array: TypeAlias = Any
#: An address, a length, NumPy's name for a type, and whether the memory is a GPU's.
Raw: TypeAlias = tuple[int, int, str, bool]


class Framework(ABC):
    """An array library."""

    name: str

    @abstractmethod
    def site(self, array: Array) -> Site: ...

    @abstractmethod
    def contiguous(self, array: Array) -> Array:
        """The array itself if its memory holds its values in C order, or else a copy that does."""

    @abstractmethod
    def address(self, array: Array) -> int: ...

    @abstractmethod
    def empty(self, site: Site, shape: Shape) -> Array: ...

    @abstractmethod
    def to_numpy(self, array: Array) -> npt.NDArray[Any]: ...

    @abstractmethod
    def will_write(self, array: Array) -> None:
        """Raises an error if the caller's array must not change."""

    def refuse_tracked(self, array: Array, consequence: str) -> None:  # noqa: B027
        """Raises an error if a call on the array would silently lose its gradients."""

    def stream(self, gpu: int) -> int:
        return 0

    def acquire(self, array: Array, device: _native.Device, gpu: int) -> None:
        """What is queued on the device from now on comes after the framework's work on the array."""
        device.follow(self.stream(gpu))

    def release(self, device: _native.Device, gpu: int) -> None:
        """What the framework does from now on comes after what is queued on the device."""
        device.precede(self.stream(gpu))

    def apply(self, map: LinearMap, u: Array, out: Array | None, adds: bool, fills: bool = True) -> Array:
        """Without `fills`, unlocated points get 0. This is the path of every small call, so it is kept short."""
        u = self.contiguous(u)
        site = gpu, dtype = self.site(u)
        shape, input_len, output_len = map._sizes(dtype, u.shape)
        native = map._natives.at(site)
        result = self.empty(site, shape) if out is None else self.target(out, site, shape)
        if not fills and map._has_fill:
            result[...], adds = 0, True
        native.apply(
            self.stream(gpu),
            adds,
            (self.address(u), input_len, dtype, gpu != CPU),
            (self.address(result), output_len, dtype, gpu != CPU),
        )
        if out is None:
            return result
        if result is not out:
            out[...] = result
        return out

    def target(self, out: Array, site: Site, shape: Shape) -> Array:
        """Checks the caller's output, and gives it or a contiguous copy of it."""
        if framework_of(out) is not self:
            raise TypeError(f"out is a {type(out).__module__}.{type(out).__name__}; expected an array of {self.name}")
        self.will_write(out)
        if self.site(out) != site:
            raise TypeError(f"out is {describe(self.site(out))}; expected {describe(site)}")
        if out.shape != shape and out.shape != (math.prod(shape),):
            raise ValueError(f"out has the shape {tuple(out.shape)}; expected {shape}")
        return self.contiguous(out)


class NumPy(Framework):
    name = "NumPy"

    def __init__(self) -> None:
        self._names: dict[np.dtype[Any], str] = {}

    def name_of(self, dtype: np.dtype[Any]) -> str:
        """Asking the type itself takes microseconds."""
        return self._names.get(dtype) or self._names.setdefault(dtype, dtype.name)

    def site(self, array: Array) -> Site:
        return CPU, self.name_of(np.asarray(array).dtype)

    def contiguous(self, array: Array) -> Array:
        flags = array.flags
        if flags.c_contiguous and flags.aligned and array.dtype.isnative:
            return array
        return np.array(array, array.dtype.newbyteorder("="), order="C")

    def address(self, array: Array) -> int:
        return _native.address_of(array if array.ndim else array.reshape(1))

    def empty(self, site: Site, shape: Shape) -> Array:
        return np.empty(shape, site[1])

    def to_numpy(self, array: Array) -> npt.NDArray[Any]:
        if type(array) is not np.ndarray and np.ma.is_masked(array):
            raise TypeError("the array has masked values; give it `filled` with what they stand for")
        return np.asarray(array)

    def will_write(self, array: Array) -> None:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"a {type(array).__name__} cannot be written in place; expected an array")
        if not array.flags.writeable:
            raise ValueError("the array that is to be written is read-only")

    def apply(self, map: LinearMap, u: Array, out: Array | None, adds: bool, fills: bool = True) -> Array:
        values = self.to_numpy(u)
        if values.dtype.kind in "biu":
            values = values.astype(np.float64)
        elif values.dtype.kind == "O":
            raise TypeError(f"a map is applied to an array of numbers, not to this {type(u).__name__}")
        return super().apply(map, values, out, adds, fills)


NUMPY = NumPy()
_ARRAY_TYPES = {"torch": "Tensor", "cupy": "ndarray", "jax": "Array"}
_by_type: dict[type, Framework] = {}


def framework_of(array: Array) -> Framework:
    return _by_type.get(type(array)) or _by_type.setdefault(type(array), _recognize(array))


def _recognize(array: Array) -> Framework:
    """A library that has not been imported has made no array, so none is imported here."""
    for name, array_type in _ARRAY_TYPES.items():
        if isinstance(array, getattr(sys.modules.get(name), array_type, ())):
            framework: Framework = importlib.import_module(f"._{name}", __package__).FRAMEWORK
            return framework
    return NUMPY


def refuse_tracked(role: str, array: Array) -> None:
    framework_of(array).refuse_tracked(array, f"it cannot be {role}: only the field of `map @ u` is differentiated")


def on_host(role: str, array: Array) -> npt.NDArray[Any]:
    refuse_tracked(role, array)
    return framework_of(array).to_numpy(array)


def shape_of(array: Array) -> Shape:
    return tuple(array.shape if hasattr(array, "shape") else np.shape(array))
