"""Maps under PyTorch's and JAX's transformations."""

import gc

import numpy as np
import pytest
from oracle import assert_close, gradient, rng

import basisjit

LINE = basisjit.TensorBasis(1, 2)
GRAD = basisjit.TensorBasis(3, 2, 2).grad()
U = rng.normal(size=(1, 2, 2, 2, 2))
#: Of `interp`.
MATRIX = np.array([[0.25, 0.75], [0, 0], [1, 0]])


@pytest.fixture
def points():
    return basisjit.Points([0, -1, 0], [0.5, 0.0, -1.0], num_elem=1)


@pytest.mark.kinds("torch")
def test_torch_finds_the_derivatives_right(kit, points):
    import torch

    interp = LINE.at(points).interp()
    for map, u in [(GRAD, U), (interp, np.ones((1, 2))), (interp, np.ones(2)), (interp.T, np.ones(3))]:
        u = kit.array(u).requires_grad_()
        assert torch.autograd.gradcheck(map.apply, u, check_forward_ad=True)
        assert torch.autograd.gradgradcheck(lambda u, map=map: (map @ u) ** 2, u)
    for jacobian in [torch.func.jacrev, torch.func.jacfwd]:
        assert_close(kit.read(jacobian(interp.apply)(kit.array(np.ones(2)))), MATRIX)
    assert_close(kit.read(torch.vmap(interp.apply)(kit.array(np.eye(2)))), MATRIX.T + [0, np.nan, 0])
    tracked = kit.array(np.eye(2)[None]).requires_grad_()
    assert_close(kit.read(torch.vmap(torch.vmap(interp.apply))(tracked)), [MATRIX.T])


@pytest.mark.kinds("torch")
def test_torch_records_no_call(kit):
    import torch

    for record in [torch.func.linearize, *([torch.jit.trace] if hasattr(torch.jit, "trace") else [])]:
        with pytest.raises(RuntimeError, match="cannot be recorded"):
            record(lambda u: GRAD @ u, kit.array(U))


@pytest.mark.kinds("torch")
def test_torch_never_gets_a_stale_gradient(kit, points):
    interp, u = LINE.at(points).interp(), kit.array(np.ones(2)).requires_grad_()
    with pytest.raises(RuntimeError, match="cannot go to `out`"):
        interp.apply(u, out=kit.array(np.ones(3)))
    with pytest.raises(RuntimeError, match="cannot be coords"):
        basisjit.Points([0, 0], u, num_elem=1)
    with pytest.raises(RuntimeError, match="cannot be params"):
        basisjit.Operator("helmholtz", LINE, basisjit.Restriction([[0, 1]], num_nodes=2), [[[0, 1]]], params=u)

    saved = kit.array(np.ones(3))
    loss = (saved * (interp @ u)).sum()
    interp.apply(u.detach(), out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()

    loss = (interp @ u).sum()
    points.update([0, 0, 0], [0.0, 0.0, 0.0])
    with pytest.raises(RuntimeError, match="updated since the forward pass"):
        loss.backward()


@pytest.mark.kinds("torch")
@pytest.mark.filterwarnings("error:Dynamo")
def test_torch_compiles_around_a_map(kit):
    import torch

    compiled = torch.compile(lambda u: (GRAD @ (2 * u)) / 2, backend="aot_eager")
    for u in [U, -U]:
        assert_close(kit.read(compiled(kit.array(u))), gradient(u, 2))


@pytest.mark.kinds("torch")
def test_a_lazily_negated_tensor_keeps_its_sign(kit):
    minus_three = kit.array(np.array([3j])).conj().imag
    assert_close(kit.read(basisjit.TensorBasis(1, 1).interp() @ minus_three), [-3])


@pytest.mark.kinds("jax")
def test_jax_compiles_differentiates_and_batches(kit, points):
    import jax

    interp = LINE.at(points).interp()
    assert_close(
        kit.read(jax.jit(lambda u: 2 * (GRAD @ u.swapaxes(2, 4)))(kit.array(U.swapaxes(2, 4)))), 2 * gradient(U, 2)
    )
    for jacobian in [jax.jacrev, jax.jacfwd, lambda f: jax.jit(jax.jacrev(f))]:
        with jax.default_device(*kit.place_of(kit.array(0.0))):
            assert_close(kit.read(jacobian(interp.apply)(kit.array(np.ones(2)))), MATRIX)
    loss, slope = jax.value_and_grad(lambda u: ((interp @ u) ** 2).sum())(kit.array(np.ones(2)))
    assert (loss, kit.read(slope).tolist()) == (2, [2.5, 1.5])
    assert_close(kit.read(jax.vmap(interp.apply)(kit.array(np.eye(2)))), MATRIX.T + [0, np.nan, 0])


@pytest.mark.kinds("jax")
def test_jax_keeps_the_maps_of_its_programs(kit):
    import jax

    def at(x):
        return LINE.at(basisjit.Points([0], [x], num_elem=1)).interp()

    u, compiled = kit.array([0.0, 2.0]), jax.jit(lambda u: at(0.5) @ u)
    results = []
    for x in [-1.0, 0.0, 1.0]:
        results += [compiled(u), at(x) @ u]
        gc.collect()
    assert [kit.read(result).item() for result in results] == [1.5, 0, 1.5, 1, 1.5, 2]


@pytest.mark.kinds("jax")
def test_jax_follows_updates_between_programs_and_refuses_them_within(kit, points):
    import jax

    interp, u = LINE.at(points).interp(), kit.array([0.0, 2.0])
    assert jax.jit(lambda u: interp @ u)(u).shape == (3,)
    points.update([0], [1.0])
    assert_close(kit.read(jax.jit(lambda u: interp @ u)(u)), [2])
    with pytest.raises(TypeError, match="an update cannot be part"):
        jax.jit(lambda u: (interp @ u, points.update([0], [0.0])))(u)
