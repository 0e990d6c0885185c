"""The native format, `merge`'s selections, `info`, and input that is damaged or wrong."""

import json
import os
import shutil
import struct
import zlib
from pathlib import Path

import pytest

from support import perfetto
from support.build import BUILD, lammps_melt, program
from support.faults import RING_JOB
from support.jobs import mpirun, rankweave, under_rankweave
from support.spools import contents, merged, spool_of
from support.traces import Trace


def record(folder, ranks, *command, options=()):
    """Leaves run.rwv, its spools, and the JSON made from those."""
    options = ["-o", folder / "run.rwv", "--keep-spool", "--spool", folder / "spool", *options]
    mpirun(ranks, *under_rankweave(*command, options=options))
    rankweave("merge", folder / "spool", "-o", folder / "whole.json")
    return folder


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    """Long enough for several blocks a rank."""
    return record(
        tmp_path_factory.mktemp("ring"), 3, RING_JOB, 20_000, options=["--layout", "pp=3"]
    )


@pytest.fixture(scope="module")
def whole(ring):
    return Trace(ring / "whole.json")


@pytest.mark.parametrize(
    "command",
    [
        [program("odd_spans")],
        [BUILD / "examples" / "training_step", "--steps", 1],
        [program("witnessed"), 50],
    ],
    ids=["odd spans", "example", "requests"],
)
def test_nothing_is_lost_on_the_way_through_a_native_trace(command, tmp_path):
    record(tmp_path, 2, *command)
    rankweave("merge", "run.rwv", "-o", "again.rwv")
    direct, (_, converted) = Trace("whole.json"), merged("again.rwv")
    assert sorted(map(json.dumps, converted.events)) == sorted(map(json.dumps, direct.events))
    assert converted.description == direct.description


def test_lammps_takes_at_most_8_bytes_a_call(tmp_path):
    record(tmp_path, 4, *lammps_melt())
    _, trace = merged("run.rwv")
    assert contents(trace) == contents(Trace("whole.json"))
    assert Path("run.rwv").stat().st_size <= 8 * trace.description["events"]


@pytest.mark.parametrize("source", ["run.rwv", "spool"])
def test_a_piece_has_what_lies_in_it_and_only_whole_arrows(ring, whole, source):
    steps = whole.named("MPI_Sendrecv", 1)
    low, high = steps[17_000].start + 1, steps[17_100].start + 1
    _, piece = merged(ring / source, "--ranks", "1-2", "--from", f"{low}ns", "--to", f"{high}ns")
    assert list(piece.ranks) == [1, 2] and piece.process_names[2] == whole.process_names[2]

    def outline(slices):
        return [(s.rank, s.name, max(s.start, low), min(s.end, high)) for s in slices]

    overlapping = [s for s in whole.slices if s.rank and s.end >= low and s.start <= high]
    parts = [s for s in piece.slices if s.start <= high]
    assert outline(parts) == outline(overlapping)
    for part, original in zip(parts, overlapping, strict=True):
        assert ("clipped" in part.args) == (original.start < low or original.end > high)
    inside = [
        a
        for a in whole.arrows
        if a.source.rank == 1 and low <= a.sent <= high and a.target.parent.start <= high
    ]
    assert [(a.sent, min(a.received, high)) for a in piece.arrows] == [
        (a.sent, min(a.received, high)) for a in inside
    ]
    assert perfetto.query(piece.path, "select count(*) from flow") == [[[str(len(inside))]]]


def test_categories_and_a_new_layout(ring):
    _, trace = merged(ring / "run.rwv", "--category", "span", "--ranks", 2, "--layout", "tp=3")
    assert trace.counts() == {"main": 1, "step": 20_000} and trace.ranks[2]["label"] == "[TP02]"
    assert not [event for event in trace.events if event["ph"] in "sf"]
    result, _ = merged(ring / "run.rwv", "--category", "gpu")
    assert "holds no event" in result.stderr


def test_a_piece_is_found_by_the_index_without_reading_the_rest(ring, whole):
    data = bytearray((ring / "run.rwv").read_bytes())
    start = whole.named("step", 0)[-10].start
    offset, ruined = 16, 0
    while offset < len(data):
        _, kind, size, rank, _, _, _, last_ns = struct.unpack_from("<IIIiIIqq", data, offset)
        if kind == 4 and (rank != 0 or last_ns < start):
            data[offset : offset + 48 + size] = bytes(48 + size)
            ruined += rank == 0
        offset += 48 + size
    assert ruined
    Path("ruined.rwv").write_bytes(data)
    assert merged("ruined.rwv", "--ranks", 0, "--from", f"{start}ns")[1].counts()["step"] == 10


@pytest.mark.parametrize("source", ["run.rwv", "spool", "whole.json"])
def test_info_says_the_same_of_every_format(ring, whole, source):
    info = json.loads(rankweave("info", ring / source, "--json").stdout)
    assert (info["ranks"], info["dropped"], info["clock_error_ns"]) == (3, 0, 0)
    assert info["events"] == whole.description["events"]
    assert info["rank_details"] == whole.description["ranks"]
    text = rankweave("info", ring / source).stdout
    assert "60,000 messages" in text and "[PP02]" in text


def assert_part_of(trace, whole):
    known = {(s.rank, s.name, s.start) for s in whole.slices}
    strange = [s for s in trace.slices if (s.rank, s.name, s.start) not in known]
    assert len(strange) < 20 and len(whole.slices) // 3 < len(trace.slices) < len(whole.slices)
    assert trace.description["damaged_blocks"] > 0


def damaged(path, how):
    data = bytearray(path.read_bytes())
    if how == "cut":
        return data[: len(data) * 2 // 3]
    data[len(data) // 2] ^= 0x40
    return data


def drop_arrows_without_a_start(path):
    document = json.loads(Path(path).read_text())
    events = document["traceEvents"]
    starts = {event["id"] for event in events if event["ph"] == "s"}
    document["traceEvents"] = [e for e in events if e["ph"] != "f" or e["id"] in starts]
    document["metadata"]["rankweave"]["messages"] -= len(events) - len(document["traceEvents"])
    Path(path).write_text(json.dumps(document))


@pytest.mark.parametrize("how", ["cut", "flipped"])
def test_a_damaged_native_trace_gives_what_is_intact(ring, whole, how):
    Path("bad.rwv").write_bytes(damaged(ring / "run.rwv", how))
    result = rankweave("merge", "bad.rwv", "-o", "part.json", status=1)
    assert (
        "bad.rwv" in result.stderr and ("cut short" if how == "cut" else "at byte") in result.stderr
    )
    if how == "flipped":
        # Payloads are checked only as they are read, so an arrow may have lost its start.
        drop_arrows_without_a_start("part.json")
    assert_part_of(Trace("part.json"), whole)


@pytest.mark.parametrize("how", ["cut", "flipped"])
def test_a_damaged_spool_gives_what_is_intact_and_no_wrong_arrow(ring, whole, how):
    shutil.copytree(ring / "spool", "spool")
    spool_of(1).write_bytes(damaged(spool_of(1), how))
    result, trace = merged("spool", status=1)
    assert spool_of(1).name in result.stderr and "intact" in result.stderr
    assert_part_of(trace, whole)
    assert set(contents(trace)[1]) < set(contents(whole)[1])


@pytest.mark.parametrize("name", ["newer.rwv", "newer.rwspool"])
def test_a_newer_format_is_refused_by_name(ring, name):
    source = ring / "run.rwv" if name.endswith("rwv") else next(ring.rglob("rank-0.*"))
    data = source.read_bytes()
    Path(name).write_bytes(data[:8] + struct.pack("<I", 7) + data[12:])
    for command in ("merge", "info", "status"):
        assert "format 7 is newer than this rankweave" in rankweave(command, name, status=1).stderr


def test_an_unknown_codec_is_refused_by_its_number(ring):
    data = bytearray((ring / "run.rwv").read_bytes()[:-1])  # without its index
    struct.pack_into("<H", data, 16 + 6, 9)
    struct.pack_into("<I", data, 16 + 44, zlib.crc32(data[16 : 16 + 44]))
    Path("packed.rwv").write_bytes(data)
    assert "codec 9, which is newer" in rankweave("info", "packed.rwv", status=1).stderr


def test_wrong_input_gets_its_cause_named(ring):
    Path("empty").mkdir()
    Path("notes.txt").write_text("some notes")
    Path("other.json").write_text('{"settings":[]}')
    os.mkfifo("pipe")
    for arguments, status, cause in [
        (["merge", "absent"], 1, "No such file"),
        (["merge", "empty"], 1, "no *.rwspool"),
        (["merge", "notes.txt"], 1, "no JSON, Perfetto or .rwv trace"),
        (["merge", "pipe"], 1, "not a regular file"),
        (["merge", "other.json"], 1, "it is no trace"),
        (["info", "other.json"], 1, "it is no trace"),
        (["merge", ring / "run.rwv", ring / "spool"], 1, "different runs"),
        (["merge", ring / "run.rwv", "--ranks", "7"], 1, "none of the input's 3 ranks"),
        (["merge", ring / "run.rwv", "-o", "notes.txt/t.json"], 1, "Not a directory"),
        (["merge", "x", "--ranks", "3-1"], 2, "rising ranges"),
        (["merge", "x", "--from", "soon"], 2, "ms"),
        (["merge", "x", "--from", "2", "--to", "1s"], 2, "later than"),
        (["merge", "x", "-o", "t.csv"], 2, ".rwv"),
        (["status"], 2, "needs a spool"),
        (["collect", "x"], 2, "-o DIR"),
    ]:
        result = rankweave(*arguments, status=status)
        assert cause in result.stderr and result.stdout == ""
    assert not list(Path().glob("merged-*"))
