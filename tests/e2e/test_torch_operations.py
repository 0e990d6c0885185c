"""What is recorded of torch.distributed's operations, and what `status` makes of jobs that hang."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from support.build import RANKWEAVE
from support.gpu_runs import report
from support.jobs import finish, messages_of, preloading, rankweave, start
from support.queries import query
from support.spools import eventually, merged, status_of
from support.torch_jobs import (
    OLDER_PYTORCH,
    PROGRAMS,
    PYTORCH,
    QUIET,
    command_of,
    run_traced,
    traces_written,
)
from support.traces import Trace

SCENES = PROGRAMS / "scenes.py"
WAYS_TO_WAIT = ["by_polling", "by_future", "by_all_futures", "by_tensor", "by_hook"]
PLAYED = ["every_operation", "overlap", "twice", "enqueued", *WAYS_TO_WAIT]
SPOOL = "t.json.spool"


@pytest.fixture(scope="module", params=[PYTORCH, OLDER_PYTORCH], ids=lambda path: path.name)
def python(request):
    return command_of(request.param)


@pytest.fixture(scope="module")
def traces(python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    with contextlib.chdir(folder):
        result = run_traced(python, SCENES, *PLAYED)
    assert not [line for line in messages_of(result) if "not traced" in line]
    return {s: folder / name for s, name in zip(PLAYED, traces_written(result), strict=True)}


def calls_of(trace, rank):
    return [s for s in trace.slices if (s.rank, s.category) == (rank, "torch") and "comm" in s.args]


def test_each_operation_has_its_group_number_peer_size_and_line(traces):
    trace = Trace(traces["every_operation"])
    starts = [s for s in calls_of(trace, 2) if not s.name.startswith("wait")]
    keys = "comm_name", "collective", "root", "peer", "bytes"
    assert [(s.name, *map(s.args.get, keys)) for s in starts[:-1]] == [
        ("all_reduce", "default_pg", 1, None, None, 8),
        ("broadcast", "default_pg", 2, 1, None, 8),
        ("reduce", "default_pg", 3, 2, None, 8),
        ("all_gather", "default_pg", 4, None, None, 8),
        ("all_gather_into_tensor", "default_pg", 5, None, None, 8),
        ("gather", "default_pg", 6, 0, None, 8),
        ("scatter", "default_pg", 7, 0, None, 8),
        ("all_to_all_single", "default_pg", 8, None, None, 12),
        ("barrier", "default_pg", 9, None, None, None),
        ("monitored_barrier", "default_pg", 10, None, None, None),
        ("new_group", "pair:1", 0, None, None, None),
        ("broadcast", "pair:1", 1, 2, None, 8),
        ("recv", "pair:1", None, None, 1, 20),
    ]
    assert "error" in starts[-1].args
    source = SCENES.read_text().splitlines()
    for call in starts:
        assert call.name in source[call.args["line"] - 1] and call.args["file"] == str(SCENES)
    assert sorted((a.source.rank, a.target.rank) for a in trace.arrows) == [(1, 0), (1, 2)]


def test_an_operation_ends_before_the_program_waits_for_it(traces):
    own = [s for s in Trace(traces["overlap"]).slices if s.rank == 0 and "all_reduce" in s.name]
    by_kind = {(s.category, s.name): s for s in own}
    start, whole = by_kind["torch", "all_reduce"], by_kind["torch_operation", "all_reduce"]
    wait = by_kind["torch", "wait(all_reduce)"]
    assert whole.start == start.start and wait.start - start.end >= 0.4e9 > whole.duration
    (row,) = (r for r in query("collectives", traces["overlap"]) if r["name"] == "all_reduce")
    assert (row["count"], row["bytes"]) == (3, 48) and row["total_ns"] >= whole.duration


@pytest.mark.parametrize("way", WAYS_TO_WAIT)
def test_every_way_to_wait_leads_to_the_late_rank(traces, way):
    found = report(traces[way])
    assert [1] in [finding["culprit_ranks"] for finding in found["findings"]], found["verdict"]
    assert found["verdict"]["culprit_ranks"] in ([], [1])


def test_a_second_default_group_continues_the_trace(traces):
    numbers = [s.args.get("collective") for s in calls_of(Trace(traces["twice"]), 0)]
    assert list(filter(None, numbers)) == [1, 2, 1, 2, 3]


def test_what_a_simulated_gpu_library_enqueues_gets_no_duration_and_no_verdict(traces):
    names = [s.name for s in Trace(traces["enqueued"]).slices if s.rank == 0]
    assert names.count("all_reduce") == 2 and "wait(all_reduce)" not in names
    (row,) = (r for r in query("collectives", traces["enqueued"]) if r["name"] == "all_reduce")
    assert (row["count"], row["total_ns"], row["bytes_per_s"]) == (6, None, None)
    verdict = report(traces["enqueued"])["verdict"]
    assert verdict["kind"] == "unknown" and "--gpu" in verdict["text"]


def test_every_format_gives_the_same_verdict(traces):
    expected = report(traces["by_hook"])["findings"]
    for name in ("t.rwv", "t.pftrace"):
        rankweave("merge", traces["by_hook"], "-o", name)
        assert report(name)["findings"] == expected


@contextlib.contextmanager
def hanging(python, scene):
    job = start([*preloading(), RANKWEAVE, "run", "-o", "t.json", python, SCENES, scene], QUIET)
    try:
        yield
    finally:
        os.killpg(job.pid, signal.SIGKILL)
        finish(job, status=None)


def diagnosed(kind):
    assert Path(SPOOL).exists()
    status = status_of(SPOOL)
    assert (status["diagnosis"]["kind"], status["culprit_ranks"]) == (kind, [1])
    assert "MPI" not in rankweave("status", SPOOL).stdout
    return status


@pytest.mark.parametrize(
    ("scene", "kind"),
    [
        ("skips", "not_entered"),
        ("calls_another", "mismatch"),
        ("enqueued_and_skipped", "not_entered"),
    ],
)
def test_status_names_the_rank_that_others_hang_on_and_merge_recovers_the_job(python, scene, kind):
    with hanging(python, scene):
        waiting = eventually(lambda: diagnosed(kind))["ranks"][0]
        assert "all_reduce" in waiting["call"] and waiting["file"] == str(SCENES)
    _, trace = merged(SPOOL)
    starts = [s.rank for s in trace.slices if (s.name, s.category) == ("all_reduce", "torch")]
    assert [starts.count(rank) for rank in range(3)] == [3, 2, 3]


@pytest.mark.parametrize("scene", ["is_killed", "fails"])
def test_status_names_the_rank_that_died(python, scene):
    result = run_traced(python, SCENES, scene, options=["-o", "t.json"], status=1)
    (message,) = messages_of(result)
    assert "did not end well" in message and f"rankweave merge {Path(SPOOL).resolve()}" in message
    diagnosed("died")
