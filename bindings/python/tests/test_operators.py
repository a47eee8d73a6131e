"""Restrictions and operators."""

import numpy as np
import pytest
from oracle import assert_close, strip

import basisjit

BASIS = basisjit.TensorBasis(dim=2, p=3, q=4)
MESH, OFFSETS = strip(4, 3)
NUM_NODES, AREA = 27, 16
RESTRICTION = basisjit.Restriction(OFFSETS, num_nodes=NUM_NODES)
X = np.zeros(NUM_NODES)
X[OFFSETS] = MESH[0]


def test_gathering_and_summing(kit):
    gather = basisjit.Restriction(
        kit.array(OFFSETS), num_nodes=NUM_NODES, num_comp=2, components="interleaved"
    ).gather()
    local = gather @ kit.array(np.stack([X, -X], axis=1))
    assert_close(kit.read(local), [MESH[0], -MESH[0]])
    assert_close(kit.read(gather.T @ local)[:, 0], np.bincount(OFFSETS.ravel()) * X)


def test_integrals_and_changes(kit):
    def energy(operator, u):
        return np.vdot(u, kit.read(operator @ kit.array(u)))

    for given in [np.array, kit.array]:
        helmholtz = basisjit.Operator("helmholtz", BASIS, RESTRICTION, given(MESH), params=[1, 1])
        helmholtz.set_params([2, 5])
        with pytest.raises(ValueError, match="1 parameters"):
            helmholtz.set_params([3])
        assert energy(helmholtz, X) == pytest.approx(2 * AREA + 5 * 2 * 8**3 / 3)

        diffusion = basisjit.Operator("variable_diffusion", BASIS, RESTRICTION, given(MESH), data=np.ones((4, 4, 4)))
        diffusion.set_data(kit.array(np.full((4, 4, 4), 3.0)))
        assert energy(diffusion, X) == pytest.approx(3 * AREA)


def test_dirichlet_unknowns_and_the_diagonal(kit):
    corners = basisjit.TensorBasis(2, 2)
    free = basisjit.Operator("helmholtz", BASIS, RESTRICTION, MESH[..., ::2, ::2], mesh=corners, params=[1, 1])
    fixed = free.with_dirichlet(kit.array([0, 5]))
    expected = np.array([free @ column for column in np.eye(NUM_NODES)])
    expected[[0, 5]], expected[:, [0, 5]], expected[[0, 5], [0, 5]] = 0, 0, 1
    free.set_params([0, 0])
    assert_close(kit.read(fixed @ kit.array(X)), expected @ X)
    assert_close(kit.read(fixed.diagonal(like=kit.array(np.float32(X)))), np.diag(expected), 1e-5)
    if kit.is_mutable:
        fixed.zero_dirichlet(vector := kit.array(np.ones(NUM_NODES)))
        assert np.flatnonzero(kit.read(vector) == 0).tolist() == [0, 5]
