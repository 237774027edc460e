#!/usr/bin/env python3
"""Times the lowest eigenpairs beside SciPy's eigsh, and on a GPU singular triplets beside CuPy's svds.

Usage: `beside_scipy.py ASHLAR-BENCH RESULTS.jsonl`, with ASHLAR_TEST_DATA set. All find ten, to a tolerance of 1e-6.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io, sparse
from scipy.sparse.linalg import eigsh

COUNT = 10
TOLERANCE = 1e-6


def laplace(*sides: int) -> Any:
    return reduce(sparse.kronsum, (sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n)) for n in sides)).tocsc()


def ratings(rows: int, cols: int, count: int) -> Any:
    """Stars from 1 to 5, in columns whose popularity falls by a power law."""
    random = np.random.default_rng(1)
    places = (random.integers(rows, size=count), (cols * random.random(count) ** 3).astype(int))
    return sparse.csr_matrix((random.integers(1, 6, size=count).astype(float), places), (rows, cols))


def timed(call: Callable[[], Any], runs: int) -> tuple[float, Any]:
    samples = []
    for _ in range(runs):
        start = time.perf_counter()
        values = call()
        samples.append(1e3 * (time.perf_counter() - start))
    return statistics.median(samples), values


def by_eigsh(a: Any) -> Any:
    """Shift-invert at zero, which is its fast way to the lowest values. The vectors are formed too."""
    return eigsh(a, COUNT, sigma=0, tol=TOLERANCE)[0].max()


def record(bench: str, results: str, target: str, peer: str, timing: tuple[float, Any]) -> None:
    """Runs Ashlar, checks that both have found the same last value, and appends a line."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([bench, "--json", f"{folder}/result", target], check=True)
        result = json.loads(Path(folder, "result").read_text())
    ms, last_value = timing
    print(f"{peer}: {ms:.1f} ms")
    if not np.isclose(result["last_value"], last_value, rtol=1e-3, atol=0):
        print(f"{peer} gives {last_value} for the last value, and Ashlar {result['last_value']}.")
        return
    if "NVIDIA" not in result["device"]:
        result["suite"] = "cpu-eigen"
    with open(results, "a") as file:
        print(json.dumps(result | {"peer": peer, "peer_ms": round(ms, 2)}), file=file)


def singular(bench: str, results: str, matrices: Path) -> None:
    from cupyx.scipy.sparse import csr_matrix
    from cupyx.scipy.sparse.linalg import svds

    def by_svds(a: Any) -> float:
        return float(svds(a, COUNT, tol=TOLERANCE)[1].min())

    with tempfile.TemporaryDirectory() as folder:
        made = Path(folder, "ratings.mtx")
        io.mmwrite(made, ratings(500_000, 50_000, 10_000_000))
        for path in (matrices / "polblogs.mtx.gz", matrices / "lp_osa_30.mtx.gz", matrices / "wang4.mtx.gz", made):
            call = partial(by_svds, csr_matrix(sparse.csr_matrix(io.mmread(path, spmatrix=False)).astype(float)))
            call()
            record(bench, results, f"svd:{path}", "CuPy svds", timed(call, 3))


def main(bench: str, results: str) -> None:
    matrices = Path(os.environ["ASHLAR_TEST_DATA"], "matrices")
    stiffness = matrices / "bcsstk18.mtx.gz"
    problems = {str(stiffness): io.mmread(stiffness, spmatrix=False).tocsc(), "plane-500": laplace(500, 500)}
    for name, a in (problems | {"poisson-30": laplace(30, 30, 30)}).items():
        record(bench, results, f"eigen:{name}", "SciPy eigsh", timed(partial(by_eigsh, a), 1))
    if os.environ.get("ASHLAR_DEVICE") != "cpu":
        singular(bench, results, matrices)


if __name__ == "__main__":
    main(*sys.argv[1:])
