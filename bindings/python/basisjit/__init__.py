"""High-order finite and spectral element fields at quadrature points and arbitrary points, and back.

>>> import basisjit, numpy as np
>>> basis = basisjit.TensorBasis(dim=3, p=4, q=5, num_comp=3)
>>> du = basis.grad() @ np.ones((3, 100, 4, 4, 4))  # [comp, elem, z, y, x]
>>> du.shape, (basis.grad().T @ du).shape
((3, 3, 100, 5, 5, 5), (3, 100, 4, 4, 4))

NumPy arrays run on the CPU. Those of PyTorch, CuPy and JAX run where they are, and results are of the same kind.
"""

from ._at_points import BasisAtPoints, Geometry, Sources
from ._basis import Basis, DenseBasis, TensorBasis
from ._kernels import Warmed, dump, warm_up
from ._locate import Found, Locator, Status
from ._map import LinearMap
from ._native import __version__
from ._operator import Operator, Restriction
from ._points import Points
from ._remap import Levels, Remapper

__all__ = [
    "Basis",
    "BasisAtPoints",
    "DenseBasis",
    "Found",
    "Geometry",
    "Levels",
    "LinearMap",
    "Locator",
    "Operator",
    "Points",
    "Remapper",
    "Restriction",
    "Sources",
    "Status",
    "TensorBasis",
    "Warmed",
    "__version__",
    "dump",
    "warm_up",
]
