#!/usr/bin/env python3
"""Measures a Python span beside pure-Python recorders. docs/python.md has the figures."""

import argparse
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

from harness import BUILD, TRACE, print_table, read_back, scratch_folder

sys.path.insert(0, str(BUILD / "python"))

import rankweave  # noqa: E402

COUNT = 20_000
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
    costs = {
        "pure Python, begin and end": nanoseconds(blocks, two_dicts) - loop,
        "pure Python, one event": nanoseconds(blocks, OneDict) - loop,
        "span": nanoseconds(blocks, rankweave.span) - loop,
        "span with 2 arguments": nanoseconds(blocks_with_arguments, rankweave.span) - loop,
    }
    costs["@traced"] = nanoseconds(calls, rankweave.traced(called)) - nanoseconds(calls, called)
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=25)
    rounds = parser.parse_args().rounds
    # Collections would slow only the recorders that keep their events in a list.
    gc.disable()
    with scratch_folder():
        off = [one_round() for _ in range(rounds)]
        with rankweave.tracing(TRACE):
            on = [one_round() for _ in range(rounds)]
        read_back(TRACE, dict.fromkeys(("x", "arguments", "called"), rounds * COUNT))

    rows = [("", "tracing", "switched off", "times a span")]
    for name in on[0]:
        cost, idle = (median(each[name] for each in results) for results in (on, off))
        ratio = median(each[name] / each["span"] for each in on)
        idle_text = "" if name.startswith("pure") else f"{idle:.0f} ns"
        rows.append((name, f"{cost:.0f} ns", idle_text, f"{ratio:.1f}"))
    print_table(f"Python {sys.version.split()[0]}; the target for pure Python is 10 times", rows)


if __name__ == "__main__":
    main()
