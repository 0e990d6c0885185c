"""Perfetto's protobuf format, as the real Perfetto and our own reader see it."""

import gzip
import json
from pathlib import Path

from support import perfetto, protobuf
from support.build import CC, program
from support.jobs import messages_of, mpirun, rankweave, under_rankweave
from support.toolchain import compile_with
from support.traces import Trace


def events_of(path):
    events = json.loads(Path(path).read_text())["traceEvents"]
    return sorted(json.dumps(event, sort_keys=True) for event in events)


def test_gathered_job_is_the_same_as_its_json_and_reads_back():
    options = ["-o", "job.pftrace", "--keep-spool", "--layout", "tp=2"]
    result = mpirun(2, *under_rankweave(program("transfers"), options=options))
    assert "job.pftrace" in messages_of(result)[0] and "ui.perfetto.dev" in messages_of(result)[0]
    rankweave("merge", "job.pftrace.spool", "--layout", "tp=2", "-o", "job.json")
    trace = Trace("job.json")

    view = perfetto.assert_same_in_perfetto("job.json", "job.pftrace")
    assert view.slices.total() == len(trace.slices)
    assert view.flows.total() == len(trace.arrows) > 0
    assert {"sent", "received", "MPI_Send"} <= {s.name for s in view.slices}
    assert view.unix_times_ns == [trace.description["unix_time_ns"]]

    rankweave("merge", "job.pftrace", "-o", "back.json")
    assert events_of("back.json") == events_of("job.json")
    assert Trace("back.json").description["ranks"] == trace.description["ranks"]


def test_runs_of_polls_are_the_same_as_in_json():
    clock = compile_with(CC, "linking/counting_clock.c", "-shared", "-fPIC", "-ldl")
    options = ["-o", "job.pftrace", "--keep-spool"]
    spinning = {"OMPI_MCA_mpi_yield_when_idle": 0}
    mpirun(1, *under_rankweave(program("polling"), options=options, preload=[clock]), env=spinning)
    rankweave("merge", "job.pftrace.spool", "-o", "job.json")

    view = perfetto.assert_same_in_perfetto("job.json", "job.pftrace")
    assert any(key == "failed_calls" for s in view.slices for key, _, _ in s.arguments)


def write_every_kind(path):
    def event(phase, name, ts, tid=11, pid=1, **rest):
        return {"ph": phase, "name": name, "cat": "c", "pid": pid, "tid": tid, "ts": ts, **rest}

    values = {"i": -(2**63), "f": 0.1, "s": 'q"\n\u00fc', "b": False, "nan": "NaN", "a.b": 1}
    values |= {"none": None, "big": 2**64 - 1, "deep": {"list": [1, [2.5, "x"], {"k": True}]}}
    events = [
        event("M", "process_name", 0, args={"name": "first"}),
        event("M", "process_labels", 0, args={"labels": "one,two"}),
        event("M", "thread_name", 0, args={"name": "main"}),
        event("M", "thread_sort_index", 0, args={"sort_index": -3}),
        event("X", "outer", 10, dur=90, args=values, cname="good", tts=5),
        event("X", "same start", 10, dur=20),
        event("X", "same extent", 10, dur=20),
        event("X", "overlaps", 95, dur=20),
        event("B", "never ends", 200, tid=12),
        *(event("i", "instant", 40, s=scope, args={"n": 1}) for scope in "tpg"),
        event("R", "mark", 41),
        event("O", "object", 42, id="0x7", args={"snapshot": {"a": 1}}),
        event("C", "memory", 43, args={"used": 3, "free": 0.5, "text": "7"}),
        event("C", "memory", 44, args={"used": -4}, pid=2, tid=21),
        event("C", "memory", 45, args={"used": 5}, id="gpu"),
        event("b", "request", 50, id=1, args={"url": "/"}),
        event("b", "request", 51, id=2),
        event("b", "part", 52, id=1),
        event("n", "progress", 53, id=1),
        event("e", "part", 54, id=1),
        event("e", "request", 55, id=1, args={"status": 200}),
        event("e", "request", 56, id=2),
        *(event("X", f"target {i}", 300 + 10 * i, dur=8, pid=2, tid=21) for i in range(5)),
        # Starts in mid-slice, has a step, and then fans out, once to the next slice.
        event("s", "fan", 15, id=9),
        event("t", "fan", 304, id=9, pid=2, tid=21),
        event("f", "fan", 310, id=9, pid=2, tid=21, bp="e"),
        event("f", "fan", 319, id=9, pid=2, tid=21),
        # Only its name tells this one from the first.
        event("s", "other", 96, id=9),
        event("f", "other", 334, id=9, pid=2, tid=21, bp="e"),
        event("s", "no end", 16, id=10),
        event("f", "no start", 344, id=11, pid=2, tid=21, bp="e"),
        # Enough texts for several pieces, with a slice open across them.
        event("X", "long", 1000, dur=4000, tid=13),
        *(
            event("X", f"{i:0150}", 1001 + i, dur=0.5, tid=13, args={f"k{i}": i})
            for i in range(2500)
        ),
    ]
    Path(path).write_text(json.dumps({"traceEvents": events}))


def test_every_kind_of_event_is_the_same_as_in_json_and_reads_back():
    write_every_kind("given.json")
    for name in ("all.json", "all.pftrace"):
        rankweave("merge", "given.json", "-o", name)
    assert len(list(protobuf.pieces(Path("all.pftrace").read_bytes()))) > 3

    view = perfetto.assert_same_in_perfetto("all.json", "all.pftrace", ["flow_end_without_start"])
    assert sorted((out.name, to.name, name) for out, to, name, _ in view.flows) == [
        ("overlaps", "target 3", "other"),
        ("same extent", "target 0", "fan"),
        ("target 0", "target 1", "fan"),
        ("target 0", "target 2", "fan"),
    ]
    assert sorted((name, value) for _, name, _, value in view.counters) == [
        ("memory free", "0.5"),
        ("memory id: gpu used", "5"),
        ("memory text", "7"),
        ("memory used", "-4"),
        ("memory used", "3"),
    ]
    shown = {s.name: s for s in view.slices}
    assert ("deep_list_1__0_", "real", "2.5") in shown["outer"].arguments
    assert [shown[name].depth for name in ("same extent", "part", "progress")] == [2, 1, 2]

    Path("all.pftrace.gz").write_bytes(gzip.compress(Path("all.pftrace").read_bytes()))
    rankweave("merge", "all.pftrace.gz", "-o", "back.json")
    assert events_of("back.json") == events_of("all.json")


def test_damage_and_truncation_are_named_and_the_rest_is_kept():
    write_every_kind("given.json")
    rankweave("merge", "given.json", "-o", "all.pftrace")
    data = Path("all.pftrace").read_bytes()
    offset = [at for at, packets in protobuf.pieces(data) if len(packets) > 200_000][1]

    def kept(content, *words):
        Path("bad.pftrace").write_bytes(content)
        said = "\n".join(messages_of(rankweave("merge", "bad.pftrace", "-o", "out.json", status=1)))
        assert all(word in said for word in ("bad.pftrace", *words)), said
        events = json.loads(Path("out.json").read_text())["traceEvents"]
        return {event["name"]: event.get("args") for event in events}

    names = kept(data[: offset + 99] + bytes(8) + data[offset + 107 :], "damaged", f"byte {offset}")
    assert "outer" in names and f"{2499:0150}" in names and len(names) < 2000
    assert names["long"] == {"unfinished": True}
    names = kept(data[: offset + 999], "cut short", f"byte {offset + 999}")
    assert "outer" in names and f"{2499:0150}" not in names


def test_trace_of_another_producer():
    Path("sdk.pftrace").write_bytes(protobuf.foreign_trace())
    said = "\n".join(messages_of(rankweave("merge", "sdk.pftrace", "-o", "out.json")))
    assert "1 packet with other data than track events" in said
    assert "arguments that need their producer's schema, in 1 event" in said

    events = json.loads(Path("out.json").read_text())["traceEvents"]
    threads = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    origin = min(event["ts"] for event in events if "ts" in event)
    shape = {"dims": [2, 0.5], "ok": True}
    assert [
        (round(e["ts"] - origin), e["ph"], e["name"], e.get("dur"), e.get("args"))
        + ((threads[e["tid"]],) if e["ph"] != "C" else ())
        for e in sorted((e for e in events if e["ph"] != "M"), key=lambda e: (e["ts"], e["ph"]))
    ] == [
        (0, "X", "load", 5, {"path": "/a", "shape": shape, "size": 2**63, "at": "0xff"}, "main"),
        (0, "s", "flow", None, None, "main"),
        (6, "X", "get", 3, None, "requests"),
        (7, "C", "queue", None, {"length": 20}),
        (8, "C", "queue", None, {"length": 50}),
        (20, "X", "work", 10, None, "worker"),
        (20, "t", "flow", None, None, "worker"),
        (40, "f", "flow", None, None, "worker"),
        (40, "i", "done", None, None, "worker"),
    ]
    assert {event["cat"] for event in events if event["name"] in ("load", "work")} == {"io", "a,b"}


def test_what_cannot_be_read_is_refused_with_its_cause():
    for content, cause in [
        (protobuf.packet(13, 1, 2030, 3), "needs a newer rankweave"),
        (protobuf.packet(1, (1, 0)), "no track event"),
    ]:
        Path("in.pftrace").write_bytes(content)
        assert cause in rankweave("merge", "in.pftrace", "-o", "out.json", status=1).stderr
        assert not Path("out.json").exists()
