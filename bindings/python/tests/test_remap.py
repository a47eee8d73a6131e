"""Remapping."""

import numpy as np
import pytest
from oracle import assert_close

import basisjit
from basisjit import Levels

LINE = basisjit.TensorBasis(1, 2)
#: [elem, x, level]
FIELD = np.array([[[0.0, 2.0, 4.0], [10.0, 12.0, 14.0]]])
EXPECTED = np.array([[1.0, 6.0], [3.0, 8.0]])


def remapper(array=np.array):
    return basisjit.Remapper(LINE, basisjit.Points(array([0, 0]), array([-1.0, 0.0]), num_elem=1))


def test_heights(kit):
    levels, own = Levels.heights([0, 100, 300], [50, 200]), remapper(kit.array)
    assert_close(kit.read(own.map(levels) @ kit.array(FIELD)), EXPECTED)
    both = np.stack([FIELD, 2 * FIELD])
    assert_close(kit.read(own.map(levels, "vijfh") @ kit.array(both.swapaxes(0, 1))), [EXPECTED, 2 * EXPECTED])
    several = own.apply(levels, [kit.array(-FIELD), kit.array(both)])
    assert_close(kit.read(several), [-EXPECTED, EXPECTED, 2 * EXPECTED])
    assert_close(kit.read(own.map(levels).T @ kit.array([[1.0, 0.0], [0.0, 0.0]])), [[[0.5, 0.5, 0], [0, 0, 0]]])


def test_targets_and_their_updates(kit):
    field = kit.array(FIELD)
    assert_close(kit.read(remapper().map(Levels.at(kit.array([[2, 0]]), num_levels=3)) @ field), [[4, 5]])
    for levels in [
        Levels(kit.array([0]), kit.array(np.int32([1])), kit.array([0.0]), num_levels=3),
        Levels.heights([0, 1, 2, 3], [1], staggering="centres"),
    ]:
        remap = remapper().map(levels)
        assert_close(kit.read(remap @ field), EXPECTED[:1])
        levels.update(kit.array([1]), kit.array([2]), kit.array([0.0]))
        assert_close(kit.read(remap @ field), EXPECTED[1:])


def test_a_remapper_does_not_follow_its_points():
    points = basisjit.Points([0, 0], [-1.0, 0.0], num_elem=1)
    remap = basisjit.Remapper(LINE, points).map(Levels.heights([0, 100, 300], [50, 200]))
    points.update([0], [1.0])
    assert_close(remap @ np.float32(FIELD), EXPECTED)


def test_wrong_fields_are_refused():
    levels = Levels.at([0], num_levels=3)
    with pytest.raises(ValueError, match=r"expected \[field, elem=1, x=2, level=3\]"):
        remapper().apply(levels, [FIELD.swapaxes(1, 2)])
    with pytest.raises(TypeError, match="a field is float32 on the CPU; expected float64"):
        remapper().apply(levels, [FIELD, np.float32(FIELD)])
