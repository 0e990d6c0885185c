"""A program behaves as it does untraced, however it starts and ends."""

from pathlib import Path

import pytest

from support.build import IS_OPEN_MPI, program
from support.jobs import TRACE, messages_of, mpirun, preloading, rankweave, traced, under_rankweave
from support.ledger import assert_arrows_are_true
from support.traces import Trace

LIFETIMES = program("lifetimes")


def test_errors_errno_signals_fork_and_callbacks():
    mpirun(2, program("bystander"), "untraced")
    for ledger in Path().glob("ledger.*"):
        ledger.unlink()
    _, trace = traced(2, program("bystander"), "traced")
    for rank in (0, 1):
        report = Path(f"traced.{rank}").read_text()
        assert report == Path(f"untraced.{rank}").read_text()
        assert "goodbye" in report

    assert assert_arrows_are_true(trace) == 16
    assert [s.args.get("error", 0) > 0 for s in trace.named("MPI_Send", 0)[:3]] == [1, 1, 0]
    assert {s.parent.name for s in trace.named("MPI_Sendrecv_replace")} == {"MPI_Finalize"}
    assert trace.counts()["in child"] == 2 * 50_000 and not trace.named("MPI_Query_thread")
    assert trace.counts()["MPI_Comm_test_inter"] == 2 * 30_000


def test_an_aborted_job_leaves_spools_that_show_the_blocked_call():
    assert mpirun(2, *under_rankweave(LIFETIMES, "abort"), status=None).returncode != 0
    rankweave("merge", f"{TRACE}.spool", "-o", TRACE)
    trace = Trace(TRACE)
    unfinished = [(piece.rank, piece.name) for piece in trace.slices if "unfinished" in piece.args]
    assert unfinished == [(0, "MPI_Abort"), (1, "MPI_Sendrecv")]
    assert [(arrow.source.rank, arrow.target.rank) for arrow in trace.arrows] == [(1, 0)]


def test_a_spawned_world_writes_a_trace_of_its_own():
    if not IS_OPEN_MPI:
        pytest.skip("Debian's MPICH cannot spawn")
    # The two worlds talk by TCP, and a test machine may have no other interface.
    loopback = {"OMPI_MCA_btl_tcp_if_include": "lo"}
    child = under_rankweave(LIFETIMES, "spawn")
    result, parent = traced(1, LIFETIMES, "spawn", *child, env=loopback, timeout=30)
    assert result.stdout == "82\n"
    (path,) = Path().glob("out.spawn-*.json.gz")
    for trace, call in ((parent, "MPI_Send"), (Trace(path), "MPI_Recv")):
        trace.assert_complete()
        (piece,) = trace.named(call)
        assert piece.args["bytes"] == 4
        assert "peer" not in piece.args


def test_a_spawned_world_that_is_not_traced_is_mentioned():
    if not IS_OPEN_MPI:
        pytest.skip("Debian's MPICH cannot spawn")
    loopback = {"OMPI_MCA_btl_tcp_if_include": "lo"}
    child = [*preloading(), LIFETIMES, "spawn"]
    result, parent = traced(1, LIFETIMES, "spawn", *child, env=loopback, timeout=30)
    assert parent.description["losses"]["spawned_processes"] == 1
    assert any("MPI_Comm_spawn" in message for message in messages_of(result))


@pytest.mark.parametrize("how", ["callback", "tail-call"])
def test_messages_within_callbacks_are_counted(how):
    assert traced(2, LIFETIMES, how)[1].description["losses"]["unseen_messages"] == 2


def test_another_thread_may_free_a_datatype_during_a_send():
    # Freed memory is overwritten, so that a use of it shows.
    _, trace = traced(1, LIFETIMES, "shared-type", env={"MALLOC_PERTURB_": 165}, timeout=30)
    assert trace.named("MPI_Ssend")[0].args["bytes"] == 12
