#!/usr/bin/env python3
"""Runs the benchmarks, and prints the table of docs/performance.md, which has the method."""

import argparse
import os
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

from accuracy import accuracy
from clocks import clocks
from demo import demo
from gather import export, formats, memory
from gpu_accuracy import gpu_accuracy
from harness import RANKWEAVE, run, scratch_folder
from io_calls import io_calls
from long_run import long_run
from merge import merge
from openmp import openmp
from python_spans import python
from query import query
from recording import events, nccl, nvtx, ping_pong, polls, spans
from report import report
from sampling import sampling
from scale import scale
from table import Row, print_table
from torch_step import torch_step
from whole_cost import whole_cost
from whole_job import empty_job, hpcc
from wide import parallel
from wildcards import wildcards

IN_THE_JOB = (
    whole_cost,
    spans,
    events,
    ping_pong,
    polls,
    empty_job,
    hpcc,
    python,
    torch_step,
    io_calls,
    openmp,
    nccl,
    nvtx,
    sampling,
    clocks,
    long_run,
)
AFTERWARDS = (export, formats, memory, scale, merge, query, report, parallel, wildcards)
OF_THE_VERDICT = (accuracy, gpu_accuracy, demo)
BENCHMARKS: dict[str, Callable[[int], list[Row]]] = {
    function.__name__: function for function in (*IN_THE_JOB, *AFTERWARDS, *OF_THE_VERDICT)
}
COMMANDS = {
    "whole_cost": ["eztrace"],
    "ping_pong": ["eztrace"],
    "hpcc": ["hpcc", "eztrace"],
    "openmp": ["gcc", "clang"],
    "parallel": ["/usr/bin/time"],
    "sampling": ["perf"],
}
FOR_ROOT = ("clocks", "scale")


def lacking(name: str) -> list[str]:
    absent = [command for command in COMMANDS.get(name, []) if not shutil.which(command)]
    return absent + ["root"] * (name in FOR_ROOT and os.geteuid() != 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; default: all")
    parser.add_argument("--repeats", type=int, default=3, help="more gives steadier medians (3)")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no benchmark named {', '.join(sorted(unknown))}")
    if arguments.repeats < 1:
        parser.error("--repeats must be 1 or more")
    rows = [Row("Cost", "Measured", "Limit", "Goal")]
    for name in arguments.names or BENCHMARKS:
        print(f"measuring {name}", file=sys.stderr)
        if lacking(name):
            rows.append(Row(name, f"not measured: it needs {' and '.join(lacking(name))}"))
            continue
        # A child's peak memory is never below its parent's, so each benchmark starts afresh.
        with scratch_folder(), ProcessPoolExecutor(1) as process:
            rows += process.submit(BENCHMARKS[name], arguments.repeats).result()
    version = run([RANKWEAVE, "--version"]).stdout.strip()
    print_table(f"{version}, on {len(os.sched_getaffinity(0))} cores", rows)


if __name__ == "__main__":
    main()
