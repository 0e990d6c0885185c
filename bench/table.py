"""How results are judged and printed."""

from collections.abc import Sequence
from typing import NamedTuple


class Row(NamedTuple):
    """A limit is what we promise, and a goal what we tune towards. Both bound the first figure."""

    cost: str
    measured: str
    limit: str = ""
    goal: str = ""


def at_most(value: float, bound: float) -> str:
    return f"≤ {bound:g}" + ("" if value <= bound else ", **missed**")


def at_least(value: float, bound: float) -> str:
    return f"≥ {bound:g}" + ("" if value >= bound else ", **missed**")


def print_table(title: str, rows: Sequence[Sequence[object]]) -> None:
    """Prints Markdown; the first row is the header."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(len(row[i]) for row in cells) for i in range(len(cells[0]))]
    cells.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for row in cells:
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |", flush=True)
