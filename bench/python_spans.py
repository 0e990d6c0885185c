"""What a Python span costs, beside pure-Python recorders."""

import contextlib
import gc
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from itertools import repeat
from statistics import median
from types import FunctionType
from typing import Any

from harness import BUILD, TRACE, read_back
from table import Row, at_least

sys.path.insert(0, str(BUILD / "python"))

import rankweave  # noqa: E402

COUNT = 20_000
SPAN = "A Python span"
events: list[dict[str, object]] = []
lock = threading.Lock()
pid = os.getpid()


def add_event(phase: str, name: str) -> None:
    with lock:
        events.append(
            {
                "ph": phase,
                "name": name,
                "cat": "python",
                "ts": time.monotonic_ns(),
                "pid": pid,
                "tid": threading.get_ident(),
            }
        )


@contextlib.contextmanager
def two_dicts(name: str) -> Iterator[None]:
    """Built as py_trace_event is, without its checks for a fork."""
    add_event("B", name)
    try:
        yield
    finally:
        add_event("E", name)


class OneDict:
    """As lean as such a recorder gets."""

    __slots__ = ("name", "start")

    def __init__(self, name: str) -> None:
        self.name = name

    def __enter__(self) -> None:
        self.start = time.monotonic_ns()

    def __exit__(self, kind: object, value: object, traceback: object) -> None:
        duration = time.monotonic_ns() - self.start
        with lock:
            events.append(
                {
                    "ph": "X",
                    "name": self.name,
                    "cat": "python",
                    "ts": self.start,
                    "dur": duration,
                    "pid": pid,
                    "tid": threading.get_ident(),
                }
            )


def empty_loop() -> None:
    for _ in repeat(None, COUNT):
        pass


def blocks(span: Callable[[str], Any]) -> None:
    for _ in repeat(None, COUNT):
        with span("x"):
            pass


def blocks_with_arguments(span: Any) -> None:
    for _ in repeat(None, COUNT):
        with span("arguments", step=1, phase="train"):
            pass


def calls(function: Callable[[], None]) -> None:
    for _ in repeat(None, COUNT):
        function()


def called() -> None:
    pass


def nanoseconds(loop: Callable[..., None], *arguments: object) -> float:
    """The thread's CPU time for one turn, which includes writing the spool."""
    # Python tunes a call for what it has seen there, so each recorder gets its own copy.
    loop = FunctionType(loop.__code__.replace(), globals())
    start = time.thread_time_ns()
    loop(*arguments)
    elapsed = time.thread_time_ns() - start
    events.clear()
    return elapsed / COUNT


def one_round() -> dict[str, float]:
    loop = nanoseconds(empty_loop)
    undecorated = nanoseconds(calls, called)
    return {
        SPAN: nanoseconds(blocks, rankweave.span) - loop,
        f"{SPAN} with two arguments": nanoseconds(blocks_with_arguments, rankweave.span) - loop,
        "Added by `@traced`": nanoseconds(calls, rankweave.traced(called)) - undecorated,
        "Pure Python, a begin and an end": nanoseconds(blocks, two_dicts) - loop,
        "Pure Python, one event": nanoseconds(blocks, OneDict) - loop,
    }


def python(repeats: int) -> list[Row]:
    rounds = 8 * repeats
    # Collections would slow only the recorders that keep their events in a list.
    gc.disable()
    off = [one_round() for _ in range(rounds)]
    with rankweave.tracing(TRACE):
        on = [one_round() for _ in range(rounds)]
    gc.enable()
    read_back(TRACE, dict.fromkeys(("x", "arguments", "called"), rounds * COUNT))
    rows = []
    for name in on[0]:
        cost, idle = (median(each[name] for each in results) for results in (on, off))
        ratio = median(each[name] / each[SPAN] for each in on)
        if name.startswith("Pure"):
            figure = f"{ratio:.1f} times a Python span ({cost:,.0f} ns)"
            rows.append(Row(name, figure, at_least(ratio, 10)))
        else:
            rows.append(Row(name, f"{cost:.0f} ns ({idle:.0f} ns while tracing is off)"))
    return rows
