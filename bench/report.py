#!/usr/bin/env python3
"""Measures `rankweave report` on simulated runs. docs/report.md has the method."""

import json
import os
import subprocess
import time
from statistics import median

from harness import RANKWEAVE, print_table, program, run, scratch_folder

SLICES_PER_STEP = 5
CASES = [(8, 10**6), (8, 10**7), (512, 10**7), (4096, 10**6), (4096, 10**7)]


def report_once() -> tuple[float, int]:
    """Seconds and peak bytes. Fails unless the report finds the planted cause."""
    with open("report.json", "w") as output:
        start = time.perf_counter()
        child = subprocess.Popen([RANKWEAVE, "report", "run.rwv", "--json"], stdout=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    with open("report.json") as output:
        verdict = json.load(output)["verdict"]
    if status or (verdict["culprit_ranks"], verdict["region"]) != ([1], "backward"):
        raise SystemExit(f"the report is wrong: {verdict}")
    return seconds, usage.ru_maxrss * 1024


def main() -> None:
    rows = [("Ranks", "Events", "Seconds", "M events/s (target 5)", "Bytes an event (target 48)")]
    with scratch_folder():
        for ranks, wanted in CASES:
            steps = round(wanted / ranks / SLICES_PER_STEP)
            events = ranks * steps * SLICES_PER_STEP
            run([program("synthetic_run"), ranks, steps, "run.rwv"])
            runs = [report_once() for _ in range(5)]
            seconds, peak = median(r[0] for r in runs), max(r[1] for r in runs)
            figures = f"{seconds:.2f}", f"{events / seconds / 1e6:.1f}", f"{peak / events:.1f}"
            rows.append((str(ranks), f"{events:,}", *figures))
    print_table("rankweave report", rows)


if __name__ == "__main__":
    main()
