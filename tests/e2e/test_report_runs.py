"""`rankweave report` on real MPI jobs with a planted cause."""

import os

import pytest

from support.build import BUILD, IS_OPEN_MPI, program
from support.jobs import TRACE, mpirun, on_cluster, rankweave, run, traced, under_rankweave
from support.spools import SPOOL
from support.synthetic import report_on

PLANTED = program("planted")


@pytest.mark.parametrize(
    ("pattern", "slow", "kind", "culprits", "region"),
    [
        ("allreduce", 0b0100, "rank", [2], "backward"),
        ("allreduce", 0b1100, "group", [2, 3], "backward"),
        ("allreduce", -1, "changing", [], "backward"),
        ("bare", 0b0010, "rank", [1], "between MPI_Allreduce and MPI_Allreduce"),
        ("chain", 0b0001, "rank", [0], "backward"),
    ],
)
def test_planted_causes(pattern, slow, kind, culprits, region):
    traced(4, PLANTED, pattern, slow, options=["--layout", "tp=2,pp=2", "--no-call-sites"])
    report = report_on(TRACE)
    assert [report["verdict"][key] for key in ("kind", "culprit_ranks", "region")] == [
        *(kind, culprits, region)
    ]
    assert report["critical_path"]["length_ns"] == report["elapsed_ns"]
    for rank in report["ranks"]:
        assert rank["compute_ns"] + rank["transfer_ns"] + rank["wait_ns"] == report["elapsed_ns"]
    if pattern == "chain":
        assert report["causes"][0]["knock_on_ns"] > report["causes"][0]["caused_wait_ns"] / 2


@pytest.mark.skipif(not IS_OPEN_MPI, reason="ranks must yield their cores while they wait")
def test_the_demos_job():
    job = [BUILD / "examples" / "training_step", "--slow-rank", 5]
    traced(8, *job, env={"OMPI_MCA_mpi_yield_when_idle": "1"})
    assert report_on(TRACE)["verdict"]["culprit_ranks"] == [5]


def test_a_slow_host():
    run(on_cluster(2, 2, *under_rankweave(PLANTED, "allreduce", 0b1100)))
    verdict = report_on(TRACE)["verdict"]
    assert (verdict["kind"], verdict["culprit_ranks"]) == ("host", [2, 3])


def test_a_run_bound_by_transfer():
    traced(2, PLANTED, "transfer", 0)
    assert report_on(TRACE)["verdict"]["kind"] == "transfer"


def test_a_run_bound_by_io():
    traced(2, PLANTED, "write", 0)
    report = report_on(TRACE)
    assert report["verdict"]["kind"] == "io" and report["io_ns"] > 10 * report["transfer_ns"]


def test_ranks_that_lack_a_core_are_not_blamed():
    on_one_core = ["taskset", "-c", max(os.sched_getaffinity(0))]
    mpirun(3, *on_one_core, *under_rankweave(PLANTED, "spin", 0))
    verdict = report_on(TRACE)["verdict"]
    assert (verdict["kind"], verdict["culprit_ranks"]) == ("starved", [])
    assert "lacked a core" in verdict["text"].split(".")[0]


def test_paused_time_is_left_out_and_named():
    traced(4, PLANTED, "paused", 0b0100)
    report = report_on(TRACE)
    assert report["verdict"]["culprit_ranks"] == [2] and report["paused_ns"] > 0.5e9
    assert "paused recording" in report["verdict"]["text"]


def test_a_balanced_run_blames_nobody():
    traced(4, PLANTED, "allreduce", 0)
    assert report_on(TRACE)["verdict"]["culprit_ranks"] == []


@pytest.mark.parametrize(
    ("ranks", "job"),
    [(3, program("collectives")), (2, program("transfers")), (2, BUILD / "examples/annotations")],
)
def test_every_format_gives_the_same_report(ranks, job):
    traced(ranks, job, options=["--keep-spool"])
    expected = report_on(SPOOL)
    assert expected["wait_states"]
    for name in "t.json.gz", "t.pftrace", "t.rwv":
        rankweave("merge", SPOOL, "-o", name)
        assert report_on(name) == expected


def test_hidden_calls_are_a_reservation():
    traced(2, PLANTED, "bare", 0b10, options=["--exclude", "MPI_Allreduce"])
    verdict = report_on(TRACE)["verdict"]
    assert verdict["kind"] == "unknown" and verdict["is_partial"]
    assert "calls were hidden" in verdict["text"]
    assert "could not be measured" in rankweave("report", TRACE, "--max-wait", 90, status=1).stderr


def test_hidden_calls_that_cannot_wait_change_nothing():
    traced(2, PLANTED, "bare", 0b10, options=["--exclude", "MPI_Comm_rank"])
    verdict = report_on(TRACE)["verdict"]
    assert (verdict["culprit_ranks"], verdict["is_partial"]) == ([1], False)
