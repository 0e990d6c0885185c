"""What tracing adds from launch to exit, beside EZTrace, to jobs that do nothing but call MPI."""

import json
import os
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from harness import EZTRACE, RANKWEAVE, TRACE, Word, clear_folder, mpirun, program, read_back, run
from table import Row, at_most

CALLS = 4_000_000
HALO_STEPS = CALLS // 9
NATIVE_TRACE = "out.rwv"


class Job(NamedTuple):
    title: str
    pattern: str
    slices: dict[str, int]
    messages: int
    limits: dict[str, float]


JOBS = [
    Job(
        "a ping-pong",
        "ping-pong",
        {"MPI_Send": CALLS, "MPI_Recv": CALLS},
        CALLS,
        {TRACE: 0.40, NATIVE_TRACE: 0.25},
    ),
    Job(
        "a halo exchange",
        "halo",
        {"MPI_Isend": 8 * HALO_STEPS, "MPI_Irecv": 8 * HALO_STEPS, "MPI_Waitall": 2 * HALO_STEPS},
        8 * HALO_STEPS,
        {},
    ),
    Job("an allreduce loop", "allreduce", {"MPI_Allreduce": 2 * CALLS}, 0, {}),
]


def seconds_of(job: Job, *tracer: Word) -> float:
    clear_folder()
    os.sync()  # so that no run pays for writing out the one before
    start = time.monotonic()
    mpirun(2, *tracer, program("exchanges"), job.pattern, CALLS)
    return time.monotonic() - start


def check(job: Job, trace: str) -> None:
    if trace == TRACE:
        description = read_back(trace, job.slices)
    else:
        description = json.loads(run([RANKWEAVE, "info", trace, "--json"]).stdout)
        zones = json.loads(run([RANKWEAVE, "query", "zones", trace, "--json"]).stdout)
        if {z["name"]: z["count"] for z in zones if z["name"] in job.slices} != job.slices:
            raise SystemExit(f"{trace} lacks calls")
    if description["messages"] != job.messages or any(description["losses"].values()):
        raise SystemExit(f"{trace} lacks arrows, or has losses")


def rows_of(job: Job, rounds: int) -> list[Row]:
    ours: dict[str, list[float]] = {TRACE: [], NATIVE_TRACE: []}
    bare, theirs, sizes = [], [], {}
    for _ in range(rounds):
        bare.append(seconds_of(job))
        theirs.append(seconds_of(job, *EZTRACE))
        for trace, seconds in ours.items():
            seconds.append(seconds_of(job, RANKWEAVE, "run", "-o", trace, "--"))
            sizes[trace] = Path(trace).stat().st_size / (2 * CALLS)
            check(job, trace)
    their_ns = (median(theirs) - median(bare)) / CALLS * 1e9
    rows = []
    for trace, seconds in ours.items():
        our_ns = (median(seconds) - median(bare)) / CALLS * 1e9
        name = f"Whole time added to {job.title}" + ", to `.rwv`" * (trace == NATIVE_TRACE)
        figure = (
            f"{our_ns / their_ns:.2f} of EZTrace's ({our_ns:.0f} ns a call;"
            f" EZTrace {their_ns:.0f} ns); {sizes[trace]:.1f} bytes a call"
        )
        limit = job.limits.get(trace)
        rows.append(Row(name, figure, at_most(our_ns / their_ns, limit) if limit else ""))
    return rows


def whole_cost(repeats: int) -> list[Row]:
    return [row for job in JOBS for row in rows_of(job, 2 * repeats + 1 if job.limits else repeats)]
