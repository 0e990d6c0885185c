"""Judges the times in a trace of programs/clock_probe.c.

A trace claims to show every event on rank 0's clock. The true time of a probe is therefore what
rank 0's clock, skew included, read at that moment. The cycle counter, which all test hosts share,
says which moment that was: rank 0's own probes pair the counter with its clock, and are
interpolated. Nothing that rankweave measured enters the truth.
"""

import bisect
import gzip
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A probe whose counter readings are further apart was interrupted, and its moment is unknown.
WIDEST_PROBE_NS = 2000


@dataclass
class Probe:
    counter: int
    counter_width: int
    local_ns: int
    trace_ns: int


def percentile(values: Sequence[float], percent: float) -> float:
    return sorted(values)[min(int(len(values) * percent / 100), len(values) - 1)]


def on_line(x: int, first: tuple[int, int], second: tuple[int, int]) -> int:
    return first[1] + (x - first[0]) * (second[1] - first[1]) // (second[0] - first[0])


class Judge:
    """Reads a trace and the probes.RANK files of the current folder."""

    def __init__(self, path: str | Path) -> None:
        document = json.loads(gzip.decompress(Path(path).read_bytes()))
        self.description: dict[str, Any] = document["metadata"]["rankweave"]
        self.clocks = {rank["rank"]: rank["clock"] for rank in self.description["ranks"]}
        rank_of = {rank["pid"]: rank["rank"] for rank in self.description["ranks"]}
        self._slices: dict[tuple[int, str], list[tuple[int, int]]] = defaultdict(list)
        for event in document["traceEvents"]:
            if event["ph"] == "X":
                start, duration = round(event["ts"] * 1000), round(event["dur"] * 1000)
                self._slices[rank_of[event["pid"]], event["name"]].append((start, duration))

        every = {rank: self._read_probes(rank) for rank in self.clocks}
        first, last = every[0][0], every[0][-1]
        ns_per_tick = (last.local_ns - first.local_ns) / (last.counter - first.counter)
        self.probes = {
            rank: [p for p in probes if p.counter_width * ns_per_tick <= WIDEST_PROBE_NS]
            for rank, probes in every.items()
        }
        self.judged_share = sum(map(len, self.probes.values())) / sum(map(len, every.values()))
        self._reference = [(probe.counter, probe.local_ns) for probe in self.probes[0]]
        # Rank 0's times are only shifted to start near 0, and at most moved later by repair.
        self._origin_ns = max(probe.local_ns - probe.trace_ns for probe in self.probes[0])

    def _read_probes(self, rank: int) -> list[Probe]:
        rows = [map(int, line.split()) for line in Path(f"probes.{rank}").read_text().splitlines()]
        return [
            Probe((before + after) // 2, after - before, local_ns, start)
            for (before, local_ns, after), (start, _) in zip(
                rows, self._slices[rank, "probe"], strict=True
            )
        ]

    def _errors(self, claim: Callable[[int, Probe], int]) -> list[int]:
        """Leaves out the ranks on rank 0's clock, which would flatter the figures."""
        errors = []
        for rank, probes in self.probes.items():
            for probe in probes if self.clocks[rank]["same_as_rank"] else []:
                after = bisect.bisect(self._reference, (probe.counter, 0))
                if 0 < after < len(self._reference):
                    truth = on_line(probe.counter, *self._reference[after - 1 : after + 1])
                    errors.append(abs(claim(rank, probe) - truth))
        return errors

    def errors(self) -> list[int]:
        """Of the times in the trace, in ns."""
        return self._errors(lambda _, probe: probe.trace_ns + self._origin_ns)

    def markers(self, rank: int) -> list[tuple[int, int]]:
        """Local time and the middle of the measured offset."""
        return [
            (time + self._origin_ns - applied, (low + high) // 2)
            for time, low, high, applied in self.clocks[self.clocks[rank]["same_as_rank"]]["markers"]
        ]

    def errors_of_offset_only(self) -> list[int]:
        """Had only the marker at MPI_Init been used."""
        offsets = {rank: self.markers(rank)[0][1] for rank in self.clocks}
        return self._errors(lambda rank, probe: probe.local_ns + offsets[rank])

    def errors_of_two_markers(self) -> list[int]:
        """Had a line been drawn from the first marker to the last."""
        ends = {rank: (self.markers(rank)[0], self.markers(rank)[-1]) for rank in self.clocks}
        return self._errors(lambda rank, p: p.local_ns + on_line(p.local_ns, *ends[rank]))

    def resync_times(self, rank: int) -> tuple[list[int], int]:
        """The length of each re-sync, and of the run from the first step to the last."""
        start, end = self._slices[rank, "step"][0][0], sum(self._slices[rank, "step"][-1])
        syncs = self._slices[rank, "clock sync"]
        return [duration for time, duration in syncs if start < time < end], end - start

    def resync_share(self) -> float:
        """Of the rank that spent most."""
        return max(sum(syncs) / run for syncs, run in map(self.resync_times, self.clocks))
