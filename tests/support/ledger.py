"""Compares a trace's arrows with the ledgers that tests/programs/ledger.h writes."""

from collections import defaultdict
from pathlib import Path


def _read_ledgers(is_shown):
    """Lists of (function, id), by side and then by (rank, system thread id)."""
    sides = {"sent": defaultdict(list), "received": defaultdict(list)}
    for path in Path().glob("ledger.*"):
        rank, thread = map(int, path.name.split(".")[1:])
        for side, function, message in map(str.split, path.read_text().splitlines()):
            if is_shown(rank, function):
                sides[side][rank, thread].append((function, int(message)))
    return sides["sent"], sides["received"]


def _call_of(piece):
    return piece.parent if piece.category == "message" else piece


def assert_arrows_are_true(trace, is_shown=lambda rank, function: True):
    """The n-th send of a thread in the trace is the n-th in its ledger, and so for receives. Every
    arrow must join two with one id, and all such pairs need an arrow. Returns their number."""
    trace.assert_complete()
    sent, received = _read_ledgers(is_shown)
    rank_of = {rank["pid"]: rank["rank"] for rank in trace.ranks.values()}
    thread_of = {
        event["tid"]: (rank_of[event["pid"]], event["args"]["system_tid"])
        for event in trace.events
        if event["name"] == "thread_name" and event["pid"] in rank_of
    }

    flows = defaultdict(list)
    for event in trace.events:
        if event["ph"] == "s":
            flows[thread_of[event["tid"]]].append(event["id"])
    assert {key: len(flows[key]) for key in flows} == {key: len(sent[key]) for key in sent}
    send_of = {flow: send for key in sent for flow, send in zip(flows[key], sent[key], strict=True)}

    markers = defaultdict(list)
    for piece in trace.named("received"):
        markers[thread_of[piece.tid]].append(id(piece))
    assert {key: len(markers[key]) for key in markers} == {
        key: len(received[key]) for key in received
    }
    receive_of = {
        marker: receive
        for key in received
        for marker, receive in zip(markers[key], received[key], strict=True)
    }

    ends = (event for event in trace.events if event["ph"] == "f")
    for end, arrow in zip(ends, trace.arrows, strict=True):
        sender, carried = send_of[end["id"]]
        receiver, arrived = receive_of[id(arrow.target)]
        assert carried == arrived, arrow
        assert (_call_of(arrow.source).name, _call_of(arrow.target).name) == (sender, receiver)
        assert arrow.source.args["peer"] == arrow.target.rank
        assert arrow.target.args["peer"] == arrow.source.rank
        for key in ("tag", "comm"):
            assert arrow.source.args[key] == arrow.target.args[key], arrow
    both = {message for _, message in send_of.values()} & {m for _, m in receive_of.values()}
    assert len(trace.arrows) == len(both)
    return len(both)
