"""Random programs: every arrow joins the send and the receive that carried the same id.

RANKWEAVE_TEST_SEEDS=100 tries more of them."""

import os

import pytest

from support.build import IS_OPEN_MPI, MPIEXEC, program
from support.jobs import TRACE, run, traced, under_rankweave
from support.ledger import assert_arrows_are_true
from support.traces import Trace

RANDOM = program("random_messages")
SEEDS = int(os.environ.get("RANKWEAVE_TEST_SEEDS", "2"))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_arrows_join_equal_ids(seed):
    # MPICH spins while it waits, so ranks without a core of their own make it crawl.
    ranks, rounds = (3 + seed % 3, 80) if IS_OPEN_MPI else (3, 25)
    _, trace = traced(ranks, RANDOM, seed, rounds)
    assert assert_arrows_are_true(trace) > 10 * rounds
    for arrow in trace.arrows:
        assert arrow.source.args["bytes"] == arrow.target.args["bytes"]


def test_a_run_of_several_pipeline_windows():
    _, trace = traced(2, RANDOM, 1000, 750)
    assert_arrows_are_true(trace)
    assert all(rank["events"] > 70_000 for rank in trace.ranks.values())
    assert all(sum(trace.counts(rank).values()) > 100_000 for rank in trace.ranks)


@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_threads_that_recycle_each_others_handles(seed):
    job = [MPIEXEC, "-n", 2, *under_rankweave(RANDOM, seed, 40 if IS_OPEN_MPI else 10, 3)]
    result = run(job, status=None)
    # Open MPI 4 has been seen to crash while it numbers communicators that threads make at once.
    if result.returncode and "opal_progress" in result.stderr:
        result = run(job)
    assert result.returncode == 0, result.stderr
    trace = Trace(TRACE)
    assert assert_arrows_are_true(trace) > 300
    assert not any("uncertain_order" in piece.args for piece in trace.slices)


def test_filters_on_single_ranks_shift_no_match():
    filters = [[], ["--exclude", "wait,mpi_isend,MPI_Irecv"], ["--include", "poll,MPI_I*send"]]

    def is_shown(rank, function):
        if rank == 1:
            return not function.startswith("MPI_Wait") and function not in (
                "MPI_Isend",
                "MPI_Irecv",
            )
        if rank == 2:
            polls = ("MPI_Test", "MPI_Request_get_status", "MPI_Iprobe", "MPI_Improbe")
            is_poll = function.startswith(polls) and function != "MPI_Test_cancelled"
            return is_poll or (function.startswith("MPI_I") and function.endswith("send"))
        return True

    command = [MPIEXEC]
    for options in filters:
        command += ["-n", 1, *under_rankweave(RANDOM, 7, 25, options=options)]
        command.append(":")
    run(command[:-1])
    trace = Trace(TRACE)
    assert assert_arrows_are_true(trace, is_shown) > 200
    calls = [s for s in trace.slices if s.category == "mpi" and s.name != "MPI_Pcontrol"]
    assert all(is_shown(s.rank, s.name) for s in calls)
