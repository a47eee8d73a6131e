"""Linear maps."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar, cast, overload

import numpy as np
import numpy.typing as npt

from . import _native
from ._devices import PRECISIONS
from ._frameworks import NUMPY, Array, framework_of
from ._replicas import Replicas, State
from ._shapes import Form, Shape, extents, match

ArrayT = TypeVar("ArrayT")
Natives: TypeAlias = Replicas[_native.Map | _native.Operator]

_MOST_SHAPES = 64


class LinearMap:
    """A linear map from nodal values to values at points, or its transpose. Apply it with ``map @ u``.

    It runs where `u` is, in its precision and in order with its framework's current stream, and gives the same kind of
    array. An axis of one component may be left out, z, y and x may be one axis, and all axes may be one.

    PyTorch and JAX differentiate it with respect to `u`, and SciPy takes it as a `LinearOperator`. Unlocated points
    then count as 0.
    """

    # NumPy would otherwise treat the map in ``u @ map`` as a scalar.
    __array_ufunc__ = None

    def __init__(
        self,
        natives: Natives,
        forms: Callable[[], Sequence[Form]],
        state: State | None = None,
        *,
        fills: tuple[bool, bool] = (False, False),
    ) -> None:
        """Maps come from bases, sources, remappers and restrictions."""
        self._natives, self._forms, self._state = natives, forms, state or State()
        self._has_fill, self._transpose_has_fill = fills
        self._known_sizes: dict[tuple[Shape, int], tuple[Shape, int, int]] = {}
        self._transposed: LinearMap | None = None

    @overload
    def __matmul__(self, u: Sequence[Any]) -> npt.NDArray[np.float64]: ...
    @overload
    def __matmul__(self, u: ArrayT) -> ArrayT: ...
    def __matmul__(self, u: Array) -> Array:
        return framework_of(u).apply(self, u, None, False)

    def apply(self, u: ArrayT, out: ArrayT | None = None) -> ArrayT:
        """``map @ u``, in `out` if that is given. JAX has no `out`."""
        result: ArrayT = framework_of(u).apply(self, u, out, False)
        return result

    def apply_add(self, u: ArrayT, out: ArrayT) -> ArrayT:
        """Adds ``map @ u`` to `out`, and leaves that alone at unlocated points."""
        if out is None:
            raise TypeError("out is None; expected the array to add to")
        result: ArrayT = framework_of(u).apply(self, u, out, True)
        return result

    @property
    def T(self) -> "LinearMap":
        """The transposed map. A gradient's transpose sums over the directions."""
        if self._transposed is None:
            # An operator has a `T` of its own.
            natives, forms = cast(Replicas[_native.Map], self._natives), self._forms
            self._transposed = LinearMap(
                Replicas("the map", natives.home, lambda call: natives.at(call.site).transpose()),
                lambda: [(outputs, inputs) for inputs, outputs in forms()],
                self._state,
                fills=(self._transpose_has_fill, self._has_fill),
            )
        return self._transposed

    @property
    def shape(self) -> tuple[int, int]:
        """That of its matrix. A map that takes any number of elements or fields must have been made for one."""
        inputs, outputs = self._forms()[0]
        for name, extent in inputs:
            if extent is None:
                option = "num_elem" if name == "elem" else "num_fields"
                raise ValueError(f"the map has no fixed size; give `{option}` to the call that makes it")
        return math.prod(extents(outputs, 1)), math.prod(extents(inputs, 1))

    @property
    def dtype(self) -> np.dtype[Any]:
        """The precision that it was made in. A result has that of the input."""
        return np.dtype(self._natives.home[1])

    def matvec(self, x: npt.ArrayLike) -> npt.NDArray[Any]:
        """For SciPy: from one flat NumPy array to another, with 0 at unlocated points."""
        values = np.ravel(x)
        if values.dtype.kind == "c":
            return np.asarray(self.matvec(values.real) + 1j * self.matvec(values.imag))
        result: npt.NDArray[Any] = NUMPY.apply(self, values, None, False, False).ravel()
        return result

    def rmatvec(self, x: npt.ArrayLike) -> npt.NDArray[Any]:
        """The same for the transpose."""
        return self.T.matvec(x)

    def __repr__(self) -> str:
        sides = (", ".join(f"{name}={size}".removesuffix("=None") for name, size in axes) for axes in self._forms()[0])
        return "<basisjit.{} from [{}] to [{}]>".format(type(self).__name__, *sides)

    def _sizes(self, dtype: str, shape: Shape) -> tuple[Shape, int, int]:
        """Checks an input, and gives the output's shape and both lengths."""
        if dtype not in PRECISIONS:
            raise TypeError(f"the array holds {dtype}; expected float64 or float32")
        key = (shape, self._state.num_points)
        sizes = self._known_sizes.get(key)
        if sizes is None:
            _, output = match("the array", shape, self._forms())
            if len(self._known_sizes) >= _MOST_SHAPES:
                self._known_sizes.clear()
            sizes = self._known_sizes[key] = (output, math.prod(shape), math.prod(output))
        return sizes
