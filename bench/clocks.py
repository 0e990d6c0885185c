#!/usr/bin/env python3
"""How far a trace's times are from the truth, on test hosts whose clocks drift and wander."""

import argparse

from clock_truth import Judge, percentile
from cluster import on_cluster, with_skewed_clock
from harness import RANKWEAVE, TRACE, print_table, program, run, scratch_folder, under_rankweave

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", choices=CASES, action="append", help="default: all")
    parser.add_argument("--hosts", type=int, default=4)
    parser.add_argument("--ranks-per-host", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--ppm", type=float, default=50, help="host K drifts by K times this")
    parser.add_argument("--wander-us", type=float, default=100)
    options = parser.parse_args()
    for case in options.case or CASES:
        with scratch_folder():
            report(CASES[case], trace_case(case, options))


if __name__ == "__main__":
    main()
