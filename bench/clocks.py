#!/usr/bin/env python3
"""How far a trace's times are from the truth, on test hosts whose clocks drift and wander."""

import argparse
import sys

from clock_truth import Judge, percentile
from cluster import on_cluster, with_skewed_clock
from harness import RANKWEAVE, TRACE, program, run, scratch_folder, under_rankweave
from table import Row, at_most, print_table

CASES = {
    "collectives": "Collectives, with re-sync",
    "messages": "Point-to-point messages only",
    "no-gather": "Point-to-point messages only, with --no-gather",
}


def trace_case(case: str, options: argparse.Namespace) -> Judge:
    pattern = "collectives" if case == "collectives" else "messages"
    spooling = ["--no-gather", "--spool=spool"] if case == "no-gather" else ["--spool=/var/tmp/rw"]
    probe = [program("clock_probe"), pattern, options.seconds, "finalize"]
    traced = under_rankweave(*probe, options=["--clock=monotonic", *spooling])
    skewed = with_skewed_clock(options.ppm, options.wander_us)
    run(on_cluster(options.hosts, options.ranks_per_host, *skewed, *traced))
    if case == "no-gather":
        run([RANKWEAVE, "merge", "spool", "-o", TRACE])
    return Judge(TRACE)


def report(title: str, judge: Judge) -> None:
    errors = {"rankweave": judge.errors()}
    markers = len(judge.markers(0))
    if markers:
        errors["two markers"] = judge.errors_of_two_markers()
        errors["offset only"] = judge.errors_of_offset_only()
    rows = [
        [name, *(f"{percentile(values, percent) / 1000:,.1f}" for percent in (50, 90, 99, 100))]
        for name, values in errors.items()
    ]
    print_table(f"{title}: error in us", [["Correction", "50%", "90%", "99%", "Largest"], *rows])
    totals = judge.description
    bound = totals["clock_error_ns"]
    print(
        "\nTarget: 99% within 25 us, and at most 0.5% of the run in re-sync.",
        f"Judged: {len(errors['rankweave']):,} probes on other hosts than rank 0's"
        f" ({1 - judge.judged_share:.1%} of all were interrupted).",
        f"Stated bound: {'unknown' if bound is None else f'{bound / 1000:.1f} us'}.",
        f"Sync markers: {markers}. Time in re-sync: {judge.resync_share():.2%}.",
        f"Moved: {totals['moved_events']:,} of {totals['events']:,} events,"
        f" by at most {totals['largest_move_ns'] / 1000:.1f} us.",
        f"Arrows: {totals['messages']:,}; left out: {totals['unordered_messages']:,}.",
        sep="\n",
    )


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", choices=CASES, action="append", help="default: all")
    parser.add_argument("--hosts", type=int, default=4)
    parser.add_argument("--ranks-per-host", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--ppm", type=float, default=50, help="host K drifts by K times this")
    parser.add_argument("--wander-us", type=float, default=100)
    return parser.parse_args(arguments)


def clocks(_: int) -> list[Row]:
    judge = trace_case("collectives", parse([]))
    ours, theirs = (
        percentile(ns, 99) / 1000 for ns in (judge.errors(), judge.errors_of_two_markers())
    )
    figure = f"99% within {ours:.1f} us (with two markers, {theirs:.0f} us)"
    share = 100 * judge.resync_share()
    return [
        Row("Error of times, on clocks that drift and wander", figure, at_most(ours, 25)),
        Row("Time spent on keeping them in sync", f"{share:.2f}%", at_most(share, 0.5)),
    ]


def main() -> None:
    options = parse(sys.argv[1:])
    for case in options.case or CASES:
        with scratch_folder():
            report(CASES[case], trace_case(case, options))


if __name__ == "__main__":
    main()
