"""What tracing adds to a job from start to exit: an empty one, and one that calls MPI often."""

import os
import time
from pathlib import Path
from statistics import median

from harness import EZTRACE, TRACE, Word, clear_folder, mpirun, program, read_back, under_rankweave
from table import Row, at_most

HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")


def hpcc_seconds(*command: Word) -> float:
    clear_folder()
    lines = HPCC_INPUT.read_text().splitlines(keepends=True)
    lines[10] = "1" + lines[10][1:]  # a grid of 1 x 2 ranks
    Path("hpccinf.txt").write_text("".join(lines))
    start = time.monotonic()
    mpirun(2, *command)
    taken = time.monotonic() - start
    if "Success=1" not in Path("hpccoutf.txt").read_text():
        raise SystemExit("hpcc's own checks failed")
    return taken


def hpcc(repeats: int) -> list[Row]:
    bare, ratios, sizes = [hpcc_seconds("hpcc")], [], []
    for _ in range(15 * repeats):
        seconds = hpcc_seconds(*under_rankweave("hpcc"))
        read_back(TRACE, {"MPI_Finalize": 2})
        sizes.append(Path(TRACE).stat().st_size / 1e6)
        bare.append(hpcc_seconds("hpcc"))
        ratios.append(2 * seconds / (bare[-2] + bare[-1]))
    theirs = hpcc_seconds(*EZTRACE, "hpcc") / median(bare)
    their_files = [path for path in Path().glob("*_trace/**/*") if path.is_file()]
    their_size = sum(path.stat().st_size for path in their_files) / 1e6
    ratio, size = median(ratios), median(sizes)
    figure = f"{ratio:.3f} times untraced ({median(bare):.2f} s; EZTrace {theirs:.2f} times)"
    return [
        Row("hpcc, the whole job", figure, at_most(ratio, 1.04)),
        Row("hpcc, its trace", f"{size:.1f} MB (EZTrace {their_size:.0f} MB)", at_most(size, 5)),
    ]


def empty_seconds(*prefix: Word) -> float:
    clear_folder()
    start = time.monotonic()
    mpirun(4, *prefix, program("empty"))
    taken = time.monotonic() - start
    if prefix:
        read_back(TRACE, {"MPI_Finalize": 4})
    return taken


def empty_job(repeats: int) -> list[Row]:
    """$RANKWEAVE_BENCH_OTHER may name the `rankweave` of another release to compare with."""
    ways: dict[str, list[Word]] = {"ours": under_rankweave(), "untraced": []}
    if other := os.environ.get("RANKWEAVE_BENCH_OTHER"):
        ways["the other release"] = [other, *under_rankweave()[1:]]
    rounds = [
        {name: empty_seconds(*way) for name, way in ways.items()} for _ in range(15 * repeats)
    ]
    rows = []
    for name in list(ways)[1:]:
        ratio = median(taken["ours"] / taken[name] for taken in rounds)
        figure = f"{ratio:.3f} times {name} ({median(taken[name] for taken in rounds):.2f} s)"
        rows.append(Row("An empty job", figure, at_most(ratio, 1.05) if ways[name] else ""))
    return rows
