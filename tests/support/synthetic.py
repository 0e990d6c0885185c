"""Writes MPI traces whose times are chosen by hand. Times are in microseconds."""

import json
from collections import Counter
from pathlib import Path

from support.jobs import rankweave

TICK = 0.002


class Synthetic:
    """All ranks leave MPI_Init at time 0."""

    def __init__(self, ranks, clock_error_us=0, hosts=None, has_mpi=True):
        self.ranks, self.clock_error_us, self.hosts = ranks, clock_error_us, hosts
        self.events, self.flows, self.collectives = [], 0, Counter()
        self.tracks, self.facts = set(), [{} for _ in range(ranks)]
        self.comms = {}  # the members of those other than the world, by id
        for rank in range(ranks if has_mpi else 0):
            self.call(rank, "Init", -10, 0)

    def add(self, rank, phase, name, category, time, **fields):
        place = {"pid": 1000 + rank, "tid": 1000 + rank, "ts": round(time + 10, 3)}
        self.events.append({"ph": phase, "name": name, "cat": category, **place, **fields})

    def span(self, rank, name, start, end, category="span", **args):
        self.add(rank, "X", name, category, start, dur=round(end - start, 3), args=args)

    def call(self, rank, name, start, end, **args):
        self.span(rank, f"MPI_{name}", start, end, "mpi", **args)

    def transfer(self, rank, name, start, end, peer, size=8):
        self.call(rank, name, start, end, comm="world", peer=peer, tag=0, bytes=size)

    def arrow(self, sender, call_start, receiver, call_end, size=8):
        self.flows += 1
        envelope = {"comm": "world", "peer": sender, "tag": 0, "bytes": size}
        self.add(sender, "s", "message", "mpi", call_start + TICK, id=self.flows)
        self.span(receiver, "received", call_end - TICK, call_end - TICK, "message", **envelope)
        self.add(receiver, "f", "message", "mpi", call_end - TICK, id=self.flows, bp="e")

    def message(self, sender, send, receiver, receive, size=8):
        """`send` and `receive` are the start and end of blocking calls."""
        self.transfer(sender, "Send", *send, receiver, size)
        self.transfer(receiver, "Recv", *receive, sender, size)
        self.arrow(sender, send[0], receiver, receive[1], size)

    def collective(self, name, times, root=None, size=8, comm="world"):
        """`times` has each member's start and end, as a list or by rank."""
        for rank, extent in times.items() if isinstance(times, dict) else enumerate(times):
            args = {"comm": comm} | ({} if root is None else {"root": root})
            self.call(rank, name, *extent, **args, bytes=size, collective=self.collectives[comm])
        self.collectives[comm] += 1

    def _track(self, rank, kind):
        tid = 1000 + rank + {"samples": 100_000, "scheduling": 200_000}[kind]
        name = {"name": f"main 77 {kind}", "track": True}
        if tid not in self.tracks:
            self.tracks.add(tid)
            self.add(rank, "M", "thread_name", "", -10, tid=tid, args=name)
        return tid

    def samples(self, rank, start, count, stack, **counters):
        """One a microsecond. `stack` is "main;solve;sin@libm.so.6": the default image is app."""
        tid, frames = self._track(rank, "samples"), stack.split(";")
        for depth, frame in enumerate(frames):
            name, _, image = frame.partition("@")
            source = {} if image else {"function": name, "file": "/src/app.c", "line": len(name)}
            args = source | {"image": f"/lib/{image or 'app'}"}
            extent = round(count - 2 * depth * TICK - TICK, 3)
            self.add(rank, "X", name, "stack", start + depth * TICK, tid=tid, dur=extent, args=args)
        for index in range(count):
            place = {"file": "/src/app.c", "line": 100 + index % 2} if source else {}
            args = place | {"cpu_ns": 1000} | counters
            self.add(rank, "i", name, "sample", start + index + 0.5, tid=tid, s="t", args=args)

    def state(self, rank, name, start, end, **args):
        tid = self._track(rank, "scheduling")
        self.add(rank, "X", name, "scheduling", start, tid=tid, dur=end - start, args=args)

    def write(self, ends, path="t.json", finished=True):
        """`ends` says when the ranks call MPI_Finalize."""
        ends = ends if isinstance(ends, list) else [ends] * self.ranks
        for rank, end in enumerate(ends):
            if end is not None:
                self.call(rank, "Finalize", end, max(filter(None, ends)) + 10)
        clock = {"error_ns": self.clock_error_us * 1000}
        ranks = [
            {"rank": rank, "pid": 1000 + rank, "finished": finished, "clock": clock}
            | {"host": self.hosts[rank] if self.hosts else "node"}
            | self.facts[rank]
            for rank in range(self.ranks)
        ]
        comms = {"world": [{"first": 0, "stride": 1, "count": self.ranks}]} | {
            comm: [{"first": rank, "stride": 1, "count": 1} for rank in group]
            for comm, group in self.comms.items()
        }
        description = {
            "format": 1,
            "world_size": self.ranks,
            "clock_error_ns": clock["error_ns"],
            "ranks": ranks,
            "communicators": [{"id": id, "name": None, "members": m} for id, m in comms.items()],
        }
        trace = {"traceEvents": self.events, "metadata": {"rankweave": description}}
        Path(path).write_text(json.dumps(trace))
        return path


def report_on(*arguments, **how):
    return json.loads(rankweave("report", *arguments, "--json", **how).stdout)
