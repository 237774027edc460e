"""What the tables of docs/performance.md have in common."""

from typing import Any

Result = dict[str, Any]


def device(result: Result) -> str:
    return str(result["device"].split()[1].removesuffix("(R)"))


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def table(header: list[str], rows: list[list[str]], left: int = 1) -> str:
    rule = "|" + "---|" * left + "--:|" * (len(header) - left)
    lines = [f"| {' | '.join(cells)} |" for cells in [header, *rows]]
    return "\n".join([lines[0], rule, *lines[1:]])
