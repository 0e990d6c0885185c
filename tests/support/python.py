"""Runs scripts that use the build's Python package."""

import json
import textwrap
from pathlib import Path

from support.build import BUILD, SOURCE, lacking
from support.jobs import preloading, run
from support.traces import text_of

PACKAGES = BUILD / "python"
OPTIONAL = SOURCE / "tools" / "python" / "rankweave_optional.py"
ENVIRONMENT = {"PYTHONPATH": PACKAGES, "PYTHONDONTWRITEBYTECODE": 1, "PYTHONMALLOC": "malloc_debug"}
PRELUDE = "import contextlib, json, os, sys, threading; import rankweave as rw\n"


def interpreter():
    note = PACKAGES / "interpreter.txt"
    return note.read_text() if note.exists() else lacking("Python's headers")


def script_command(source, prelude=PRELUDE):
    """Writes script.py. Warnings are errors in it."""
    Path("script.py").write_text(prelude + textwrap.dedent(source))
    return [interpreter(), "-X", "dev", "-W", "error", "script.py"]


def run_script(source, *arguments, prelude=PRELUDE, env=None, status=0):
    command = [*preloading(), *script_command(source, prelude), *arguments]
    result = run(command, {**ENVIRONMENT, **(env or {})}, status)
    assert status != 0 or "Traceback" not in result.stderr, result.stderr
    return result


def record(source, *arguments):
    """The events of a script that is traced from its start to its exit."""
    run_script(source, *arguments, prelude=PRELUDE.replace("\n", "; rw.enable('t.json')\n"))
    return Events("t.json")


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


class Events:
    def __init__(self, path):
        document = json.loads(text_of(path), parse_constant=_refuse)
        self.description = document["metadata"]["rankweave"]
        self.all = sorted(document["traceEvents"], key=lambda event: event.get("ts", 0))
        assert self.description["dropped"] == 0

    def of(self, phases, name=None):
        return [e for e in self.all if e["ph"] in phases and name in (None, e.get("name"))]

    def one(self, name, phases="X"):
        (event,) = self.of(phases, name)
        return event

    def names(self, phases="X"):
        return [event["name"] for event in self.of(phases)]

    def args(self, name, phases="X"):
        return [without_source(event.get("args", {})) for event in self.of(phases, name)]

    def label(self, event, kind):
        """The name of an event's "process" or "thread"."""
        key = "pid" if kind == "process" else "tid"
        (name,) = (e["args"]["name"] for e in self.of("M", f"{kind}_name") if e[key] == event[key])
        return name

    def async_spans(self, name):
        """Each one's start, end and arguments."""
        ends = {str(event["id2"]): event for event in self.of("e", name)}
        assert len(ends) == len(self.of("b", name))
        return [
            (begin["ts"], end["ts"], without_source(begin.get("args", {}) | end.get("args", {})))
            for begin in self.of("b", name)
            for end in [ends[str(begin["id2"])]]
        ]


def without_source(args):
    return {key: value for key, value in args.items() if key not in ("function", "file", "line")}


def encloses(outer, inner):
    is_within = outer["ts"] <= inner["ts"]
    is_within &= inner["ts"] + inner.get("dur", 0) <= outer["ts"] + outer["dur"] + 0.001
    return is_within and outer["tid"] == inner["tid"]
