"""What `run --openmp` adds to a parallel region, on GCC's runtime and on LLVM's."""

import json
import os
from statistics import median

from harness import RANKWEAVE, SOURCE, Word, run
from table import Row, at_most

REGIONS = 65536
RUNTIMES = {"gcc": "libgomp", "clang": "libomp"}
TRACE = "out.rwv"
WAYS: dict[str, list[Word]] = {
    "alone": [],
    "off": [RANKWEAVE, "run", "-o", TRACE, "--"],
    "on": [RANKWEAVE, "run", "-o", TRACE, "--openmp", "--"],
}


def check_trace(threads: int) -> None:
    rows = json.loads(run([RANKWEAVE, "query", "openmp", TRACE, "--json"]).stdout)
    found = [(row["count"], row["threads"]) for row in rows if row["count"]]
    if sum(count * size for count, size in found) != 2 * REGIONS * threads:
        raise SystemExit(f"regions are missing: {found}")


def costs(compiler: str, threads: int, repeats: int) -> list[Row]:
    """The ways take turns, so that they meet the same machine."""
    spinning = {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "active"}
    # A long batch includes writing the ring out, but a team rarely keeps its cores for that long.
    size = 8192 if threads == 1 else 256
    times: dict[str, list[list[float]]] = {way: [] for way in WAYS}
    for _ in range(repeats):
        for way, words in WAYS.items():
            printed = run([*words, f"./{compiler}", REGIONS // size, size], **spinning).stdout
            times[way].append(list(map(float, printed.split())))
    check_trace(threads)
    alone, off, on = ([median(each) for each in zip(*times[way], strict=True)] for way in WAYS)
    added = on[0] - alone[0]
    return [
        Row(
            f"`--openmp`, added to each thread of a region of {threads}, on {RUNTIMES[compiler]}",
            f"{added:.0f} ns, to {alone[0]:.0f}; a barrier {on[1] - alone[1] - added:.0f} ns; "
            f"with the option off {off[0] - alone[0]:+.0f} ns",
            at_most(added, 300),
        )
    ]


def openmp(repeats: int) -> list[Row]:
    """The threads record at the same time, so what a region gains is what each of them does."""
    rows = []
    for compiler in RUNTIMES:
        source = SOURCE / "bench" / "parallel_regions.c"
        run([compiler, "-O2", "-g", "-fopenmp", source, "-o", compiler])
        for threads in sorted({1, min(len(os.sched_getaffinity(0)), 4)}):
            rows += costs(compiler, threads, repeats)
    return rows
