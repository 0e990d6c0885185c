"""Several clocks: alignment judged against the cycle counter, and causality in the trace.

A busy machine makes every measurement worse, so errors are compared with what the trace itself
states, not with fixed times.
"""

import json
import time
from statistics import median

import pytest

from clock_truth import WIDEST_PROBE_NS, Judge, percentile
from support import perfetto
from support.cluster import LOCAL_SPOOL, bench_program, needs_cluster, run_on_hosts
from support.jobs import TRACE, messages_of, rankweave
from support.traces import Trace

pytestmark = needs_cluster

SECOND = 10**9


def probe(pattern, seconds, *options, hosts=4, ranks_per_host=2, end="finalize", fillers=0, **how):
    command = [bench_program("clock_probe"), pattern, seconds, end, fillers]
    return run_on_hosts(hosts, ranks_per_host, *command, options=options, **how)


def assert_within_stated_error(judge):
    errors = judge.errors()
    assert len(errors) > 100
    assert max(errors) <= judge.description["clock_error_ns"] + WIDEST_PROBE_NS


def assert_follows_wander(judge, kind):
    """To within the target, plus what a usual marker of the worst host leaves open."""
    half_widths = [
        median((high - low) / 2 for _, low, high, _ in clock[kind] if None not in (low, high))
        for clock in judge.clocks.values()
        if clock.get(kind)
    ]
    assert percentile(judge.errors(), 90) <= 25_000 + max(half_widths)


def methods(judge):
    return [clock["method"] for clock in judge.clocks.values()]


def assert_causal(trace):
    """Reading the trace has already checked that slices nest and that arrows point forwards."""
    trace.assert_complete()
    assert len(trace.arrows) == trace.counts()["MPI_Sendrecv"]
    for name in ("MPI_Barrier", "MPI_Allreduce"):
        for calls in zip(*(trace.named(name, rank) for rank in trace.ranks), strict=True):
            assert max(call.start for call in calls) < min(call.end for call in calls)
    for name, parent in (("probe", "around probe"), ("MPI_Sendrecv", "step")):
        assert {inner.parent.name for inner in trace.named(name)} == {parent}


def test_hosts_line_up_and_the_trace_says_how():
    uptime_ns, started_ns = time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW), time.time_ns()
    result = probe("collectives", 2, LOCAL_SPOOL, "--resync=50", ppm=50)
    ended_ns = time.time_ns()
    trace, judge = Trace(TRACE), Judge(TRACE)
    assert_causal(trace)
    assert_within_stated_error(judge)
    assert any(line.startswith("clock error within") for line in messages_of(result))
    anchor_ns = trace.description["unix_time_ns"]
    assert started_ns < anchor_ns < ended_ns - max(s.end for s in trace.slices)

    for host in range(4):
        owner, sibling = judge.clocks[2 * host], judge.clocks[2 * host + 1]
        assert owner["source"] == "monotonic"
        assert owner["same_as_rank"] == sibling["same_as_rank"] == 2 * host
        for field in ("offset_ns", "drift_ppm", "method"):
            assert owner[field] == sibling[field]
        assert (owner["error_ns"] > 0) == (host > 0)
        assert owner["error_ns"] <= trace.description["clock_error_ns"]

        ahead_ns = host * 1000 * SECOND
        ahead_ns += (uptime_ns + ahead_ns) * host * 50e-6
        assert owner["offset_ns"] == pytest.approx(-ahead_ns, abs=SECOND / 20)
        times = [marker[0] for marker in owner["markers"]]
        assert len(times) > 2 and times == sorted(times)
        assert all(low - 2 <= applied <= high + 2 for _, low, high, applied in owner["markers"])
        doubt_ppm = 1 + 4e6 * owner["error_ns"] / (times[-1] - times[0])
        assert owner["drift_ppm"] == pytest.approx(-50 * host, abs=doubt_ppm)

        # Probes that are close in time show the correction that each rank really got.
        differences = [
            abs((a.trace_ns - a.local_ns) - (b.trace_ns - b.local_ns))
            for a in judge.probes[2 * host]
            for b in judge.probes[2 * host + 1]
            if abs(a.local_ns - b.local_ns) < SECOND / 100
        ]
        assert percentile(differences, 10) < 500


def test_resync_follows_wander_within_its_budget():
    probe("collectives", 6, LOCAL_SPOOL, ppm=50, wander_us=100, period_s=12)
    judge = Judge(TRACE)
    assert_within_stated_error(judge)
    assert_follows_wander(judge, "markers")
    # The last one may cost more than anyone could foresee.
    resyncs, run_ns = judge.resync_times(0)
    assert sum(resyncs[:-1]) <= 0.005 * run_ns


@pytest.mark.parametrize(
    ("pattern", "options"), [("messages", []), ("collectives", ["--resync=off"])]
)
def test_without_resync_the_traffic_tightens_the_model(pattern, options):
    probe(pattern, 4, LOCAL_SPOOL, *options, ppm=50, wander_us=100, period_s=8)
    judge = Judge(TRACE)
    assert methods(judge) == ["reference"] * 2 + ["sync+messages"] * 6
    assert all(len(judge.markers(rank)) == 2 for rank in judge.clocks)
    assert_within_stated_error(judge)
    assert_follows_wander(judge, "message_markers")


def test_aborted_run_has_no_final_marker():
    probe("messages", 2, "--spool=spool", "--resync=off", end="abort", ppm=50, status=3)
    rankweave("merge", "spool", "-o", TRACE)
    trace, judge = Trace(TRACE), Judge(TRACE)
    assert not any(rank["finished"] for rank in trace.ranks.values())
    assert all(len(judge.markers(rank)) == 1 for rank in judge.clocks)
    assert len(trace.arrows) == trace.counts()["MPI_Sendrecv"]
    assert_within_stated_error(judge)
    assert_follows_wander(judge, "message_markers")


def test_spools_without_any_marker_are_aligned_by_their_messages():
    probe("messages", 2, "--spool=spool", "--no-gather", ppm=50, wander_us=100)
    rankweave("merge", "spool", "-o", TRACE)
    judge = Judge(TRACE)
    assert methods(judge) == ["reference"] * 2 + ["messages"] * 6
    assert not any(judge.markers(rank) for rank in judge.clocks)
    assert_causal(Trace(TRACE))
    assert_within_stated_error(judge)
    assert_follows_wander(judge, "message_markers")


@pytest.mark.parametrize(("hosts", "ranks_per_host"), [(4, 2), (16, 1)])
def test_repair_restores_causality(hosts, ranks_per_host):
    """No model can follow this wander, and the last rank's fillers take several windows."""
    shape = {"hosts": hosts, "ranks_per_host": ranks_per_host, "fillers": 1000}
    options = ["--resync=off", "--spool=spool", "--keep-spool"]
    result = probe("collectives", 0, *options, **shape, wander_us=500, period_s=0.02)
    trace = Trace(TRACE)
    assert_causal(trace)

    totals, ranks = trace.description, trace.ranks.values()
    assert totals["moved_events"] == sum(rank["moved_events"] for rank in ranks) > 0
    assert totals["largest_move_ns"] == max(rank["largest_move_ns"] for rank in ranks) > 0
    assert totals["clock_error_ns"] >= totals["largest_move_ns"] // 2
    said = f"moved {totals['moved_events']:,} event"
    assert any(line.startswith(said) for line in messages_of(result))

    (flows,) = perfetto.query(TRACE, "select count(*) from flow")
    assert flows == [[str(len(trace.arrows))]]

    rankweave("merge", "spool", "-o", "merged.json")
    merged = Trace("merged.json")
    assert set(map(json.dumps, merged.events)) ^ set(map(json.dumps, trace.events)) == set()
    assert merged.description["moved_events"] == totals["moved_events"]
