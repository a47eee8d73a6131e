"""Tensor and non-tensor bases."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._at_points import BasisAtPoints
from ._call import Call, Kind
from ._devices import DEFAULT_SITE
from ._frameworks import Array, on_host, shape_of
from ._map import LinearMap
from ._replicas import Replicas
from ._shapes import Axes, extents, match, outer_axes, tensor_axes, variants

if TYPE_CHECKING:
    from ._points import Points

Layout: TypeAlias = Literal["comp_major", "elem_major"]
Nodes: TypeAlias = Literal["lobatto", "gauss", "chebyshev_lobatto", "chebyshev_gauss", "uniform"]
Table: TypeAlias = npt.NDArray[np.float64]


class Basis:
    """What `TensorBasis` and `DenseBasis` have in common. A basis serves any device and both precisions.

    Nodal values are ``[comp, elem, ...]``, or with ``layout="elem_major"`` ``[elem, comp, ...]``.
    """

    dim: int
    p: int
    q: int
    num_comp: int
    layout: Layout

    def interp(self, num_elem: int | None = None) -> LinearMap:
        """The map to values at the quadrature points. It takes any number of elements, unless one is given."""
        return self._maps.get(("interp", num_elem)) or self._map("interp", num_elem)

    def grad(self, num_elem: int | None = None) -> LinearMap:
        """The map to derivatives along the reference directions: ``[dir, comp, elem, ...]``, with x as direction 0."""
        return self._maps.get(("grad", num_elem)) or self._map("grad", num_elem)

    def at(self, points: Points) -> BasisAtPoints:
        """The basis at arbitrary points. A non-tensor one must be a built-in Lagrange element."""
        return BasisAtPoints(self, points)

    def weights(self, num_elem: int, like: Array | None = None) -> Array:
        """The reference cell's quadrature weights, as ``[elem, ...]``, in an array of the same kind as `like`."""
        shape = extents((("elem", num_elem), *self._within(self.q)), 1)
        return self._natives.produce(Kind.of(like), shape, _native.Basis.weights)

    @property
    def quadrature_weights(self) -> Table | None:
        """Its Q weights."""
        return self._table("weights", self.q)

    def __repr__(self) -> str:
        return f"<basisjit.{type(self).__name__} dim={self.dim}, p={self.p}, q={self.q}, num_comp={self.num_comp}>"

    def _start(self, build: Callable[[Call, int], _native.Basis], num_comp: int, layout: Layout) -> Self:
        self._build, self.layout = build, layout
        self._natives = Replicas("the basis", DEFAULT_SITE, lambda call: build(call, num_comp).with_layout(layout))
        self.dim, self.p, self.q, self.num_comp = self._natives.at(DEFAULT_SITE).sizes()
        self._maps: dict[tuple[str, int | None], LinearMap] = {}
        return self

    def _of_mesh(self, node_coords: Array, num_elem: int | None = None) -> tuple[Self, int]:
        """The same basis with a component for each coordinate, and how many elements these coordinates have."""
        mesh = self if self.num_comp == self.dim else copy.copy(self)._start(self._build, self.dim, self.layout)
        return mesh, match("node_coords", shape_of(node_coords), variants(mesh._nodal_axes(num_elem)))[0]

    def _within(self, extent: int) -> Axes:
        """The axes of one element's nodes or points."""
        raise NotImplementedError

    def _directions(self, name: str) -> Axes:
        return () if name == "interp" else (("dir", self.dim),)

    def _nodal_axes(self, num_elem: int | None) -> Axes:
        return (*outer_axes(self.layout, self.num_comp, num_elem), *self._within(self.p))

    def _map(self, name: str, num_elem: int | None) -> LinearMap:
        bases = self._natives
        natives = Replicas("the map", DEFAULT_SITE, lambda call: bases.at(call.site).map(name))
        outer = outer_axes("comp_major", self.num_comp, num_elem)
        forms = variants(self._nodal_axes(num_elem), (*self._directions(name), *outer, *self._within(self.q)))
        return self._maps.setdefault((name, num_elem), LinearMap(natives, lambda: forms))

    def _table(self, name: str, *shape: int) -> Table | None:
        contents = self._natives.at(DEFAULT_SITE).table(name)
        return None if contents is None else np.frombuffer(contents).reshape(shape)


class TensorBasis(Basis):
    """Lagrange polynomials with `p` nodes along each direction, at `q` quadrature points along each, by default `p`.

    Nodal values are ``[comp, elem, z, y, x]``, without z in 2D and y in 1D. `nodes` are a built-in family on [-1, 1] or
    an array, and `quadrature` is a built-in rule or a pair of points and weights.
    """

    def __init__(
        self,
        dim: int,
        p: int,
        q: int | None = None,
        num_comp: int = 1,
        *,
        nodes: Nodes | npt.ArrayLike = "lobatto",
        quadrature: Literal["gauss", "lobatto"] | tuple[npt.ArrayLike, npt.ArrayLike] = "gauss",
        layout: Layout = "comp_major",
    ) -> None:
        own_nodes = nodes if isinstance(nodes, str) else _copy(nodes)
        rule = quadrature if isinstance(quadrature, str) else [_copy(array) for array in quadrature]
        if not isinstance(rule, str) and [array.ndim for array in rule] != [1, 1]:
            raise TypeError("quadrature must be a rule's name, or a pair of its points and its weights")
        if q is None:
            q = p if isinstance(rule, str) else len(rule[0])

        def build(call: Call, num_comp: int) -> _native.Basis:
            return _native.Basis.lagrange(
                call.device,
                call.dtype,
                (dim, p, q, num_comp),
                own_nodes if isinstance(own_nodes, str) else call.table("nodes", own_nodes),
                rule if isinstance(rule, str) else (call.table("points", rule[0]), call.table("weights", rule[1])),
            )

        self._start(build, num_comp, layout)

    @classmethod
    def from_tables(
        cls,
        dim: int,
        interp: npt.ArrayLike,
        grad: npt.ArrayLike | None = None,
        *,
        points: npt.ArrayLike | None = None,
        weights: npt.ArrayLike | None = None,
        num_comp: int = 1,
        layout: Layout = "comp_major",
    ) -> Self:
        """Any tensor basis, from its 1D tables, which are ``[q, p]``. Evaluating it elsewhere needs the q `points`."""
        values, others = _copy(interp), _copies(grad=grad, points=points, weights=weights)
        q, p = _table_sizes(values, others["grad"], most_axes=2)

        def build(call: Call, num_comp: int) -> _native.Basis:
            tables = [call.optional_table(role, table) for role, table in others.items()]
            sizes = (dim, p, q, num_comp)
            return _native.Basis.tensor(call.device, call.dtype, sizes, call.table("interp", values), tables)

        return cls.__new__(cls)._start(build, num_comp, layout)

    @property
    def nodes(self) -> Table | None:
        """Its P nodes along one direction, unless it was given only as tables."""
        return self._table("nodes", self.p)

    @property
    def quadrature_points(self) -> Table | None:
        """Its Q points along one direction."""
        return self._table("points", self.q)

    @property
    def interp_table(self) -> Table | None:
        """Its 1D functions at those points, as ``[q, p]``."""
        return self._table("interp", self.q, self.p)

    @property
    def derivative_table(self) -> Table | None:
        """Their derivatives, likewise."""
        return self._table("derivative", self.q, self.p)

    def _within(self, extent: int) -> Axes:
        return tensor_axes(self.dim, extent)


class DenseBasis(Basis):
    """A built-in element on a simplex or prism, on its reference cell. Its unknowns are ``[comp, elem, node]``.

    `quadrature` is the degree that the rule is exact to, by default twice the element's, or points as ``[point, dim]``
    with optional `weights`. Values at them are ``[comp, elem, point]``, after an axis of directions if they are vectors.
    """

    space: Literal["h1", "hdiv", "hcurl"]

    def __init__(
        self,
        cell: Literal["triangle", "tetrahedron", "prism"],
        degree: int,
        element: Literal["lagrange", "raviart_thomas", "nedelec"] = "lagrange",
        num_comp: int = 1,
        *,
        quadrature: int | npt.ArrayLike | None = None,
        weights: npt.ArrayLike | None = None,
        layout: Layout = "comp_major",
    ) -> None:
        self.space = "hdiv" if element == "raviart_thomas" else "hcurl" if element == "nedelec" else "h1"
        rule = _copy(2 * degree if quadrature is None else quadrature)
        own_weights, dim = _copies(weights=weights)["weights"], 2 if cell == "triangle" else 3
        if rule.ndim == 0 and weights is not None:
            raise TypeError("there are `weights`, but `quadrature` has no points for them")
        if rule.ndim > 0 and rule.shape[1:] != (dim,):
            raise ValueError(f"quadrature has the shape {rule.shape}; expected [point, dim={dim}]")

        def build(call: Call, num_comp: int) -> _native.Basis:
            points = (call.table("quadrature", rule.T), call.optional_table("weights", own_weights))
            chosen = points if rule.ndim else operator.index(rule.item())
            return _native.Basis.element(call.device, call.dtype, (element, cell, degree), chosen, num_comp)

        self._start(build, num_comp, layout)

    @classmethod
    def from_tables(
        cls,
        dim: int,
        interp: npt.ArrayLike,
        derivative: npt.ArrayLike | None = None,
        *,
        space: Literal["h1", "hdiv", "hcurl"] = "h1",
        weights: npt.ArrayLike | None = None,
        num_comp: int = 1,
        layout: Layout = "comp_major",
    ) -> Self:
        """Any element, from its tables, which are ``[q, p]`` for scalars and ``[dir, q, p]`` for vectors."""
        values, others = _copy(interp), _copies(derivative=derivative, weights=weights)
        q, p = _table_sizes(values, others["derivative"], most_axes=3)

        def build(call: Call, num_comp: int) -> _native.Basis:
            tables = [call.optional_table(role, table) for role, table in others.items()]
            sizes = (dim, p, q, num_comp)
            return _native.Basis.dense(call.device, call.dtype, sizes, space, call.table("interp", values), tables)

        basis = cls.__new__(cls)
        basis.space = space
        return basis._start(build, num_comp, layout)

    def div(self, num_elem: int | None = None) -> LinearMap:
        """In H(div): the map to the reference divergence."""
        return self._maps.get(("div", num_elem)) or self._map("div", num_elem)

    def curl(self, num_elem: int | None = None) -> LinearMap:
        """In H(curl): the map to the reference curl, which in 2D is a scalar."""
        return self._maps.get(("curl", num_elem)) or self._map("curl", num_elem)

    @property
    def nodes(self) -> Table | None:
        """Those of a Lagrange element, as ``[node, dim]``."""
        return _transposed(self._table("nodes", self.dim, self.p))

    @property
    def quadrature_points(self) -> Table | None:
        """Those of a built-in element, as ``[point, dim]``."""
        return _transposed(self._table("points", self.dim, self.q))

    @property
    def interp_table(self) -> Table | None:
        """Its functions at the points, as ``[dir, q, p]``, with one direction for scalars."""
        return self._table("interp", -1, self.q, self.p)

    @property
    def derivative_table(self) -> Table | None:
        """Their gradient, divergence or curl, likewise."""
        return self._table("derivative", -1, self.q, self.p)

    def _within(self, extent: int) -> Axes:
        return (("node" if extent == self.p else "point", extent),)

    def _directions(self, name: str) -> Axes:
        is_vector = {"interp": self.space != "h1", "grad": True, "div": False, "curl": self.dim == 3}[name]
        return (("dir", self.dim),) if is_vector else ()


def _copy(table: npt.ArrayLike) -> npt.NDArray[Any]:
    return np.array(on_host("a table", table))


def _copies(**tables: npt.ArrayLike | None) -> dict[str, npt.NDArray[Any] | None]:
    return {role: None if table is None else _copy(table) for role, table in tables.items()}


def _table_sizes(interp: npt.NDArray[Any], derivative: npt.NDArray[Any] | None, most_axes: int) -> tuple[int, int]:
    if not 2 <= interp.ndim <= most_axes:
        raise ValueError(f"interp has the shape {interp.shape}; expected [q, p]")
    q, p = interp.shape[-2:]
    if derivative is not None and derivative.shape[-2:] != (q, p):
        raise ValueError(f"the table of derivatives has the shape {derivative.shape}; expected [q={q}, p={p}]")
    return q, p


def _transposed(table: Table | None) -> Table | None:
    return None if table is None else table.T
