"""`rankweave run` on unmodified training jobs, in two versions of PyTorch."""

import contextlib
from pathlib import Path

import pytest

from support.gpu_runs import report
from support.jobs import messages_of, run
from support.queries import query
from support.torch_jobs import (
    OLDER_PYTORCH,
    PROGRAMS,
    PYTORCH,
    QUIET,
    TorchJob,
    command_of,
    run_traced,
    traces_written,
)
from support.traces import Trace

JOB = PROGRAMS / "job.py"
HEALTHY = [TorchJob("ddp"), TorchJob("tp_fsdp"), TorchJob("1f1b")]
PLANTED = [TorchJob("ddp", "gc", 3), TorchJob("tp_fsdp", "loader", 1), TorchJob("1f1b", "layer", 2)]
REGIONS = {"loader": "data loader", "gc": "garbage collection", "layer": "attention"}
COORDINATES = {
    "ddp": [{"dp": rank} for rank in range(4)],
    "tp_fsdp": [{"dp": rank // 2, "tp": rank % 2} for rank in range(4)],
    "1f1b": [{"pp": rank} for rank in range(4)],
}
# A neighbour on the machine can really hold one rank up. A fault of ours comes back every time.
ATTEMPTS = 3


def digests(result):
    """By kind of job and rank. A planted delay changes no number."""
    rows = (line.split() for line in result.stdout.splitlines() if "Gloo" not in line)
    return {(row[0].split("-")[0], *row[1:]) for row in rows if len(row) == 3 and len(row[2]) == 64}


class Runs:
    def __init__(self, installation, folder):
        self.python = command_of(installation)
        with contextlib.chdir(folder):
            self.result = run_traced(self.python, JOB, *HEALTHY, *PLANTED)
        paths = (folder / name for name in traces_written(self.result))
        self.traces = dict(zip(HEALTHY + PLANTED, paths, strict=True))


@pytest.fixture(scope="module", params=[PYTORCH, OLDER_PYTORCH], ids=lambda path: path.name)
def runs(request, tmp_path_factory):
    return Runs(request.param, tmp_path_factory.mktemp("torch"))


def is_right(verdict, job):
    if job.slow_rank is None:
        return verdict["culprit_ranks"] == [] and verdict["kind"] != "unknown"
    return verdict["culprit_ranks"] == [job.slow_rank] and verdict["region"] == REGIONS[job.cause]


def test_the_weights_are_those_of_an_untraced_job_to_the_bit(runs):
    untraced = digests(run([runs.python, JOB, *HEALTHY], env=QUIET))
    assert digests(runs.result) == untraced and len(untraced) == 12


@pytest.mark.parametrize("job", HEALTHY + PLANTED, ids=str)
def test_the_verdict_names_the_planted_rank_and_its_cause_or_nobody(runs, job):
    trace, misses = runs.traces[job], []
    while not is_right(verdict := report(trace)["verdict"], job):
        misses.append(str(verdict))
        assert len(misses) < ATTEMPTS, "\n\n".join(misses)
        (trace,) = traces_written(run_traced(runs.python, JOB, job))


@pytest.mark.parametrize("job", HEALTHY, ids=str)
def test_ranks_have_their_labels_and_the_parts_of_each_step(runs, job):
    trace = Trace(runs.traces[job])
    assert [trace.ranks[rank]["coordinates"] for rank in range(4)] == COORDINATES[job.kind]
    for rank in range(4):
        names = [s.name for s in trace.slices if s.rank == rank]
        assert names.count("step") == names.count("optimizer") == 8
        assert min(map(names.count, ("forward", "backward", "data loader", "attention"))) >= 8
        assert names.count("checkpoint") == (rank == 0)
    calls = [s for s in trace.slices if "line" in s.args]
    assert {Path(call.args["file"]).name for call in calls} == {"job.py", "train.py"}
    assert trace.description["unmatched_messages"] == 0
    assert (trace.description["messages"] >= 8 * 4 * 2 * 3) == (job.kind == "1f1b")


def test_the_wait_for_gradients_is_in_the_backward_pass_and_apart_from_their_start(runs):
    trace = Trace(runs.traces[PLANTED[0]])
    own = [s for s in trace.slices if s.rank == 0 and s.category == "torch"]
    starts, waits = (
        [s for s in own if s.name == name] for name in ("all_reduce", "wait(all_reduce)")
    )
    assert len(starts) == len(waits) == 8 and {s.parent.name for s in starts + waits} == {
        "backward"
    }
    assert sum(s.duration for s in waits) > 0.5e9 > 4 * sum(s.duration for s in starts)


def test_the_sites_of_the_calls_have_the_reports_waiting(runs):
    trace = runs.traces[PLANTED[0]]
    sites = query("sites", trace)
    assert sum(site["wait_ns"] for site in sites) == report(trace)["wait_ns"]
    (waits,) = (site for site in sites if site["name"] == "wait(all_reduce)")
    assert (waits["count"], waits["ranks"], Path(waits["file"]).name) == (32, 4, "train.py")


def test_nothing_is_left_behind_and_no_message_speaks_of_mpi(runs):
    folder = runs.traces[HEALTHY[0]].parent
    assert set(folder.iterdir()) == {*runs.traces.values(), folder / "checkpoint.pt"}
    assert not [line for line in messages_of(runs.result) if "MPI" in line or "not traced" in line]


def test_torchrun_with_a_compiled_model_samples_and_loader_workers():
    job, torchrun = TorchJob("ddp", "function", 1), command_of(PYTORCH, "torchrun")
    result = run_traced(
        *(torchrun, "--standalone", "--nproc-per-node=2", JOB, job),
        *("--compile=aot_eager", "--workers=1"),
        options=["--sample=200", "-o", "t.json"],
        timeout=300,
    )
    trace, found = Trace("t.json"), report("t.json")
    assert sorted(Path().iterdir()) == [Path("checkpoint.pt"), Path("t.json")], result.stderr
    for rank in trace.ranks.values():
        assert [other["name"].split()[0] for other in rank["subprocesses"]] == ["child", "samples"]
    assert sum(s.name == "load batch" for s in trace.slices) == 16
    assert sum(s.name == "wait(all_reduce)" for s in trace.slices) == 16
    assert {s.rank for s in trace.slices if s.name == "compile"} == {0, 1}
    culprits = [f for f in found["findings"] if f["culprit_ranks"] == [1]]
    assert "tokenize" in [finding["function"] for finding in culprits], found["verdict"]
