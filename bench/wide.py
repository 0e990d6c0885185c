#!/usr/bin/env python3
"""Runs of many ranks: the traffic of the busiest member, and `report --parallel`."""

import argparse
import json
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import NamedTuple

from harness import (
    LONG_JOB,
    RANKWEAVE,
    Word,
    program,
    read_back,
    run,
    scratch_folder,
    under_rankweave,
)
from harness import TRACE as JOB_TRACE
from table import Row, at_least, at_most, print_table

EVENTS_PER_STEP = 12
STEPS, SPANS = 100, 10
TRACE = "run.rwv"
# Waiting ranks must leave the cores to the others, and probing for networks would take most time.
OPEN_MPI = {
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
}


class Report(NamedTuple):
    seconds: float
    peaks_mb: list[float]  # the largest first
    text: str


def launcher(processes: int) -> list[Word]:
    return ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", processes]


def report(processes: int) -> Report:
    """With no processes, it runs without MPI."""
    Path("peaks").unlink(missing_ok=True)
    command: list[Word] = ["/usr/bin/time", "-ao", "peaks", "-f", "%M", RANKWEAVE, "report", TRACE]
    if processes:
        command = [*launcher(processes), *command, "--parallel"]
    start = time.monotonic()
    text = run([*command, "--json"], **OPEN_MPI).stdout
    seconds = time.monotonic() - start
    if json.loads(text)["verdict"]["culprit_ranks"] != [1]:
        raise SystemExit(f"the report on {processes} processes is wrong")
    peaks = sorted((int(kb) * 1024 / 1e6 for kb in Path("peaks").read_text().split()), reverse=True)
    return Report(seconds, peaks, text)


def parallel_rows(ranks: int, events: int, repeats: int) -> list[Row]:
    run([program("synthetic_run"), ranks, round(events / ranks / EVENTS_PER_STEP), TRACE])
    rounds = [(report(1), report(2)) for _ in range(repeats)]
    alone, eight = report(0), report(8)
    if any(other.text != alone.text for other in (eight, *rounds[0])):
        raise SystemExit("the reports differ")
    one, two = (median(each[way].seconds for each in rounds) for way in (0, 1))
    part = eight.peaks_mb[0] / alone.peaks_mb[0]
    name = f"`report --parallel`, {events // 10**6} M events of {ranks:,} ranks"
    return [
        Row(
            f"{name}, on 2 processes",
            f"{one / two:.2f} times as fast as on 1 ({two:.1f} s; {one:.1f} s)",
            at_least(one / two, 1.7),
        ),
        Row(
            "The same, the most memory among 8 processes",
            f"{part:.2f} of the serial ({eight.peaks_mb[0]:.0f} MB; the next"
            f" {eight.peaks_mb[1]:.0f} MB; serial {alone.peaks_mb[0]:.0f} MB)",
            at_most(part, 0.25),
        ),
    ]


def parallel(repeats: int) -> list[Row]:
    return parallel_rows(64, 10**8, repeats) + parallel_rows(16384, 10**8, repeats)


def traffic_of(processes: int, *command: Word) -> list[str]:
    """Rounds; the most messages and bytes of any member but 0; those of member 0."""
    log = Path("traffic").resolve()
    log.unlink(missing_ok=True)
    run([*launcher(processes), *command], RANKWEAVE_PRIVATE_TRAFFIC=str(log), **OPEN_MPI)
    sums: dict[int, list[int]] = defaultdict(lambda: [0, 0, 0])
    for line in log.read_text().splitlines():
        member, *counts = map(int, line.split()[1:])
        sums[member] = [old + new for old, new in zip(sums[member], counts, strict=True)]
    rounds, messages, size = sums.pop(0)
    most_messages, most_size = (max(counts[i] for counts in sums.values()) for i in (1, 2))
    return [f"{n:,}" for n in (rounds, most_messages, most_size // 1000, messages, size // 1000)]


def job_traffic(ranks: int) -> list[str]:
    counts = traffic_of(ranks, *under_rankweave(program("ring_steps"), STEPS, SPANS))
    read_back(JOB_TRACE, {"work": ranks * STEPS * SPANS, "MPI_Sendrecv": ranks * STEPS})
    return counts


def ring_traffic(ranks: int) -> list[str]:
    counts = traffic_of(ranks, *under_rankweave(LONG_JOB, STEPS, "ring"))
    read_back(JOB_TRACE, {"work": ranks * STEPS, "MPI_Sendrecv": ranks * STEPS})
    return counts


def report_traffic(processes: int) -> list[str]:
    run([program("synthetic_run"), 64 * processes, STEPS, TRACE])
    return traffic_of(processes, RANKWEAVE, "report", TRACE, "--parallel")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=256, help="the most real ones (256)")
    sizes = [2**power for power in range(3, parser.parse_args().ranks.bit_length())]
    header = ["Members", "Rounds", "Messages", "kB", "Messages of rank 0", "kB of rank 0"]
    with scratch_folder():
        for title, measure in (
            ("The gather and verdict of a job whose ranks have two partners", ring_traffic),
            ("The same, with an allreduce in each step", job_traffic),
            ("`report --parallel`, with 64 ranks for each process", report_traffic),
        ):
            print_table(title, [header, *([str(size), *measure(size)] for size in sizes)])


if __name__ == "__main__":
    main()
