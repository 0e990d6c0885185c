"""How often scripts/demo names its slow rank, and no other."""

import json
import os

from harness import SOURCE, run
from table import Row, at_least

RUNS, SLOW_RANK = 20, 5
# The script builds here, whichever build the other benchmarks use.
DEMO_BUILD = SOURCE / "build"


def is_right(cpus: list[int]) -> bool:
    run(["taskset", "-c", ",".join(map(str, cpus)), SOURCE / "scripts" / "demo"])
    trace = DEMO_BUILD / "demo.trace.json.gz"
    report = json.loads(run([DEMO_BUILD / "bin" / "rankweave", "report", trace, "--json"]).stdout)
    return bool(report["verdict"]["culprit_ranks"] == [SLOW_RANK])


def demo(repeats: int) -> list[Row]:
    cpus, rows = sorted(os.sched_getaffinity(0)), []
    for count, cores in enumerate(["one core", "two cores"][: len(cpus)], 1):
        right = sum(is_right(cpus[:count]) for _ in range(RUNS))
        name = f"The demo names rank {SLOW_RANK} alone, on {cores}"
        rows.append(Row(name, f"{right} of {RUNS} runs", at_least(right, RUNS)))
    return rows
