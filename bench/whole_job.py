"""What tracing adds to a real program that calls MPI very often, from start to exit."""

import time
from pathlib import Path
from statistics import median

from harness import EZTRACE, TRACE, Word, clear_folder, mpirun, read_back, under_rankweave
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
        Row("hpcc, the whole job", figure, at_most(ratio, 1.1), at_most(ratio, 1.03)),
        Row("hpcc, its trace", f"{size:.1f} MB (EZTrace {their_size:.0f} MB)", at_most(size, 5)),
    ]
