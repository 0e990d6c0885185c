"""What a run costs, and what it still tells, once its spools are full."""

import json
import subprocess
import time
from pathlib import Path
from statistics import median
from typing import Any

from harness import (
    ALLOW_ROOT,
    LONG_JOB,
    RANKWEAVE,
    TRACE,
    Word,
    clear_folder,
    mpirun,
    program,
    run,
    under_rankweave,
)
from table import Row, at_most

SPOOL = f"{TRACE}.spool"
LIMIT, STEPS, WORK_NS = 1 << 20, 4_500_000, 200
PAUSE_STEPS = 20_000_000


def asked(*arguments: Word) -> Any:
    return json.loads(run([RANKWEAVE, *arguments, "--json"]).stdout)


def status_of_hang(steps: int, *options: Word) -> tuple[float, float, int]:
    """The seconds that `status` takes, when rank 1 turned slow, and the size of a spool."""
    clear_folder()
    job = under_rankweave(LONG_JOB, steps, "both", WORK_NS, "hang", options=options)
    command = ["env", *(f"{k}={v}" for k, v in ALLOW_ROOT.items()), "mpirun", "-n", "2", *job]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            half_time_s = float(process.stdout.readline() if process.stdout else "")
            time.sleep(1)
            start = time.monotonic()
            said = subprocess.run([RANKWEAVE, "status", SPOOL], capture_output=True, text=True)
            seconds = time.monotonic() - start
        finally:
            process.terminate()
    if "deadlock" not in said.stdout.lower():
        raise SystemExit(f"status sees no deadlock:\n{said.stdout}{said.stderr}")
    return seconds, half_time_s, next(Path(SPOOL).rglob("rank-0.*")).stat().st_size


def overwritten_run() -> list[Row]:
    short_s, _, _ = status_of_hang(STEPS // 10, "--no-verdict")
    long_s, _, whole_size = status_of_hang(STEPS, "--no-verdict")
    seconds, half_time_s, _ = status_of_hang(STEPS, f"--spool-limit={LIMIT >> 10}K")
    counts = {row["name"]: row["count"] for row in asked("query", "zones", SPOOL)}
    if any(counts[name] != 2 * STEPS for name in ("work", "MPI_Sendrecv", "MPI_Allreduce")):
        raise SystemExit(f"the counts are wrong: {counts}")
    whole = asked("report", SPOOL)["whole_run"]
    period = whole["slow_periods"][0]
    if period["rank"] != 1:
        raise SystemExit(f"the wrong rank is slow: {period}")
    found_s = (period["from_ns"] - whole["from_ns"]) / 1e9
    return [
        Row(
            f"`status` of a hang, after {whole_size / LIMIT:.0f} times the spool limit",
            f"{seconds:.2f} s; all counts exact;"
            f" slow from {found_s:.2f} s, truly {half_time_s:.2f} s",
            at_most(seconds, 1),
        ),
        Row(
            f"`status` of that hang on whole spools of {whole_size / 1e6:.0f} MB",
            f"{long_s:.2f} s ({short_s:.2f} s after a tenth of the run)",
        ),
    ]


def pauses(*options: Word) -> list[int]:
    clear_folder()
    job = under_rankweave(program("pauses"), PAUSE_STEPS, options=["--no-gather", *options])
    return [int(word) for word in mpirun(1, *job).stdout.split()]


def long_run(repeats: int) -> list[Row]:
    runs = [(pauses(), pauses("--spool-limit=16M")) for _ in range(repeats)]
    (roomy_ns, roomy_longest, _), (full_ns, longest, usual) = (
        [median(each[way][figure] for each in runs) for figure in range(3)] for way in (0, 1)
    )
    return [
        Row(
            "The longest pause of a full spool",
            f"{longest / 1e6:.2f} ms of CPU time (99.99% within {usual / 1e6:.2f} ms;"
            f" with room, {roomy_longest / 1e6:.2f} ms)",
            at_most(longest / 1e6, 1),
        ),
        Row("Added to a span and a call by a full spool", f"{full_ns - roomy_ns:.0f} ns"),
        *overwritten_run(),
    ]
