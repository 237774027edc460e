"""The tables of solves across ranks, and the model of many GPUs that is drawn from them."""

import math

from tables import Result, device, figure, table

# The model's assumptions, which docs/performance.md states.
STAGING_MS = 0.025
LATENCY_MS = 0.002
BYTES_PER_MS = 12.5e6
FACES = 6
EXCHANGES_PER_LEVEL = 6
COARSENING = 10


def runs(results: list[Result]) -> list[Result]:
    return [result for result in results if result["suite"] == "ranks"]


def on_gpu(results: list[Result]) -> list[Result]:
    return [run for run in runs(results) if "NVIDIA" in run["device"]]


def problem(run: Result) -> str:
    return str(run["case"].rpartition("-on-")[0])


def one_rank(results: list[Result]) -> str:
    def cells(run: Result) -> list[str]:
        ways = run["ways"]
        whole = [ways["plain"], run["ms"], ways["plain"] / run["ms"]]
        plain, own = ways["plain-jacobi-iteration"], ways["jacobi-iteration"]
        return [problem(run), device(run), *map(figure, [*whole, plain, own, plain / own])]

    header = ["Case", "Device", "Multigrid: plain, ms", "One rank", "Ratio", "Jacobi: plain, ms", "One rank", "Ratio"]
    return table(header, [cells(run) for run in runs(results) if run["ranks"] == 1], 2)


def scaling(results: list[Result]) -> str:
    def cells(run: Result) -> list[str]:
        times = [run["ways"][way] for way in ("set-up", "solve", "jacobi-iteration")]
        return [problem(run), device(run), *map(figure, [run["ranks"], run["iterations"], *times])]

    header = ["Case", "Device", "Ranks", "Iterations", "Set-up, ms", "Solve, ms", "An iteration with Jacobi, ms"]
    return table(header, [*map(cells, runs(results))], 2)


def traffic(results: list[Result]) -> str:
    def cells(run: Result, name: str, prefix: str) -> list[str]:
        counts = [run["ranks"], *(run[prefix + kind] for kind in ("messages", "bytes", "reductions"))]
        return [problem(run), name, *map(figure, counts)]

    preconditioners = {"Jacobi": "jacobi_", "Multigrid": ""}
    shown = [run for run in on_gpu(results) if run["ranks"] in (2, 8)]
    rows = [cells(run, *preconditioner) for preconditioner in preconditioners.items() for run in shown]
    return table(["Case", "Preconditioner", "Ranks", "Messages", "Bytes", "Reductions"], rows, 2)


def gpu_model(results: list[Result]) -> str:
    """An iteration with multigrid, where each GPU holds the whole of poisson-200."""
    measured = {run["ranks"]: run for run in on_gpu(results) if problem(run) == "poisson-200"}
    alone = measured[1]["ways"]["solve"] / measured[1]["iterations"]
    pair = measured[2]

    def cells(gpus: int) -> list[str]:
        # Between two ranks, a reduction is one message, and so is an exchange.
        more_levels = math.ceil(math.log(gpus, COARSENING))
        exchanges = pair["messages"] - pair["reductions"] + EXCHANGES_PER_LEVEL * more_levels
        halos = exchanges * (STAGING_MS + FACES * LATENCY_MS) + FACES * pair["bytes"] / BYTES_PER_MS
        reductions = pair["reductions"] * (STAGING_MS + 2 * math.log2(gpus) * LATENCY_MS)
        whole = alone + halos + reductions
        return [*map(figure, [gpus, 200**3 * gpus / 1e6, alone, halos, reductions, whole]), f"{alone / whole:.0%}"]

    header = ["GPUs", "Rows, millions", "Own work, ms", "Exchanges", "Reductions", "Modelled iteration", "Efficiency"]
    return table(header, [cells(gpus) for gpus in (8, 64, 512)], 0)
