"""Maps as SciPy's linear operators."""

import numpy as np
import pytest
from oracle import assert_close, gradient, rng, strip

import basisjit

linalg = pytest.importorskip("scipy.sparse.linalg")


def test_a_basis_needs_its_number_of_elements():
    basis, u = basisjit.TensorBasis(3, 3, 4), rng.normal(size=(1, 2, 3, 3, 3))
    with pytest.raises(ValueError, match="num_elem"):
        linalg.aslinearoperator(basis.grad())
    grad = linalg.aslinearoperator(basis.grad(num_elem=2))
    assert grad.shape == (3 * 2 * 64, 2 * 27)
    assert_close(grad @ (1j * u.ravel()), 1j * gradient(u, 4).ravel())
    assert_close(grad.T @ np.eye(grad.shape[0]), (grad @ np.eye(grad.shape[1])).T)


def test_a_fit_passes_over_unlocated_points():
    points = basisjit.Points([0, -1, 0, 0], [-1.0, 0.0, 0.0, 0.5], num_elem=1)
    interp = basisjit.TensorBasis(1, 2).at(points).interp()
    assert_close(linalg.aslinearoperator(interp) @ np.array([2, 6]), [2, 0, 4, 5])
    assert_close(linalg.lsqr(interp, np.array([2.0, 100.0, 4.0, 5.0]), atol=1e-14)[0], [2, 6], 1e-10)


def test_conjugate_gradients_take_an_operator():
    mesh, offsets = strip(4, 3)
    mass = basisjit.Operator("mass", basisjit.TensorBasis(2, 3), basisjit.Restriction(offsets, num_nodes=27), mesh)
    u = rng.normal(size=27)
    assert_close(linalg.cg(mass, mass @ u, rtol=1e-13)[0], u, 1e-9)
