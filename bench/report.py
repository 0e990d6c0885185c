"""What `rankweave report` costs, on simulated runs."""

import json
import os
import subprocess
import time
from statistics import median

from harness import RANKWEAVE, program, run
from table import Row, at_least, at_most

SLICES_PER_STEP = 5
CASES = [(8, 10**6), (8, 10**7), (4096, 10**6), (4096, 10**7)]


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


def report(repeats: int) -> list[Row]:
    rows = []
    for ranks, wanted in CASES:
        steps = round(wanted / ranks / SLICES_PER_STEP)
        slices = ranks * steps * SLICES_PER_STEP
        run([program("synthetic_run"), ranks, steps, "run.rwv"])
        runs = [report_once() for _ in range(repeats)]
        rate, size = slices / median(r[0] for r in runs) / 1e6, max(r[1] for r in runs) / slices
        name = f"`report`, {wanted // 10**6} M slices of {ranks:,} ranks"
        figure = f"{rate:.1f} M slices/s; {size:.0f} bytes a slice"
        rows.append(Row(name, figure, f"{at_least(rate, 4)}; {at_most(size, 64)}"))
    return rows
