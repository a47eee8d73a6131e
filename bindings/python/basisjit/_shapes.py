"""The shapes that a map takes and gives."""

import math
from collections.abc import Sequence
from typing import TypeAlias

#: A name and an extent. At most one extent of a map is None, and follows from the array.
Axis: TypeAlias = tuple[str, int | None]
Axes: TypeAlias = tuple[Axis, ...]
#: An input's axes, and the output's that go with them.
Form: TypeAlias = tuple[Axes, Axes]
Shape: TypeAlias = tuple[int, ...]

_WITHIN_ELEMENT = ("z", "y", "x")
_OPTIONAL = ("comp", "field")


def tensor_axes(dim: int, extent: int) -> Axes:
    return tuple((name, extent) for name in _WITHIN_ELEMENT[-dim:])


def outer_axes(layout: str, num_comp: int, num_elem: int | None) -> Axes:
    return (("comp", num_comp), ("elem", num_elem))[:: 1 if layout == "comp_major" else -1]


def variants(inputs: Axes, outputs: Axes = ()) -> list[Form]:
    """These axes; the same without that of a single component or field; and both with z, y and x as one axis."""
    for name, extent in inputs:
        if extent is not None and extent < 0:
            raise ValueError(f"the axis `{name}` cannot have the extent {extent}")
    forms = [(inputs, outputs)]
    if any(name in _OPTIONAL and extent in (1, None) for name, extent in inputs):
        forms.append((_without_optional(inputs), _without_optional(outputs)))
    return forms + [(_merged(first), _merged(second)) for first, second in forms]


def match(role: str, shape: Sequence[int], forms: Sequence[Form]) -> tuple[int, Shape]:
    """The free extent of an array, and the shape that goes with the first form that it fits. Flat goes with flat."""
    for inputs, outputs in forms:
        if len(inputs) == len(shape):
            pairs = [(extent, given) for (_, extent), given in zip(inputs, shape, strict=True)]
            if all(extent in (None, given) for extent, given in pairs):
                free = next((given for extent, given in pairs if extent is None), 1)
                return free, extents(outputs, free)
    inputs, outputs = forms[0]
    if len(shape) == 1:
        free = shape[0] // max(math.prod(extents(inputs, 1)), 1)
        if math.prod(extents(inputs, free)) == shape[0]:
            return free, (math.prod(extents(outputs, free)),)
    axes = ", ".join(name if extent is None else f"{name}={extent}" for name, extent in inputs)
    raise ValueError(f"{role} has the shape {tuple(shape)}; expected [{axes}]")


def extents(axes: Axes, free: int) -> Shape:
    return tuple(free if extent is None else extent for _, extent in axes)


def _without_optional(axes: Axes) -> Axes:
    return tuple(axis for axis in axes if axis[0] not in _OPTIONAL)


def _merged(axes: Axes) -> Axes:
    total = math.prod(extent or 0 for name, extent in axes if name in _WITHIN_ELEMENT)
    return tuple(("node", total) if axis[0] == "x" else axis for axis in axes if axis[0] not in ("z", "y"))
