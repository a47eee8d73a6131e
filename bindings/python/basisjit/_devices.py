"""Where a call runs, and the one native device for each such place."""

import importlib.util
import os
import threading
from pathlib import Path
from typing import TypeAlias

from . import _native

CPU = -1
PRECISIONS = ("float64", "float32")

#: A GPU's number or `CPU`, and NumPy's name for a type.
Site: TypeAlias = tuple[int, str]
DEFAULT_SITE: Site = (CPU, "float64")

_WHEELS = {13: "cu13/lib/libnvrtc.so.13", 12: "cuda_nvrtc/lib/libnvrtc.so.12"}
_devices: dict[int, _native.Device] = {}
_opening = threading.Lock()


def device_of(gpu: int) -> _native.Device:
    """Devices stay open, since they hold the loaded kernels."""
    if gpu not in _devices:
        with _opening:
            if gpu not in _devices:
                _devices[gpu] = _native.Device(gpu, None if gpu == CPU else find_nvrtc())
    return _devices[gpu]


def find_nvrtc() -> str | None:
    """What BASISJIT_NVRTC names, else the newest of NVIDIA's wheels that the driver can run. None means the system's."""
    if named := os.environ.get("BASISJIT_NVRTC"):
        return named
    package, driver = importlib.util.find_spec("nvidia"), _native.driver_major()
    folders = (package and package.submodule_search_locations) or []
    usable = (library for major, library in _WHEELS.items() if driver is None or major <= driver)
    paths = (Path(folder, library) for library in usable for folder in folders)
    return next((str(path) for path in paths if path.is_file()), None)


def describe(site: Site) -> str:
    gpu, dtype = site
    return f"{dtype} on {'the CPU' if gpu == CPU else f'GPU {gpu}'}"
