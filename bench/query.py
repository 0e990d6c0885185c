"""What `rankweave query` costs, on a simulated run and on a program with a million names."""

import json
import time
from collections.abc import Callable
from statistics import median

from harness import RANKWEAVE, Word, program, run
from merge import cost_of
from table import Row, at_least

RANKS, STEPS, SLICES_PER_STEP = 8, 250_000, 5
SLICES = RANKS * STEPS * SLICES_PER_STEP
NAMES = 1_000_000


def answer_to(question: str) -> tuple[float, str]:
    """It takes the rest of a shell's command, and gives the time and the output."""
    start = time.perf_counter()
    output = run(["bash", "-o", "pipefail", "-c", f'"$0" query {question}', RANKWEAVE]).stdout
    return time.perf_counter() - start, output


def millions_per_second(question: str, count_in: Callable[[str], int], repeats: int) -> float:
    answers = [answer_to(question) for _ in range(2 * repeats + 1)]
    if any(count_in(output) != SLICES for _, output in answers):
        raise SystemExit(f"the answer to '{question}' lacks slices")
    return SLICES / median(seconds for seconds, _ in answers) / 1e6


def count_in_zones(output: str) -> int:
    return sum(zone["count"] for zone in json.loads(output))


def query(repeats: int) -> list[Row]:
    run([program("synthetic_run"), RANKS, STEPS, "run.rwv"])
    zones = millions_per_second("zones run.rwv --json", count_in_zones, repeats)
    listing = "occurrences run.rwv --csv | wc -l"
    rows = millions_per_second(listing, lambda lines: int(lines) - 1, repeats)
    run([program("names"), NAMES, "names.rwv"])
    command: list[Word] = [RANKWEAVE, "query", "zones", "names.rwv", "--csv"]
    names = cost_of(command)
    return [
        Row("`query zones` from `.rwv`", f"{zones:.1f} M slices/s", at_least(zones, 10)),
        Row("`query occurrences --csv`", f"{rows:.1f} M rows/s", at_least(rows, 3)),
        Row("`query zones` on 1 M names", f"{names.seconds:.1f} s; {names.megabytes:.0f} MB"),
    ]
