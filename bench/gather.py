"""What the gather costs in time and memory."""

from pathlib import Path
from statistics import median

from harness import (
    BUILD,
    RANKWEAVE,
    SOURCE,
    TRACE,
    Word,
    clear_folder,
    mpirun,
    program,
    read_back,
    run,
    under_rankweave,
)
from table import Row, at_least, at_most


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
            rate, name = median(rates), f"Export of {kind}, {library}"
            figure = f"{rate:.1f} M events/s per rank"
            if kind == "messages":
                # A message is five events in the file: two calls, a marker, and an arrow's ends.
                figure = f"{rate * 2.5:.1f} M events/s per rank ({rate:.1f} M calls/s)"
                rate *= 2.5
            rows.append(Row(name, figure, at_least(rate, 4) if library == "ISA-L" else ""))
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
        rows.append(Row(f"Export of {kind}, `.pftrace` against `.json.gz`", figure))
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
        name = f"Extra peak memory, {count // 1_000_000} M events a rank"
        rows.append(Row(name, figure, at_most(max(extra), 32)))
    return rows
