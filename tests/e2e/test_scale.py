"""Many ranks and many hosts give a complete trace."""

import pytest

from support import perfetto
from support.build import IS_OPEN_MPI
from support.cluster import LOCAL_SPOOL, bench_program, needs_cluster, run_on_hosts
from support.jobs import TRACE, traced
from support.traces import Trace


def assert_whole_ring(trace, ranks, steps, spans):
    trace.assert_complete()
    assert list(trace.ranks) == list(range(ranks))
    assert all(rank["finished"] for rank in trace.ranks.values())
    for rank in range(ranks):
        counts = trace.counts(rank)
        assert counts["work"] == steps * spans
        assert counts["MPI_Sendrecv"] == counts["MPI_Allreduce"] == steps
    ends = sorted((arrow.source.rank, arrow.target.rank) for arrow in trace.arrows)
    assert ends == [(rank, (rank + 1) % ranks) for rank in range(ranks) for _ in range(steps)]
    flows, processes = perfetto.query(
        TRACE, "select count(*) from flow", "select count(*) from process where pid > 0"
    )
    assert (flows, processes) == ([[str(ranks * steps)]], [[str(ranks)]])


@pytest.mark.skipif(not IS_OPEN_MPI, reason="needs ranks that yield their core while they wait")
def test_128_ranks_on_one_machine():
    _, trace = traced(128, bench_program("ring_steps"), 5, 50, timeout=600)
    assert_whole_ring(trace, ranks=128, steps=5, spans=50)
    assert trace.description["clock_error_ns"] == 0


@needs_cluster
def test_16_hosts():
    """Together the ranks have more pieces than rank 0 admits at once."""
    run_on_hosts(16, 2, bench_program("ring_steps"), 10, 400, options=[LOCAL_SPOOL], ppm=10)
    trace = Trace(TRACE)
    assert_whole_ring(trace, ranks=32, steps=10, spans=400)
    assert [(rank["host"], rank["clock"]["same_as_rank"]) for rank in trace.ranks.values()] == [
        (f"node{rank // 2}", rank // 2 * 2) for rank in range(32)
    ]
