"""What `rankweave query` costs, on a simulated run and on a program with a million names."""

import json
import subprocess
import time
from pathlib import Path
from statistics import median

from harness import RANKWEAVE, Word, program, run
from merge import cost_of
from table import Row, at_least

RANKS, STEPS, SLICES_PER_STEP = 8, 250_000, 5
SLICES = RANKS * STEPS * SLICES_PER_STEP
NAMES = 1_000_000


def seconds_of(*arguments: str) -> float:
    with open("answer", "w") as output:
        start = time.perf_counter()
        subprocess.run([RANKWEAVE, "query", *arguments], stdout=output, check=True)
        return time.perf_counter() - start


def lines_of_answer() -> int:
    with open("answer", "rb") as file:
        return sum(part.count(b"\n") for part in iter(lambda: file.read(1 << 20), b""))


def query(repeats: int) -> list[Row]:
    run([program("synthetic_run"), RANKS, STEPS, "run.rwv"])
    zones = SLICES / median(seconds_of("zones", "run.rwv", "--json") for _ in range(repeats)) / 1e6
    if sum(zone["count"] for zone in json.loads(Path("answer").read_text())) != SLICES:
        raise SystemExit("the statistics lack slices")
    listing = ["occurrences", "run.rwv", "--csv"]
    rows = SLICES / median(seconds_of(*listing) for _ in range(repeats)) / 1e6
    if lines_of_answer() != 1 + SLICES:
        raise SystemExit("the listing lacks rows")
    run([program("names"), NAMES, "names.rwv"])
    command: list[Word] = [RANKWEAVE, "query", "zones", "names.rwv", "--csv"]
    names = cost_of(command)
    return [
        Row("`query zones` from `.rwv`", f"{zones:.1f} M slices/s", at_least(zones, 10)),
        Row("`query occurrences --csv`", f"{rows:.1f} M rows/s", at_least(rows, 3)),
        Row("`query zones` on 1 M names", f"{names.seconds:.1f} s; {names.megabytes:.0f} MB"),
    ]
