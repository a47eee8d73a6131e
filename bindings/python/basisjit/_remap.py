"""Remapping extruded fields to points and levels."""

from collections.abc import Callable, Sequence
from typing import Literal, Self, TypeAlias

from . import _native
from ._basis import TensorBasis
from ._call import Call, Kind, check_type
from ._devices import DEFAULT_SITE, Site, describe
from ._frameworks import Array, Raw, framework_of, on_host, shape_of
from ._map import LinearMap
from ._points import Points
from ._replicas import Replicas, State
from ._shapes import Axes, Form, match, variants

FieldLayout: TypeAlias = Literal["vijhf", "vijfh"]


class Levels:
    """Targets between the `num_levels` levels of a field: ((1 - xi) f[low] + (1 + xi) f[high]) / 2.

    The arrays are ``[target]``, or ``[target, point]`` if each column has its own. A negative level gives the fill value.
    """

    def __init__(self, lows: Array, highs: Array, xi: Array, *, num_levels: int) -> None:
        shape = _common_shape(lows, highs, xi)
        self._start(num_levels, shape, Kind.of(xi).site, _between, lows=lows, highs=highs, xi=xi)

    @classmethod
    def at(cls, levels: Array, *, num_levels: int) -> Self:
        """Targets on single levels."""
        levels = on_host("levels", levels)
        return cls(levels, levels, 0.0 * levels, num_levels=num_levels)

    @classmethod
    def heights(
        cls,
        faces: Array,
        heights: Array,
        *,
        staggering: Literal["faces", "centres", "climacore_centres"] = "faces",
        outside: Literal["fill", "nearest", "extrapolate"] = "fill",
    ) -> Self:
        """Targets at these heights, of a field on the faces or between them. Those are ``[face]`` or ``[point, face]``."""
        faces, heights = on_host("faces", faces).copy(), on_host("heights", heights).copy()
        if faces.ndim not in (1, 2) or heights.ndim != 1:
            raise ValueError(
                f"faces and heights have the shapes {faces.shape} and {heights.shape}; "
                "expected [face] or [point, face], and [target]"
            )

        def targets(call: Call, **updated: Array) -> tuple[Raw | str, ...]:
            if updated:
                return _between(call, **updated)
            return call.table("faces", faces), call.table("heights", heights), staggering, outside

        num_levels = faces.shape[-1] - (staggering != "faces")
        return cls.__new__(cls)._start(num_levels, heights.shape + faces.shape[:-1], DEFAULT_SITE, targets)

    def update(self, lows: Array, highs: Array, xi: Array) -> None:
        """Replaces the targets by as many others. Their maps follow."""
        if (shape := _common_shape(lows, highs, xi)) != self._shape:
            raise ValueError(f"the targets have the shape {shape}; expected {self._shape}")
        with self._state.changing():
            self._natives.change(
                lambda own, call, **new: own.update(*_between(call, **new)), lows=lows, highs=highs, xi=xi
            )

    def __len__(self) -> int:
        return self._shape[0]

    def _start(
        self,
        num_levels: int,
        shape: tuple[int, ...],
        home: Site,
        targets: Callable[..., tuple[Raw | str, ...]],
        **arrays: Array,
    ) -> Self:
        def build(call: Call, **arrays: Array) -> _native.Levels:
            num_columns = shape[1] if len(shape) == 2 else None
            return _native.Levels(call.device, call.dtype, num_levels, num_columns, targets(call, **arrays))

        self.num_levels, self._shape, self._state = num_levels, shape, State()
        self._natives = Replicas("the levels", home, build, **arrays)
        return self


class Remapper:
    """Interpolates extruded fields to points and levels, as ClimaCore does. `basis` is the horizontal one, in 1D or 2D.

    It is for the points as they are now. Fields are ``[field, elem, y, x, level]``, or with ``layout="vijfh"``
    ``[elem, field, y, x, level]``. Results are ``[field, target, point]``.
    """

    def __init__(
        self, basis: TensorBasis, points: Points, horizontal: Literal["spectral", "bilinear"] = "spectral"
    ) -> None:
        check_type("basis", basis, TensorBasis)
        check_type("points", points, Points)
        form, home = points._form, points._natives.home
        elements, positions = form.download(points._natives.at(home), home)

        def build(call: Call) -> _native.Remapper:
            return _native.Remapper(basis._natives.at(call.site), form.build(call, elements, positions), horizontal)

        self._natives = Replicas("the remapper", home, build)
        self._within, self._num_elem, self._num_points = basis._within(basis.p), points.num_elem, len(points)

    def map(self, levels: Levels, layout: FieldLayout = "vijhf", num_fields: int | None = None) -> LinearMap:
        """The map of one array of fields. It takes any number of them, unless one is given."""
        remappers, forms = self._natives, self._forms(levels, layout, num_fields)
        natives = Replicas(
            "the map",
            levels._natives.nearest(remappers.home),
            lambda call: remappers.at(call.site).map(levels._natives.at(call.site), layout),
        )
        return LinearMap(natives, lambda: forms, levels._state, fills=(True, False))

    def apply(
        self, levels: Levels, fields: Sequence[Array], layout: FieldLayout = "vijhf", out: Array | None = None
    ) -> Array:
        """Remaps the fields of several arrays of one kind at once. Unlike `map`, it cannot be differentiated."""
        if not isinstance(fields, list | tuple) or not fields:
            raise TypeError("fields must be a list of one or more arrays")
        kind, forms = Kind.of(fields[0]), self._forms(levels, layout, None)
        for array in fields:
            site = framework_of(array).site(array)
            if site != kind.site:
                raise TypeError(f"a field is {describe(site)}; expected {describe(kind.site)}")
        num_fields = sum(match("a field", shape_of(array), forms)[0] for array in fields)
        with Call(kind.site) as call:
            result, raw = call.output(kind, (num_fields, len(levels), self._num_points), out)
            arrays = [call.reals("a field", array) for array in fields]
            self._natives.at(kind.site).apply(levels._natives.at(kind.site), layout, arrays, raw)
        return result

    def _forms(self, levels: Levels, layout: FieldLayout, num_fields: int | None) -> list[Form]:
        check_type("levels", levels, Levels)
        field, elem = ("field", num_fields), ("elem", self._num_elem)
        outer: Axes = (field, elem) if layout == "vijhf" else (elem, field)
        outputs = (field, ("target", len(levels)), ("point", self._num_points))
        return variants((*outer, *self._within, ("level", levels.num_levels)), outputs)


def _between(call: Call, lows: Array, highs: Array, xi: Array) -> tuple[Raw, Raw, Raw]:
    of_lows = call.integers("lows", lows)
    if (of_highs := call.integers("highs", highs))[2] != of_lows[2]:
        of_lows, of_highs = call.integers("lows", lows, ("int64",)), call.integers("highs", highs, ("int64",))
    return of_lows, of_highs, call.reals("xi", xi)


def _common_shape(*arrays: Array) -> tuple[int, ...]:
    shapes = [shape_of(array) for array in arrays]
    if len(set(shapes)) > 1 or len(shapes[0]) not in (1, 2):
        raise ValueError(f"lows, highs and xi have the shapes {shapes}; expected one, as [target] or [target, point]")
    return shapes[0]
