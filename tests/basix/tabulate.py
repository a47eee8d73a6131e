"""Tabulates Basix's elements for the test suite.

A line of input is a family, a cell, a degree and some points as [dim][point].
It gets two lines of output: the element's points likewise, and its table as
[value, d/dx, ...][component][point][function].
"""

import sys

import basix
import numpy as np


def create(family: str, cell: str, degree: int) -> basix.finite_element.FiniteElement:
    variant = basix.LagrangeVariant.legendre
    if family == "P":
        # Basix has the recursive nodes only on simplices.
        nodes = "gll_warped" if cell == "prism" else "gll_isaac"
        variant = basix.LagrangeVariant[nodes]
    return basix.create_element(
        basix.ElementFamily[family],
        basix.CellType[cell],
        degree,
        variant,
        discontinuous=degree == 0,
    )


for line in sys.stdin.read().splitlines():
    family, cell, degree, *coords = line.split()
    element = create(family, cell, int(degree))
    nodes = np.asarray(element.points).T
    points = np.array(coords, dtype=np.float64).reshape(len(nodes), -1).T
    table = np.asarray(element.tabulate(1, np.ascontiguousarray(points)))
    print(*nodes.ravel())
    print(*table.transpose(0, 3, 1, 2).ravel())
