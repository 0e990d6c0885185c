"""`rankweave query` and `diff` on traces whose figures can be worked out by hand."""

import csv
import io
import json
import os
import random
import statistics
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from support.build import RANKWEAVE
from support.foreign import kineto_trace, span, write
from support.jobs import environment, messages_of, rankweave, run
from support.queries import query, table

US = 1000


def zone(name, start, length, tid=1, cat="span", **args):
    return span(name, start, length, tid=tid, cat=cat, **args)


def point(name, time, cat, phase="i", tid=1, **args):
    return zone(name, time, 0, tid, cat, **args) | {"ph": phase}


def hold(name, start, end, address, shared=False):
    ends = point(name, start, "lock", "b"), point(name, end, "lock", "e")
    ends[1]["args"] = {"address": address, "shared": shared}
    return [event | {"id": start} for event in ends]


def write_ranks(folder, *ranks):
    """Takes each rank's events. The earliest of all must be at 0."""
    names = [point("thread_name", 0, "", "M", tid) for tid in (1, 2, 3)]
    for event, name in zip(names, ("main", "worker", "worker"), strict=True):
        event["args"] = {"name": name}
    for rank, events in enumerate(ranks):
        place = {"rank": rank, "world_size": len(ranks)}
        write(f"{folder}/{rank}.json", {"distributedInfo": place, "traceEvents": names + events})
    return folder


def steps(factor=1):
    return [
        zone("frame", 0, 100, 9, "frame", index=0),
        zone("frame", 100, 200, 9, "frame", index=1),
        zone("step", 0, 90, text="first"),
        zone("work", 10, 20 * factor),
        zone("inner", 12, 5, cat="io", size=3),
        zone("step", 100, 190),
        zone("work", 110, 10),
        zone("work", 130, 60),
        zone("work", 50, 30, tid=2),
        zone("load", 150, 7, tid=3, cat="io"),
    ]


def test_zone_statistics():
    write_ranks("t", steps())
    step, work, load, inner = query("zones", "t")
    assert work == {
        "name": "work",
        "category": "span",
        "count": 4,
        "total_ns": 120 * US,
        "self_ns": 115 * US,
        "mean_ns": 30 * US,
        "min_ns": 10 * US,
        "max_ns": 60 * US,
        "stddev_ns": 18708,  # the root of (400 + 100 + 0 + 900) / 4
        "p50_ns": 20 * US,
        "p90_ns": 60 * US,
        "p99_ns": 60 * US,
        "kept_count": None,
    }
    assert (step["total_ns"], step["self_ns"], step["stddev_ns"]) == (280 * US, 190 * US, 50 * US)
    assert (load["name"], inner["name"], inner["stddev_ns"]) == ("load", "inner", 0)


def test_statistics_agree_with_pythons():
    generator, events, lengths = random.Random(8), [], defaultdict(list)
    for now in range(3000):
        name, ns = str(int(generator.expovariate(0.3))), generator.randrange(1, 400)
        lengths[name].append(ns)
        events.append(zone(name, now, ns / US))
    rows = query("zones", write_ranks("t", events))
    assert len(rows) == len(lengths)
    for row in rows:
        values = sorted(lengths[row["name"]])
        assert abs(row["mean_ns"] - statistics.mean(values)) <= 0.5
        assert abs(row["stddev_ns"] - statistics.pstdev(values)) <= 0.5
        for percent in (50, 90, 99):
            assert row[f"p{percent}_ns"] == values[-(-len(values) * percent // 100) - 1]

    # These are more rows than a table holds at once.
    every = query("occurrences", "t")
    assert len(every) == 3000
    longest = query("occurrences", "t", "--sort", "-duration", "--limit", 40)
    assert longest == sorted(every, key=lambda row: -row["duration_ns"])[:40]
    assert query("occurrences", "t", "--limit", 1500) == every[:1500]
    assert len(rankweave("query", "occurrences", "t").stdout.splitlines()) == 3001


def test_the_number_of_cores_changes_no_answer():
    generator = random.Random(9)
    names = ["a", 'b "c"', "d,e", "é" * 3000]
    ranks = [
        [
            zone(generator.choices(names, [99, 99, 99, 1])[0], now, generator.random(), i=now)
            for now in range(4000)
        ]
        for _ in range(5)
    ]
    write_ranks("t", *ranks)
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0)), RANKWEAVE]
    for words in "zones", "zones --by rank", "zones --by thread", "occurrences":
        for form in "--json", "--csv":
            command = ["query", *words.split(), "t", form]
            assert rankweave(*command).stdout == run([*one_core, *command]).stdout
    rows = csv.DictReader(io.StringIO(rankweave("query", "occurrences", "t", "--csv").stdout))
    assert [(row["name"], json.loads(row["args"])) for row in rows] == [
        (event["name"], event["args"]) for events in ranks for event in events
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--root", {"step": 280, "work": 30, "load": 7}),
        ("--parent step", {"work": 90}),
        ("--parent w*", {"inner": 5}),
        ("--frame 0", {"step": 90, "work": 50, "inner": 5}),
        ("--frame frame:1 --thread main", {"step": 190, "work": 70}),
        ("--from 12us --to 110us", {"inner": 5, "work": 30, "step": 190}),
        ("--thread worker", {"work": 30}),
        ("--thread worker?#2", {"load": 7}),
        ("--category io", {"inner": 5, "load": 7}),
        ("--name load --name st*", {"step": 280, "load": 7}),
        ("--name nothing", {}),
    ],
)
def test_filters(options, expected):
    rows = query("zones", write_ranks("t", steps()), *options.split())
    assert {row["name"]: row["total_ns"] / US for row in rows} == expected


def test_places():
    write_ranks("t", *([zone("a", 0, 1 << rank), zone("a", 0, 100, tid=2)] for rank in range(4)))

    def totals(options, *columns):
        rows = query("zones", "t", "--layout", "tp=2,pp=2", *options.split())
        return [(*(row[column] for column in columns), row["total_ns"] // US) for row in rows]

    assert totals("--thread main --by pp", "pp") == [(1, 12), (0, 3)]
    assert totals("--thread main --where pp=1,tp=0") == [(4,)]
    assert totals("--thread main --where tp=1 --ranks 0-1,3 --by rank --sort rank", "rank") == [
        (1, 2),
        (3, 8),
    ]
    assert totals("--where tp=0,tp=1 --by thread", "thread") == [("worker", 400), ("main", 15)]
    assert totals("--where pp=0 --by tp,thread --limit 3", "tp", "thread") == [
        (0, "worker", 100),
        (1, "worker", 100),
        (1, "main", 2),
    ]


def test_occurrences_frames_threads_and_counts():
    write_ranks("t", steps(), [])
    assert query("occurrences", "t", "--name", "inner") == [
        {
            "rank": 0,
            "thread": "main",
            "name": "inner",
            "category": "io",
            "start_ns": 12 * US,
            "duration_ns": 5 * US,
            "self_ns": 5 * US,
            "depth": 2,
            "parent": "work",
            "unfinished": False,
            "text": None,
            "args": {"size": 3},
        }
    ]
    assert table("text self_ns", "occurrences", "t", "--name", "step") == [
        ("first", 70 * US),
        (None, 120 * US),
    ]
    assert table("name count mean_ns max_ns", "frames", "t") == [("frame", 2, 150 * US, 200 * US)]
    assert table("index start_ns end_ns", "frame-times", "t") == [
        (0, 0, 100 * US),
        (1, 100 * US, 300 * US),
    ]
    assert table("thread tid zones busy_ns last_ns", "threads", "t", "--thread", "[mw]*") == [
        ("main", 1, 6, 280 * US, 290 * US),
        ("worker", 2, 1, 30 * US, 80 * US),
        ("worker #2", 3, 1, 7 * US, 157 * US),
    ]
    assert table("rank zones frames last_ns", "capture", "t")[0] == (0, 8, 2, 300 * US)
    assert table("zones last_ns", "capture", "t", "--name", "nothing")[0] == (0, None)


def test_gpu_zones_and_pytorch_steps():
    trace = kineto_trace()
    start = trace["traceEvents"][0]["ts"]
    trace["traceEvents"] += [
        span("ProfilerStep#7", start, 1900, cat="user_annotation"),
        span("sync", start + 50, 1500, 0, 7, "gpu_user_annotation"),
    ]
    write("t.json", trace)
    kernel, lengths = "ncclDevKernel_AllReduce", [400 * US, 363 * US, 326 * US, 289 * US]
    assert table("name count total_ns self_ns", "gpu-zones", "t.json") == [
        ("sync", 1, 1500 * US, 1500 * US - sum(lengths[:2])),
        (kernel, 4, sum(lengths), sum(lengths)),
    ]
    for options in (("--parent", "sync"), ("--frame", 7, "--category", "kernel")):
        rows = query("gpu-occurrences", "t.json", *options)
        assert [row["duration_ns"] for row in rows] == lengths[:2]
    assert table("process zones busy_ns", "gpu-contexts", "t.json") == [("GPU 0", 4, sum(lengths))]
    assert table("name", "zones", "t.json") == [("ProfilerStep#7",), ("cudaLaunchKernel",)]
    assert table("name index duration_ns", "frame-times", "t.json") == [
        ("ProfilerStep", 7, 1900 * US)
    ]


def test_counters():
    first = [point("c", time, "counter", "C", x=x, y=1) for time, x in ((0, 4), (9, -1.5))]
    first.append(point("c", 3, "counter", "C", x=100) | {"id": 7})
    write_ranks("t", first, [point("c", 5, "counter", "C", x="8", note="text")])
    assert table("series count min max mean sum first last", "counters", "t") == [
        ("x", 3, -1.5, 8, 3.5, 10.5, 4, -1.5),
        ("x [7]", 1, *[100] * 6),
        ("y", 2, 1, 1, 1, 2, 1, 1),
    ]
    assert table("time_ns series value", "counter-samples", "t", "--ranks", 1) == [(5 * US, "x", 8)]


def test_memory():
    def events(*changes):
        return [
            point("pool", 10 * i, "memory", tid=tid, address=address, **{kind: size})
            for i, (tid, address, kind, size) in enumerate(changes)
        ]

    write_ranks(
        "t",
        events(
            (1, "0xa", "allocated", 100),
            (2, "0xb", "allocated", 50),
            (2, "0xa", "freed", 100),
            (1, "0xc", "allocated", 7),
            (1, "0xc", "allocated", 9),
            (1, "0xd", "freed", 0),
        ),
        events((1, "0xa", "allocated", 120)),
    )
    columns = "allocations frees allocated_bytes usage_bytes peak_bytes leaks leaked_bytes"
    assert table(columns, "memory", "t") == [(5, 2, 286, 179, 150, 3, 179)]
    assert table(columns, "memory", "t", "--ranks", 0, "--by", "thread") == [
        (3, 2, 116, 9, 100, 1, 9),
        (1, 0, 50, 50, 50, 1, 50),
    ]
    assert table(columns, "memory", "t", "--ranks", 0, "--from", "15us", "--to", "35us") == [
        (1, 1, 7, 57, 150, 0, 0)
    ]
    assert table("rank thread address bytes", "leaks", "t") == [
        (0, "worker", "0xb", 50),
        (0, "main", "0xc", 9),
        (1, "main", "0xa", 120),
    ]
    assert table("event address bytes", "memory-events", "t", "--thread", "worker") == [
        ("allocated", "0xb", 50),
        ("freed", "0xa", 100),
    ]


def test_locks():
    def wait(start, length, address, shared=False, **more):
        return zone("m", start, length, 2, "lock_wait", address=address, shared=shared, **more)

    events = [*hold("m", 0, 20, "0x1"), wait(5, 16, "0x1")]
    events += [*hold("m", 30, 40, "0x1"), wait(35, 6, "0x2")]
    events += [*hold("m", 50, 60, "0x1", True), wait(58, 3, "0x1", True)]
    events += [*hold("m", 70, 80, "0x1", True), wait(72, 9, "0x1")]
    events += [wait(85, 1, "0x1"), wait(90, 2, "0x1", gave_up=True)]
    assert query("locks", write_ranks("t", events)) == [
        {
            "name": "m",
            "waits": 6,
            "contended": 3,
            "gave_up": 1,
            "wait_ns": 37 * US,
            "contended_wait_ns": 27 * US,
            "max_wait_ns": 16 * US,
            "holds": 4,
            "shared_holds": 2,
            "hold_ns": 50 * US,
            "max_hold_ns": 20 * US,
        }
    ]
    waits = query("lock-waits", "t", "--thread", "worker")
    assert [row["contended"] for row in waits] == [True, False, False, True, False, True]


def output_bytes(*arguments):
    command = [RANKWEAVE, *arguments]
    return subprocess.run(command, env=environment(), capture_output=True, check=True).stdout


def test_names_stay_text():
    shown = {
        "=1+1": "'=1+1",
        "+a": "'+a",
        "-a": "'-a",
        "  @a": "'  @a",
        "\uff1d1": "'\uff1d1",
        "a;=1": "a;'=1",
        'a;"=1': "a;'\"=1",
        "\t=1": "?=1",
        'x",=1\r\n=2': 'x",=1??=2',
        "\x1b[2J\x9b2J\x7f\u202e": "?[2J?2J??",
        "%s%n \u00e9": "%s%n \u00e9",
    }
    write_ranks("t", [zone(name, i, 0.5, text=name) for i, name in enumerate(shown)])
    assert table("name text", "occurrences", "t") == [(name, name) for name in shown]
    text = output_bytes("query", "occurrences", "t", "--csv").decode()
    assert text.count("\r\n") == text.count("\n") == len(shown) + 1
    rows = csv.DictReader(io.StringIO(text, newline=""), strict=True)
    assert [row["name"] for row in rows] == list(shown.values())
    for command in (("query", "occurrences", "t"), ("diff", "t", "t")):
        for options in ((), ("--csv",), ("--json",)):
            text = output_bytes(*command, *options).decode()
            assert not set(text.replace("\r\n", "")) & set("\x1b\x9b\x7f\r\t")


def test_the_text_table():
    write_ranks("t", [zone("\u00e9" * 70, 0, 1500), zone("b", 2000, 0.02)])
    assert rankweave("query", "locations", "t").stdout.splitlines() == [
        "name" + " " * 56 + "  category  count   total",
        "b" + " " * 59 + "  span          1   20 ns",
        "\u00e9" * 57 + "...  span          1  1.5 ms",
    ]
    assert output_bytes("query", "logs", "t", "--csv") == b"rank,thread,time_ns,level,text\r\n"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("query", 2, "gpu-contexts"),
        ("query nonsense t", 2, "gpu-contexts"),
        ("query zones", 2, "needs an input"),
        ("query zones absent", 1, "absent"),
        ("query zones t --sort size", 2, "the columns are name, category"),
        ("query zones t --where xp=1", 2, "such as pp=1"),
        ("query zones t --where pp", 2, "such as pp=1"),
        ("query zones t --where pp=1", 1, "no rank is selected"),
        ("query zones t --by node", 2, "use rank, host"),
        ("query zones t --frame 2", 1, "has that frame"),
        ("query zones t --limit 0", 2, "from 1"),
        ("query zones t --from 2s --to 1s", 2, "later than"),
        ("query logs t --by rank", 2, "is a listing"),
        ("query logs t --root", 2, "for zones"),
        ("diff t --a-ranks 0", 2, "two inputs"),
        ("diff t absent", 1, "absent"),
        ("diff t t --measure median", 2, "p50"),
        ("diff t t --max-increase step", 2, "a percentage"),
        ("diff t t --max-increase stpe=5", 1, "matches 'stpe'"),
    ],
)
def test_mistakes_are_named(words, status, message):
    write_ranks("t", steps())
    result = rankweave(*words.split(), "--json", status=status)
    assert message in result.stderr and not result.stdout


def test_damage_is_named_and_the_rest_is_answered():
    lengths = random.Random(1)
    write_ranks("t", [zone("a", time, lengths.random() / 2) for time in range(5000)], steps())
    rankweave("merge", "t", "-o", "t.rwv")
    data = bytearray(Path("t.rwv").read_bytes())
    data[len(data) // 2] ^= 0xFF
    Path("t.rwv").write_bytes(data)
    result = rankweave("query", "zones", "t.rwv", "--json", status=1)
    assert "damaged block" in result.stderr and json.loads(result.stdout)


def diff(*arguments, status=0):
    result = rankweave("diff", *arguments, "--json", status=status)
    return json.loads(result.stdout), messages_of(result)


def test_diff():
    before, after = [*steps(), zone("old", 400, 50)], [*steps(2), zone("new", 400, 4)]
    rows, _ = diff(write_ranks("a", before), write_ranks("b", after))
    assert [tuple(row.values()) for row in rows[:4]] == [
        ("old", "span", 1, 0, 50 * US, 0, -50 * US, -100, "a", None),
        ("work", "span", 4, 4, 120 * US, 140 * US, 20 * US, 100 / 6, None, None),
        ("new", "span", 0, 1, 0, 4 * US, 4 * US, None, "b", None),
        ("inner", "io", 1, 1, 5 * US, 5 * US, 0, 0, None, None),
    ]
    assert diff(write_ranks("both", before, after), "--a-ranks", 0, "--b-ranks", 1)[0] == rows
    for measure, name, change in (("self", "step", -20), ("p50", "work", 10), ("mean", "work", 5)):
        (row,), _ = diff("a", "b", "--measure", measure, "--name", name)
        assert row["change_ns"] == change * US
    sides = (write_ranks(f"p{n}", [zone(f"ProfilerStep#{n}", 0, n)]) for n in (3, 5))
    assert [(row["name"], row["change_ns"]) for row in diff(*sides)[0]] == [
        ("ProfilerStep", 2 * US)
    ]


@pytest.mark.parametrize(
    ("options", "broken"),
    [
        ("--max-increase 16", ["work", "new"]),
        ("--max-increase 17%", ["new"]),
        ("--max-increase 16 --noise 4us", ["work"]),
        ("--max-increase 16 --noise 20us", []),
        ("--max-increase w*=16.5", ["work"]),
        ("--max-increase work=20 --max-increase 1 --noise 5us", []),
        ("--max-increase step=0", []),
    ],
)
def test_limits_of_diff(options, broken):
    sides = write_ranks("a", steps()), write_ranks("b", [*steps(2), zone("new", 400, 4)])
    rows, messages = diff(*sides, *options.split(), "--table=zones", status=int(bool(broken)))
    assert [row["name"] for row in rows if row["over_limit"]] == broken
    assert [message.split("'")[1] for message in messages] == broken
