"""A native call other than a map's apply: its arrays, and its order with the frameworks' streams."""

import math
from typing import Any, NamedTuple, Self

import numpy.typing as npt

from ._devices import CPU, DEFAULT_SITE, PRECISIONS, Site, device_of
from ._frameworks import NUMPY, Array, Framework, Raw, framework_of, on_host, refuse_tracked
from ._shapes import Shape

_INTEGERS = ("int32", "int64")


class Kind(NamedTuple):
    """What an array has in common with the results that go with it."""

    framework: Framework
    site: Site

    @classmethod
    def of(cls, array: Array) -> Self:
        """Integers, and an array that is None, count as float64."""
        framework = framework_of(array)
        gpu, dtype = framework.site(array)
        return cls(framework, (gpu, dtype if dtype in PRECISIONS else DEFAULT_SITE[1]))


class Call:
    """Within `with`, the arrays that it has described are alive and ready for its device."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.gpu, self.dtype = site
        self.device = device_of(self.gpu)
        self._arrays: list[Array] = []
        self._frameworks: set[Framework] = set()
        self._copies: list[tuple[Array, Array]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        for framework in self._frameworks:
            framework.release(self.device, self.gpu)
        for out, copy in self._copies if error_type is None else []:
            out[...] = copy

    def reals(self, role: str, array: Array) -> Raw:
        """In the call's precision. An array that is not of that type on its GPU goes through the host."""
        refuse_tracked(role, array)
        return self._in_place(array, (self.dtype,)) or self._describe(NUMPY, _reals(role, array, self.dtype))

    def table(self, role: str, array: Array) -> Raw:
        """As doubles on the host."""
        return self._describe(NUMPY, _reals(role, array, "float64"))

    def optional_table(self, role: str, array: Array | None) -> Raw | None:
        return None if array is None else self.table(role, array)

    def integers(self, role: str, array: Array, dtypes: tuple[str, ...] = _INTEGERS) -> Raw:
        """In one of these types, or else the last."""
        if raw := self._in_place(array, dtypes):
            return raw
        values = on_host(role, array)
        if values.dtype.kind not in "iu" and values.size:
            raise TypeError(f"{role} holds {values.dtype}; expected integers")
        if values.dtype.kind == "u" and values.max(initial=0) >= 2**63:
            raise ValueError(f"{role} holds {values.max()}, which is past any limit")
        return self._describe(NUMPY, values if values.dtype.name in dtypes else values.astype(dtypes[-1]))

    def output(self, kind: Kind, shape: Shape, out: Array | None = None) -> tuple[Array, Raw]:
        """A new array of this kind, or the caller's."""
        if out is None:
            out = result = kind.framework.empty(kind.site, shape)
        elif (result := kind.framework.target(out, kind.site, shape)) is not out:
            self._copies.append((out, result))
        return out, self._describe(kind.framework, result)

    def _in_place(self, array: Array, dtypes: tuple[str, ...]) -> Raw | None:
        framework = framework_of(array)
        if framework is NUMPY:
            return None
        gpu, dtype = framework.site(array)
        return self._describe(framework, array) if gpu == self.gpu != CPU and dtype in dtypes else None

    def _describe(self, framework: Framework, array: Array) -> Raw:
        self._arrays.append(array := framework.contiguous(array))
        gpu, dtype = framework.site(array)
        framework.acquire(array, device_of(gpu), gpu)
        if gpu != CPU:
            self._frameworks.add(framework)
        return framework.address(array), math.prod(array.shape), dtype, gpu != CPU


def _reals(role: str, array: Array, dtype: str) -> npt.NDArray[Any]:
    values = on_host(role, array)
    if values.dtype.kind not in "biuf":
        raise TypeError(f"{role} holds {values.dtype}; expected real numbers")
    return values.astype(dtype, copy=False)


def check_type(role: str, argument: object, expected: type) -> None:
    if not isinstance(argument, expected):
        raise TypeError(f"{role} is a {type(argument).__name__}; expected basisjit.{expected.__name__}")
