"""Locating physical points."""

import enum
import math
from typing import NoReturn

from . import _native
from ._basis import TensorBasis
from ._call import Call, Kind, check_type
from ._devices import CPU
from ._frameworks import Array
from ._points import PointForm, Points
from ._replicas import Replicas, update_reals


class Status(enum.IntEnum):
    """Where a point is. These are gslib's codes."""

    #: In an element or on its faces, to rounding.
    INSIDE = 0
    #: Outside the mesh but within an element's border. It is moved to the nearest point of the mesh.
    BORDER = 1
    #: Farther out, or not finite. It is unlocated.
    NOT_FOUND = 2


class Found(Points):
    """The points that a `Locator` has found. Each of its arrays is a new copy, of the same kind as the points were."""

    _kind: Kind

    @property
    def status(self) -> Array:
        """Each point's `Status`."""
        return self._finding("status", "int32")

    @property
    def elements(self) -> Array:
        """Each point's element, or -1."""
        return self._finding("elements", "int32")

    @property
    def coords(self) -> Array:
        """The reference coordinates, as ``[point, dim]``."""
        return self._finding("coords", self._natives.home[1], self.dim)

    @property
    def distances(self) -> Array:
        """Each point's distance from the mesh."""
        return self._finding("distances", self._natives.home[1])

    def update(self, indices: Array, coords: Array) -> NoReturn:
        """It raises an error: these points are moved by `Locator.find_again`."""
        raise TypeError("points that a locator has found are moved by its `find_again`")

    def _finding(self, name: str, dtype: str, *extents: int) -> Array:
        framework, (gpu, _) = self._kind
        with Call(self._natives.home) as call:
            result, raw = call.output(Kind(framework, (gpu, dtype)), (len(self), *extents))
            self._natives.at(call.site).copy_finding(call.device, name, raw)
        return result


class Locator:
    """Finds physical points in a mesh of curved lines, quadrilaterals or hexahedra, which need not conform.

    `node_coords` are nodal values of `basis`, with a component for each coordinate, and are copied. A point may be
    outside by the fraction `border` of an element's size, by default 0.01. Maps give `fill` for one that is farther
    out. Custom nodes that are not on [-1, 1] need their `interval`.
    """

    def __init__(
        self,
        basis: TensorBasis,
        node_coords: Array,
        *,
        border: float | None = None,
        fill: float = math.nan,
        interval: tuple[float, float] | None = None,
    ) -> None:
        check_type("basis", basis, TensorBasis)
        mesh, num_elem = basis._of_mesh(node_coords)
        self._mesh, self._form = mesh, PointForm(basis.dim, num_elem, 0, fill)

        def build(call: Call, node_coords: Array) -> _native.Locator:
            coords = call.reals("node_coords", node_coords)
            return _native.Locator(mesh._natives.at(call.site), coords, border, interval, fill)

        self._natives = Replicas("the locator", Kind.of(node_coords).site, build, node_coords=node_coords)

    def find(self, xyz: Array) -> Found:
        """Locates points, which are ``[point, dim]``. The search runs where they are, unless the mesh is on a GPU."""
        self._form.check("xyz", xyz)
        found, kind = Found.__new__(Found), Kind.of(xyz)
        with Call(self._natives.nearest(kind.site)) as call:
            found._adopt(self._natives.at(call.site).find(call.reals("xyz", xyz)), call.site, self._form)
        found._kind = kind if kind.site[0] in (CPU, call.gpu) else Kind.of(None)
        return found

    def find_again(self, xyz: Array, found: Found, hints: Array | None = None) -> Found:
        """Replaces an earlier result by that for any number of points, and returns it. Its maps follow.

        Each point first tries its element in `hints`, or else its previous one, which suits particles.
        """
        self._form.check("xyz", xyz)
        check_type("found", found, Found)

        def search(own: _native.Points, call: Call) -> None:
            given = None if hints is None else call.integers("hints", hints)
            self._natives.at(call.site).find_again(call.reals("xyz", xyz), given, own)

        found._move(search)
        return found

    def update(self, node_coords: Array) -> None:
        """Moves the mesh, by any amount. Earlier results keep their elements and reference coordinates."""
        self._mesh._of_mesh(node_coords, self._form.num_elem)
        self._natives.change(update_reals, node_coords=node_coords)
