"""Our commands give an event the time that Perfetto shows for it."""

import json
from pathlib import Path

import pytest

from support import perfetto
from support.build import program
from support.gpu_runs import steps_with_straggler, write_job
from support.jobs import mpirun, rankweave, under_rankweave
from support.queries import query
from support.synthetic import report_on

ENDINGS = ["json", "pftrace"]


def shown_starts(path, name):
    """Perfetto's user interface counts from the start of the trace's bounds."""
    statement = f"select ts - start_ts from slice, trace_bounds where name = '{name}' order by ts"
    return [int(time) for (time,) in perfetto.query(path, statement)[0]]


def queried_starts(*arguments):
    return sorted(row["start_ns"] for row in query("occurrences", *arguments))


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    path = tmp_path_factory.mktemp("ring") / "run.rwv"
    mpirun(2, *under_rankweave(program("ring_job"), 6, options=["-o", path]))
    return path


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_trace_and_its_pieces(ring, ending):
    starts = queried_starts(ring, "--name", "MPI_Sendrecv", "--ranks", 1)
    step = queried_starts(ring, "--name", "step", "--ranks", 1)[3]
    rankweave("merge", ring, "-o", whole := f"whole.{ending}")
    assert set(starts) < set(shown_starts(whole, "MPI_Sendrecv"))
    assert shown_starts(whole, "time 0") == []
    assert report_on(whole)["end_ns"] == shown_starts(whole, "MPI_Finalize")[-1]

    rankweave("merge", whole, "--ranks", 1, "--category", "mpi", "-o", rank := f"rank.{ending}")
    assert shown_starts(rank, "MPI_Sendrecv") == starts

    rankweave("merge", rank, "--from", f"{step}ns", "-o", piece := f"piece.{ending}")
    assert shown_starts(piece, "MPI_Sendrecv") == starts[3:]
    assert shown_starts(piece, "time 0") == [0]
    assert queried_starts(piece, "--name", "MPI_Sendrecv") == starts[3:]
    assert query("instants", piece) == []


def test_perfetto_opens_a_piece_on_its_events(ring):
    start = queried_starts(ring, "--name", "step")[5]
    rankweave("merge", ring, "--from", f"{start}ns", "-o", "piece.pftrace")
    statement = "select int_value from metadata where name = 'all_data_source_started_ns'"
    (((view,),),) = perfetto.query("piece.pftrace", statement)
    assert start - 10 < int(view) <= start


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_run_whose_first_calls_are_hidden(ending):
    options = ["-o", f"run.{ending}", "--include", "MPI_Bcast"]
    mpirun(3, *under_rankweave(program("collectives"), options=options))
    starts = queried_starts(f"run.{ending}", "--name", "MPI_Bcast")
    assert starts and shown_starts(f"run.{ending}", "MPI_Bcast") == starts


@pytest.mark.parametrize("ending", ENDINGS)
def test_merged_traces_of_another_tool(ending):
    folder = write_job(steps_with_straggler(2, 1))
    rankweave("merge", folder, "-o", f"merged.{ending}")
    collectives = report_on(folder)["gpu"]["collectives"]
    shown = shown_starts(f"merged.{ending}", collectives[0]["name"])
    assert {collective["start_ns"] for collective in collectives} <= set(shown)
    kernels = query("gpu-occurrences", folder)
    assert sorted(k["start_ns"] for k in kernels if k["name"] == collectives[0]["name"]) == shown


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_trace_that_starts_with_an_event_that_perfetto_does_not_show(ending):
    events = [
        {"ph": "N", "name": "object", "id": 1, "pid": 1, "tid": 1, "ts": 100},
        {"ph": "X", "name": "work", "pid": 1, "tid": 1, "ts": 150, "dur": 5},
    ]
    Path("other.json").write_text(json.dumps(events))
    rankweave("merge", "other.json", "-o", f"merged.{ending}")
    assert shown_starts(f"merged.{ending}", "work") == queried_starts("other.json") == [50_000]
