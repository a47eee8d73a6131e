"""CuPy's arrays."""

from typing import Any

import cupy
import numpy.typing as npt

from ._devices import Site
from ._frameworks import NUMPY, Array, Framework
from ._shapes import Shape


class CuPy(Framework):
    name = "CuPy"

    def site(self, array: Array) -> Site:
        return array.data.device_id, NUMPY.name_of(array.dtype)

    def contiguous(self, array: Array) -> Array:
        if array.flags.c_contiguous:
            return array
        with array.device:
            return cupy.ascontiguousarray(array)

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def empty(self, site: Site, shape: Shape) -> Array:
        gpu, dtype = site
        with cupy.cuda.Device(gpu):
            return cupy.empty(shape, dtype)

    def to_numpy(self, array: Array) -> npt.NDArray[Any]:
        values: npt.NDArray[Any] = array.get()
        return values

    def will_write(self, array: Array) -> None:
        """CuPy has no read-only arrays."""

    def stream(self, gpu: int) -> int:
        return int(cupy.cuda.get_current_stream(gpu).ptr)


FRAMEWORK = CuPy()
