"""Measures the hosts' clocks against rank 0's, by drawing numbers from one counter in the store.

A lower number was drawn earlier, whatever the delays. So each draw of another host lies between two
of rank 0's, which limits the offset of its clock from both sides. All hosts draw at the same time.
"""

from __future__ import annotations

import time
from array import array
from bisect import bisect

from . import native
from .board import Board, wait_until

DRAWS = 100
LEADERS_DRAW_LIMIT = 20_000
MEASURING_S = 2.0
AGEING_DIVISOR = 5000  # Two clocks differ in rate by 200 ppm at most.


def _draw(board: Board, occasion: str) -> tuple[int, int, int]:
    before_ns = native.local_ns()
    return board.add(f"{occasion}/number"), before_ns, native.local_ns()


def lead(board: Board, occasion: str, followers: int, deadline: float) -> None:
    """For rank 0."""
    wait_until(lambda: board.count(f"{occasion}/arrived") >= followers, deadline)
    draws, deadline = array("q", _draw(board, occasion)), time.monotonic() + MEASURING_S
    board.put(f"{occasion}/started", b"1")
    while len(draws) < 3 * LEADERS_DRAW_LIMIT and time.monotonic() < deadline:
        is_last = board.count(f"{occasion}/done") >= followers
        for _ in range(1 if is_last else 8):
            draws.extend(_draw(board, occasion))
        if is_last:
            break
    board.put(f"{occasion}/draws", draws.tobytes())
    native.add_marker(native.local_ns(), 0, 0)


def follow(board: Board, occasion: str, deadline: float) -> None:
    """For one rank of each other clock."""
    board.add(f"{occasion}/arrived")
    has_leader = wait_until(lambda: board.has(f"{occasion}/started"), deadline)
    own = [_draw(board, occasion) for _ in range(DRAWS if has_leader else 0)]
    board.add(f"{occasion}/done")
    if own and (stored := board.get(f"{occasion}/draws", time.monotonic() + 2 * MEASURING_S)):
        _add_marker(own, array("q", stored))


def _add_marker(own: list[tuple[int, int, int]], leaders: array[int]) -> None:
    numbers, befores, afters = leaders[0::3], leaders[1::3], leaders[2::3]
    middle_ns = (own[0][1] + own[-1][2]) // 2
    lows, highs = [], []
    for number, before_ns, after_ns in own:
        later = bisect(numbers, number)
        margin_ns = abs(before_ns - middle_ns) // AGEING_DIVISOR + 1
        if 0 < later < len(numbers):
            lows.append(befores[later - 1] - after_ns - margin_ns)
            highs.append(afters[later] - before_ns + margin_ns)
    if lows:
        native.add_marker(middle_ns, *sorted((max(lows), min(highs))))
