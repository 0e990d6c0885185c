"""What a release stored opens, whole, in this one. The files of tests/stored never change."""

import json
import tarfile
from collections import Counter

import pytest

from support.build import SOURCE
from support.jobs import rankweave
from support.spools import merged
from support.traces import Trace

STORED = SOURCE / "tests" / "stored"
RUNS = sorted(str(path.relative_to(STORED).with_suffix("")) for path in STORED.glob("*/*.rwv"))
# A spool gets these from its program's files, which are not stored.
FROM_PROGRAM = {"function", "file", "line", "stack", "image"}


def keys_in(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    own = set(value) if isinstance(value, dict) else set()
    return own.union(*map(keys_in, inner))


def restricted(value, keys):
    """A later release may add fields."""
    if isinstance(value, dict):
        return {key: restricted(inner, keys) for key, inner in value.items() if key in keys}
    return [restricted(inner, keys) for inner in value] if isinstance(value, list) else value


def counted(events, keys):
    return Counter(json.dumps(restricted(event, keys), sort_keys=True) for event in events)


def without_names_of_samples(trace):
    """Their frames depend on what was inlined, and each one moves a sample by 2 ns."""
    frames = sum(event.get("cat") == "stack" for event in trace.events)
    trace.events = [
        {**event, "name": "", "ts": 0} if event.get("cat") == "sample" else event
        for event in trace.events
        if event.get("cat") != "stack"
    ]
    if frames:
        for counts in (trace.description, *trace.description["ranks"]):
            counts["events"] = None
    return trace


def assert_same(found, stored, left_out=frozenset()):
    keys = keys_in([stored.events, stored.description]) - left_out - {"version"}
    found_events, stored_events = counted(found.events, keys), counted(stored.events, keys)
    assert (stored_events - found_events, found_events - stored_events) == (Counter(), Counter())
    assert restricted(found.description, keys) == restricted(stored.description, keys)


def test_each_release_has_stored_files():
    assert Counter(run.partition("/")[0] for run in RUNS) == {"0.1.0": 9, "0.2.0": 10}


@pytest.mark.parametrize("extension", ["json.gz", "pftrace", "rwv"])
@pytest.mark.parametrize("run", RUNS)
def test_a_trace(run, extension):
    assert_same(merged(STORED / f"{run}.{extension}")[1], Trace(STORED / f"{run}.json.gz"))


@pytest.mark.parametrize("run", RUNS)
def test_spools(run):
    with tarfile.open(STORED / f"{run}.spool.tar.xz") as archive:
        archive.extractall()
    traces = merged("spool")[1], Trace(STORED / f"{run}.json.gz")
    assert_same(*map(without_names_of_samples, traces), FROM_PROGRAM)


def verdict_on(path):
    verdict = json.loads(rankweave("report", path, "--json").stdout)["verdict"]
    return verdict["kind"], verdict["culprit_ranks"]


@pytest.mark.parametrize("run", RUNS)
def test_a_run_gets_one_verdict_from_all_its_files(run):
    with tarfile.open(STORED / f"{run}.spool.tar.xz") as archive:
        archive.extractall()
    verdict = verdict_on("spool")
    for extension in ("json.gz", "pftrace", "rwv"):
        assert verdict_on(STORED / f"{run}.{extension}") == verdict
    if run.endswith(("simulated_nccl", "namesakes")):
        assert verdict[1] == [1]
