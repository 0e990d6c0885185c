"""What a piece keeps of the calls that its cuts go through, whatever it is cut from."""

import json
from pathlib import Path

import pytest

from support.build import program
from support.jobs import mpirun, rankweave, under_rankweave
from support.spools import merged
from support.synthetic import Synthetic, report_on
from support.traces import Trace

SOURCES = ["spool", "run.rwv", "run.json", "run.pftrace"]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("waits")
    options = ["-o", folder / "run.rwv", "--keep-spool", "--spool", folder / "spool"]
    mpirun(3, *under_rankweave(program("long_waits"), options=options))
    for name in SOURCES[2:]:
        rankweave("merge", folder / "run.rwv", "-o", folder / name)
    return Trace(folder / "run.json")


def cut(source, start, end, output="merged.json", categories="mpi"):
    options = ["--from", f"{start}ns", "--to", f"{end}ns", "--category", categories]
    rankweave("merge", source, *options, "-o", output)
    return Trace(output) if output.endswith(".json") else output


def event_of(trace, call):
    """With the fields that stand beside the arguments."""
    (event,) = (
        e
        for e in trace.events
        if e["ph"] == "X" and e["tid"] == call.tid and round(e["ts"] * 1000) == call.start
    )
    return event


def listed(trace, call, key):
    return json.loads(f"[{event_of(trace, call).get(key, '')}]")


def completed_by(trace, call):
    markers = [event_of(trace, s) for s in trace.named("received") if s.parent is call]
    return sorted(listed(trace, call, "completes") + [m.get("request", 0) for m in markers])


def between_the_senders(whole):
    """A range within rank 0's wait, in which rank 1 sends and rank 2 does not."""
    (wait,), (first,), (last,) = (
        whole.named("MPI_Waitall"),
        *(whole.named("MPI_Send", rank) for rank in (1, 2)),
    )
    assert wait.start < first.start < first.end < last.start - 2
    return wait.start + 1, last.start - 1


@pytest.mark.parametrize("source", SOURCES)
def test_a_clipped_wait_keeps_its_requests_and_names_who_is_still_to_send(whole, source):
    start, end = between_the_senders(whole)
    piece = cut(whole.path.parent / source, start, end)
    (wait,) = piece.named("MPI_Waitall")
    assert wait.args["clipped"] and wait.start < start and end < wait.end < end + 10
    assert listed(piece, wait, "partners") == [2]
    assert (
        completed_by(piece, wait) == completed_by(whole, *whole.named("MPI_Waitall")) == [1, 2, 3]
    )
    assert [a.source.rank for a in piece.arrows if a.target.parent is wait] == [1]
    assert {(r["piece_from_ns"], r["piece_to_ns"]) for r in piece.ranks.values()} == {(start, end)}


@pytest.mark.parametrize("source", SOURCES)
def test_a_clipped_collective_keeps_its_envelope_and_its_number(whole, source):
    (original,), (root,) = whole.named("MPI_Bcast", 0), whole.named("MPI_Bcast", 2)
    options = ["--to", f"{root.start - 1}ns", "--category", "mpi"]
    piece = merged(whole.path.parent / source, *options)[1]
    (call,) = piece.named("MPI_Bcast", 0)
    assert call.args == original.args | {"clipped": True}
    assert (call.args["root"], call.args["bytes"], call.args["collective"]) == (2, 12, 0)
    assert "piece_from_ns" not in piece.ranks[0] and "piece_to_ns" not in whole.ranks[0]


@pytest.mark.parametrize("source", SOURCES)
def test_a_piece_that_ends_among_polls_says_what_they_wait_for(whole, source):
    polls = max(whole.named("MPI_Test"), key=lambda run: run.args.get("observed_ns", 0))
    start, end = (polls.start + polls.args["observed_ns"] * part // 4 for part in (1, 2))
    piece = cut(whole.path.parent / source, start, end)
    share, last = piece.named("MPI_Test")
    assert share.args["observed_ns"] == end - start and share.args["clipped"]
    assert last.args["clipped"] and (last.start, last.end) == (end + 2, end + 4)
    assert listed(piece, last, "partners") == [1]
    assert cut(piece.path, start, end, "again.json").slices == piece.slices


@pytest.mark.parametrize("ending", ["rwv", "json.gz", "pftrace"])
def test_a_piece_of_a_piece_is_a_piece_of_the_whole(whole, ending):
    start, end = between_the_senders(whole)
    outer = cut(whole.path, start, end, f"outer.{ending}", "mpi,span")
    early = whole.named("MPI_Send", 1)[0].start - 1
    for asked, got, partners in [
        ((1, 2 * end), (start, end), [2]),
        ((start + 500, early), (start + 500, early), [1, 2]),
    ]:
        inner, direct = cut(outer, *asked, "inner.json"), cut(whole.path, *got, "direct.json")
        (wait,) = inner.named("MPI_Waitall")
        assert sorted(listed(inner, wait, "partners")) == partners
        assert completed_by(inner, wait) == [1, 2, 3]
        assert inner.slices == direct.slices and inner.description == direct.description


def test_the_range_of_a_piece_moves_with_its_events(whole):
    start, end = between_the_senders(whole)
    piece = cut(whole.path, start, end, "piece.rwv")
    event = {"ph": "X", "name": "earlier", "cat": "other", "pid": 1, "ts": 0, "dur": 9e6}
    base = whole.description["unix_time_ns"] - 1000
    Path("other.json").write_text(json.dumps({"traceEvents": [event], "baseTimeNanoseconds": base}))
    rankweave("merge", piece, "other.json", "-o", "both.rwv")
    rank = json.loads(rankweave("info", "both.rwv", "--json").stdout)["rank_details"][0]
    assert (rank["piece_from_ns"], rank["piece_to_ns"]) == (start + 1000, end + 1000)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(("name", "key"), [("MPI_Isend", "request"), ("MPI_Irecv", "starts")])
def test_a_call_keeps_the_request_that_it_starts_wherever_it_is_cut(whole, source, name, key):
    original = whole.named(name)[0]
    for option in ("--from", f"{original.end - 1}ns"), ("--to", f"{original.start + 1}ns"):
        piece = merged(whole.path.parent / source, *option, "--category", "mpi")[1]
        (call,) = (s for s in piece.named(name) if "clipped" in s.args)
        assert call.args == original.args | {"clipped": True}
        assert event_of(piece, call)[key] == event_of(whole, original)[key]


def test_the_report_finds_the_same_waits_in_a_piece_as_in_that_part_of_the_whole(whole):
    start, end = between_the_senders(whole)
    piece = report_on(cut(whole.path, start, end, "piece.rwv", "mpi,span"))
    part = report_on(whole.path, "--from", f"{start}ns", "--to", f"{end}ns")
    assert piece["ranks"][0]["wait_ns"] > (end - start) / 2
    for rank in 0, 2:
        assert piece["ranks"][rank]["wait_ns"] == pytest.approx(
            part["ranks"][rank]["wait_ns"], abs=20
        )


def test_a_piece_has_its_share_of_the_time_without_a_cpu():
    trace = Synthetic(1)
    off_cpu = "[0,40000,0],[2,8000,16000]"
    for start in 100, 300:
        trace.add(0, "X", "MPI_Barrier", "mpi", start, dur=100, off_cpu=off_cpu)
    rankweave("merge", trace.write(500), "--from", "85us", "--to", "335us", "-o", "piece.json")
    piece = Trace("piece.json")
    assert [listed(piece, call, "off_cpu") for call in piece.named("MPI_Barrier")] == [
        [[0, 10000, 0], [2, 8000, 16000]],
        [[0, 40000, 0], [2, 2000, 4000]],
    ]
