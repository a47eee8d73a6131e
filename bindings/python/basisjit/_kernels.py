"""Warm-ups and dumps."""

import os
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias, overload

from . import _native
from ._devices import find_nvrtc

Values: TypeAlias = int | str | Iterable[int | str]
Manifest: TypeAlias = str | os.PathLike[str]


class Warmed(NamedTuple):
    """How many kernels a warm-up has compiled, and how many were in the cache."""

    compiled: int
    found: int


def warm_up(
    family: str | None = None,
    *,
    manifest: Manifest | None = None,
    arch: str | Iterable[str] | None = None,
    jobs: int | None = None,
    **flags: Values,
) -> Warmed:
    """Compiles kernels into the disk cache, as in ``warm_up("tensor", p=range(2, 9), arch="sm_90")``. It needs no GPU.

    The kernels are a manifest file's, or a family's with the flags of the command line. The architectures are by
    default the manifest's, else those of this machine's GPUs. There are `jobs` threads, or one for each core.
    """
    archs = None if arch is None else _as_flag(arch)
    return Warmed(*_kernels(family, manifest, flags).warm_up(find_nvrtc(), archs, jobs or 0))


@overload
def dump(
    family: str | None = None,
    *,
    manifest: Manifest | None = None,
    arch: str | None = None,
    emit: Literal["cuda", "plan", "ptx"] = "cuda",
    **flags: Values,
) -> dict[str, str]: ...
@overload
def dump(
    family: str | None = None,
    *,
    manifest: Manifest | None = None,
    arch: str | None = None,
    emit: Literal["cubin"],
    **flags: Values,
) -> dict[str, bytes]: ...
def dump(
    family: str | None = None,
    *,
    manifest: Manifest | None = None,
    arch: str | None = None,
    emit: str = "cuda",
    **flags: Values,
) -> dict[str, str] | dict[str, bytes]:
    """Each kernel's source, plan, PTX or cubin by its file name, as in ``dump("tensor", p=4, op="grad")``.

    The kernels are named as for `warm_up`. PTX and cubins need NVRTC, and nothing needs a GPU.
    """
    files = dict(_kernels(family, manifest, flags).dump(find_nvrtc(), arch, emit))
    return files if emit == "cubin" else {name: contents.decode() for name, contents in files.items()}


def _kernels(family: str | None, manifest: Manifest | None, flags: dict[str, Values]) -> _native.Kernels:
    if family is not None and manifest is None:
        return _native.Kernels.of_family(family, [(key, _as_flag(values)) for key, values in flags.items()])
    if family is None and manifest is not None and not flags:
        return _native.Kernels.read(manifest)
    raise TypeError("name the kernels either by a family and its flags, or by `manifest`")


def _as_flag(values: Values) -> str:
    return ",".join(map(str, values)) if isinstance(values, Iterable) and not isinstance(values, str) else str(values)
