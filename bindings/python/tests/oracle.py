"""Expected values that owe nothing to basisjit."""

import numpy as np
from numpy.polynomial import Legendre, Polynomial

rng = np.random.default_rng(1)


def lobatto(p):
    return np.concatenate([[-1], np.sort(Legendre.basis(p - 1).deriv().roots()), [1]])


def tables(nodes, points):
    """The Lagrange polynomials and their derivatives, as [point, node]."""
    products = [Polynomial.fromroots(np.delete(nodes, index)) for index in range(len(nodes))]
    functions = [product / product(node) for product, node in zip(products, nodes, strict=True)]
    return np.array([f(points) for f in functions]).T, np.array([f.deriv()(points) for f in functions]).T


def gradient(u, q):
    """Of [comp, elem, z, y, x] on Lobatto nodes, at Gauss points."""
    b, g = tables(lobatto(u.shape[-1]), np.polynomial.legendre.leggauss(q)[0])
    return np.stack(
        [np.einsum("cezyx,kz,jy,ix->cekji", u, *t, optimize=True) for t in ([b, b, g], [b, g, b], [g, b, b])]
    )


def strip(num_elem, p):
    """Squares of side 2 in a row along x, from (0, 0): their coordinates as [axis, elem, y, x], and their global nodes."""
    elem, y, x = np.meshgrid(np.arange(num_elem), lobatto(p), lobatto(p), indexing="ij")
    elem_index, j, i = np.indices(elem.shape)
    return np.stack([2 * elem + 1 + x, 1 + y]), (elem_index * (p - 1) + i) * p + j


def assert_close(actual, expected, tolerance=1e-12):
    assert actual.shape == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
