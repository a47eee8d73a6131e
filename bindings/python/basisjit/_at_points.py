"""A basis at arbitrary points: its maps, geometries and sources."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from . import _native
from ._call import Call, Kind, check_type
from ._frameworks import Array, shape_of
from ._map import LinearMap
from ._points import Points
from ._replicas import Replicas, update_reals
from ._shapes import Axes, Form, extents, match, variants

if TYPE_CHECKING:
    from ._basis import Basis


class BasisAtPoints:
    """From ``basis.at(points)``. Its maps take the nodal values of all elements, and follow the points' updates."""

    def __init__(self, basis: Basis, points: Points) -> None:
        check_type("points", points, Points)
        self._basis, self._points = basis, points

    def interp(self) -> LinearMap:
        """The map to values, as ``[comp, point]``."""
        return self._map("interp", None)

    def grad(self, geometry: Geometry | None = None) -> LinearMap:
        """The map to ``[dir, comp, point]``: along the reference directions, or with a geometry the physical ones."""
        return self._map("grad", geometry)

    def interp_grad(self, geometry: Geometry | None = None) -> LinearMap:
        """Both in one pass, as ``[1 + dir, comp, point]`` with the values first."""
        return self._map("interp_grad", geometry)

    def geometry(self, node_coords: Array) -> Geometry:
        """The mesh that this basis interpolates from `node_coords`, which has a component for each coordinate."""
        return Geometry(self._basis, self._points, node_coords)

    def sources(self, jacobian: Array, weights: Array) -> Sources:
        """SELF's Dirac delta at each point, from the determinants at the nodes and the nodes' P quadrature weights."""
        return Sources(self._basis, self._points, jacobian, weights)

    def _map(self, name: str, geometry: Geometry | None) -> LinearMap:
        if geometry is not None:
            check_type("geometry", geometry, Geometry)
            return self._new_map(name, geometry._natives)
        maps = self._points._maps.setdefault(self._basis, {})
        return maps.get(name) or maps.setdefault(name, self._new_map(name, None))

    def _new_map(self, name: str, geometries: Replicas[_native.Geometry] | None) -> LinearMap:
        # The points keep the map, so it must not keep them or the basis.
        bases, sets, dim = self._basis._natives, self._points._natives, self._basis.dim

        def build(call: Call) -> _native.Map:
            geometry = geometries.at(call.site) if geometries else None
            return bases.at(call.site).map_at(sets.at(call.site), name, geometry)

        directions = () if name == "interp" else (("dir", dim + (name == "interp_grad")),)
        natives = Replicas("the map", (geometries or sets).home, build)
        forms = _forms(self._basis, self._points, directions)
        return LinearMap(natives, forms, self._points._state, fills=(True, False))


class Geometry:
    """A mesh's inverse Jacobians at some points, from `BasisAtPoints.geometry`. It follows the points' updates."""

    def __init__(self, basis: Basis, points: Points, node_coords: Array) -> None:
        mesh, _ = basis._of_mesh(node_coords, points.num_elem)
        self._mesh, self._points = mesh, points

        def build(call: Call, node_coords: Array) -> _native.Geometry:
            own = mesh._natives.at(call.site), points._natives.at(call.site)
            return _native.Geometry(*own, call.reals("node_coords", node_coords))

        self._natives = Replicas("the geometry", Kind.of(node_coords).site, build, node_coords=node_coords)

    def update(self, node_coords: Array) -> None:
        """Moves the mesh."""
        self._mesh._of_mesh(node_coords, self._points.num_elem)
        with self._points._state.changing():
            self._natives.change(update_reals, node_coords=node_coords)


class Sources:
    """A Dirac delta at each of some points, from `BasisAtPoints.sources`. It follows the points' updates."""

    def __init__(self, basis: Basis, points: Points, jacobian: Array, weights: Array) -> None:
        self._basis, self._points, self._kind = basis, points, Kind.of(jacobian)
        self._axes: Axes = (("elem", points.num_elem), *basis._within(basis.p))
        match("jacobian", shape_of(jacobian), variants(self._axes))

        def build(call: Call, jacobian: Array, weights: Array) -> _native.Sources:
            own = basis._natives.at(call.site), points._natives.at(call.site)
            return _native.Sources(*own, call.reals("jacobian", jacobian), call.table("weights", weights))

        sources = self._natives = Replicas("the sources", self._kind.site, build, jacobian=jacobian, weights=weights)
        natives = Replicas("the map", sources.home, lambda call: sources.at(call.site).sum().transpose())
        self._sum = LinearMap(natives, _forms(basis, points, ()), points._state, fills=(True, False)).T

    def sum(self) -> LinearMap:
        """The map from amplitudes, ``[comp, point]``, to the nodal values of the sum of amplitude times delta."""
        return self._sum

    def deltas(self, like: Array | None = None) -> Array:
        """A whole field for each point, as ``[point, elem, z, y, x]``, of the same kind as `like` or the Jacobian."""
        kind = self._kind if like is None else Kind.of(like)
        return self._natives.produce(kind, (len(self._points), *extents(self._axes, 1)), _native.Sources.deltas)

    def update(self, jacobian: Array) -> None:
        """Replaces the determinants, for a mesh that moves."""
        match("jacobian", shape_of(jacobian), variants(self._axes))
        with self._points._state.changing():
            self._natives.change(update_reals, jacobian=jacobian)


def _forms(basis: Basis, points: Points, directions: Axes) -> Callable[[], list[Form]]:
    nodal, num_comp, state = basis._nodal_axes(points.num_elem), basis.num_comp, points._state
    return lambda: variants(nodal, (*directions, ("comp", num_comp), ("point", state.num_points)))
