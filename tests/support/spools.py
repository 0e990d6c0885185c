"""Looks at jobs through their spools."""

import json
import os
import signal
import time
from contextlib import contextmanager
from pathlib import Path

from support.jobs import TRACE, finish, rankweave, start
from support.traces import Trace

SPOOL = f"{TRACE}.spool"


def merged(*arguments, output="merged.json", status=0):
    """Returns the result of `rankweave merge` and its trace."""
    result = rankweave("merge", *arguments, "-o", output, status=status)
    return result, Trace(output)


def status_of(*inputs):
    return json.loads(rankweave("status", *inputs, "--json").stdout)


def eventually(probe, seconds=60):
    """Calls `probe` until it stops raising AssertionError."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return probe()
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


@contextmanager
def running(command, env=None):
    """Runs a job for the length of the block. If it is still going then, ends it as a time limit
    would."""
    process = start(command, env)
    try:
        yield process
    finally:
        if process.poll() is None:
            os.kill(process.pid, signal.SIGTERM)
        finish(process, status=None)


def spool_of(rank):
    (path,) = Path().rglob(f"rank-{rank}.*.rwspool")
    return path


def contents(trace):
    """What two traces of the same events have in common."""
    slices = [(s.rank, s.tid, s.name, s.category, s.start, s.end, s.args) for s in trace.slices]
    return slices, sorted((a.source.rank, a.sent, a.target.rank, a.received) for a in trace.arrows)
