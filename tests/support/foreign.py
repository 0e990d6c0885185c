"""Makes traces as PyTorch's profiler writes them, and reads merged ones with exact times."""

import gzip
import json
from collections import Counter
from decimal import Decimal
from pathlib import Path

from support.build import SOURCE, lacking
from support.jobs import rankweave
from support.traces import TIME_ZERO

BASE_NS = 1_767_189_312_000_000_000
START_US = 5_000_000_000
CPU_PID = 4321


def span(name, start, length, pid=CPU_PID, tid=1, cat="cpu_op", **args):
    event = {"ph": "X", "cat": cat, "name": name, "pid": pid, "tid": tid}
    return event | {"ts": start, "dur": length, "args": args}


def kineto_trace(rank=0, world_size=1, steps=4, clock=lambda time: time, step_us=1000):
    """In each step a launch starts an all-reduce, which all ranks leave together. `clock` turns
    true microseconds into the rank's."""
    events = [
        {"ph": "M", "name": name, "pid": pid, "tid": 0, "ts": clock(START_US), "args": args}
        for pid, labels in ((CPU_PID, "CPU"), (0, "GPU 0"))
        for name, args in (
            ("process_name", {"name": "python3"}),
            ("process_labels", {"labels": labels}),
            ("process_sort_index", {"sort_index": pid or 5_000_000}),
        )
    ]
    for step in range(steps):
        now = START_US + step * step_us
        start, end = clock(now + 100 + 37 * ((rank + step) % 8)), clock(now + 500)
        flow = {"cat": "ac2g", "name": "ac2g", "id": step}
        events += [
            span("cudaLaunchKernel", clock(now), 10, cat="cuda_runtime", correlation=step),
            span("ncclDevKernel_AllReduce", start, end - start, 0, 7, "kernel", correlation=step),
            {"ph": "s", "pid": CPU_PID, "tid": 1, "ts": clock(now), **flow},
            {"ph": "f", "bp": "e", "pid": 0, "tid": 7, "ts": start, **flow},
        ]
    return {
        "schemaVersion": 1,
        "deviceProperties": [{"id": 0, "name": f"GPU of {rank}"}],
        "distributedInfo": {"rank": rank, "world_size": world_size},
        "traceEvents": events,
        "baseTimeNanoseconds": BASE_NS,
    }


def write(path, trace):
    """Takes bytes, text or an object."""
    data = trace if isinstance(trace, (bytes, str)) else json.dumps(trace)
    data = data.encode() if isinstance(data, str) else data
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(gzip.compress(data, 1) if str(path).endswith(".gz") else data)
    return path


def read(path):
    data = Path(path).read_bytes()
    return json.loads(gzip.decompress(data) if data[:1] == b"\x1f" else data, parse_float=Decimal)


def real_traces():
    folder = SOURCE.parent / "shared" / "traces"
    return folder if folder.is_dir() else lacking(folder)


class Merged:
    """The result of a merge. Each event has gained its `rank`."""

    def __init__(self, *arguments, status=0):
        result = rankweave("merge", *arguments, "-o", "out.json", "--json", status=status)
        self.stderr, self.summary = result.stderr, json.loads(result.stdout)
        self.document = read("out.json")
        self.description = self.document["metadata"]["rankweave"]
        self.ranks = {rank["rank"]: rank for rank in self.description["ranks"]}
        self.labels = {number: rank["label"] for number, rank in self.ranks.items()}
        rank_of = {
            process["pid"]: number
            for number, rank in self.ranks.items()
            for process in (rank, *rank["subprocesses"])
        }
        events = (event for event in self.document["traceEvents"][1:] if event != TIME_ZERO)
        self.events = [event | {"rank": rank_of[event["pid"]]} for event in events]

    def named(self, name, rank=None):
        found = [e for e in self.events if e.get("name") == name and rank in (None, e["rank"])]
        return sorted(found, key=lambda event: event.get("ts", 0))

    def unix_ns(self, event):
        return self.description["unix_time_ns"] + int(event["ts"] * 1000)

    def phases(self):
        return Counter(event["ph"] for event in self.events)
