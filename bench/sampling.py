#!/usr/bin/env python3
"""Measures what sampling costs with all cores busy, beside perf, and compares their shares."""

import argparse
import json
import os
import re
import shutil
from collections import defaultdict
from statistics import median, quantiles

from harness import (
    RANKWEAVE,
    TRACE,
    Word,
    mpirun,
    print_table,
    program,
    read_back,
    run,
    scratch_folder,
    under_rankweave,
)

HZ = 1000
TARGET = f"--sample {HZ}"
OWN_FUNCTIONS = ("smooth", "force", "shuffle", "compare")


def under_perf(*command: Word, options: str = "") -> list[Word]:
    record = f"perf record -q -B -N --no-bpf-event -e cpu-clock -c {10**9 // HZ} {options}"
    return ["sh", "-c", f'exec {record} -o perf.$OMPI_COMM_WORLD_RANK$PMI_RANK "$@"', "-", *command]


def timed(command: list[Word]) -> tuple[float, float]:
    """The mean of the ranks' seconds, and of their CPU seconds."""
    ranks = len(os.sched_getaffinity(0))
    found = re.findall(r"result (\S+) (\S+)", mpirun(ranks, *command).stdout)
    seconds, cpu_seconds = (sum(map(float, column)) / ranks for column in zip(*found, strict=True))
    return seconds, cpu_seconds


def spread(ratios: list[float]) -> str:
    low, middle, high = (100 * (ratio - 1) for ratio in quantiles(ratios))
    return f"{middle:+.2f}% ({low:+.2f} to {high:+.2f})"


def overhead(repeats: int, steps: int) -> None:
    command: list[Word] = [program("kernels"), steps]
    ways = {
        options: under_rankweave(*command, options=options.split())
        for options in (TARGET, "--scheduling", "--counters")
    }
    ways["perf record, no stacks"] = under_perf(*command)
    ways["perf record --call-graph dwarf"] = under_perf(*command, options="--call-graph dwarf")
    ratios, cpu_ratios = defaultdict(list), defaultdict(list)
    before = timed(command)
    for _ in range(repeats):
        for name, way in ways.items():
            seconds, cpu_seconds = timed(way)
            if not name.startswith("perf"):
                read_back(TRACE, {})
            after = timed(command)
            ratios[name].append(2 * seconds / (before[0] + after[0]))
            cpu_ratios[name].append(2 * cpu_seconds / (before[1] + after[1]))
            before = after
    verdict = "2%: " + ("met" if median(ratios[TARGET]) < 1.02 else "MISSED")
    print_table(
        "Added to the bare runs before and after: the median and the quartiles",
        [
            ("Way", "Time", "CPU time of the ranks", "Target"),
            *(
                (name, spread(ratios[name]), spread(cpu_ratios[name]), verdict * (name == TARGET))
                for name in ways
            ),
        ],
    )


def shares(steps: int) -> None:
    command: list[Word] = [program("kernels"), steps]
    mpirun(1, *under_rankweave(*command, options=TARGET.split()))
    rows = json.loads(run([RANKWEAVE, "query", "samples", TRACE, "--json"]).stdout)
    ours = {row["name"]: 100 * row["self"] / sum(row["self"] for row in rows) for row in rows}
    mpirun(1, *under_perf(*command))
    report = run(["perf", "report", "-i", "perf.0", "--stdio", "--sort", "symbol"]).stdout
    theirs: dict[str, float] = defaultdict(float)
    for percent, place, name in re.findall(r"([\d.]+)% +\[(.)\] ([^.\s]+)", report):
        theirs["(kernel)" if place == "k" else name] += float(percent)
    table = [("Function", "rankweave", "perf report", "Target")]
    # In libraries we name inlined functions, which perf adds to their callers.
    for name in (*OWN_FUNCTIONS, "(kernel)"):
        own, other = ours.get(name, 0), theirs[name]
        verdict = "met" if abs(own - other) <= 5 and (other or name[0] == "(") else "MISSED"
        table.append((name, f"{own:.1f}%", f"{other:.1f}%", f"within 5 points: {verdict}"))
    print_table("Shares of the samples", table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=15, help="at least 2 (15)")
    parser.add_argument("--steps", type=int, default=400, help="of each run (400)")
    arguments = parser.parse_args()
    if not shutil.which("perf"):
        raise SystemExit("this needs perf; on Debian it is linux-perf")
    with scratch_folder():
        shares(5 * arguments.steps)
        overhead(max(arguments.repeats, 2), arguments.steps)


if __name__ == "__main__":
    main()
