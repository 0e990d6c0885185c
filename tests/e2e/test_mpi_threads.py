"""MPI_THREAD_MULTIPLE."""

import pytest

from support.build import MPICC, program
from support.jobs import TRACE, mpirun, preloading, traced
from support.ledger import assert_arrows_are_true
from support.toolchain import WRAPPERS, compile_with
from support.traces import Trace


def test_requests_completed_by_another_thread():
    _, trace = traced(2, program("shared_requests"), "hand-over")
    assert assert_arrows_are_true(trace) == 2 * 20 * 32
    starters = {piece.tid for piece in trace.named("MPI_Irecv")}
    assert not starters & {arrow.target.tid for arrow in trace.arrows}
    assert not any("uncertain_order" in piece.args for piece in trace.slices)


def test_only_sends_that_race_on_one_channel_are_marked_uncertain():
    _, trace = traced(2, program("shared_requests"), "race")
    trace.assert_complete()
    assert len(trace.arrows) == 3
    marked = [piece.name for piece in trace.slices if piece.args.get("uncertain_order")]
    assert marked == ["MPI_Ssend", "MPI_Ssend"]


def test_a_handle_that_is_reused_before_its_completion_is_recorded():
    delay = compile_with(MPICC, "linking/slow_wait.c", "-shared", "-fPIC", "-ldl")
    command = [*preloading(WRAPPERS, delay), program("shared_requests"), "reuse"]
    result = mpirun(2, *command, env={"RANKWEAVE_OUTPUT": TRACE})
    assert assert_arrows_are_true(Trace(TRACE)) == 3
    if result.stdout != "reused\n":
        pytest.skip("this MPI did not reuse the handle")
