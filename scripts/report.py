#!/usr/bin/env python3
"""Fills in the tables of docs/performance.md and the README, and draws the charts, from the data in docs/.

A table stands between `<!-- NAME -->` and `<!-- end -->`. With --check it fails if anything is out of date.
"""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from statistics import geometric_mean

from ranks_tables import gpu_model, one_rank, scaling, traffic
from residual_chart import residual_chart
from tables import Result, device, figure, table

ROOT = Path(__file__).parents[1]

DEVICES = {"H100": "H100", "H200": "H200", "Xeon": "Xeon, 16 cores", "EPYC": "EPYC, 2 cores"}
SOLUTIONS = {"Time to solution, by multigrid": ("multigrid", "cpu-multigrid"), "Its solve alone": ("multigrid-solve",)}
FACTORS = {
    "Time to solution, by factors": ("direct", "cpu-direct"),
    "Factors for new values": ("direct-refactor", "cpu-direct-refactor"),
    "One more solve with them": ("direct-solve", "cpu-direct-solve"),
}
MODES = {"The ten lowest modes": ("eigen", "cpu-eigen")}
HEADLINES = {
    "Product of a mesh's symmetric matrix": ("mesh-spmv", "cpu-mesh"),
    "BSR product": ("bsr-spmv", "cpu-bsr"),
    "CSR product, plain calls": ("csr-spmv",),
    "CSR product, planned": ("csr-spmv-planned", "cpu-csr"),
    "CSR product, transposed, each with a copy": ("csr-spmv-transposed-fair",),
    "The same, against the transpose flag": ("csr-spmv-transposed",),
    "SpMM, row-major": ("spmm, row-major", "cpu-spmm, row-major"),
    "SpMM, column-major": ("spmm, column-major", "cpu-spmm, column-major"),
    "SpGEMM": ("spgemm",),
    "SpGEMM in blocks": ("spgemm-blocks",),
    "Sum of two matrices": ("sum",),
    "Triangular solve": ("trisolve",),
    "Conjugate gradients": ("cg",),
}
# These suites have no peer. Each names Ashlar's own time, and shows its other ways beside that.
OWN_WAYS = {
    "preconditioners": "jacobi",
    "columns": "eight",
    "saddle-point": "minres",
    "multigrid-other": "multigrid",
    "algebra": "ashlar",
}
EXTRAS = {"peak_memory": "Peak memory over the matrix's", "count_ms": "The count alone, ms"}
# For multigrid on the CPU, whose peer counts its iterations.
ITERATIONS = {"rows": "Rows", "iterations": "Iterations", "peer_iterations": "The peer's"}


def ratio(result: Result, against: str = "peer_ms") -> float:
    return float(result[against] / result["ms"])


def load() -> list[Result]:
    """Peers that do not run beside Ashlar have their times in a file of their own."""
    results: list[Result] = [json.loads(line) for line in (ROOT / "docs/performance.jsonl").read_text().splitlines()]
    rows = csv.DictReader((ROOT / "docs/recorded-peers.tsv").read_text().splitlines(), delimiter="\t")
    peers = {(row["suite"], row["device"], row["case"]): row for row in rows}
    for result in results:
        if peer := peers.get((result["suite"], device(result), result["case"])):
            result |= {"peer": peer["peer"], "peer_ms": float(peer["ms"])}
    return results


def by_layout(results: list[Result]) -> list[Result]:
    """The peers of SpMM are far slower by columns, so a mean over both layouts would flatter."""

    def renamed(result: Result) -> Result:
        layout = "row-major" if result["case"].endswith("-row") else "column-major"
        return result | {"suite": f"{result['suite']}, {layout}"}

    return [renamed(result) if result["suite"] in ("spmm", "cpu-spmm") else result for result in results]


def grouped(results: Iterable[Result]) -> dict[tuple[str, str], list[Result]]:
    groups: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        groups.setdefault((result["suite"], device(result)), []).append(result)
    return groups


def summary(results: list[Result]) -> str:
    def cells(cases: list[Result], against: str, form: str) -> list[str]:
        ratios = [ratio(case, against) for case in cases if against in case]
        return [form.format(value) for value in (geometric_mean(ratios), min(ratios))] if ratios else ["", ""]

    rows = [
        [*key, str(len(cases)), *cells(cases, "peer_ms", "{:.2f}"), *cells(cases, "floor_ms", "{:.0%}")]
        for key, cases in grouped(by_layout(results)).items()
        if key[0] not in (*OWN_WAYS, "ranks")
    ]
    return table(["Suite", "Device", "Cases", "Mean ratio", "Worst", "Mean of the ceiling", "Worst"], rows, 2)


def headlines(results: list[Result]) -> str:
    def mean(suites: tuple[str, ...], name: str) -> str:
        ratios = [ratio(case) for case in by_layout(results) if case["suite"] in suites and device(case) == name]
        return f"{geometric_mean(ratios):.2f}x" if ratios else ""

    def row(work: str, suites: tuple[str, ...], peers: list[str]) -> list[str]:
        against = "; ".join(peers[: len(suites)])
        return [work, against, *(mean(suites, name) for name in DEVICES)]

    rows = [row(work, suites, ["hypre and AMGX", "pyamg"]) for work, suites in SOLUTIONS.items()]
    rows += [row(work, suites, ["cuDSS", "PARDISO"]) for work, suites in FACTORS.items()]
    rows += [row(work, suites, ["cuDSS's factors and 50 solves", "SciPy"]) for work, suites in MODES.items()]
    rows += [row(work, suites, ["cuSPARSE", "MKL"]) for work, suites in HEADLINES.items()]
    return table(["Work", "Against, on a GPU; on a CPU", *DEVICES.values()], rows, 2)


def hierarchies(results: list[Result]) -> str:
    def cells(case: Result) -> list[str]:
        set_up, refresh = case["ways"]["set-up"], case["ways"]["refresh"]
        figures = [case["iterations"], set_up, refresh, refresh / set_up, case["memory"], case["peak_memory"]]
        return [case["case"], device(case), *map(figure, figures)]

    header = ["Case", "Device", "Iterations", "Set-up, ms", "Refresh, ms", "Share", "Memory", "Peak"]
    return table(header, [cells(result) for result in results if result["suite"] == "multigrid"], 2)


def factors(results: list[Result]) -> str:
    def cells(case: Result) -> list[str]:
        times = [case[f"{owner}{phase}_ms"] for phase in ("analysis", "factors") for owner in ("", "peer_")]
        return [case["case"], device(case), *map(figure, [*times, case["factor_entries"] / 1e6, case["peak_memory"]])]

    header = ["Case", "Device", "Analysis, ms", "Peer", "First factors, ms", "Peer", "Entries, millions", "Peak"]
    own = [result for result in results if result["suite"] in ("direct", "cpu-direct")]
    return table(header, [*map(cells, own)], 2)


def repeatable(results: list[Result]) -> str:
    """cuDSS's mode that gives the same bits on every run, as Ashlar always does."""
    rows: dict[str, list[str]] = {}
    for case in (result for result in results if result["suite"] in ("direct", "direct-refactor", "direct-solve")):
        ms = case["ways"].get("cudss-repeatable")
        rows.setdefault(case["case"], [case["case"]]).append(f"{ms / case['ms']:.2f}" if ms else "failed")
    return table(["Case", "direct", "direct-refactor", "direct-solve"], list(rows.values()))


def losses(results: list[Result]) -> str:
    lost = [result for result in results if "peer_ms" in result and round(ratio(result), 2) < 1]
    lost = [result for result in lost if result["suite"] not in ("dense-wide", "auto")]
    rows = [[case["suite"], case["case"], device(case), case["peer"], f"{ratio(case):.2f}"] for case in lost]
    return table(["Suite", "Case", "Device", "Peer", "Ratio"], rows, 4)


def planning(results: list[Result]) -> str:
    rows = [
        [*key, figure(max(ratio(case, "plan_ms") for case in cases)), f"{max(c['plan_memory'] for c in cases):.1%}"]
        for key, cases in grouped(result for result in results if "plan_ms" in result).items()
        if key[0] != "triangles"
    ]
    return table(["Suite", "Device", "Time", "Memory"], rows, 2)


def ways(own: list[Result], names: list[str]) -> str:
    rows = [[case["case"], device(case), *map(figure, [case["ms"], *case["ways"].values()])] for case in own]
    return table(["Case", "Device", *(f"{way}, ms" for way in names)], rows, 2)


def beside_jacobi(own: list[Result]) -> str:
    def cells(case: Result) -> list[str]:
        figures = [case["ms"], case["iterations"], case["ways"]["jacobi"], case["jacobi_iterations"]]
        return [case["case"], device(case), *map(figure, figures)]

    return table(["Case", "Device", "Multigrid, ms", "Iterations", "Jacobi, ms", "Iterations"], [*map(cells, own)], 2)


def spectra(own: list[Result]) -> str:
    def cells(case: Result) -> list[str]:
        figures = [case["rows"], case["iterations"], case["ms"], case["peer_ms"], ratio(case)]
        return [case["case"], device(case), *map(figure, figures)]

    return table(["Case", "Device", "Rows", "Iterations", "Ashlar, ms", "Peer, ms", "Ratio"], [*map(cells, own)], 2)


def beside_the_best(own: list[Result]) -> str:
    def cells(case: Result) -> list[str]:
        times = [figure(case["ms"]), figure(case["peer_ms"]), f"{ratio(case):.2f}"]
        return [case["case"], device(case), case["peer"], *times]

    return table(["Case", "Device", "Best by hand", "Solve, ms", "The best, ms", "Ratio"], [*map(cells, own)], 3)


def widths(own: list[Result]) -> str:
    """Dense products are named operation-columns-layout-type. A row has one number of columns."""
    cells: dict[tuple[str, str], dict[str, list[Result]]] = {}
    for case in own:
        operation, columns, _, element = case["case"].split("-")
        cells.setdefault((device(case), columns), {}).setdefault(f"{operation}, {element}", []).append(case)

    def cell(found: list[Result]) -> str:
        return f"{geometric_mean(ratio(c, 'floor_ms') for c in found):.0%}, {geometric_mean(map(ratio, found)):.2f}"

    rows = [[*key, *map(cell, row.values())] for key, row in cells.items()]
    return table(["Device", "Columns", *next(iter(cells.values()))], rows)


def cases(results: list[Result], suite: str) -> str:
    own = [result for result in results if result["suite"] == suite]
    if suite == "multigrid-other":
        return beside_jacobi(own)
    if suite in ("eigen", "eigen-other", "cpu-eigen", "svd"):
        return spectra(own)
    if suite == "auto":
        return beside_the_best(own)
    if suite == "algebra":
        return ways(own, ["ashlar", "the other way"])
    if suite in OWN_WAYS:
        return ways(own, [OWN_WAYS[suite], *own[0]["ways"]])
    if suite.startswith("dense"):
        return widths(own)
    header, rows = ["Case"], {result["case"]: [result["case"]] for result in own}
    for (_, name), found in grouped(own).items():
        against = "peer_ms" if "peer_ms" in found[0] else "floor_ms"
        named = {} if "direct" in suite else {"multigrid": {}, "cpu-multigrid": ITERATIONS}.get(suite, EXTRAS)
        extras = [extra for extra in named if extra in found[0]]
        header += [f"{name}, ms", "Peer, ms", "Ratio", *(named[extra] for extra in extras)]
        for case in found:
            rows[case["case"]] += [figure(case["ms"]), figure(case[against]), f"{ratio(case, against):.2f}"]
            rows[case["case"]] += [figure(case[extra]) for extra in extras]
    return table(header, list(rows.values()))


def chart(results: list[Result]) -> str:
    """A line for each suite and device, with a dot for each case and a bar at their mean, on a logarithmic scale."""
    groups = grouped(result for result in by_layout(results) if "peer_ms" in result)
    bottom = 30 + 18 * len(groups)

    def x(value: float) -> str:
        return f"{300 + 95 * math.log2(min(value, 32)):.1f}"

    parts = [
        '<text x="500" y="16" text-anchor="middle">The peer\'s time over Ashlar\'s (32 or more at the edge)</text>'
    ]
    for tick in (0.5, 1, 2, 4, 8, 16, 32):
        parts.append(f'<path d="M{x(tick)} 26V{bottom}" stroke="{"#333" if tick == 1 else "#ddd"}"/>')
        parts.append(f'<text x="{x(tick)}" y="{bottom + 16}" text-anchor="middle">{tick}</text>')
    for line, ((suite, name), found) in enumerate(groups.items()):
        y, ratios = 38 + 18 * line, [ratio(case) for case in found]
        parts.append(f'<text x="195" y="{y + 4}" text-anchor="end">{suite}, {name}</text>')
        for value in ratios:
            colour = "#c33" if round(value, 2) < 1 else "#27b"
            parts.append(f'<circle cx="{x(value)}" cy="{y}" r="3.5" fill="{colour}" opacity=".55"/>')
        parts.append(f'<path d="M{x(geometric_mean(ratios))} {y - 7}v14" stroke="#000" stroke-width="2"/>')
    frame = f'viewBox="0 0 800 {bottom + 26}" font-family="sans-serif" font-size="12"'
    background = '<rect width="100%" height="100%" fill="#fff"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>{background}{"".join(parts)}</svg>\n'


def main() -> int:
    results = load()
    functions = (summary, headlines, losses, planning, hierarchies, factors, repeatable)
    of_ranks = (one_rank, scaling, traffic, gpu_model)
    special = {function.__name__: function for function in functions + of_ranks}

    def fill(match: re.Match[str]) -> str:
        name = match[1]
        return f"<!-- {name} -->\n{special[name](results) if name in special else cases(results, name)}\n<!-- end -->"

    files = {
        ROOT / "docs/performance.svg": chart(results),
        ROOT / "docs/residuals.svg": residual_chart(ROOT / "docs/residuals.csv"),
    }
    for page in (ROOT / "README.md", ROOT / "docs/performance.md"):
        files[page] = re.sub(r"<!-- ([\w-]+) -->\n.*?<!-- end -->", fill, page.read_text(), flags=re.DOTALL)
    stale = [path for path, text in files.items() if not path.exists() or path.read_text() != text]
    for path in stale:
        if "--check" in sys.argv:
            print(f"{path.relative_to(ROOT)} is out of date; run scripts/report.py")
        else:
            path.write_text(files[path])
    return int("--check" in sys.argv and bool(stale))


if __name__ == "__main__":
    sys.exit(main())
