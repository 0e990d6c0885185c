"""A rank says how much a filter hid of the calls that can wait."""

import pytest

from support.build import program
from support.jobs import traced

JOB = program("hidden_calls")


def hiding(names):
    result, trace = traced(1, JOB, options=[f"--exclude={names}"])
    return int(result.stdout), trace.ranks[0]


def test_only_calls_that_can_wait_count_and_only_outside_pauses():
    measured_ns, rank = hiding("MPI_Comm_free,MPI_Comm_delete_attr")
    assert 59_000_000 < rank["hidden_call_ns"] < measured_ns * 1.01
    assert rank["hidden_polls"] == 0


def test_a_call_that_keeps_the_order_of_messages_counts_too():
    assert hiding("p2p")[1]["hidden_call_ns"] > 0


def test_polls_are_counted_whether_they_fail_or_not():
    _, rank = hiding("poll")
    assert (rank["hidden_polls"], rank["hidden_call_ns"]) == (2 * 5001, 0)


@pytest.mark.parametrize("names", ["other", "MPI_Comm_delete_attr"])
def test_hiding_local_calls_hides_no_waiting(names):
    assert not {"hidden_call_ns", "hidden_polls"} & set(hiding(names)[1])
