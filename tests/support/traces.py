"""Reads a JSON trace with Python's own parsers, and checks what must hold for every trace."""

import bisect
import json
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

TIME_ZERO = {"ph": "i", "name": "time 0", "cat": "rankweave", "s": "g", "ts": 0}


@dataclass
class Slice:
    rank: int
    tid: int
    name: str
    category: str
    start: int
    end: int
    args: dict
    parent: "Slice" = field(default=None, repr=False)

    @property
    def duration(self):
        return self.end - self.start


@dataclass
class Arrow:
    """`source` is the sending call or its "sent" marker; `target` is a "received" marker."""

    source: Slice
    target: Slice
    sent: int
    received: int


def _nanoseconds(microseconds):
    return round(microseconds * 1000)


def text_of(path):
    data = Path(path).read_bytes()
    if not str(path).endswith(".gz"):
        return data.decode()
    # Older Perfetto reads only the first member of a gzip file.
    member = zlib.decompressobj(wbits=31)
    text = member.decompress(data)
    assert member.eof and not member.unused_data
    return text.decode()


class Trace:
    """Times are integer nanoseconds. `slices` are in order of rank, thread and start."""

    def __init__(self, path):
        self.path = Path(path)
        document = json.loads(text_of(path))
        self.events = [event for event in document["traceEvents"] if event != TIME_ZERO]
        self.description = document["metadata"]["rankweave"]
        self.ranks = {rank["rank"]: rank for rank in self.description["ranks"]}
        self._rank_of = {
            process["pid"]: rank["rank"]
            for rank in self.description["ranks"]
            for process in (rank, *rank["subprocesses"])
        }
        self.process_names = self._metadata("process_name", "name")
        self.sort_indexes = self._metadata("process_sort_index", "sort_index")
        self._read_slices()
        self._read_arrows()
        assert len(self.arrows) == self.description["messages"]
        others = sum(event["ph"] not in "XMestf" for event in self.events)
        slices = sum(s.category != "message" for s in self.slices)
        assert slices + others == self.description["events"]

    def _metadata(self, name, key):
        return {
            self._rank_of[event["pid"]]: event["args"][key]
            for event in self.events
            if event["ph"] == "M"
            and event["name"] == name
            and event["pid"] == self.ranks[self._rank_of[event["pid"]]]["pid"]
        }

    def _read_slices(self):
        self.slices = []
        for event in (event for event in self.events if event["ph"] == "X"):
            start = _nanoseconds(event["ts"])
            end = start + _nanoseconds(event["dur"])
            assert 0 <= start <= end
            rank, args = self._rank_of[event["pid"]], event.get("args", {})
            self.slices.append(
                Slice(rank, event["tid"], event["name"], event["cat"], start, end, args)
            )
        self.slices.sort(key=lambda s: (s.rank, s.tid, s.start, -s.end))
        self._tracks = defaultdict(list)
        for current in self.slices:
            track = self._tracks[current.tid]
            outer = track[-1] if track else None
            while outer and outer.end <= current.start:
                outer = outer.parent
            assert not outer or outer.start < current.start <= current.end < outer.end, current
            current.parent = outer
            track.append(current)
        self._starts = {tid: [s.start for s in track] for tid, track in self._tracks.items()}

    def _slice_at(self, event):
        time, tid = _nanoseconds(event["ts"]), event["tid"]
        found = self._tracks[tid][bisect.bisect_right(self._starts[tid], time) - 1]
        while found.end < time and found.parent:
            found = found.parent
        assert found.start <= time <= found.end, event
        return found, time

    def _read_arrows(self):
        messages = [event for event in self.events if event.get("cat") == "mpi"]
        starts = [event for event in messages if event["ph"] == "s"]
        unused = {event["id"]: event for event in starts}
        assert len(unused) == len(starts)
        self.arrows = []
        for event in (event for event in messages if event["ph"] == "f"):
            source, sent = self._slice_at(unused.pop(event["id"]))
            target, received = self._slice_at(event)
            assert sent < received
            self.arrows.append(Arrow(source, target, sent, received))

    def named(self, name, rank=None):
        return [s for s in self.slices if s.name == name and rank in (None, s.rank)]

    def counts(self, rank=None):
        return Counter(s.name for s in self.slices if rank in (None, s.rank))

    def assert_complete(self):
        for loss in ("dropped", "unmatched_messages", "unordered_messages", "damaged_blocks"):
            assert self.description[loss] == 0, loss
        assert self.description["missing_ranks"] == []
