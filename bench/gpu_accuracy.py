#!/usr/bin/env python3
"""How often the verdict is right, on the traces of simulated GPU jobs with planted causes."""

import argparse
import json
import sys
import textwrap
from pathlib import Path

from accuracy_judge import miss_of, rows_of
from gpu_generator import generate_job
from gpu_runs import TIMES, outcome_in, record, report_arguments
from harness import RANKWEAVE, run, scratch_folder
from table import Row, print_table

JOBS, SEED = 200, 1


def simulate_jobs(folder: Path, seed: int, count: int) -> None:
    for number in range(count):
        if number % 20 == 0:
            print(f"job {number} of {count}", file=sys.stderr)
        record(generate_job(seed, number), folder / f"{number:03}")


def judge_jobs(folder: Path, lists_misses: bool) -> list[Row]:
    outcomes = []
    for job_folder in sorted(path.parent for path in folder.glob(f"*/{TIMES}")):
        report = run([RANKWEAVE, "report", "--json", *report_arguments(job_folder)]).stdout
        outcomes.append(outcome := outcome_in(job_folder, json.loads(report)["verdict"]))
        if lists_misses and (miss := miss_of(outcome, is_busy=False)):
            print(f"{job_folder.name} {miss}\n{textwrap.indent(str(outcome), '    ')}")
    rows = rows_of(outcomes, is_busy=False) if outcomes else []
    return [row._replace(cost=f"{row.cost}, on simulated GPU jobs") for row in rows]


def gpu_accuracy(repeats: int) -> list[Row]:
    """A repeat would give the same traces."""
    simulate_jobs(Path(), SEED, JOBS)
    return judge_jobs(Path(), lists_misses=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=JOBS, help=f"how many ({JOBS})")
    parser.add_argument("--seed", type=int, default=SEED, help=f"which jobs ({SEED})")
    folders = parser.add_mutually_exclusive_group()
    folders.add_argument("--keep", type=Path, metavar="FOLDER", help="keep jobs, traces and times")
    folders.add_argument("--judge", type=Path, metavar="FOLDER", help="judge kept jobs; make none")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be 1 or more")
    named = options.keep or options.judge
    kept = named and named.resolve()
    if options.keep and any(kept.glob("*")):
        parser.error(f"{options.keep} is not empty")

    with scratch_folder():
        folder = kept or Path()
        if not options.judge:
            simulate_jobs(folder, options.seed, options.jobs)
        rows = judge_jobs(folder, lists_misses=True)
    if not rows:
        parser.error(f"{options.judge} has no such jobs")
    print_table("The verdict", [("Of the jobs", "Measured", "Limit"), *(row[:3] for row in rows)])


if __name__ == "__main__":
    main()
