#!/usr/bin/env python3
"""Sync time, gather time and rank 0's memory as a job grows."""

import argparse
import json
import os
import time
from dataclasses import dataclass

from cluster import on_cluster
from harness import (
    TRACE,
    Word,
    mpirun,
    program,
    read_back,
    run,
    scratch_folder,
    trace_text,
    under_rankweave,
)
from table import Row, print_table

STEPS = 10
FEW_SPANS, MANY_SPANS = 20_000, 80_000

# Ranks on one clock have nothing to measure. A time namespace each makes the worst case.
OWN_CLOCK: list[Word] = ["unshare", "--time", "--fork"]


@dataclass
class Costs:
    sync_ms: float
    gather_ms: float
    memory_mb: float


def ring(spans: int) -> list[Word]:
    return [program("ring_steps"), STEPS, spans // STEPS]


def traced_ring(spans: int, *options: Word) -> list[Word]:
    return under_rankweave(*ring(spans), options=["--clock=monotonic", *options])


def last_sync_of(pid: int) -> tuple[float, float]:
    """The start and length, in us, of the sync that the gather follows."""
    syncs = []
    for text in trace_text(TRACE):
        at = 0
        while (at := text.find(b'{"ph":"X","name":"clock sync"', at)) >= 0:
            event, length = json.JSONDecoder().raw_decode(text[at : at + 200].decode())
            if event["pid"] == pid:
                syncs.append((event["ts"], event["dur"]))
            at += length
    return max(syncs)


def costs_of(ranks: int, spans: int, traced_output: str, untraced_output: str) -> Costs:
    """The gather ends when the file gets its name. Both outputs are rank 0's peak memory in kB."""
    description = read_back(TRACE, {"work": ranks * spans, "MPI_Sendrecv": ranks * STEPS})
    start_us, sync_us = last_sync_of(description["ranks"][0]["pid"])
    file = os.stat(TRACE)
    gather_us = (file.st_ctime_ns - description["unix_time_ns"]) / 1e3 - start_us - sync_us
    memory_kb = int(traced_output) - int(untraced_output)
    return Costs(sync_us / 1e3, gather_us / 1e3, memory_kb * 1024 / 1e6)


def measure_ranks(ranks: int) -> tuple[Costs, Costs]:
    untraced = mpirun(ranks, *OWN_CLOCK, *ring(FEW_SPANS)).stdout
    few, many = (
        costs_of(ranks, spans, mpirun(ranks, *OWN_CLOCK, *traced_ring(spans)).stdout, untraced)
        for spans in (FEW_SPANS, MANY_SPANS)
    )
    return few, many


def measure_hosts(hosts: int) -> Costs:
    untraced = run(on_cluster(hosts, 1, *ring(MANY_SPANS))).stdout
    traced = run(on_cluster(hosts, 1, *traced_ring(MANY_SPANS, "--spool=/var/tmp/spool"))).stdout
    return costs_of(hosts, MANY_SPANS, traced, untraced)


def powers_of_two(limit: int) -> list[int]:
    return [2**power for power in range(1, limit.bit_length())]


def report_ranks(limit: int) -> None:
    sizes = powers_of_two(limit)
    costs = [measure_ranks(ranks) for ranks in sizes]
    rows = [
        [
            str(ranks),
            f"{few.sync_ms:.1f} / {many.sync_ms:.1f}",
            f"{few.gather_ms:,.0f} / {many.gather_ms:,.0f}",
            f"{few.memory_mb:.1f} / {many.memory_mb:.1f}",
        ]
        for ranks, (few, many) in zip(sizes, costs, strict=True)
    ]
    print_table(
        f"One machine, a clock for each rank; {FEW_SPANS:,} / {MANY_SPANS:,} spans a rank",
        [["Ranks", "Sync, ms", "Gather, ms", "Rank 0's added memory, MB"], *rows],
    )


def report_hosts(limit: int) -> None:
    costs = {hosts: measure_hosts(hosts) for hosts in powers_of_two(limit)}
    rows = [
        [str(hosts), f"{cost.sync_ms:.1f}", f"{cost.gather_ms:,.0f}", f"{cost.memory_mb:.1f}"]
        for hosts, cost in costs.items()
    ]
    print_table(
        f"Test hosts over TCP, one rank each; {MANY_SPANS:,} spans a rank",
        [["Hosts", "Sync, ms", "Gather, ms", "Rank 0's added memory, MB"], *rows],
    )


def report_past_4_gib() -> None:
    ranks, spans = 4, 10_000_000
    untraced = mpirun(ranks, *ring(spans)).stdout
    start = time.monotonic()
    traced = mpirun(ranks, *under_rankweave(*ring(spans))).stdout
    seconds = time.monotonic() - start
    run(["gzip", "-t", TRACE])
    size = read_back(TRACE, {"work": ranks * spans, "MPI_Sendrecv": ranks * STEPS})["text_bytes"]
    if size <= 4 << 30:
        raise SystemExit(f"the trace has only {size:,} bytes of JSON")
    memory_mb = (int(traced) - int(untraced)) * 1024 / 1e6
    print(
        f"{ranks} ranks wrote {size / 2**30:.2f} GiB of JSON, {os.stat(TRACE).st_size / 1e6:.0f} MB"
        f" compressed, in a job of {seconds:.1f} s. gzip -t passes, and all {ranks * spans:,} spans"
        f" were read back. Rank 0's added memory: {memory_mb:.1f} MB."
    )


def scale(_: int) -> list[Row]:
    cost = measure_ranks(128)[1]
    figure = f"{cost.gather_ms / 1000:.1f} s; {cost.memory_mb:.0f} MB more on rank 0"
    return [Row(f"The gather of 128 ranks, with {MANY_SPANS:,} spans each", figure)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=128, help="the most; below 4, leave them out")
    parser.add_argument("--hosts", type=int, default=16, help="the most; below 2, leave them out")
    parser.add_argument("--past-4-gib", action="store_true", help="only check one huge gather")
    options = parser.parse_args()
    with scratch_folder():
        if options.past_4_gib:
            report_past_4_gib()
            return
        if options.ranks >= 4:
            report_ranks(options.ranks)
        if options.hosts >= 2:
            report_hosts(options.hosts)


if __name__ == "__main__":
    main()
