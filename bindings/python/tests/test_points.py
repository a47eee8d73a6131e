"""Arbitrary points, sources and locating."""

import gc
import weakref

import numpy as np
import pytest
from oracle import assert_close, rng, strip

import basisjit
from basisjit import Status

BASIS = basisjit.TensorBasis(dim=2, p=3)
MESH, _ = strip(4, 3)
#: x² y
U = MESH[0] ** 2 * MESH[1]
ELEMENTS, COORDS = np.array([3, 0, -1, 3, 1]), rng.uniform(-1, 1, (5, 2))


def physical(elements, coords):
    return np.where(elements < 0, np.nan, 2 * elements + 1 + coords[:, 0]), 1 + coords[:, 1]


def values_at(elements, coords):
    x, y = physical(elements, coords)
    return x * x * y


def test_values_and_gradients(kit):
    at = BASIS.at(basisjit.Points(kit.array(ELEMENTS), kit.array(COORDS), num_elem=4))
    (x, y), u = physical(ELEMENTS, COORDS), kit.array(U)
    assert_close(kit.read(at.interp() @ kit.array(U[None])), [x * x * y])
    assert_close(kit.read(at.interp_grad() @ u), [x * x * y, 2 * x * y, x * x])
    geometry = at.geometry(kit.array(2 * MESH))
    assert_close(kit.read(at.grad(geometry) @ u), [x * y, x * x / 2])
    geometry.update(kit.array(MESH / 2))
    assert_close(kit.read(at.grad(geometry) @ u), [4 * x * y, 2 * x * x])


def test_points_serve_fields_anywhere_and_all_follow_an_update(kit):
    for given in [np.array, kit.array]:
        points = basisjit.Points(given(ELEMENTS), given(COORDS), num_elem=4)
        interp = BASIS.at(points).interp()
        for elements in [ELEMENTS, np.array([2, 1], np.int16)]:
            expected = values_at(elements, COORDS[: len(elements)])
            points.update(given(elements), given(COORDS[: len(elements)]))
            assert_close(interp @ U, expected)
            assert_close(kit.read(interp @ kit.array(U)), expected)
            assert_close(kit.read(interp @ kit.array(U.astype(np.float32))), expected, 1e-4)


def test_a_mesh_from_numpy_is_copied_and_serves_fields_anywhere(kit):
    mesh, at = MESH.copy(), BASIS.at(basisjit.Points(ELEMENTS, COORDS, num_elem=4))
    geometry = at.geometry(mesh)
    geometry.update(mesh := 2 * mesh)
    mesh[:] = np.nan
    x, y = physical(ELEMENTS, COORDS)
    assert_close(kit.read(at.grad(geometry) @ kit.array(U.astype(np.float32))), [x * y, x * x / 2], 1e-4)


@pytest.mark.kinds("gpu")
def test_a_mesh_on_a_gpu_serves_only_there(kit):
    at = BASIS.at(basisjit.Points(ELEMENTS, COORDS, num_elem=4))
    with pytest.raises(TypeError, match="float64 on the CPU, but the geometry can serve only float64 on GPU 0"):
        at.grad(at.geometry(kit.array(MESH))) @ U


def test_other_forms():
    line, u = basisjit.TensorBasis(1, 2), np.array([[0.0, 4.0], [10.0, 20.0]])
    ragged = basisjit.Points.ragged([0, 1, 3], [0.0, 0.0, 1.0])
    padded = basisjit.Points.padded([1, 2], [0.0, np.nan, 0.0, 1.0], fill=-1)
    weighted = basisjit.Points([1], [[[0.25, 0.75]]], num_elem=2, are_weights=True)
    for points, expected in [(ragged, [2, 15, 20]), (padded, [2, -1, 15, 20]), (weighted, [17.5])]:
        assert_close(line.at(points).interp() @ u, expected)
        assert_close(line.at(points).interp() @ np.float32(u), expected)


def test_a_bad_update_is_an_error_and_unlocates_its_point(kit):
    points = basisjit.Points(kit.array(ELEMENTS), kit.array(COORDS), num_elem=4)
    interp = BASIS.at(points).interp()
    with pytest.raises(ValueError, match="element"):
        points.update(kit.array([0, 4]), kit.array(COORDS[:2]))
        points.check()
    assert_close(kit.read(interp @ kit.array(U)), values_at(np.array([0, -1]), COORDS[:2]))


def test_wrong_points_are_refused():
    with pytest.raises(ValueError, match=r"\(2, 5\); expected \[point, dim\]"):
        basisjit.Points(ELEMENTS, COORDS.T, num_elem=4)
    with pytest.raises(TypeError, match="elements holds float64; expected integers"):
        basisjit.Points(ELEMENTS + 0.5, COORDS, num_elem=4)
    with pytest.raises(ValueError, match="past any limit"):
        basisjit.Points(ELEMENTS.astype(np.uint64), COORDS, num_elem=4)
    with pytest.raises(ValueError, match="DIM = 3, but the points have 2"):
        basisjit.TensorBasis(3, 2).at(basisjit.Points(ELEMENTS, COORDS, num_elem=4)).interp()


def test_points_are_freed_without_the_collector():
    gc.disable()
    try:
        points = basisjit.Points(ELEMENTS, COORDS, num_elem=4)
        BASIS.at(points).interp().T @ np.ones(5)
        natives = weakref.ref(points._natives)
        del points
        assert natives() is None
    finally:
        gc.enable()


def test_sources(kit):
    line = basisjit.TensorBasis(1, 3, quadrature="lobatto")
    points = basisjit.Points(kit.array([1]), kit.array([0.5]), num_elem=2)
    sources = line.at(points).sources(kit.array(np.full((2, 3), 2.0)), line.quadrature_weights)
    delta = np.array([[0, 0, 0], [-0.125 * 3, 0.75 * 3 / 4, 0.375 * 3]]) / 2
    assert_close(kit.read(sources.deltas()), [delta])
    sources.update(kit.array(np.ones((2, 3))))
    assert_close(kit.read(sources.sum() @ kit.array([5.0])), 10 * delta)


def test_locating(kit):
    xyz = np.array([[6.5, 0.5], [1.0, 2.01], [9.0, 9.0]])
    for mesh, given in [(kit.array(MESH), kit), (MESH, kit), (kit.array(MESH), None)]:
        array, read = (given.array, given.read) if given else (np.array, np.asarray)
        locator = basisjit.Locator(BASIS, mesh, fill=-1)
        found = locator.find(array(xyz))
        assert read(found.status).tolist() == [Status.INSIDE, Status.BORDER, Status.NOT_FOUND]
        assert read(found.elements).tolist() == [3, 0, -1]
        assert_close(read(found.coords)[:2], [[-0.5, -0.5], [0, 1]], 1e-7)
        assert_close(read(found.distances), [0, 0.01, np.inf], 1e-9)
        interp = BASIS.at(found).interp()
        assert_close(kit.read(interp @ kit.array(U)), [6.5**2 / 2, 2, -1], 1e-7)

        locator.update(kit.array(MESH / 2))
        locator.find_again(array([[1.5, 0.5]]), found, hints=array([1]))
        assert_close(kit.read(interp @ kit.array(U)), [9])


def test_integer_points_are_located_in_double_precision(kit):
    coords = kit.read(basisjit.Locator(BASIS, MESH).find(kit.array([[3, 1]])).coords)
    assert coords.dtype == np.float64
    assert_close(coords, [[0, 0]])


def test_a_wrong_mesh_is_refused():
    with pytest.raises(TypeError, match="geometry is a ndarray; expected basisjit.Geometry"):
        BASIS.at(basisjit.Points(ELEMENTS, COORDS, num_elem=4)).grad(MESH)
    with pytest.raises(
        ValueError, match=r"node_coords has the shape \(4, 3, 3, 2\); expected \[comp=2, elem, y=3, x=3\]"
    ):
        basisjit.Locator(BASIS, np.moveaxis(MESH, 0, -1))
    with pytest.raises(ValueError, match=r"xyz has the shape \(2, 5\); expected \[point, dim=2\]"):
        basisjit.Locator(BASIS, MESH).find(COORDS.T)


def test_both_precisions_agree_after_a_bad_mesh():
    locator, bad = basisjit.Locator(BASIS, MESH), 2 * MESH
    bad[0, 0, 1, 1] = np.nan
    with pytest.raises(ValueError, match="element 0"):
        locator.update(bad)
    for dtype in [np.float64, np.float32]:
        assert locator.find(np.array([[1, 1], [5, 1]], dtype)).elements.tolist() == [-1, 1]
