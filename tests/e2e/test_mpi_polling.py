"""Runs of failed polls fold into one slice."""

import os
from statistics import median

import pytest

from support.build import CC, program
from support.jobs import messages_of, traced
from support.toolchain import compile_with, mpi_has

LIFETIME = ("MPI_Init", "MPI_Finalize")


def run_polling(*options):
    clock = compile_with(CC, "linking/counting_clock.c", "-shared", "-fPIC", "-ldl")
    # A poll that yields to other processes would really be slow.
    spinning = {"OMPI_MCA_mpi_yield_when_idle": 0}
    options = ["--clock=monotonic", *options]
    return traced(1, program("polling"), options=options, preload=[clock], env=spinning)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    os.chdir(tmp_path_factory.mktemp("polling"))
    return run_polling()


def within(trace, span):
    return [
        (piece.name, piece.args.get("failed_calls"))
        for piece in trace.slices
        if piece.parent and piece.parent.name == span
    ]


def test_a_long_run_is_one_slice_and_rarely_reads_the_clock(job):
    result, trace = job
    assert within(trace, "long") == [("MPI_Test", 200_000)]
    # This counts MPI's own reads too.
    assert 0 < int(result.stdout) < 200_000 / 2


def test_each_function_of_a_mixed_run_has_its_own_count(job):
    assert sorted(within(job[1], "mixed")) == [
        ("MPI_Improbe", 500),
        ("MPI_Iprobe", 1000),
        ("MPI_Request_get_status", 1000),
        ("MPI_Test", 3000),
        ("MPI_Testall", 1000),
        ("MPI_Testany", 1000),
        ("MPI_Testsome", 1000),
    ]


def test_the_polls_of_mpi_4_1_fold_too(job):
    if not mpi_has("MPI_Request_get_status_all"):
        pytest.skip("this MPI is older")
    polls = [(f"MPI_Request_get_status_{which}", 1000) for which in ("all", "any", "some")]
    assert sorted(within(job[1], "peeking")) == polls


def test_any_other_call_ends_a_run_and_no_poll_is_lost(job):
    runs, counts = [], {}
    for name, failed in within(job[1], "interrupted"):
        if failed:
            counts[name] = counts.get(name, 0) + failed
        else:
            runs.append(counts)
            counts = {}
    assert runs == [{"MPI_Test": 2 + i % 5, "MPI_Iprobe": 1} for i in range(8000)]


def test_computation_between_polls_is_not_mpi_time(job):
    trace = job[1]
    polls = [piece for piece in trace.named("MPI_Test") if piece.parent.name == "computing"]
    assert [(p.args["failed_calls"], p.args["estimated"]) for p in polls] == [(100, True)] * 9
    assert median(piece.duration / piece.parent.duration for piece in polls) < 0.25
    calls = [s for s in trace.slices if s.category == "mpi" and s.name not in LIFETIME]
    assert trace.ranks[0]["mpi_ns"] == pytest.approx(sum(s.duration for s in calls), rel=0.05)


def test_the_poll_that_succeeds_is_a_call_of_its_own(job):
    (arrow,) = job[1].arrows
    assert arrow.target.parent.name == "MPI_Test"
    assert "failed_calls" not in arrow.target.parent.args


def test_a_pause_hides_polls(job):
    assert within(job[1], "paused") == [
        ("MPI_Test", 100),
        ("MPI_Pcontrol", None),
        ("MPI_Pcontrol", None),
        ("MPI_Test", 20),
    ]


def test_filters_choose_among_polls():
    result, trace = run_polling(
        "--include=poll,MPI_Sned", "--exclude=MPI_Test?*,MPI_Improbe,MPI_*_status_*"
    )
    shown = {piece.name for piece in trace.slices if piece.category == "mpi"}
    assert shown == {"MPI_Test", "MPI_Iprobe", "MPI_Request_get_status", "MPI_Pcontrol"}
    assert sum(failed or 0 for _, failed in within(trace, "paused")) == 120
    assert [piece.args["level"] for piece in trace.named("MPI_Pcontrol")] == [0, 1]
    assert any("'MPI_Sned' names no class" in line for line in messages_of(result))
