"""What recording an event costs, beside the floor and EZTrace."""

import re
from collections import defaultdict
from statistics import median

from harness import (
    EZTRACE,
    TRACE,
    Word,
    clear_folder,
    mpirun,
    program,
    read_back,
    run,
    trace_text,
    under_rankweave,
)
from table import Row, at_most

SPANS = 20_000_000
LIMITED_EVENTS = ("An instant", "A counter", "A span with two numbers")


def span_costs(threads: int) -> tuple[float, float, float]:
    command = under_rankweave(program("spans"), threads, SPANS)
    floor, span = map(float, mpirun(1, "--bind-to", "none", *command).stdout.split())
    read_back(TRACE, {"work": threads * SPANS})
    clear_folder()
    return span / floor, span, floor


def spans(repeats: int) -> list[Row]:
    rows = []
    for threads, name in ((1, "A span"), (2, "A span, on 2 threads at once")):
        runs = sorted(span_costs(threads) for _ in range(2 * repeats + 1))
        ratio, span, floor = runs[repeats]
        figure = (
            f"{ratio:.2f} times the floor ({span:.1f} ns; floor {floor:.1f} ns;"
            f" runs from {runs[0][0]:.2f} to {runs[-1][0]:.2f})"
        )
        rows.append(Row(name, figure, at_most(ratio, 1.35), at_most(ratio, 1.15)))
    return rows


def events(repeats: int) -> list[Row]:
    count, costs = 1_000_000, defaultdict(list)
    for _ in range(2 * repeats + 1):
        for line in run([program("events"), count]).stdout.splitlines():
            cost, floor, title = line.split(" ", 2)
            costs[title].append((float(cost) / float(floor), float(cost)))
        slices = {"off": 0, "numbers": count, "named": count, "arguments": count, "hidden": 0}
        if read_back(TRACE, slices)["events"] != 5 * count:
            raise SystemExit("the trace lacks instants or counters")
        clear_folder()
    off = median(ns for _, ns in costs.pop("off"))
    rows = [Row("A span while tracing is off", f"{off:.1f} ns", at_most(off, 2))]
    for title, runs in costs.items():
        ratio, ns = sorted(runs)[repeats]
        limit = at_most(ratio, 2.5) if title in LIMITED_EVENTS else ""
        rows.append(Row(title, f"{ratio:.1f} times the floor ({ns:.0f} ns)", limit))
    return rows


def added_ns(command: list[Word], ranks: int = 2) -> float:
    bare, traced = re.findall(r"result (\S+) (\S+)", mpirun(ranks, *command).stdout)[0]
    return float(traced) - float(bare)


def ping_pong(repeats: int) -> list[Row]:
    count, ours, theirs = 1_000_000, [], []
    command: list[Word] = [program("calls"), "pingpong", count]
    for _ in range(repeats):
        ours.append(added_ns(under_rankweave(*command)))
        if read_back(TRACE, {"MPI_Send": count, "MPI_Recv": count})["messages"] != count:
            raise SystemExit("the trace lacks arrows")
        clear_folder()
        theirs.append(added_ns([*EZTRACE, *command]))
        clear_folder()
    share = median(ours) / median(theirs)
    figure = f"{share:.3f} of EZTrace's ({median(ours):.0f} ns; EZTrace {median(theirs):.0f} ns)"
    return [Row("Added to an MPI call", figure, at_most(share, 0.1))]


def polls(repeats: int) -> list[Row]:
    count, added = 50_000_000, []
    for _ in range(repeats):
        added.append(added_ns(under_rankweave(program("calls"), "poll", count), ranks=1))
        read_back(TRACE, {"MPI_Wait": 1})
        found = re.findall(rb'"failed_calls":(\d+)', b"".join(trace_text(TRACE)))
        if sum(map(int, found)) != count:
            raise SystemExit("the trace lacks polls")
    return [Row("Added to a failed poll", f"{median(added):.1f} ns", at_most(median(added), 5))]


def nccl(repeats: int) -> list[Row]:
    count, costs = 20_000, []
    for _ in range(repeats):
        options = ["--gpu", "--gpu-times=always"]
        command = under_rankweave(program("nccl_callbacks"), count, options=options)
        cost, collectives = run(command).stdout.split()
        read_back(TRACE, {"ncclAllReduce": int(collectives)})
        costs.append(float(cost))
    name = "The NCCL plugin's callbacks for a one-channel collective"
    return [Row(name, f"{median(costs):.0f} ns", at_most(median(costs), 300))]


def nvtx(repeats: int) -> list[Row]:
    count, costs = 300_000, []
    if not program("nvtx_ranges").exists():
        return [Row("An NVTX range", "not measured: this build has no NVTX")]
    for _ in range(repeats):
        costs.append(float(run(under_rankweave(program("nvtx_ranges"), count)).stdout))
        read_back(TRACE, {"forward": count})
    return [Row("An NVTX range", f"{median(costs):.0f} ns")]
