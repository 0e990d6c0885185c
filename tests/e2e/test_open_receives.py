"""Arrows are right, or marked, however receives are left open."""

import pytest

from support.build import program
from support.jobs import messages_of, traced

JOB = program("open_receives")


def marked_calls(trace):
    return [piece for piece in trace.slices if piece.args.get("uncertain_order")]


def assert_sizes_agree(trace):
    assert all(a.source.args["bytes"] == a.target.args["bytes"] for a in trace.arrows)


def test_receives_that_stay_open_for_any_length():
    _, trace = traced(2, JOB, "scattered", 6000)
    trace.assert_complete()
    assert_sizes_agree(trace)
    assert len(trace.arrows) == 6000 and not marked_calls(trace)


@pytest.mark.parametrize("kind", ["scattered", "freed"])
def test_checkpoints_keep_the_places_of_open_receives(kind):
    _, trace = traced(2, JOB, kind, 40_000, options=["--keep-last", "1M"])
    assert trace.description["losses"]["overwriting_ranks"] > 0
    assert_sizes_agree(trace)
    assert len(trace.arrows) > 1000
    assert bool(marked_calls(trace)) == (kind == "freed")


def test_freed_wildcards_keep_their_places_and_later_calls_are_marked():
    result, trace = traced(2, JOB, "freed", 300)
    trace.assert_complete()
    assert_sizes_agree(trace)
    assert len(trace.arrows) == len(marked_calls(trace)) == 294
    assert trace.description["losses"]["uncertain_calls"] == 294
    assert "the arrows of 294 calls, marked uncertain_order, may be wrong" in messages_of(result)


@pytest.mark.parametrize(("kind", "marked"), [("cancel-and-wait", 0), ("cancel-and-free", 10)])
def test_only_a_cancelling_whose_outcome_is_unseen_marks_its_channel(kind, marked):
    _, trace = traced(2, JOB, kind, 30)
    trace.assert_complete()
    assert_sizes_agree(trace)
    assert [call.args["tag"] for call in marked_calls(trace)] == [0] * marked
