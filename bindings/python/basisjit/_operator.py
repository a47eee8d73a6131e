"""Restrictions and the built-in operators."""

import copy
import math
from typing import Literal, Self, TypeAlias

from . import _native
from ._basis import Layout, TensorBasis
from ._call import Call, Kind, check_type
from ._devices import DEFAULT_SITE
from ._frameworks import Array, on_host, shape_of
from ._map import LinearMap
from ._replicas import Replicas, State
from ._shapes import Axes, extents, match, outer_axes, variants

Physics: TypeAlias = Literal["mass", "diffusion", "variable_diffusion", "helmholtz", "elasticity"]


class Restriction:
    """Which of `num_nodes` global nodes each node of each element is: `offsets` is ``[elem, ...]``, and is copied.

    A global vector is ``[comp, node]``, or with ``components="interleaved"`` ``[node, comp]``.
    """

    def __init__(
        self,
        offsets: Array,
        *,
        num_nodes: int,
        num_comp: int = 1,
        components: Literal["blocked", "interleaved"] = "blocked",
    ) -> None:
        offsets = on_host("offsets", offsets)
        if offsets.ndim < 2:
            raise ValueError(f"offsets has the shape {offsets.shape}; expected [elem, node] or [elem, z, y, x]")
        self.num_elem, *within = offsets.shape
        self.num_nodes, self.num_comp = num_nodes, num_comp
        self._within: Axes = tuple((f"node{index}", extent) for index, extent in enumerate(within))
        self._axes: Axes = (("comp", num_comp), ("node", num_nodes))[:: 1 if components == "blocked" else -1]

        def build(call: Call, offsets: Array) -> _native.Restriction:
            counts = (math.prod(within), num_nodes, num_comp)
            return _native.Restriction(call.device, call.dtype, counts, components, call.integers("offsets", offsets))

        self._natives = Replicas("the restriction", DEFAULT_SITE, build, offsets=offsets)

    def gather(self, layout: Layout = "comp_major") -> LinearMap:
        """The map from a global vector to nodal values, shaped as the offsets are. Its transpose sums at each node."""
        restrictions = self._natives
        natives = Replicas("the map", DEFAULT_SITE, lambda call: restrictions.at(call.site).gather(layout))
        forms = variants(self._axes, (*outer_axes(layout, self.num_comp, self.num_elem), *self._within))
        return LinearMap(natives, lambda: forms)


class Operator(LinearMap):
    """A symmetric, matrix-free map from one global vector to another. On a GPU it is one kernel.

    `basis` gives the field's functions and the quadrature. `node_coords` are the nodal values of `mesh`, by default
    `basis`, with a component for each coordinate. "helmholtz" has the `params` a and b of a grad v . grad u + b v u,
    "elasticity" has lambda and mu, and "variable_diffusion" has its coefficient at the quadrature points as `data`.
    With `deterministic`, every apply on a GPU gives the same bits.
    """

    _natives: Replicas[_native.Operator]

    def __init__(
        self,
        physics: Physics,
        basis: TensorBasis,
        restriction: Restriction,
        node_coords: Array,
        *,
        mesh: TensorBasis | None = None,
        params: Array = (),
        data: Array | None = None,
        deterministic: bool = False,
    ) -> None:
        check_type("basis", basis, TensorBasis)
        check_type("restriction", restriction, Restriction)
        check_type("mesh", mesh := basis if mesh is None else mesh, TensorBasis)
        of_mesh, _ = mesh._of_mesh(node_coords, restriction.num_elem)
        self._kind = Kind.of(node_coords)
        self._data_forms = variants((("field", 1), ("elem", restriction.num_elem), *basis._within(basis.q)))
        if data is not None:
            match("data", shape_of(data), self._data_forms)

        def build(call: Call, node_coords: Array, params: Array, data: Array, fixed: Array = None) -> _native.Operator:
            bases = basis._natives.at(call.site), of_mesh._natives.at(call.site)
            of_data = None if data is None else call.reals("data", data)
            arrays = call.reals("node_coords", node_coords), call.table("params", params), of_data
            own = _native.Operator(physics, restriction._natives.at(call.site), bases, arrays, deterministic)
            return own if fixed is None else own.with_dirichlet(call.integers("unknowns", fixed))

        arrays = {"node_coords": node_coords, "params": params, "data": data}
        forms = variants(restriction._axes, restriction._axes)
        super().__init__(Replicas("the operator", self._kind.site, build, **arrays), lambda: forms)

    @property
    def T(self) -> Self:
        """The operator itself."""
        return self

    def with_dirichlet(self, unknowns: Array) -> Self:
        """The operator whose rows and columns at these indices of the flat vector are the identity's.

        They replace any that this one has. It shares the geometry, but not later changes of parameters or data.
        """
        fixed, other = on_host("unknowns", unknowns), copy.copy(self)
        natives = self._natives.derive(
            lambda own, call: own.with_dirichlet(call.integers("unknowns", fixed)), fixed=fixed
        )
        LinearMap.__init__(other, natives, self._forms, State())
        return other

    def zero_dirichlet(self, vector: Array) -> None:
        """Sets a global vector to 0 at its Dirichlet unknowns, in place."""
        kind, shape = Kind.of(vector), shape_of(vector)
        match("the vector", shape, self._forms())
        with Call(kind.site) as call:
            self._natives.at(kind.site).zero_dirichlet(call.output(kind, shape, vector)[1])

    def diagonal(self, like: Array | None = None) -> Array:
        """That of its matrix, as a global vector of the same kind as `like` or the coordinates."""
        kind = self._kind if like is None else Kind.of(like)
        return self._natives.produce(kind, extents(self._forms()[-1][0], 1), _native.Operator.diagonal)

    def set_params(self, params: Array) -> None:
        """Replaces its parameters, which compiles nothing."""
        with self._state.changing():
            self._natives.change(lambda own, call, params: own.set_params(call.table("params", params)), params=params)

    def set_data(self, data: Array) -> None:
        """Replaces its data."""
        match("data", shape_of(data), self._data_forms)
        with self._state.changing():
            self._natives.change(lambda own, call, data: own.set_data(call.reals("data", data)), data=data)
