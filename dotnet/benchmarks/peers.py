"""Times Python's libraries for the .NET benchmarks: `peers.py TASK FILE`.

Each line that it prints holds a way's name, its median milliseconds, and a figure that checks its result.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import io, sparse

SAMPLES = 5


def figure(a: Any) -> float:
    """A sum that depends on every value and its place. Triplets.cs has the same."""
    return float((1 + np.arange(a.shape[0]) % 5) @ (a @ (1.0 + np.arange(a.shape[1]) % 7)))


def report(name: str, call: Callable[[], Any], judge: Callable[[Any], float] = figure) -> None:
    found, samples = judge(call()), []
    for _ in range(SAMPLES):
        start = time.perf_counter()
        result = call()
        samples.append(1e3 * (time.perf_counter() - start))
        del result
    print(json.dumps([name, statistics.median(samples), found]))


def triplets(path: str) -> Any:
    count = os.path.getsize(path) // 16
    rows, cols = np.fromfile(path, np.int32, offset=8 * count).reshape(2, count)
    size = int(max(rows.max(), cols.max())) + 1
    return sparse.coo_array((np.fromfile(path, np.float64, count), (rows, cols)), shape=(size, size))


def count_triangles(lower: Any) -> None:
    """igraph counts triangles on its way to the transitivity, from which they follow."""
    import igraph

    graph = igraph.Graph(lower.shape[0], np.column_stack(lower.coords).tolist())
    triples = sum(degree * (degree - 1) // 2 for degree in graph.degree())
    report("igraph", graph.transitivity_undirected, lambda share: float(round(share * triples / 3)))


def main(task: str, path: str) -> None:
    if task == "read":
        report("scipy-mmread", lambda: io.mmread(path, spmatrix=False))
    elif task == "assemble":
        report("scipy", triplets(path).tocsr)
    elif task == "square":
        a = triplets(path).tocsr()
        report("scipy", lambda: a @ a)
    elif task == "triangles":
        count_triangles(triplets(path))
    else:
        sys.exit(f"{task} is no task")


if __name__ == "__main__":
    main(*sys.argv[1:])
