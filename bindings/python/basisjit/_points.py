"""Point sets."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy.typing as npt

from . import _native
from ._call import Call, Kind
from ._devices import CPU, Site, device_of
from ._frameworks import NUMPY, Array, shape_of
from ._replicas import Replicas, State

if TYPE_CHECKING:
    from ._basis import Basis
    from ._map import LinearMap


class PointForm(NamedTuple):
    """What stays the same while points move."""

    dim: int
    num_elem: int
    #: 0 if the points have coordinates.
    num_weights: int
    fill: float

    def check(self, role: str, positions: Array) -> None:
        axes = {"dim": self.dim} | ({"node": self.num_weights} if self.num_weights else {})
        shape, expected = shape_of(positions), tuple(axes.values())
        if shape[1:] != expected and not (len(shape) == 1 and (expected == (1,) or shape == (0,))):
            names = "".join(f", {name}={extent}" for name, extent in axes.items())
            raise ValueError(f"{role} has the shape {shape}; expected [point{names}]")

    def build(self, call: Call, indices: Array, positions: Array, grouping: str = "elements") -> _native.Points:
        return _native.Points(
            call.device, self, grouping, call.integers(grouping, indices), call.reals("coords", positions)
        )

    def download(self, points: _native.Points, site: Site) -> tuple[npt.NDArray[Any], npt.NDArray[Any]]:
        num_points, width = points.num_points(), self.dim * max(self.num_weights, 1)
        with Call(site) as call:
            elements, of_elements = call.output(Kind(NUMPY, (CPU, "int32")), (num_points,))
            positions, of_positions = call.output(Kind(NUMPY, (CPU, call.dtype)), (num_points, width))
            points.download(of_elements, of_positions)
        return elements, positions


class Points:
    """Points in a mesh of `num_elem` elements: each one's element, and its reference coordinates as ``[point, dim]``.

    The arrays are copied. A point whose element is negative is unlocated: it gets `fill`, and adds nothing to a
    transpose. With `are_weights`, each coordinate is replaced by the nodes' weights, as ``[point, dim, node]``.

    They live where `coords` is, and in its precision. A field elsewhere gets a copy, which each update renews through
    the host.
    """

    def __init__(
        self, elements: Array, coords: Array, *, num_elem: int, fill: float = math.nan, are_weights: bool = False
    ) -> None:
        self._make("elements", elements, coords, _form_of(coords, num_elem, fill, are_weights))

    @classmethod
    def ragged(cls, offsets: Array, coords: Array, *, fill: float = math.nan, are_weights: bool = False) -> Self:
        """Points in the order of their elements: element e has ``coords[offsets[e] : offsets[e + 1]]``."""
        form = _form_of(coords, max(len(offsets) - 1, 0), fill, are_weights)
        return cls.__new__(cls)._make("offsets", offsets, coords, form)

    @classmethod
    def padded(cls, counts: Array, coords: Array, *, fill: float = math.nan, are_weights: bool = False) -> Self:
        """libCEED's form: each element has the same number of rows of `coords`, and uses the first ``counts[e]``."""
        return cls.__new__(cls)._make("counts", counts, coords, _form_of(coords, len(counts), fill, are_weights))

    def update(self, indices: Array, coords: Array) -> None:
        """Replaces them by any number of others, in the form that they were made with. Their maps follow.

        From arrays on their GPU it does not wait, and a bad element or coordinate is an error of the next `check`.
        """
        self._form.check("coords", coords)
        self._move(lambda own, call: own.update(call.integers("indices", indices), call.reals("coords", coords)))

    def check(self) -> None:
        """Waits for their device, and raises the first error that an update from GPU arrays has met there."""
        device_of(self._natives.home[0]).synchronize()

    @property
    def dim(self) -> int:
        """The dimension of the reference cell."""
        return self._form.dim

    @property
    def num_elem(self) -> int:
        """The elements of the mesh."""
        return self._form.num_elem

    def __len__(self) -> int:
        return self._state.num_points

    def __repr__(self) -> str:
        return f"<basisjit.{type(self).__name__}: {len(self)} in {self.num_elem} elements, {self.dim}D>"

    def _make(self, grouping: str, indices: Array, coords: Array, form: PointForm) -> Self:
        with Call(Kind.of(coords).site) as call:
            return self._adopt(form.build(call, indices, coords, grouping), call.site, form)

    def _adopt(self, own: _native.Points, home: Site, form: PointForm) -> Self:
        self._form, self._state = form, State()
        self._state.num_points = own.num_points()
        self._natives = Replicas(
            "the points", home, lambda call: own if call.site == home else form.build(call, *form.download(own, home))
        )
        self._maps: weakref.WeakKeyDictionary[Basis, dict[str, LinearMap]] = weakref.WeakKeyDictionary()
        return self

    def _move(self, move: Callable[[_native.Points, Call], None]) -> None:
        home = self._natives.home
        own = self._natives.at(home)

        def follow(native: _native.Points, call: Call) -> None:
            if native is own:
                return move(own, call)
            elements, coords = self._form.download(own, home)
            native.update(call.integers("elements", elements), call.reals("coords", coords))

        try:
            with self._state.changing():
                self._natives.change(follow)
        finally:
            self._state.num_points = own.num_points()


def _form_of(coords: Array, num_elem: int, fill: float, are_weights: bool) -> PointForm:
    shape = shape_of(coords)
    if len(shape) not in ((3,) if are_weights else (1, 2)):
        raise ValueError(f"coords has the shape {shape}; expected [point, dim{', node' * are_weights}]")
    dim = shape[1] if len(shape) > 1 else 1
    if dim > 3:
        raise ValueError(f"coords has the shape {shape}; expected [point, dim], with a dim from 1 to 3")
    return PointForm(dim, num_elem, shape[2] if are_weights else 0, fill)
