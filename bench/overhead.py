#!/usr/bin/env python3
"""Measures what tracing costs, beside the floor and EZTrace. docs/performance.md has the method."""

import argparse
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median

from harness import (
    BUILD,
    RANKWEAVE,
    SOURCE,
    TRACE,
    Word,
    mpirun,
    print_table,
    program,
    read_back,
    run,
    scratch_folder,
    trace_text,
    under_rankweave,
)

EZTRACE: list[Word] = ["eztrace", "-t", "openmpi"]
HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")

Row = tuple[str, str, str, str]


def judged(name: str, figure: str, target: str, met: bool) -> Row:
    return name, figure, target, "met" if met else "MISSED"


def clear_folder() -> None:
    for path in Path().iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        elif path.name != "hpccinf.txt":
            path.unlink()


def spans(repeats: int) -> list[Row]:
    rows, count = [], 20_000_000
    for threads in (1, 2):
        runs = []
        for _ in range(repeats):
            command = under_rankweave(program("spans"), threads, count)
            floor, span = map(float, mpirun(1, "--bind-to", "none", *command).stdout.split())
            read_back(TRACE, {"work": threads * count})
            clear_folder()
            runs.append((span / floor, span, floor))
        ratio, span, floor = sorted(runs)[len(runs) // 2]
        figure = f"{ratio:.2f} x floor ({span:.1f} ns; floor {floor:.1f} ns)"
        rows.append(judged(f"span, {threads} thread(s)", figure, "1.35 x", ratio <= 1.35))
    return rows


def events(repeats: int) -> list[Row]:
    count, costs = 1_000_000, defaultdict(list)
    for _ in range(repeats):
        for line in run([program("events"), count]).stdout.splitlines():
            cost, title = line.split(" ", 1)
            costs[title].append(float(cost))
        read_back(
            TRACE, {"off": 0, "plain": count, "named": count, "arguments": count, "hidden": 0}
        )
        clear_folder()
    off = median(costs.pop("span, tracing off"))
    others = [(title, f"{median(ns):.0f} ns", "", "") for title, ns in costs.items()]
    return [judged("span, tracing off", f"{off:.2f} ns", "2 ns", off < 2), *others]


def added_ns(command: list[Word], ranks: int = 2) -> float:
    bare, traced = re.findall(r"result (\S+) (\S+)", mpirun(ranks, *command).stdout)[0]
    return float(traced) - float(bare)


def ping_pong(repeats: int) -> list[Row]:
    count, ours, theirs = 1_000_000, [], []
    command: list[Word] = [program("calls"), "pingpong", count]
    for _ in range(repeats):
        ours.append(added_ns(under_rankweave(*command)))
        if read_back(TRACE, {"MPI_Send": count, "MPI_Recv": count})["messages"] != count:
            raise SystemExit("the trace lacks arrows")
        clear_folder()
        theirs.append(added_ns([*EZTRACE, *command]))
        clear_folder()
    share = median(ours) / median(theirs)
    figure = f"{share:.2f} x EZTrace ({median(ours):.0f} ns; EZTrace {median(theirs):.0f} ns)"
    return [judged("added to a ping-pong call", figure, "0.20 x", share <= 0.2)]


def polls(repeats: int) -> list[Row]:
    count, added = 50_000_000, []
    for _ in range(repeats):
        added.append(added_ns(under_rankweave(program("calls"), "poll", count), ranks=1))
        read_back(TRACE, {"MPI_Wait": 1})
        found = re.findall(rb'"failed_calls":(\d+)', b"".join(trace_text(TRACE)))
        if sum(map(int, found)) != count:
            raise SystemExit("the trace lacks polls")
    return [judged("added to a failed poll", f"{median(added):.1f} ns", "5 ns", median(added) <= 5)]


def finalize(*command: Word) -> tuple[float, list[int]]:
    """The longest MPI_Finalize in seconds, and each rank's peak memory in kB."""
    ranks = sorted(line.split() for line in mpirun(2, *command).stdout.splitlines())
    return max(float(rank[1]) for rank in ranks), [int(rank[2]) for rank in ranks]


def expected_slices(kind: str, count: int) -> dict[str, int]:
    return {"work": 2 * count} if kind == "spans" else {"MPI_Send": count, "MPI_Recv": count}


def build_with_zlib() -> Path:
    folder = BUILD / "zlib"
    options = ["-DRANKWEAVE_WITH_ISAL=OFF", "-DRANKWEAVE_BUILD_TESTS=OFF"]
    run(["cmake", "-S", SOURCE, "-B", folder, *options])
    run(["cmake", "--build", folder, "--parallel", 2])
    return folder / "bin" / "rankweave"


def export(repeats: int) -> list[Row]:
    if "ISA-L" not in run([RANKWEAVE, "--version"]).stdout:
        raise SystemExit("this build has no ISA-L; install libisal-dev")
    rows, count = [], 5_000_000
    for library, rankweave in (("ISA-L", RANKWEAVE), ("zlib", build_with_zlib())):
        for kind in ("spans", "messages"):
            command: list[Word] = [program("export"), kind, count]
            rates = []
            for _ in range(repeats):
                untraced_s = finalize(*command)[0]
                traced_s = finalize(rankweave, *under_rankweave(*command)[1:])[0]
                read_back(TRACE, expected_slices(kind, count))
                clear_folder()
                rates.append(count / (traced_s - untraced_s) / 1e6)
            rate, name = median(rates), f"export of {kind}, {library}"
            figure = f"{rate:.1f} M events/s per rank"
            if kind == "messages":
                # A message is five events in the file: two calls, a marker, and an arrow's ends.
                figure = f"{rate * 2.5:.1f} M events/s per rank ({rate:.1f} M calls/s)"
                rate *= 2.5
            has_target = library == "ISA-L"
            rows.append(
                judged(name, figure, "4 M/s", rate >= 4) if has_target else (name, figure, "", "")
            )
    return rows


def formats(repeats: int) -> list[Row]:
    rows: list[Row] = []
    count, protobuf = 2_000_000, "out.pftrace"
    for kind in ("spans", "messages"):
        command: list[Word] = [program("export"), kind, count]
        ratios = []
        for _ in range(repeats):
            clear_folder()
            untraced_s = finalize(*command)[0]
            json_s, protobuf_s = (
                finalize(*under_rankweave(*command, options=["-o", path]))[0] - untraced_s
                for path in (TRACE, protobuf)
            )
            ratios.append(json_s / protobuf_s)
        sizes = [Path(path).stat().st_size / (2 * count) for path in (protobuf, TRACE)]
        read_back(TRACE, expected_slices(kind, count))
        run([RANKWEAVE, "merge", protobuf, "-o", TRACE])
        read_back(TRACE, expected_slices(kind, count))
        clear_folder()
        figure = (
            f"{median(ratios):.1f} times as fast; {sizes[0]:.1f} against {sizes[1]:.1f} bytes each"
        )
        rows.append((f"export of {kind}, .pftrace against .json.gz", figure, "", ""))
    return rows


def memory(_: int) -> list[Row]:
    rows = []
    for count in (1_000_000, 10_000_000):
        extra = [0.0, 0.0]
        for kind in ("spans", "messages"):
            command: list[Word] = [program("export"), kind, count]
            untraced, traced = finalize(*command)[1], finalize(*under_rankweave(*command))[1]
            read_back(TRACE, expected_slices(kind, count))
            clear_folder()
            extra = [max(extra[r], (traced[r] - untraced[r]) * 1024 / 1e6) for r in (0, 1)]
        figure = f"rank 0: {extra[0]:.1f} MB; rank 1: {extra[1]:.1f} MB"
        name = f"extra peak memory, {count // 1_000_000} M events a rank"
        rows.append(judged(name, figure, "32 MB", max(extra) <= 32))
    return rows


def hpcc_seconds(*command: Word) -> float:
    clear_folder()
    start = time.monotonic()
    mpirun(2, *command)
    taken = time.monotonic() - start
    if "Success=1" not in Path("hpccoutf.txt").read_text():
        raise SystemExit("hpcc's own checks failed")
    return taken


def hpcc(repeats: int) -> list[Row]:
    lines = HPCC_INPUT.read_text().splitlines(keepends=True)
    lines[10] = "1" + lines[10][1:]  # a grid of 1 x 2 ranks
    Path("hpccinf.txt").write_text("".join(lines))
    bare, ours, sizes = [], [], []
    for _ in range(3 * repeats):
        bare.append(hpcc_seconds("hpcc"))
        ours.append(hpcc_seconds(*under_rankweave("hpcc")))
        read_back(TRACE, {"MPI_Finalize": 2})
        sizes.append(Path(TRACE).stat().st_size / 1e6)
    theirs = hpcc_seconds(*EZTRACE, "hpcc") / median(bare)
    their_size = (
        sum(path.stat().st_size for path in Path().glob("*_trace/**/*") if path.is_file()) / 1e6
    )
    ratio = median(ours) / median(bare)
    figure = f"{ratio:.2f} x untraced ({median(bare):.2f} s; EZTrace {theirs:.2f} x)"
    size = f"{median(sizes):.1f} MB (EZTrace {their_size:.0f} MB)"
    return [
        judged("hpcc, whole job", figure, "1.10 x", ratio <= 1.1),
        judged("hpcc, trace size", size, "5 MB", median(sizes) < 5),
    ]


BENCHMARKS: dict[str, Callable[[int], list[Row]]] = {
    function.__name__: function
    for function in (spans, events, ping_pong, polls, export, formats, memory, hpcc)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; default: all")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no benchmark named {', '.join(sorted(unknown))}")
    rows: list[Row] = [("Cost", "Measured", "Target", "")]
    with scratch_folder():
        for name in arguments.names or BENCHMARKS:
            rows += BENCHMARKS[name](arguments.repeats)
    print_table("Overhead", rows)


if __name__ == "__main__":
    main()
