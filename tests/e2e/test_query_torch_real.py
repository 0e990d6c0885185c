"""The topics for PyTorch on real traces, against sums that are made here of the files' events."""

import bisect
import functools
import json
import math
from collections import Counter, defaultdict
from typing import NamedTuple

import pytest

from support.foreign import read, real_traces
from support.jobs import rankweave
from support.queries import query, table

WITH_KERNELS = [
    "param/dlrm-8rank/worker1_*",
    "hta/sampled-2rank/*-0.json.gz",
    "hta/single/nccl_data*",
    "hta/single/mi250*",
    "hta/single/event_sync*",
    "tracelens/b200*",
    "tracelens/sglang*",
    "tracelens/vllm*",
]
LATENCY_NS = 30_000


class Slice(NamedTuple):
    start: int
    end: int
    name: str
    category: str
    thread: tuple
    args: dict


def path_of(pattern):
    (path,) = real_traces().glob(pattern)
    return path


@functools.cache
def slices(pattern, *categories):
    found = [
        Slice(
            int(event["ts"] * 1000),
            int((event["ts"] + event["dur"]) * 1000),
            event["name"],
            event["cat"],
            (event["pid"], event["tid"]),
            event["args"],
        )
        for event in events_of(pattern)
        if event["ph"] == "X" and event.get("cat") in categories
    ]
    return sorted(found, key=lambda each: (each.start, -each.end))


@functools.lru_cache(1)
def events_of(pattern):
    return read(path_of(pattern))["traceEvents"]


def launched_work(pattern):
    calls = {c.args["correlation"]: c for c in slices(pattern, "cuda_runtime", "cuda_driver")}
    works = slices(pattern, "kernel", "gpu_memcpy", "gpu_memset")
    return [(work, calls.get(work.args["correlation"])) for work in works]


def innermost(candidates, call):
    begun = bisect.bisect_right(candidates, call.start, key=lambda each: each.start)
    around = (candidates[index] for index in reversed(range(begun)))
    return next((c for c in around if c.thread == call.thread and c.end >= call.end), None)


@pytest.mark.parametrize("pattern", WITH_KERNELS)
def test_operators(pattern):
    expected, operators = Counter(), slices(pattern, "cpu_op")
    for work, call in launched_work(pattern):
        origin = call and (innermost(operators, call) or call)
        shapes = origin and origin.args.get("Input Dims")
        text = None if shapes is None else json.dumps(shapes, separators=(",", ":"))
        expected[origin.name if origin else "(launch not recorded)", text] += work.end - work.start
    found = Counter()
    for name, shapes, total_ns in table("name shapes total_ns", "operators", path_of(pattern)):
        found[name, shapes] += total_ns
    assert found == expected and found


def reasons_of_gap(work, call, since, everything):
    if not call:
        return {"other_idle_ns": work.start - since}
    blocks = work.category != "kernel" and call.end > work.start
    issued = max(since, min(call.start if blocks else call.end, work.start))
    if work.start - issued <= LATENCY_NS:
        return {"cpu_wait_ns" if issued > since else "between_kernels_ns": work.start - since}
    follows = any(
        other.thread != work.thread and other.start <= work.start <= other.end + LATENCY_NS
        for other, _ in everything
    )
    rest = "stream_wait_ns" if follows else "other_idle_ns"
    return {"cpu_wait_ns": issued - since, rest: work.start - issued}


@pytest.mark.parametrize("pattern", WITH_KERNELS)
def test_idle_streams(pattern):
    everything, streams = launched_work(pattern), defaultdict(list)
    for work, call in everything:
        streams[work.args["stream"]].append((work, call))
    rows = {row["stream"]: row for row in query("stream-idle", path_of(pattern))}
    assert rows.keys() == streams.keys()
    for stream, pairs in streams.items():
        expected, since = Counter(), pairs[0][0].start
        for work, call in pairs:
            if work.start > since:
                expected.update(reasons_of_gap(work, call, since, everything))
            since = max(since, work.end)
        expected["idle_ns"] = expected.total()
        expected["busy_ns"] = since - pairs[0][0].start - expected["idle_ns"]
        known = [(work, call) for work, call in pairs if call]
        delays = sorted(max(work.start - call.end, 0) for work, call in known)
        expected["p50_launch_delay_ns"] = delays[math.ceil(len(delays) / 2) - 1]
        starts = [work.start for work, _ in known]
        enqueued = sorted(min(call.start, work.start) for work, call in known)
        expected["max_queue_depth"] = max(
            count - bisect.bisect_left(starts, time) for count, time in enumerate(enqueued, 1)
        )
        assert {column: rows[stream][column] for column in expected} == expected


def test_idle_gpus_agree_with_holistic_trace_analysis():
    published_us = [6419, 6428, 7046, 8145, 8887, 9121, 7051, 8308]
    rows = table("idle_ns", "gpu-idle", path_of("param/dlrm-8rank"))
    assert rows == [(us * 1000,) for us in published_us]


def test_collectives_from_the_arguments_of_kernels():
    pattern, calls = "hta/single/nccl_data*", defaultdict(list)
    for work in slices(pattern, "kernel"):
        if "Collective name" in work.args:
            size = work.args["In msg nelems"] * {"Float": 4, "Long": 8}[work.args["dtype"]]
            calls[work.args["Collective name"]].append((size, work.end - work.start))
    columns = "name comm_name count bytes total_ns best_bus_bytes_per_s"
    # With two ranks, the bus bandwidth of both operations is that of the algorithm.
    assert table(columns, "collectives", path_of(pattern)) == [
        (name, "default_pg", len(each), *map(sum, zip(*each, strict=True)), round(best))
        for name in ("allreduce", "broadcast")
        for each in [calls[name]]
        for best in [max(size * 1e9 / ns for size, ns in each)]
    ]


@pytest.mark.parametrize(
    ("pattern", "timed"), [("hta/sampled-2rank/*-0.json.gz", "nccl"), ("hta/*/rank-34*", "gloo:")]
)
def test_collectives_from_shapes(pattern, timed):
    widths = {"float": 4, "int": 4, "long": 8, "unsigned char": 1, "signed char": 1}
    sizes = [
        math.prod(call.args["Input Dims"][0]) * widths[call.args["Input type"][0]]
        for call in slices(pattern, "user_annotation")
        if call.name.startswith(("nccl:", "gloo:"))
    ]
    category = "kernel" if timed == "nccl" else "user_annotation"
    times = [each.end - each.start for each in slices(pattern, category) if timed in each.name]
    rows = table("count bytes total_ns", "collectives", path_of(pattern))
    assert [sum(column) for column in zip(*rows, strict=True)] == [10, sum(sizes), sum(times)]


def test_memory():
    pattern, pools = "hta/single/df_index*", defaultdict(list)
    events = (event for event in events_of(pattern) if event["name"] == "[memory]")
    for event in sorted(events, key=lambda event: event["ts"]):
        pools["cuda:1" if event["args"]["Device Type"] else "cpu"].append(event["args"])
    columns = "name allocations frees allocated_bytes usage_bytes peak_bytes"
    assert table(columns, "memory", path_of(pattern)) == [
        (
            name,
            sum(each["Bytes"] > 0 for each in changes),
            sum(each["Bytes"] < 0 for each in changes),
            sum(max(each["Bytes"], 0) for each in changes),
            changes[-1]["Total Allocated"],
            max(each["Total Allocated"] for each in changes),
        )
        for name, changes in sorted(pools.items())
    ]
    assert sum(map(len, pools.values())) == 28_010


@pytest.mark.parametrize(
    ("pattern", "topics"),
    [
        ("param/dlrm-8rank", "operators gpu-idle stream-idle launches collectives"),
        ("tracelens/b200*", "operators gpu-idle stream-idle launches collectives frame-times"),
        ("tracelens/sglang*", "operators stream-idle launches frame-times"),
        ("hta/single/df_index*", "memory collectives"),
    ],
)
def test_every_format_gives_the_same_answer(pattern, topics):
    outputs = ["t.json", "t.pftrace", "t.rwv"]
    for output in outputs:
        rankweave("merge", path_of(pattern), "-o", output)
    for topic in topics.split():
        first, *others = (query(topic, output) for output in outputs)
        assert first and all(other == first for other in others), topic


@pytest.mark.parametrize(
    ("pattern", "series", "start"),
    [("tracelens/sglang*", "step", "step["), ("tracelens/vllm*", "execute", "execute_")],
)
def test_the_step_of_a_serving_engine(pattern, series, start):
    (step,) = (each for each in slices(pattern, "user_annotation") if each.name.startswith(start))
    path, length = path_of(pattern), step.end - step.start
    steps = json.loads(rankweave("report", path, "--json").stdout)["steps"]
    assert (steps["name"], steps["count"], steps["max_ns"]) == (series, 1, length)
    assert table("name index duration_ns", "frame-times", path) == [(series, 0, length)]
