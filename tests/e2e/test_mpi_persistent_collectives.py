"""Persistent collectives count under the standard's names and under Open MPI 4's."""

import json

import pytest

from support.build import program
from support.jobs import TRACE, messages_of, rankweave, traced
from support.toolchain import persistent_form

JOB = program("late_start")


@pytest.fixture(autouse=True)
def _needs_persistent_collectives():
    if not persistent_form("Barrier"):
        pytest.skip("this MPI has no persistent collectives")


@pytest.mark.parametrize("kind", ["allreduce", "barrier", "neighbours"])
def test_a_rank_that_starts_late_is_named(kind):
    traced(3, JOB, kind)
    report = json.loads(rankweave("report", TRACE, "--json").stdout)
    assert (report["verdict"]["culprit_ranks"], report["verdict"]["region"]) == ([2], "prepare")
    assert [rank["unmatched_ns"] for rank in report["ranks"]] == [0, 0, 0]


def test_a_filter_takes_the_name_that_the_trace_shows():
    name = persistent_form("Barrier")
    result, trace = traced(3, JOB, "barrier", options=[f"--include={name}"])
    assert {s.name for s in trace.slices if s.category == "mpi"} == {name}
    assert not any("--include" in message for message in messages_of(result))
