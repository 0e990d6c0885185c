"""Each call says for how long its thread was without a CPU, before it and in it."""

import json
from itertools import pairwise

import pytest

from support.build import program
from support.jobs import rankweave, traced
from support.spools import SPOOL, merged

JOB = program("off_cpu")
BEFORE_CALL, AMONG_POLLS, IN_CALL = range(3)
# The program sleeps or works for 30 ms at a time. A busy machine only adds time.
MOST_OF_IT_NS = 25_000_000


def parts_of(event):
    listed = json.loads(f"[{event.get('off_cpu', '')}]")
    return {part: (ready, asleep) for part, ready, asleep in listed}


def calls_in(trace):
    return {event["name"]: event for event in trace.events if event.get("cat") == "mpi"}


def test_time_off_the_cpu_goes_to_the_stretch_in_which_it_was_lost():
    _, trace = traced(1, JOB)
    calls = calls_in(trace)
    assert trace.ranks[0]["times_off_cpu"] == 1
    for name, part, sleeps in [
        ("MPI_Comm_test_inter", BEFORE_CALL, 1),
        ("MPI_Barrier", BEFORE_CALL, 1),
        ("MPI_Barrier", AMONG_POLLS, 2),
        ("MPI_Comm_delete_attr", IN_CALL, 1),
        ("MPI_Finalize", BEFORE_CALL, 1),
    ]:
        assert parts_of(calls[name])[part][1] > sleeps * MOST_OF_IT_NS, (name, part)
    preempted_ns, blocked_ns = parts_of(calls["MPI_Topo_test"])[BEFORE_CALL]
    assert preempted_ns > MOST_OF_IT_NS / 2 > blocked_ns


def test_many_short_sleeps_do_not_hide_the_work_after_them():
    _, trace = traced(1, JOB)
    call = calls_in(trace)["MPI_Is_thread_main"]
    naps_end = max(e["ts"] for e in trace.events if e.get("cat") == "mpi" and e["ts"] < call["ts"])
    lost_ns = sum(parts_of(call).get(BEFORE_CALL, ()))
    assert (call["ts"] - naps_end) * 1000 - lost_ns > MOST_OF_IT_NS


def test_no_stretch_loses_more_than_its_length():
    _, trace = traced(1, JOB)
    calls = [e for e in trace.events if e.get("cat") == "mpi" and e["name"] != "MPI_Iprobe"]
    calls.sort(key=lambda call: call["ts"])
    for previous, call in pairwise(calls):
        parts = parts_of(call)
        lost_in_call = sum(parts.pop(IN_CALL, ()))
        gap_us = max(call["ts"] - previous["ts"] - previous["dur"], 0)
        assert lost_in_call <= call["dur"] * 1010
        assert sum(map(sum, parts.values())) <= gap_us * 1010
        assert "off_cpu" not in call.get("args", {})


def test_a_hidden_call_hands_its_time_on_to_the_next():
    _, trace = traced(1, JOB, options=["--exclude=MPI_Comm_test_inter,poll"])
    calls = calls_in(trace)
    assert parts_of(calls["MPI_Comm_size"])[BEFORE_CALL][1] > MOST_OF_IT_NS
    assert parts_of(calls["MPI_Barrier"])[BEFORE_CALL][1] > 3 * MOST_OF_IT_NS


@pytest.mark.parametrize("extension", ["json.gz", "pftrace", "rwv"])
def test_every_format_keeps_it(extension):
    def listed(trace):
        return sorted((e["ts"], e["name"], e["off_cpu"]) for e in trace.events if "off_cpu" in e)

    traced(1, JOB, options=["--keep-spool"])
    rankweave("merge", SPOOL, "-o", f"converted.{extension}")
    original = listed(merged(SPOOL)[1])
    assert len(original) >= 5 and listed(merged(f"converted.{extension}")[1]) == original
