#!/usr/bin/env python3
"""How often the verdict is right, on real MPI jobs with planted causes."""

import argparse
import sys
import textwrap
from pathlib import Path

from accuracy_generator import generate_job
from accuracy_judge import miss_of, rows_of
from accuracy_runs import busy_processes, closes_as_reported, outcomes_in, record
from harness import scratch_folder
from table import Row, at_least, print_table

JOBS, SEED = 200, 1
BUSY_PROCESSES = {"quiet": 0, "busy": 2}


def play_jobs(folder: Path, load: str, seed: int, count: int) -> None:
    jobs = [generate_job(seed, number) for number in range(count)]
    with busy_processes(BUSY_PROCESSES[load]):
        for number, job in enumerate(jobs):
            if number % 20 == 0:
                print(f"{load}: job {number} of {count}", file=sys.stderr)
            record(job, folder / load / f"{number:03}", is_busy=load == "busy")


def judge_jobs(folder: Path, load: str, lists_misses: bool) -> list[Row]:
    outcomes, is_busy = outcomes_in(folder / load), load == "busy"
    for name, outcome in outcomes.items():
        if lists_misses and (miss := miss_of(outcome, is_busy)):
            print(f"{load}/{name} {miss}\n{textwrap.indent(str(outcome), '    ')}")
    if not outcomes:
        return []
    differing = [name for name in outcomes if not closes_as_reported(folder / load / name)]
    for name in differing if lists_misses else []:
        print(f"{load}/{name} closed with another verdict than the report's")
    same = len(outcomes) - len(differing)
    closing = Row(
        "Closing verdicts that equal the report's" + ", beside two busy processes" * is_busy,
        f"{same} of {len(outcomes)}",
        at_least(same, len(outcomes)),
    )
    return [*rows_of(list(outcomes.values()), is_busy), closing]


def accuracy(repeats: int) -> list[Row]:
    """The many jobs stand in for repeats."""
    rows = []
    for load in BUSY_PROCESSES:
        play_jobs(Path(), load, SEED, JOBS)
        rows += judge_jobs(Path(), load, lists_misses=False)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=JOBS, help=f"how many ({JOBS})")
    parser.add_argument("--seed", type=int, default=SEED, help=f"which jobs ({SEED})")
    parser.add_argument("--only", choices=BUSY_PROCESSES, help="without or with two busy processes")
    folders = parser.add_mutually_exclusive_group()
    folders.add_argument("--keep", type=Path, metavar="FOLDER", help="keep jobs, traces and times")
    folders.add_argument("--judge", type=Path, metavar="FOLDER", help="judge kept jobs; play none")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be 1 or more")
    loads = [options.only] if options.only else list(BUSY_PROCESSES)
    named = options.keep or options.judge
    kept = named and named.resolve()
    if options.keep and any((kept / load).exists() for load in loads):
        parser.error(f"{options.keep} has such jobs already")

    rows = []
    with scratch_folder():
        folder = kept or Path()
        for load in loads:
            if not options.judge:
                play_jobs(folder, load, options.seed, options.jobs)
            rows += judge_jobs(folder, load, lists_misses=True)
    if not rows:
        parser.error(f"{options.judge} has no such jobs")
    print_table("The verdict", [("Of the jobs", "Measured", "Limit"), *(row[:3] for row in rows)])


if __name__ == "__main__":
    main()
