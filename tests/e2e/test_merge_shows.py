"""Perfetto shows after a merge what it showed before, for the odd ways to write a trace."""

import json
import struct
from decimal import Decimal
from pathlib import Path

import pytest

from support.before_and_after import assert_merges_keep_everything
from support.foreign import Merged, span, write
from support.jobs import rankweave
from support.protobuf import Fixed, packet, varint

BEGIN, END, INSTANT, COUNTER = ((9, number) for number in (1, 2, 3, 4))


def event(phase, name, ts, tid=1, **rest):
    return {"ph": phase, "name": name, "cat": "c", "pid": 1, "tid": tid, "ts": ts, **rest}


def whole(name, ts, dur, tid=1, **rest):
    return event("X", name, ts, tid, dur=dur, **rest)


def flow(phase, number, ts, tid=1):
    binding = {"bp": "e"} if phase == "f" else {}
    return event(phase.replace("n", "f"), "m", ts, tid, id=number, **binding)


def on(track, time_ns, *fields, sequence=1):
    return packet(8, time_ns, 11, (11, track, *fields), sequence=sequence)


def legacy(phase, *fields):
    return 6, (2, ord(phase), *fields)


def thread(uuid, tid):
    return packet(60, (1, uuid, 4, (1, 10, 2, tid)))


def write_packets(path, *packets):
    return write(path, b"".join(packets))


def arrows_of(shown):
    return {tuple(shown.slices[end][0].name for end in arrow) for arrow in shown.flows}


HALVES = [
    event("B", "work", 10, tts=100, dur=0, tdur=0, args={"k": 1, "deep": {"a": 1, "b": {"c": 1}}}),
    event("E", "work", 60, tts=130, dur=0, tdur=0, args={"k": 2, "deep": {"b": {"d": 2}}}),
    event("B", "only the begin has a length", 70, dur=500, tts=140.25),
    event("E", "only the begin has a length", 80),
    event("B", "only the end has a thread time", 90),
    event("E", "only the end has a thread time", 95, tts=150),
    whole("whole", 100, 9, tts=160.5, tdur=2.25),
    event("i", "instant", 110, s="t", tts=170),
    event("R", "mark", 111, tts=171),
    event("R", "mark of all", 112, s="g"),
    event("b", "async", 120, id=1, args={"k": 1, "early": 1}),
    event("e", "async", 130, id=1, args={"k": 2}),
]

TIES = [
    whole("sender", 10, 40),
    flow("s", 1, 20),
    whole("unrelated child", 20, 5),
    whole("receiver", 60, 20, 2),
    flow("f", 1, 65, 2),
    whole("child of the receiver", 65, 5, 2),
    # Each of the slices of one time has an arrow.
    whole("outer", 100, 20),
    flow("s", 2, 100),
    whole("inner", 100, 10),
    flow("s", 3, 100),
    whole("written first", 130, 5, 2),
    flow("f", 2, 130, 2),
    whole("written last", 130, 9, 2),
    flow("f", 3, 130, 2),
    # A start at the very end of its slice, and an end that binds to the next slice.
    whole("ending", 150, 10),
    flow("s", 4, 160),
    whole("beginning", 160, 10),
    whole("passed over", 180, 5, 2),
    flow("n", 4, 180, 2),
    whole("next", 190, 5, 2),
    # Both ends have one time, and the target ends first.
    whole("slow", 200, 50),
    flow("s", 5, 200),
    whole("quick", 200, 5, 2),
    flow("f", 5, 200, 2),
    whole("around", 300, 20),
    event("i", "signal", 305, s="t"),
    flow("s", 6, 305),
    whole("woken", 310, 5, 2),
    flow("f", 6, 310, 2),
    # Both ends lie after something that has ended within their slices.
    event("B", "caller", 400),
    event("B", "callee", 401),
    event("E", "callee", 402),
    flow("s", 7, 405),
    event("E", "caller", 410),
    event("B", "handler", 420, 2),
    event("B", "check", 421, 2),
    event("E", "check", 422, 2),
    flow("f", 7, 425, 2),
    event("E", "handler", 430, 2),
]


def late_descriptors():
    return write_packets(
        "late.pftrace",
        packet(60, (1, 1, 3, (1, 10))),
        on(2, 1000, *BEGIN, 23, "short"),
        on(3, 1100, *BEGIN, 23, "under a late parent"),
        on(5, 1200, *COUNTER, 30, 7),
        packet(60, (1, 3, 5, 4, 2, "queue")),
        thread(2, 11),
        packet(60, (1, 4, 3, (1, 20))),
        packet(60, (1, 5, 5, 1, 2, "depth", 8, ())),
        on(2, 2000, *END),
        on(3, 2100, *END),
        on(2, 900_000, *INSTANT, 23, "later"),
    )


def arguments():
    items = (1, 2, 4, (5, -1), 4, (8, "s"), 4, (7, 1), 4, (6, 1.5), 4, (1, 1, 2, "k", 3, (5, 2)))
    values = [
        (10, "shape", 8, (1, 1, 2, "rows", 3, (5, 64), 2, "list", 3, items)),
        (10, "keys_first", 8, (1, 1, 2, "a", 2, "b", 3, (5, 1), 3, (1, 1))),
        (10, "scalar", 8, (5, 3)),
        (10, "mixed", 11, (10, "old", 8, (1, 2, 4, (5, 9)))),
    ]
    location = (2, "main.c", 3, "solve", 4, 7)
    return write_packets(
        "arguments.pftrace",
        packet(13, 1, 12, (4, (1, 1, *location))),
        thread(1, 11),
        on(1, 1000, *BEGIN, 23, "step", 34, 1, *(part for v in values for part in (4, v))),
        on(1, 2000, *END, 4, (10, "scalar", 4, 4)),
        on(1, 3000, *INSTANT, 23, "located", 33, location),
        on(1, 4000, *INSTANT, 23, "task", 5, (1, 1)),
    )


def thread_times():
    """Chrome counts them in steps, which start anew with the sequence's state."""
    fresh = packet(13, 1, 59, (11, (31, 2, 31, 3, 45, 4)))
    return write_packets(
        "thread-times.pftrace",
        thread(1, 11),
        packet(60, (1, 2, 5, 1, 8, (1, 1, 4, 1000, 5, 1))),
        packet(60, (1, 3, 5, 1, 2, "faults", 8, ())),
        packet(60, (1, 4, 5, 1, 2, "load", 8, ())),
        packet(60, (1, 5, 5, 1, 8, (1, 1))),
        fresh,
        on(1, 10_000, *BEGIN, 23, "in steps", 12, 5, 12, 9, 46, 0.5),
        on(1, 19_000, *END, 12, 3),
        fresh,
        on(1, 20_000, *INSTANT, 23, "anew", 12, 9),
        on(1, 30_000, *BEGIN, 23, "exact", 31, 5, 12, 10_001),
        on(1, 39_000, *END, 31, 5, 12, 12_345),
        on(1, 40_000, *BEGIN, 23, "absolute", 17, 20),
        on(1, 49_000, *END, 17, 23),
        on(1, 50_000, 23, "whole", 17, 30, *legacy("X", 3, 4, 4, 2)),
    )


def legacy_events():
    def old(*fields):
        return packet(13, 2, 11, fields, sequence=2)

    return write_packets(
        "legacy.pftrace",
        thread(1, 11),
        *(
            on(1, 1000 * (1 + step), 23, "load", 22, "io", *legacy(phase, 6, 1))
            for step, phase in enumerate("STpF")
        ),
        *(
            on(1, 1000 * time, 23, "scoped", *legacy(phase, 6, 9, 7, scope))
            for time, phase, scope in ((5, "b", "x"), (6, "b", "y"), (7, "e", "x"), (9, "e", "y"))
        ),
        on(1, 10_000, 23, "here", *legacy("X", 3, 5)),
        on(1, 11_000, 23, "elsewhere", *legacy("X", 3, 2, 18, 77, 19, 78)),
        packet(13, 1, 44, (1, 10, 2, 12, 6, 50, 7, 100), 12, (2, (1, 1, 2, "old")), sequence=2),
        old(1, 1, 2, 1, *legacy("B", 1, 1)),
        old(1, 3, 2, 2, *legacy("E")),
        old(16, 70, *INSTANT, 23, "absolute"),
    )


def flow_ids():
    return write_packets(
        "flows.pftrace",
        thread(1, 11),
        thread(2, 12),
        on(2, 5000, *INSTANT, 23, "later, but written first", 47, Fixed(1)),
        on(1, 1000, *BEGIN, 23, "parent", 47, Fixed(1)),
        on(1, 1000, *BEGIN, 23, "child"),
        on(1, 2000, *END),
        on(1, 3000, *END, 47, Fixed(2)),
        on(1, 3000, *BEGIN, 23, "neighbour"),
        on(1, 4000, *END),
        on(2, 6000, *INSTANT, 23, "last", 48, Fixed(1), 48, Fixed(2)),
        on(1, 7000, *INSTANT, 23, "same id", 47, Fixed(1)),
        on(2, 8000, *INSTANT, 23, "its end", 48, Fixed(1)),
    )


def test_every_format_shows_what_the_file_did():
    paths = [write("halves.json", HALVES), write("ties.json", TIES), late_descriptors()]
    paths += [arguments(), thread_times(), legacy_events(), flow_ids()]
    halves, ties, late, values, times, old, flows = assert_merges_keep_everything(paths)

    def named(shown, name):
        return next(each for each in shown.slices.values() if each[0].name == name)

    # So that Perfetto is known to have understood the inputs.
    assert named(halves, "work")[1].thread_duration == 30_000
    assert len(arrows_of(ties)) == 7
    assert {("sender", "receiver"), ("caller", "handler")} < arrows_of(ties)
    assert named(late, "short")[1].duration == 1000
    assert ("shape_rows", "64") in named(values, "step")[0].arguments
    assert named(times, "anew")[0].thread_start == "9000" and len(times.samples) == 2
    assert len(old.slices) == 9 and named(old, "old")[1].thread_duration == 2000
    assert len(arrows_of(flows)) == 4


@pytest.mark.parametrize("name", ["t.json", "t.pftrace"])
def test_our_own_trace_of_them_reads_back(name):
    direct = Merged(write("in.json", HALVES + [e | {"pid": 2} for e in TIES])).events
    rankweave("merge", "in.json", "-o", name)
    again = Merged(name)
    assert not again.stderr
    assert sorted(map(str, again.events)) == sorted(map(str, direct))


def test_a_terminated_flow_does_not_go_on():
    phases = [e["ph"] for e in Merged(flow_ids()).named("flow")]
    assert sorted(phases) == list("fffssst")


def test_a_late_descriptor_holds_for_a_counter_and_for_the_tracks_under_it():
    merged = Merged(late_descriptors())
    assert merged.named("depth")[0]["args"] == {"value": 7}
    pids = {each["pid"]: each["system_pid"] for each in merged.ranks[0]["subprocesses"]}
    assert [pids[merged.named(name)[0]["pid"]] for name in ("short", "under a late parent")] == [
        10,
        20,
    ]


def test_no_key_is_written_twice():
    def each_once(members):
        assert len(dict(members)) == len(members), members
        return dict(members)

    (work,) = Merged(write("in.json", HALVES)).named("work")
    json.loads(Path("out.json").read_text(), object_pairs_hook=each_once)
    assert (work["dur"], work["tts"], work["tdur"], work["args"]["k"]) == (50, 100, 30, 2)


def test_packed_counters_and_log_messages_are_read():
    write_packets(
        "in.pftrace",
        packet(13, 1, 12, (20, (1, 1, 2, "disk full"))),
        thread(1, 11),
        thread(2, 12),
        *(packet(60, (1, 2 + owner, 5, owner, 2, "cpu load", 8, ())) for owner in (1, 2)),
        on(
            1,
            1000,
            *INSTANT,
            23,
            "log",
            21,
            (2, 1),
            45,
            varint(3) + varint(4),
            46,
            struct.pack("<2d", 0.5, 2),
        ),
    )
    merged = Merged("in.pftrace")
    assert merged.named("log")[0]["args"] == {"log_message": "disk full"}
    assert {e["id"]: e["args"]["load"] for e in merged.named("cpu")} == {11: Decimal("0.5"), 12: 2}


def test_an_arrow_that_is_written_before_its_kernel_ends_there():
    write(
        "in.json",
        [
            span("annotation", 0, 100, cat="gpu_user_annotation"),
            span("before", 10, 10, cat="kernel"),
            flow("f", 1, 20) | {"pid": 4321},
            span("kernel", 20, 10, cat="kernel"),
        ],
    )
    names = [e["name"] for e in Merged("in.json").events if e.get("ts") == 20]
    assert names == ["kernel", "m"]


def test_what_is_left_out_is_counted_and_named():
    write_packets(
        "in.pftrace",
        thread(1, 11),
        packet(1, (1, 0)),
        *2 * [packet(66, (1, 0))],
        on(1, 1000, *INSTANT, 23, "a", 56, 1, 20, 5),
        on(1, 2000, *INSTANT, 23, "b", 56, 1, 4, (10, "typed", 16, ".my.Type", 14, b"\x08\x01")),
        on(1, 3000, 23, "c", 47, Fixed(1), *legacy("n", 6, 1)),
    )
    said = Merged("in.pftrace").stderr
    for words in (
        "1 packet of the kernel's ftrace",
        "2 packets of samples",
        "call stacks, in 2 events",
        "instruction counts, in 1 event",
        "schema, in 1 event",
        "async slices or instants, in 1 event",
    ):
        assert words in said
    bound = event("n", "a", 1, id=1, bind_id=2, flow_out=True)
    said = Merged(
        write("in.json", {"traceEvents": [bound], "systemTraceEvents": "# tracer"})
    ).stderr
    assert "async slices, in 1 event" in said and "systemTraceEvents" in said


def zones_by_thread(path):
    answer = rankweave("query", "zones", path, "--by", "thread", "--json").stdout
    return sorted((row["thread"], row["name"], row["count"]) for row in json.loads(answer))


@pytest.mark.parametrize("output", ["in.json", "t.json", "t.pftrace", "t.rwv"])
def test_a_small_overlap_does_not_split_a_thread(output):
    write("in.json", [whole("f", 0, 100_050), whole("f", 100_000, 100_000)])
    if output != "in.json":
        assert "ends of 1 slice" in rankweave("merge", "in.json", "-o", output).stdout
    assert zones_by_thread(output) == [("thread", "f", 2)]


@pytest.mark.parametrize(
    ("given", "category", "kept"),
    [
        ([(0, 1005), (1000, 1000)], "c", [1000, 1000]),
        ([(0, 1000), (990, 12)], "c", [1002, 12]),
        ([(0, 11), (10, 10)], "c", [10, 10]),
        ([(0, 1999), (1, 1001), (1000, 1000)], "c", [2000, 999, 1000]),
        ([(0, 1020), (1000, 1000)], "c", None),
        ([(0, 1005), (990, 13), (1000, 1000)], "c", None),
        ([(0, 1005), (1000, 1000)], "kernel", None),
    ],
)
def test_only_a_small_overlap_moves_an_end(given, category, kept):
    slices = Merged(
        write("in.json", [span("f", *each, cat=category, k=1) for each in given])
    ).named("f")
    lengths = [length for _, length in given]
    assert [e["dur"] for e in slices] == (kept or lengths)
    assert len({e["tid"] for e in slices}) == (1 if kept else 2)
    for each, length in zip(slices, lengths, strict=True):
        note = {} if each["dur"] == length else {"given_duration_ns": 1000 * length}
        assert each["args"] == {"k": 1} | note
