"""A simulated proxy thread that falls behind reads the GPU's ring of times as NCCL's does."""

import bisect
import json

import pytest

from support.jobs import TRACE, messages_of, rankweave
from support.nccl import MS, SPOOL, US, Job, needs_plugin
from support.traces import Trace

pytestmark = needs_plugin
RING = 64
COUNT = 600
PERIOD = 100 * US


def report(operations, stalls, channels):
    """The thread has no CPU in each of the `stalls`. Returns the places of the operations for which
    it reads a false time."""
    gpu, heard, false = operations[0].gpu, 0, set()
    times = {edge: [getattr(o, edge) for o in operations] for edge in ("start", "end")}
    for place, operation in enumerate(operations):
        for edge, true in times.items():
            for channel in range(channels):
                heard = max(heard, true[place]) + US
                heard = next((end for start, end in stalls if start <= heard < end), heard)
                newest = bisect.bisect(true, heard) - 1
                written = newest - (newest - place) % RING
                time = gpu.timer.at(true[written])
                gpu.process.do(edge, operation.number, channel, time, at=heard)
                if written != place:
                    false.add(place)
    return false


def run_with(stalls, channels=1):
    """Both hosts enqueue all at once. The stalls are rank 1's, and are given in periods."""
    job = Job(2)
    comm = job.comm()
    first = job.processes[0].now + MS
    for gpu in job.gpus:
        operations = [job.enqueue(comm, gpu, "AllReduce", channels=channels) for _ in range(COUNT)]
        for place, operation in enumerate(operations):
            operation.start = first + place * PERIOD
            operation.end = operation.start + PERIOD // 2
        own = [[first + round(at * PERIOD) for at in stall] for stall in stalls]
        false = report(operations, own if gpu.process.rank else [], channels)
    job.run()
    warnings = [m for m in messages_of(rankweave("merge", SPOOL, "-o", TRACE)) if "NCCL" in m]
    trace = Trace(TRACE)
    untimed = [s for s in trace.slices if "enqueue_only" in s.args]
    assert all(s.rank == 1 for s in untimed)
    return false, {s.args["sequence"] for s in untimed}, warnings


@pytest.mark.parametrize("channels", [1, 4])
@pytest.mark.parametrize(
    "stalls",
    [
        [(100.7, 165.2)],
        [(100.7, 200)],
        [(100.2, 400)],
        [(100.7, 200), (200.2, 300)],
        [(50.2, 150), (300.7, 450)],
        [(-1, 90)],
        [(450.7, 700)],
    ],
    ids=["by_one", "between", "within", "while_catching_up", "twice", "at_first", "at_last"],
)
def test_overwritten_times_are_dropped(stalls, channels):
    false, untimed, warnings = run_with(stalls, channels)
    assert false and false <= untimed
    assert len(untimed - false) <= 2 * len(stalls)
    assert len(warnings) == 1 and "overwritten" in warnings[0]


def test_nobody_is_blamed_for_them():
    run_with([(100.2, 400)])
    result = rankweave("report", TRACE, "--json")
    assert json.loads(result.stdout)["verdict"]["culprit_ranks"] == []
    assert "NCCL operations have no GPU time" in result.stderr


def test_a_shorter_stall_loses_nothing():
    assert run_with([(100.7, 160)], channels=4) == (set(), set(), [])


def test_the_channels_of_a_group_need_not_start_in_order():
    job = Job(1, gpus_each=2)
    comm = job.comm()
    gpu = job.gpus[0]
    operations = [job.enqueue(comm, gpu, "Send", peer=1) for _ in range(2 * RING)]
    first = gpu.process.now
    for place, operation in enumerate(operations):
        channel, turn = divmod(place, RING)
        for edge, offset in ("start", 0), ("end", PERIOD // 2):
            true = first + turn * PERIOD + offset + channel * US
            gpu.process.do(edge, operation.number, channel, gpu.timer.at(true), at=true + US)
    timed = ["enqueue_only" not in s.args for s in job.trace().named("ncclSend", 0)]
    assert timed == [True] * len(operations)
