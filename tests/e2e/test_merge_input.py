"""JSON as it really comes: respelt, faulty or cut short."""

import gzip
import json
import os
import re

import pytest

from support.foreign import START_US, Merged, kineto_trace, span, write
from support.jobs import rankweave


def clean_trace():
    trace = kineto_trace(steps=600)
    trace["traceEvents"].append(
        span("na\u00efve \U0001f600 a/b", START_US, 1.5, dims=[[1, "\u00e9"], []])
    )
    return trace


def reordered(value):
    if isinstance(value, dict):
        return {key: reordered(value[key]) for key in reversed(value)}
    return [reordered(item) for item in value] if isinstance(value, list) else value


def members(text):
    data = text.encode()
    return b"".join(gzip.compress(data[at : at + 9973]) for at in range(0, len(data), 9973))


def named_member(text):
    with gzip.open("long name of the original.json.gz", "wt") as file:
        file.write(text)
    with open("long name of the original.json.gz", "rb") as file:
        return file.read()


NUMBERS = (
    r'("(?:ts|dur|pid|tid|id|rank|world_size|baseTimeNanoseconds)": )([\d.]+)(?!, "name": "GPU)'
)
RESPELLINGS = {
    "compact": lambda trace: json.dumps(trace, separators=(",", ":"), ensure_ascii=False),
    "pretty with CRLF": lambda trace: json.dumps(trace, indent="\t").replace("\n", "\r\n"),
    "BOM": lambda trace: json.dumps(trace).encode("utf-8-sig"),
    "UTF-16": lambda trace: json.dumps(trace, ensure_ascii=False).encode("utf-16"),
    "UTF-16BE in gzip": lambda trace: gzip.compress(
        f"\ufeff{json.dumps(trace)}".encode("utf-16-be")
    ),
    "gzip members": lambda trace: members(json.dumps(trace)),
    "gzip with a name": lambda trace: named_member(json.dumps(trace)),
    "keys reversed": lambda trace: json.dumps(reordered(trace)),
    "numbers as strings": lambda trace: re.sub(NUMBERS, r'\1"\2"', json.dumps(trace)),
    "exponents": lambda trace: re.sub(r'("ts": \d+)', r"\g<1>000e-3", json.dumps(trace)),
    "escaped slashes": lambda trace: json.dumps(trace).replace("/", "\\/"),
    "leading space": lambda trace: "\n" * 5000 + json.dumps(trace),
}
ARRAYS = {
    "closed": json.dumps,
    "unclosed": lambda events: json.dumps(events)[:-1],
    "unclosed after a comma": lambda events: json.dumps(events)[:-1] + ",\n",
    "lines": lambda events: "\n".join(map(json.dumps, events)),
}


def test_respellings_give_the_same_trace():
    trace = clean_trace()
    clean = Merged(write("in.json", trace))
    for name, respell in RESPELLINGS.items():
        merged = Merged(write("in.json", respell(trace)))
        assert (merged.events, merged.description) == (clean.events, clean.description), name
        assert merged.summary == clean.summary and merged.stderr == "", name
    for name, respell in ARRAYS.items():
        merged = Merged(write("in.json", respell(trace["traceEvents"])))
        assert merged.events == clean.events and merged.stderr == "", name


@pytest.mark.parametrize(
    ("written", "shown", "report"),
    [
        (b'"a\xff\x01"', "a\ufffd\x01", "repaired: bytes that are not UTF-8"),
        (b'"a"b"\n"', 'a"b"\n', "repaired: an unescaped quote"),
        (b'"a\\x\\"', "a\\x\\", "repaired: an unescaped backslash"),
        (b'"a", "args": {"x": nan}', "a", "repaired: a value that JSON does not have"),
        (b'"a", "args": {"x": word}', None, "skipped: a word that is no JSON value"),
        (b'"a", "ts": NaN', None, 'skipped: an event without a usable "ts"'),
        (b'"a", "x": ' + b"[" * 300 + b"]" * 300, None, "skipped: values nest more than 256"),
    ],
)
def test_a_fault_costs_at_most_its_event(written, shown, report):
    trace = kineto_trace()
    trace["traceEvents"].insert(9, {"ph": "i", "ts": START_US, "name": "HERE", "pid": 9})
    text = json.dumps(trace).encode()
    merged = Merged(write("in.json.gz", text.replace(b'"HERE"', written)))
    assert [e["name"] for e in merged.events if e["ph"] == "i"] == ([shown] if shown else [])
    assert merged.phases()["X"] == 8 and merged.description["dropped"] == (shown is None)
    offset = int(re.search(rf"in.json.gz: byte (\d+): {report}", merged.stderr)[1])
    assert text.index(b'{"ph": "i"') <= offset <= text.index(b'"HERE"') + len(written)


def test_a_nul_in_the_name_of_a_group_does_not_cost_the_rank():
    trace = kineto_trace(1, 2)
    trace["distributedInfo"]["pg_config"] = [{"pg_name": "0\0", "ranks": [0, 1]}]
    assert [rank["rank"] for rank in Merged(write("in.json", trace)).description["ranks"]] == [1]


WHOLE = json.dumps(kineto_trace(1, 2, steps=2000)).encode()


@pytest.mark.parametrize(
    ("data", "cause", "keeps_some"),
    [
        (gzip.compress(WHOLE)[:-20000], "gzip stream is cut short", True),
        (WHOLE[:50000], "text ends", True),
        (gzip.compress(WHOLE)[:-8] + bytes(8), "gzip stream is damaged", True),
        (b"", "empty", False),
        (b"<html>", "no JSON", False),
        (gzip.compress(b""), "no trace", False),
        (b'{"schemaVersion": 1, "deviceProp', "text ends", False),
    ],
    ids=range(7),
)
def test_a_broken_file_is_named_and_the_rest_is_kept(data, cause, keeps_some):
    write("in/a-TP-0.trace.json", kineto_trace(0, 2))
    write("in/a-TP-1.trace.json", data)
    for options, status in (([], 1), (["--keep-going"], 0)):
        merged = Merged("in", *options, status=status)
        assert re.search(f"a-TP-1.trace.json: .*{cause}", merged.stderr)
        assert merged.summary["damaged_files"] == ["a-TP-1.trace.json"]
        assert list(merged.ranks) == ([0, 1] if keeps_some else [0])
    # A file that has lost its time base takes its neighbour's.
    assert {merged.named("cudaLaunchKernel", rank)[0]["ts"] for rank in merged.ranks} == {0}
    assert "wall-clock" not in merged.stderr
    rankweave("info", "in", status=1)


def test_events_that_lost_their_time_do_not_stretch_the_trace():
    trace = kineto_trace()
    trace["traceEvents"].append(span("lost", 0, 5))
    merged = Merged(write("in.json", trace))
    assert max(e["ts"] for e in merged.events if "ts" in e) < 4000 and merged.named("lost")


def test_two_ranks_in_one_file_are_pointed_out():
    merged = Merged(write("in.json", "".join(json.dumps(kineto_trace(rank, 2)) for rank in (0, 1))))
    assert "in.json holds several traces" in merged.stderr and merged.phases()["X"] == 16


@pytest.mark.parametrize("name", ["cut.pftrace", "cut.rwv", "cut.json.gz"])
def test_a_trace_of_ours_that_is_cut_short_is_named(name):
    rankweave("merge", write("in.json", kineto_trace(steps=20_000)), "-o", name)
    os.truncate(name, os.path.getsize(name) * 3 // 4)
    merged = Merged(name, status=1)
    assert merged.summary["damaged_files"] == [name] and "cut short" in merged.stderr
    assert 0 < merged.phases()["X"] < 40_000
