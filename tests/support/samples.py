"""Reads the samples and the scheduling of a trace."""

import functools
import os
from typing import NamedTuple

import pytest

from support.build import lacking, program
from support.jobs import TRACE, run, under_rankweave
from support.traces import Trace

SAMPLED = program("sampled")
AT_1_KHZ = ("--sample", 1000)
WITHOUT_PRIVILEGE = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.getuid() == 0)


class Sample(NamedTuple):
    stack: tuple
    time: int
    track: str
    pid: int
    args: dict


class Sampled(Trace):
    @functools.cached_property
    def track_names(self):
        named = (event for event in self.events if event["name"] == "thread_name")
        return {event["tid"]: event["args"]["name"] for event in named}

    @functools.cached_property
    def samples(self):
        return [self._sample(event) for event in self.events if event.get("cat") == "sample"]

    def _sample(self, event):
        frame, time = self._slice_at(event)
        assert frame.start < time < frame.end and frame.name == event["name"]
        stack = []
        while frame:
            stack.insert(0, frame.name)
            frame = frame.parent
        track = self.track_names[event["tid"]]
        return Sample(tuple(stack), time, track, event["pid"], event["args"])

    def rank_of(self, sample):
        return self._rank_of[sample.pid]

    def within(self, function, track=""):
        return [s for s in self.samples if function in s.stack and s.track.startswith(track)]

    def cpu_ms(self, function, track=""):
        return sum(sample.args["cpu_ns"] for sample in self.within(function, track)) / 1e6

    def counter(self, name, series):
        return [e["args"][series] for e in self.events if e["ph"] == "C" and e["name"] == name]

    @property
    def not_measured(self):
        return self.ranks[0].get("not_measured", "")


def about(ms):
    """The sampling timer also runs while the host has taken a virtual CPU away."""
    return pytest.approx(1.2 * ms, rel=0.5)


def sampled(scene, *options, before=(), preload=(), env=None):
    """Runs a scene of sampled.c without MPI. Returns the result and the trace."""
    command = under_rankweave(SAMPLED, scene, options=options or AT_1_KHZ, preload=preload)
    result = run([*before, *command], env)
    return result, Sampled(TRACE)


@functools.cache
def _refusal():
    return sampled("spans", before=WITHOUT_PRIVILEGE)[1].not_measured


def need_perf_events():
    if "context switches" in _refusal():
        lacking(f"perf events ({_refusal()})")
