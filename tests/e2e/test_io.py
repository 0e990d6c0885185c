"""Calls on files: what `run --io` records, and what `query io` makes of it."""

import os
import re
import signal
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from support.build import CC, MPIEXEC, RANKWEAVE, SANITIZE, SOURCE, need_command, need_system_mpi
from support.jobs import TRACE, messages_of, mpirun, rankweave, run, under_rankweave
from support.queries import query

PROGRAMS = SOURCE / "tests" / "programs" / "io"
BUILDS = {
    "plain": ["-O0", "-fno-builtin"],
    "fortified": ["-O2", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64"],
}
READS = ["read", "pread64", "readv", "preadv", "preadv2"]
WRITES = ["write", "pwrite64", "writev", "pwritev", "pwritev2"]


@pytest.fixture(scope="module")
def users(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    for name, flags in BUILDS.items():
        run([CC, *flags, "-pthread", PROGRAMS / "file_user.c", "-o", folder / name])
    return {name: folder / name for name in BUILDS}


def with_io(*command, options=()):
    return under_rankweave(*command, options=["--io", *options])


def bytes_by_file(trace=TRACE):
    """Files of the test's folder go by their relative paths."""
    return {
        row["file"].removeprefix(f"{Path.cwd()}/"): (row["read_bytes"], row["written_bytes"])
        for row in query("io", trace)
        if row["file"]
    }


def stracing(*command):
    calls = ",".join([*READS, *WRITES, "sendfile", "copy_file_range"])
    return [need_command("strace"), "-ff", "-y", "-s0", "-o", "strace", "-e", calls, *command]


def bytes_by_strace():
    """Of the files named *.dat."""
    totals = defaultdict(lambda: [0, 0])
    for log in Path().glob("strace.*"):
        for name, arguments, size in re.findall(r"^(\w+)\((.*)\) += (\d+)$", log.read_text(), re.M):
            sides = {"sendfile": (1, 0), "copy_file_range": (0, 1)}.get(name, [name in WRITES])
            for side, file in zip(sides, re.findall(r"/(\w+\.dat)>", arguments), strict=False):
                totals[file][side] += int(size)
    assert totals
    return {file: tuple(total) for file, total in totals.items()}


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("scene", ["descriptors", "streams"])
def test_bytes_are_those_of_strace(users, scene, build):
    run(stracing(users[build], scene))
    run(with_io(users[build], scene))
    assert bytes_by_file() == bytes_by_strace()


@pytest.mark.skipif(
    bool(SANITIZE), reason="with a preloaded sanitizer, HDF5's p11-kit hangs at exit"
)
@pytest.mark.parametrize("options", [[], ["--io"]])
def test_bytes_of_parallel_hdf5_are_those_of_strace(options):
    need_system_mpi()
    run([need_command("h5pcc.openmpi"), "-shlib", PROGRAMS / "snapshot.c", "-o", "snapshot"])
    run([MPIEXEC, "-n", 2, *stracing("./snapshot")])
    Path("snapshot.dat").unlink()
    mpirun(2, *under_rankweave("./snapshot", options=options))
    assert bytes_by_file() == bytes_by_strace()


def test_counts_and_failures(users):
    run(with_io(users["plain"], "descriptors"))
    rows = {row["file"] and Path(row["file"]).name: row for row in query("io", TRACE)}
    counts = {
        file: [row[key] for key in ("writes", "opens", "other_calls")] for file, row in rows.items()
    }
    assert counts == {"a.dat": [305, 2, 3], "b.dat": [3, 1, 0], "c.dat": [1, 1, 0], None: [0, 1, 0]}
    assert rows[None]["failed"] == 1 and rows["a.dat"]["failed"] >= 1
    for row in rows.values():
        assert row["total_ns"] == row["read_ns"] + row["write_ns"] + row["other_ns"]


def test_tiny_calls_fold_and_every_format_keeps_them(users):
    run(with_io(users["plain"], "streams", options=["--sample", "100"]))
    rows = query("io", TRACE)
    (text,) = (row for row in rows if row["file"].endswith("text.dat"))
    assert text["writes"] == 3000 * 7 + 1 and len(rows) == 3
    assert len(query("occurrences", TRACE, "--category", "io")) < text["writes"] / 5
    for name in ("out.pftrace", "out.rwv"):
        rankweave("merge", TRACE, "-o", name)
        assert query("io", name) == rows


def test_odd_files(users):
    run(with_io(users["plain"], "odd"))
    odd_name = '<b>"a\\b"\n\033[31m\ufffd\u00e9<script>'
    sizes = {"old name": 3, "deleted": 4, odd_name: 5, "/".join(["n" * 250] * 2): 6}
    sizes |= {f"many-{i}": 10 for i in range(300)} | {"after closing all": 11}
    assert bytes_by_file() == {name: (0, size) for name, size in sizes.items()}
    for command in (["query", "io", TRACE], ["query", "io", TRACE, "--csv"], ["report", TRACE]):
        assert "\033" not in rankweave(*command).stdout


@pytest.mark.skipif(bool(SANITIZE), reason="a sanitizer needs more stack, and misses cancellation")
def test_threads_share_a_stream_on_small_stacks_and_may_be_cancelled(users):
    run(with_io(users["plain"], "threads"))
    expected = {name: (0, os.path.getsize(name)) for name in ("shared.dat", "cancelled.dat")}
    assert bytes_by_file() == expected


def test_forks_are_recorded_and_helpers_are_not(users):
    run(with_io(users["plain"], "children"))
    assert bytes_by_file() == {
        "parent.dat": (0, 50021),
        "child.dat": (0, 300),
        "helper.dat": (0, 0),
    }
    assert sorted(os.listdir()) == ["child.dat", "helper.dat", TRACE, "parent.dat"]


def test_signal_handlers_may_write(users):
    result = run(with_io(users["plain"], "signals"))
    files = bytes_by_file()
    assert files["main.dat"] == (0, int(result.stdout))
    assert 0 < files["handler.dat"][1] <= os.path.getsize("handler.dat")


def test_a_kill_loses_no_call(users):
    run(with_io(users["plain"], "die"), status=-signal.SIGKILL)
    assert bytes_by_file(f"{TRACE}.spool") == {"killed.dat": (0, 15000)}


def test_a_script_and_its_helpers_write_nothing():
    run(with_io("sh", "-c", "echo text > a; cat a > b; ls > c; true"))
    assert sorted(os.listdir()) == ["a", "b", "c"]


def test_a_program_that_becomes_another_leaves_the_trace_to_that(users):
    code = "import os, sys; open('first', 'w').write('x'); os.execv(sys.argv[1], sys.argv[1:])"
    run(with_io(sys.executable, "-S", "-c", code, users["plain"], "children"))
    assert bytes_by_file()["child.dat"] == (0, 300) and not Path(f"{TRACE}.spool").exists()


def test_python():
    code = "open('p', 'w').write('x' * 100_000); open('p', 'rb').read()"
    run(with_io(sys.executable, "-S", "-c", code))
    assert bytes_by_file()["p"] == (100_000, 100_000)


def test_an_empty_table_says_why():
    Path("t.json").write_text('[{"ph": "X", "name": "a", "ts": 0, "dur": 1, "pid": 0, "tid": 0}]')
    result = run([RANKWEAVE, "query", "io", "t.json"])
    assert any("run --io" in message for message in messages_of(result))
