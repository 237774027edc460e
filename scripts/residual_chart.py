"""The tutorial's chart of residuals against iterations, both on logarithmic scales."""

import csv
import math
from pathlib import Path

COLOURS = ["#c33", "#27b", "#292"]


def x(iteration: int) -> float:
    return round(70 + 210 * math.log10(iteration), 1)


def y(residual: float) -> float:
    return round(75 - 25 * math.log10(residual), 1)


def residual_chart(history: Path) -> str:
    """Each line of the file has a preconditioner, an iteration and its relative residual."""
    curves: dict[str, list[tuple[int, float]]] = {}
    for name, number, size in csv.reader(history.read_text().splitlines()):
        if int(number) > 0:
            curves.setdefault(name, []).append((int(number), float(size)))

    parts = [
        '<text x="420" y="322" text-anchor="middle">Iteration</text>',
        '<text transform="translate(18 160)rotate(-90)" text-anchor="middle">Relative residual</text>',
    ]
    for iteration in (1, 10, 100, 1000):
        parts.append(f'<path d="M{x(iteration)} 25V285" stroke="#ddd"/>')
        parts.append(f'<text x="{x(iteration)}" y="302" text-anchor="middle">{iteration:,}</text>')
    for power in range(-8, 3, 2):
        parts.append(f'<path d="M70 {y(10**power)}H770" stroke="#ddd"/>')
        parts.append(f'<text x="62" y="{y(10**power) + 4}" text-anchor="end">1e{power}</text>')
    for place, (name, curve) in enumerate(curves.items()):
        colour = COLOURS[place]
        points = " ".join(f"{x(iteration)},{y(residual)}" for iteration, residual in curve)
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts.append(f'<text x="410" y="{195 + 25 * place}" fill="{colour}">{name}: {curve[-1][0]:,} iterations</text>')
    frame = 'viewBox="0 0 800 330" font-family="sans-serif" font-size="12"'
    background = '<rect width="100%" height="100%" fill="#fff"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>{background}{"".join(parts)}</svg>\n'
