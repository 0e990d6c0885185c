"""What sampling costs with all cores busy, beside perf, and whether their shares agree."""

import json
import os
import re
import sys
from collections import defaultdict
from statistics import fmean, median, quantiles

from harness import RANKWEAVE, TRACE, Word, mpirun, program, read_back, run, under_rankweave
from table import Row, at_most

HZ = 1000
STEPS = 300
SAMPLE = f"--sample {HZ}"
OWN_FUNCTIONS = ("smooth", "force", "shuffle", "compare")

# Prints the percentage of its time that goes in pauses. Unlike its speed, that is steady.
PYTHON_PAUSES = """
from time import perf_counter_ns as now
def down(depth):
    if depth:
        return down(depth - 1)
    paused, start = 0, now()
    last = start
    while last - start < 10**9:
        before, last = last, now()
        if last - before > 2000:
            paused += last - before
    print(100 * paused / (last - start))
down(30)
"""


def under_perf(*command: Word, options: str = "") -> list[Word]:
    record = f"perf record -q -B -N --no-bpf-event -e cpu-clock -c {10**9 // HZ} {options}"
    return ["sh", "-c", f'exec {record} -o perf.$OMPI_COMM_WORLD_RANK$PMI_RANK "$@"', "-", *command]


def timed(command: list[Word]) -> float:
    """The mean of the ranks' seconds."""
    found = re.findall(r"result (\S+)", mpirun(len(os.sched_getaffinity(0)), *command).stdout)
    return fmean(map(float, found))


def overhead(repeats: int) -> list[Row]:
    command: list[Word] = [program("kernels"), STEPS]
    ways = {
        options: under_rankweave(*command, options=options.split())
        for options in (SAMPLE, "--scheduling")
    }
    ways["perf record"] = under_perf(*command)
    ways["perf record --call-graph dwarf"] = under_perf(*command, options="--call-graph dwarf")
    added, before = defaultdict(list), timed(command)
    for _ in range(repeats):
        for name, way in ways.items():
            seconds = timed(way)
            if not name.startswith("perf"):
                read_back(TRACE, {})
            after = timed(command)
            added[name].append(100 * (2 * seconds / (before + after) - 1))
            before = after
    rows = []
    for name, percentages in added.items():
        low, middle, high = quantiles(percentages)
        figure = f"{middle:.1f}% (quartiles {low:.1f} and {high:.1f})"
        rows.append(Row(f"Added by `{name}`", figure, at_most(middle, 2) if name == SAMPLE else ""))
    return rows


def python_overhead(repeats: int) -> Row:
    command: list[Word] = [sys.executable, "-c", PYTHON_PAUSES]

    def paused(words: list[Word]) -> float:
        return float(run(words).stdout.split()[-1])

    sampled = under_rankweave(*command, options=SAMPLE.split())
    added = median(paused(sampled) - paused(command) for _ in range(repeats))
    return Row(f"Taken from a Python thread by `{SAMPLE}`, 30 calls deep", f"{added:.1f}%")


def shares() -> Row:
    command: list[Word] = [program("kernels"), 5 * STEPS]
    mpirun(1, *under_rankweave(*command, options=SAMPLE.split()))
    rows = json.loads(run([RANKWEAVE, "query", "samples", TRACE, "--json"]).stdout)
    ours = {row["name"]: 100 * row["self"] / sum(row["self"] for row in rows) for row in rows}
    mpirun(1, *under_perf(*command))
    report = run(["perf", "report", "-i", "perf.0", "--stdio", "--sort", "symbol"]).stdout
    theirs = {name: float(share) for share, name in re.findall(r"([\d.]+)% +\[\.\] (\w+)", report)}
    # In libraries we name inlined functions, which perf adds to their callers.
    largest = max(abs(ours[name] - theirs[name]) for name in OWN_FUNCTIONS)
    figure = f"{largest:.1f} points at most"
    return Row("A function's share of samples, against perf's", figure, at_most(largest, 5))


def sampling(repeats: int) -> list[Row]:
    return [*overhead(10 * repeats), python_overhead(3 * repeats), shares()]
