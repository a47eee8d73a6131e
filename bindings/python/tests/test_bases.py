"""Bases at their quadrature points, and the arrays that maps take."""

import numpy as np
import pytest
from oracle import assert_close, gradient, rng

import basisjit

BASIS = basisjit.TensorBasis(dim=3, p=4, q=5, num_comp=3)
U = rng.normal(size=(3, 7, 4, 4, 4))
DU = gradient(U, 5)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-4)])
def test_a_gradient_has_the_kind_and_precision_of_its_field(kit, dtype, tolerance):
    du = kit.read(BASIS.grad() @ kit.array(U.astype(dtype)))
    assert du.dtype == dtype
    assert_close(du, DU, tolerance)


def test_the_transpose_is_the_adjoint(kit):
    v = rng.normal(size=DU.shape)
    r = kit.read(BASIS.grad().T @ kit.array(v))
    assert r.shape == U.shape
    assert np.vdot(U, r) == pytest.approx(np.vdot(DU, v), rel=1e-12)
    assert_close(kit.read(BASIS.grad().T.T @ kit.array(U)), DU)


def test_axes_may_be_left_out_or_merged():
    grad = basisjit.TensorBasis(3, 4, 5).grad()
    assert_close(grad @ U[0], DU[:, 0])
    assert_close(grad @ U[:1].reshape(1, 7, 64), DU[:, :1].reshape(3, 1, 7, 125))
    assert_close(grad @ U[0].ravel(), DU[:, 0].ravel())
    assert_close(basisjit.TensorBasis(3, 4, 5, 3, layout="elem_major").grad() @ U.swapaxes(0, 1), DU)


def test_no_elements_give_an_empty_array(kit):
    assert kit.read(BASIS.grad() @ kit.array(U[:, :0])).shape == (3, 3, 0, 5, 5, 5)


def test_strided_arrays_are_not_misread(kit):
    assert_close(kit.read(BASIS.grad() @ kit.array(np.repeat(U, 2, axis=-1))[..., ::2]), DU)
    assert_close(kit.read(BASIS.grad() @ kit.array(np.asfortranarray(U))), DU)


def test_odd_numpy_arrays_are_not_misread():
    unaligned = np.frombuffer(b"." + U.tobytes(), offset=1).reshape(U.shape)
    backwards = U[:, ::-1].copy()[:, ::-1]
    for u in [unaligned, backwards, U.astype(">f8"), U.tolist(), np.ma.array(U)]:
        assert_close(BASIS.grad() @ u, DU)
    assert_close(BASIS.interp() @ np.broadcast_to(2, U.shape), np.full(DU.shape[1:], 2.0))
    with pytest.raises(TypeError, match="masked"):
        BASIS.grad() @ np.ma.masked_less(U, 0)


@pytest.mark.kinds("numpy", "torch", "cupy")
def test_out_is_overwritten_or_added_to(kit):
    u, whole = kit.array(U), kit.array(np.ones((*DU.shape, 2)))
    for out in [kit.array(np.full(DU.shape, np.nan)), whole[..., 0]]:
        assert BASIS.grad().apply(u, out=out) is out
        assert BASIS.grad().apply_add(u, out) is out
        assert_close(kit.read(out), 2 * DU)
    assert (kit.read(whole)[..., 1] == 1).all()


def test_a_wrong_out_is_refused_and_left_alone():
    grad, out = BASIS.grad(), np.ones(DU.shape)
    with pytest.raises(ValueError, match=r"out has the shape \(5, 5, 5, 7, 3, 3\); expected \(3, 3, 7, 5, 5, 5\)"):
        grad.apply(U, out.T)
    with pytest.raises(TypeError, match="out is float64 on the CPU; expected float32"):
        grad.apply(U.astype(np.float32), out)
    with pytest.raises(ValueError, match="overlap"):
        grad.apply(out.ravel()[: U.size].reshape(U.shape), out)
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        grad.apply(U, out)
    assert (out == 1).all()


@pytest.mark.kinds("torch", "jax", "cupy")
def test_out_of_another_kind_is_refused(kit):
    with pytest.raises(TypeError, match="expected an array of NumPy"):
        BASIS.grad().apply(U, kit.array(DU))
    with pytest.raises(TypeError, match="expected an array of" if kit.is_mutable else "immutable"):
        BASIS.grad().apply(kit.array(U), DU.copy())


def test_wrong_fields_are_refused(kit):
    with pytest.raises(ValueError, match=r"\(7, 3, 4, 4, 4\); expected \[comp=3, elem, z=4, y=4, x=4\]"):
        BASIS.grad() @ kit.array(U.swapaxes(0, 1))
    for dtype in ["float16", "complex128"]:
        with pytest.raises(TypeError, match=f"holds {dtype}"):
            BASIS.grad() @ kit.array(U.astype(dtype))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: basisjit.TensorBasis(3, 21), "P is 21"),
        (lambda: basisjit.TensorBasis(3, -2), "P is -2"),
        (lambda: basisjit.TensorBasis(1, 2, nodes="lobato"), 'nodes is "lobato"; expected one of'),
        (lambda: basisjit.TensorBasis(1, 2, layout="c"), "layout is"),
        (lambda: basisjit.TensorBasis.from_tables(1, [[1.0, 0.0]]).grad(), "no `grad` table"),
        (lambda: basisjit.TensorBasis.from_tables(1, [[1.0, 0.0]], [[1.0], [0.0]]), r"\(2, 1\); expected \[q=1, p=2\]"),
        (lambda: BASIS.grad(num_elem=-1), "`elem` cannot have the extent -1"),
        (lambda: basisjit.DenseBasis("cube", 1), 'cell is "cube"'),
        (lambda: basisjit.DenseBasis("triangle", 1).curl(), "no `curl`"),
    ],
)
def test_wrong_bases_are_refused(make, words):
    with pytest.raises(ValueError, match=words):
        make()


def test_own_nodes_and_tables():
    nodes = np.array([0.0, 1.0])
    lagrange = basisjit.TensorBasis(1, 2, nodes=nodes, quadrature=([0.25], [1.0]))
    nodes[:] = np.nan
    assert_close(lagrange.derivative_table, [[-1, 1]])
    for basis in [lagrange, basisjit.TensorBasis.from_tables(1, [[0.75, 0.25]], [[-1, 1]])]:
        assert_close(basis.interp() @ np.float32([[4, 8], [0, 4]]), [[5], [1]])
    triangle = basisjit.DenseBasis.from_tables(2, [[0.5, 0.25, 0.25]], [[[-1, 1, 0]], [[-1, 0, 1]]])
    assert_close(triangle.grad() @ [[1.0, 3.0, 7.0]], [[[2]], [[6]]])


def test_weights(kit):
    weights = basisjit.TensorBasis(3, 3, 2).weights(7, like=kit.array(U))
    assert_close(kit.read(weights), np.ones((7, 2, 2, 2)))


def test_built_in_elements(kit):
    basis = basisjit.DenseBasis("tetrahedron", 2)
    (x, y, z), (at_x, at_y, _) = basis.nodes.T, basis.quadrature_points.T
    assert_close(kit.read(basis.grad() @ kit.array([x * y + z]))[:, 0], [at_y, at_x, 1 + 0 * at_x])
    assert basis.quadrature_weights.sum() == pytest.approx(1 / 6)
    # A circulation or a flux of 1 along the first edge, over an area of 1/2.
    for element, derivative in [("nedelec", "curl"), ("raviart_thomas", "div")]:
        basis = basisjit.DenseBasis("triangle", 1, element, quadrature=[[0.2, 0.3]])
        assert_close(kit.read(getattr(basis, derivative)() @ kit.array([[1.0, 0.0, 0.0]])), [[2]])
        assert (basis.interp() @ kit.array([[1.0, 0.0, 0.0]])).shape == (2, 1, 1)
