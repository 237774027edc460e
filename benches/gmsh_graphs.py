#!/usr/bin/env python3
"""Writes the graphs of meshes from Gmsh, in its own numbering: `gmsh_graphs.py FOLDER`. It needs gmsh and SciPy.

Each is an .npz file of the strict upper triangle, for `ashlar-bench mesh-spmv:FILE`.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gmsh
import numpy as np
from scipy import sparse


def plate() -> Any:
    """A square with a round hole."""
    shapes = gmsh.model.occ
    return shapes.cut([(2, shapes.addRectangle(0, 0, 0, 1, 1))], [(2, shapes.addDisk(0.4, 0.5, 0, 0.2, 0.2))])[0]


def block() -> Any:
    """A cube with a spherical hole."""
    shapes = gmsh.model.occ
    return shapes.cut([(3, shapes.addBox(0, 0, 0, 1, 1, 1))], [(3, shapes.addSphere(0.4, 0.5, 0.5, 0.2))])[0]


def layers() -> Any:
    return gmsh.model.occ.extrude(plate(), 0, 0, 0.5, numElements=[50], recombine=True)


# The geometry, the spacing, and Gmsh's options.
MESHES: dict[str, tuple[Callable[[], Any], float, dict[str, int]]] = {
    "triangles": (plate, 0.0008, {"Algorithm": 5}),
    "quadrangles": (plate, 0.0024, {"SubdivisionAlgorithm": 1}),
    "tetrahedra": (block, 0.0103, {"Optimize": 0}),
    "quadratic-tetrahedra": (block, 0.027, {"ElementOrder": 2, "SecondOrderLinear": 1}),
    "hexahedra": (block, 0.037, {"SubdivisionAlgorithm": 2}),
    "prisms": (layers, 0.008, {}),
}


def graph(geometry: Callable[[], Any], spacing: float, options: dict[str, int]) -> Any:
    """Two nodes are adjacent if they share an element."""
    gmsh.initialize()
    gmsh.option.setNumber("General.Terminal", 0)
    geometry()
    gmsh.model.occ.synchronize()
    for name, value in (options | {"MeshSizeMax": spacing}).items():
        gmsh.option.setNumber(f"Mesh.{name}", value)
    dimension = gmsh.model.getDimension()
    gmsh.model.mesh.generate(dimension)
    _, [elements], [nodes] = gmsh.model.mesh.getElements(dimension)
    gmsh.finalize()
    starts = np.arange(0, len(nodes) + 1, len(nodes) // len(elements), dtype=np.int32)
    incidence = sparse.csr_array((np.ones(len(nodes), np.float32), nodes.astype(np.int32) - 1, starts))
    return sparse.triu(incidence.T @ incidence, 1, "csr").sign()


def main(folder: str) -> None:
    for name, mesh in MESHES.items():
        upper = graph(*mesh)
        sparse.save_npz(Path(folder, f"{name}.npz"), upper)
        print(f"{name}: {upper.shape[0]} nodes, {upper.nnz} edges", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
