#!/usr/bin/env python3
"""Times the CPU's multigrid beside pyamg's: `beside_pyamg.py ASHLAR-BENCH RESULTS.jsonl`. It needs pyamg and gmsh.

The problems are Poisson's on a grid, and Laplace's and elasticity on meshes from Gmsh with their nodes scrambled.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import gmsh
import numpy as np
import pyamg
from scipy import io, sparse

RUNS = 3
LAME, SHEAR = 0.577, 0.385
RANDOM = np.random.default_rng(1)


def mesh(length: float, spacing: float) -> tuple[Any, Any]:
    """The nodes and tetrahedra of a bar with a spherical hole, around which they are finer."""
    gmsh.initialize()
    gmsh.option.setNumber("General.Terminal", 0)
    shapes = gmsh.model.occ
    shapes.cut([(3, shapes.addBox(0, 0, 0, length, 1, 1))], [(3, shapes.addSphere(length / 2, 0.5, 0.5, 0.2))])
    shapes.synchronize()
    gmsh.option.setNumber("Mesh.MeshSizeMax", spacing)
    gmsh.option.setNumber("Mesh.MeshSizeFromCurvature", 100)
    gmsh.model.mesh.generate(3)
    tags, coordinates, _ = gmsh.model.mesh.getNodes()
    corners = gmsh.model.mesh.getElementsByType(4)[1].reshape(-1, 4)
    gmsh.finalize()
    order = RANDOM.permutation(len(tags))
    numbers = np.zeros(int(tags.max()) + 1, int)
    numbers[tags[order]] = np.arange(len(tags))
    return coordinates.reshape(-1, 3)[order], numbers[corners]


def assemble(points: Any, corners: Any, dim: int) -> tuple[Any, Any]:
    """Laplace's matrix or that of elasticity, and its points, without the nodes at x = 0."""
    frames = np.concatenate([np.ones((len(corners), 4, 1)), points[corners]], axis=2)
    slopes = np.linalg.inv(frames)[:, 1:].transpose(0, 2, 1)
    blocks = np.einsum("eik,ejk,rc->eirjc", slopes, slopes, np.eye(dim))
    if dim == 3:
        outer = np.einsum("eir,ejc->eirjc", slopes, slopes)
        blocks = LAME * outer + SHEAR * (blocks + outer.transpose(0, 1, 4, 3, 2))
    values = blocks.reshape(len(corners), -1) * np.abs(np.linalg.det(frames))[:, None] / 6
    unknowns = (dim * corners[:, :, None] + np.arange(dim)).reshape(len(corners), -1)
    rows, cols = np.repeat(unknowns, 4 * dim, axis=1), np.tile(unknowns, 4 * dim)
    a = sparse.csr_array((values.ravel(), (rows.ravel().astype(np.int32), cols.ravel().astype(np.int32))))
    is_free = points[:, 0] > 1e-9
    free = np.flatnonzero(np.repeat(is_free, dim))
    return a[free][:, free], points[is_free]


def time_pyamg(a: Any, points: Any) -> tuple[float, int]:
    """The milliseconds and iterations of its default smoothed aggregation, under conjugate gradients."""
    modes = None
    if points is not None:
        shifts = [np.tile(axis, len(points)) for axis in np.eye(3)]
        modes = np.column_stack(shifts + [np.cross(axis, points).ravel() for axis in np.eye(3)])
        a = a.tobsr((3, 3))
    b = RANDOM.random(a.shape[0])
    samples = []
    for _ in range(RUNS):
        residuals: list[float] = []
        fresh = a.copy()
        start = time.perf_counter()
        x = pyamg.smoothed_aggregation_solver(fresh, modes).solve(b, tol=1e-8, accel="cg", residuals=residuals)
        samples.append(1e3 * (time.perf_counter() - start))
        assert np.linalg.norm(b - a @ x) < 1e-7 * np.linalg.norm(b)
    return statistics.median(samples), len(residuals) - 1


def time_ashlar(bench: str, name: str, a: Any, points: Any) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        files = {f"{folder}/{name}.mtx": a} | ({} if points is None else {f"{folder}/points.mtx": points})
        for path, matrix in files.items():
            io.mmwrite(path, matrix)
        command = [bench, "--json", f"{folder}/result", "multigrid:" + ",".join(files)]
        subprocess.run(command, check=True, env=os.environ | {"ASHLAR_DEVICE": "cpu"})
        return dict(json.loads(Path(folder, "result").read_text()))


def main(bench: str, results: str) -> None:
    problems = {
        "poisson-100": (pyamg.gallery.poisson((100, 100, 100), format="csr"), None),
        "gmsh-laplace": (assemble(*mesh(1, 0.016), 1)[0], None),
        "gmsh-beam": assemble(*mesh(4, 0.045), 3),
    }
    for name, (a, points) in problems.items():
        ms, iterations = time_pyamg(a, points)
        peer = {"peer": "pyamg", "peer_ms": round(ms, 1), "peer_iterations": iterations}
        result = time_ashlar(bench, name, a, points) | peer | {"suite": "cpu-multigrid", "rows": a.shape[0]}
        print(f"pyamg: {ms:.0f} ms, {iterations} iterations")
        with open(results, "a") as file:
            print(json.dumps(result), file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
