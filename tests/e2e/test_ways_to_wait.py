"""Behind every way to wait that a real MPI has, the verdict finds the rank that is late."""

import json

import pytest

from accuracy_job import Cause, Job, Phase
from support.build import IS_OPEN_MPI
from support.jobs import rankweave
from support.planted_jobs import assert_is_judged_well, play

pytestmark = pytest.mark.skipif(not IS_OPEN_MPI, reason="waiting ranks must yield their cores")

PATTERNS = (
    *("fence", "post_start", "lock_all_flush", "exclusive_lock", "neighbor_alltoall"),
    *("ineighbor_allgather", "persistent_allreduce", "halo_persistent", "halo_waitany"),
    *("write_at_all", "open_write_close", "poll_test", "poll_iprobe", "poll_ibarrier"),
)


def job_of(*phases, causes=()):
    return Job(4, (1.0,), 0, 0.02, 1, phases, causes)


def late(rank, phase=0, extra=2.0):
    return Cause("slow", rank, (phase,), extra)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_late_rank(pattern):
    assert_is_judged_well(job_of(Phase(pattern, 8, 10_000, periodic=True), causes=(late(2),)))


@pytest.mark.parametrize("pattern", ["poll_test", "poll_iprobe", "poll_ibarrier"])
def test_a_rank_that_sleeps_between_polls_is_waiting(pattern):
    phase = Phase(pattern, 8, 10_000, periodic=True, pause_us=500)
    assert_is_judged_well(job_of(phase, causes=(late(1),)))


@pytest.mark.parametrize("pattern", ["compute_between_probes", "compute_between_tests", "farm"])
def test_nobody_is_late(pattern):
    assert_is_judged_well(job_of(Phase(pattern, 24, 8000)))


def test_a_slow_worker_in_the_short_phase_of_a_job():
    phases = Phase("allreduce", 20, 10_000), Phase("farm", 60, 6000)
    assert_is_judged_well(job_of(*phases, causes=(late(2, phase=1, extra=3.0),)))


def test_local_calls_and_two_phases():
    phases = Phase("allreduce", 8, 8000, has_local_calls=True), Phase("fence", 8, 8000)
    assert_is_judged_well(job_of(*phases, causes=(late(1), late(3, phase=1))))


def test_one_sided_traffic_is_in_the_matrix():
    play(job_of(Phase("fence", 5, 100, periodic=True)), "t.rwv")
    report = json.loads(rankweave("report", "t.rwv", "--json").stdout)
    assert sorted(report["matrix"], key=lambda pair: pair["from"]) == [
        {"from": rank, "to": (rank + 1) % 4, "messages": 5, "bytes": 40} for rank in range(4)
    ]
