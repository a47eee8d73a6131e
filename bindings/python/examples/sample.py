"""Integrates over a curved mesh, and samples a field in it at physical points."""

import numpy as np

import basisjit

SECTORS = 8

basis = basisjit.TensorBasis(dim=2, p=8, q=9, num_comp=2)
assert basis.nodes is not None

# A ring from radius 1 to 2, as [axis, elem, y, x].
sector, eta, xi = np.meshgrid(np.arange(SECTORS), basis.nodes, basis.nodes, indexing="ij")
radius, angle = 1.5 + xi / 2, np.pi * (2 * sector + 1 + eta) / SECTORS
mesh = np.stack([radius * np.cos(angle), radius * np.sin(angle)])

jacobian = basis.grad() @ mesh  # [dir, axis, elem, y, x]
area = np.sum(basis.weights(SECTORS) * (jacobian[0, 0] * jacobian[1, 1] - jacobian[1, 0] * jacobian[0, 1]))
print(f"area {area:.10f}, of {3 * np.pi:.10f}")
assert abs(area - 3 * np.pi) < 1e-9

velocity = np.stack([-mesh[1], mesh[0]])
found = basisjit.Locator(basis, mesh).find([[1.2, 0.5], [0.0, -1.9], [0.0, 0.0]])
samples = basis.at(found).interp() @ velocity  # [comp, point]
for status, sample in zip(found.status, samples.T, strict=True):
    print(f"{basisjit.Status(status).name:9} {sample}")
assert np.allclose(samples.T, [[-0.5, 1.2], [1.9, 0.0], [np.nan, np.nan]], equal_nan=True)
