"""How a merge aligns trace files, and joins other tools' traces with ours."""

import os
import subprocess
from pathlib import Path

import pytest

from support.build import program
from support.faults import RING_JOB
from support.foreign import BASE_NS, START_US, Merged, kineto_trace, read, span, write
from support.jobs import TRACE, environment, rankweave, traced
from support.traces import Trace

KERNEL = "ncclDevKernel_AllReduce"


def write_ranks(*clocks, **how):
    for rank, clock in enumerate(clocks):
        write(f"in/{rank}.json", kineto_trace(rank, len(clocks), clock=clock, **how))


def spread_of_ends(merged, ranks):
    ends = [[e["ts"] + e["dur"] for e in merged.named(KERNEL, rank)] for rank in ranks]
    return max(max(step) - min(step) for step in zip(*ends, strict=True))


def test_collectives_give_offset_and_drift():
    clocks = [lambda t: t, lambda t: t - 2_500_000, lambda t: t + 777 + (t - START_US) * 40e-6]
    write_ranks(*clocks, steps=100, step_us=200_000)
    merged = Merged("in")
    assert spread_of_ends(merged, range(3)) < 0.1
    first, second, third = (merged.ranks[rank]["clock"] for rank in range(3))
    assert (first["method"], second["method"]) == ("reference", "collectives")
    assert second["offset_ns"] == 2_500_000_000 and abs(third["drift_ppm"] + 40) < 0.1
    assert merged.unix_ns(merged.named("cudaLaunchKernel", 0)[0]) == BASE_NS + START_US * 1000
    assert merged.summary["clock_error_ns"] < 100
    assert (
        "aligned 2 files by the ends of at least 100 collectives" in rankweave("merge", "in").stdout
    )
    unaligned = Merged("in", "--align", "none")
    assert spread_of_ends(unaligned, range(2)) == 2_500_000
    assert unaligned.summary["clock_error_ns"] is None


def test_ranks_are_reached_through_their_process_groups():
    """Ranks 0 and 3 share no group, and each group has a rhythm of its own."""
    for rank in range(4):
        events = [
            span(
                KERNEL,
                START_US + 1000 * rank + 97 * step * (group + 3),
                50,
                0,
                group,
                "kernel",
                **{"Process Group Name": str(group)},
            )
            for group in {max(rank - 1, 0), min(rank, 2)}
            for step in range(4)
        ]
        write(f"in/{rank}.json", kineto_trace(rank, 4) | {"traceEvents": events})
    alignment = Merged("in").summary["alignment"]
    assert [file["offset_ns"] for file in alignment] == [0, -(10**6), -2 * 10**6, -3 * 10**6]


@pytest.mark.parametrize(
    ("second", "reason"),
    [
        (kineto_trace(1, 2, step_us=3000, clock=lambda t: t + 50), "before they begin"),
        (kineto_trace(1, 2, steps=2, clock=lambda t: t + 50), "fewer than 3"),
    ],
    ids=range(2),
)
def test_conflicting_evidence_is_declined(second, reason):
    write("in/0.json", kineto_trace(0, 2))
    write("in/1.json", second)
    merged = Merged("in")
    clock = merged.ranks[1]["clock"]
    assert (clock["method"], clock["offset_ns"], clock["error_ns"]) == ("wall", 0, None)
    assert reason in clock["declined"] and merged.named("cudaLaunchKernel", 1)[0]["ts"] == 50
    assert "alignment declined for rank 1: the" in rankweave("merge", "in").stdout


def test_pipeline_stages_are_not_tied_by_kernels_of_no_known_group():
    for stage in range(2):
        trace = kineto_trace(stage, 2, clock=lambda time, stage=stage: time + 700 * stage)
        write(f"in/a-TP-0-PP-{stage}.trace.json", trace)
    assert Merged("in").named("cudaLaunchKernel", 1)[0]["ts"] == 700


def test_chromes_sync_markers_align_files_with_no_common_base():
    def marker(time, **args):
        return {"ph": "c", "name": "clock_sync", "pid": 1, "tid": 1, "ts": time, "args": args}

    write("a.json", [span("x", 100, 900), marker(510.5, sync_id="s", issue_ts=500.5)])
    write("b.json", [span("x", 70_000, 900), marker(70_200, sync_id="s")])
    merged = Merged("a.json", "b.json")
    assert abs(float(merged.named("x", 1)[0]["ts"]) - 205.5) < 0.01
    assert merged.ranks[1]["clock"]["method"] == "markers"
    assert 5000 <= merged.summary["clock_error_ns"] < 6000


@pytest.mark.parametrize("ending", ["json", "pftrace", "rwv"])
def test_our_lone_processes_are_aligned_by_their_markers(ending):
    there, back = os.pipe(), os.pipe()
    processes = [
        subprocess.Popen(
            [program("marked_process"), f"{role}.json", role],
            stdin=into,
            stdout=out,
            env=environment(),
        )
        for role, into, out in (("issuer", back[0], there[1]), ("answerer", there[0], back[1]))
    ]
    assert [process.wait(60) for process in processes] == [0, 0]
    for fd in (*there, *back):
        os.close(fd)
    text = Path("answerer.json").read_text()
    anchor = read("answerer.json")["metadata"]["rankweave"]["unix_time_ns"]
    write("answerer.json", text.replace(str(anchor), str(anchor + 3600 * 10**9)))
    rankweave("merge", "issuer.json", "-o", f"in/0.{ending}")
    rankweave("merge", "answerer.json", "-o", f"in/1.{ending}")
    merged = Merged("in")
    (asked,), (answered,) = (merged.named("clock_sync", rank) for rank in range(2))
    assert 0 <= (asked["ts"] - answered["ts"]) * 1000 <= asked["args"]["round_trip_ns"]
    assert merged.ranks[1]["clock"]["method"] == "markers"
    assert merged.summary["clock_error_ns"] is not None


def test_profiles_join_our_trace_of_the_same_run():
    _, ours = traced(2, RING_JOB, 5, options=["--spool", "spool", "--keep-spool"])
    zero = ours.description["unix_time_ns"]
    for rank, about in ours.ranks.items():
        # This profile begins 1 ms before our trace.
        events = [span("op", 0.5, 1, about["system_pid"]), span("kernel", 1000.5 + rank, 1, 0)]
        trace = kineto_trace(rank, 2) | {"traceEvents": events}
        write(f"in/{rank}.json", trace | {"baseTimeNanoseconds": zero - 1_000_500})
    for source in (TRACE, "spool"):
        merged = Merged("in", source)
        assert list(merged.ranks) == [0, 1]
        assert merged.description["messages"] == ours.description["messages"] > 0
        assert merged.description["events"] == ours.description["events"] + 4
        for rank, about in merged.ranks.items():
            assert merged.unix_ns(merged.named("kernel", rank)[0]) == zero + 1000 * rank
            assert merged.named("op", rank)[0]["pid"] == about["pid"]
    first = min(ours.slices, key=lambda s: s.start)
    assert Merged("in", TRACE).named(first.name, first.rank)[0]["ts"] * 1000 == first.start + 10**6

    for rank in range(2):
        rankweave("merge", "spool", "--ranks", rank, "-o", f"pieces/{rank}.rwv")
    rankweave("merge", "pieces", "-o", "joined.json")
    assert Trace("joined.json").counts() == ours.counts()


def test_a_lone_process_and_its_profile_find_each_other_by_pid():
    command = [program("marked_process"), "ours.json", "answerer"]
    subprocess.run(command, input=b"?", stdout=subprocess.DEVNULL, env=environment(), check=True)
    description = read("ours.json")["metadata"]["rankweave"]
    profile = {
        "traceEvents": [span("op", 1, 1, description["ranks"][0]["system_pid"])],
        "baseTimeNanoseconds": description["unix_time_ns"],
    }
    for statement, rank in (({}, 0), ({"distributedInfo": {"rank": 3, "world_size": 4}}, 3)):
        merged = Merged("ours.json", write("profile.json", profile | statement))
        assert list(merged.ranks) == [rank]
        assert merged.named("op")[0]["pid"] == merged.named("whole")[0]["pid"]
