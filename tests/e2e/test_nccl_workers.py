"""Workers that a program starts itself get their ranks from a simulated NCCL host."""

import json

import pytest

from support.jobs import TRACE, finish, rankweave, start
from support.nccl import MS, SPOOL, US, Job, Process, S, needs_plugin
from support.traces import Trace

pytestmark = needs_plugin
ONE_SLURM_TASK = {"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 1}


def start_parent(job, workers, how="fork", records=True, name="parent", **variables):
    command = job.command(["--keep-spool"])
    parent = Process(name)
    if records:
        parent.work("prepare", US)
        parent.do("metadata", "model", "large")
    for worker in workers:
        parent.do("worker", f"script-{worker}", how)
    parent.now += S
    for _ in workers:
        parent.do("wait")
    parent.write_script()
    if "SLURM_PROCID" in variables:
        variables |= {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0}
    return start(
        command, {"SIMULATED_SCRIPT": f"script-{name}", **parent.environment(), **variables}
    )


def answer(command, source):
    return json.loads(rankweave(command, source, "--json").stdout)


def merged():
    rankweave("merge", SPOOL, "-o", "merged.json")
    return Trace("merged.json")


def sign(job):
    for process in job.processes:
        process.work(f"worker {process.rank}", US)


def ranks_of_workers(trace, count):
    return [trace.named(f"worker {number}")[0].rank for number in range(count)]


@pytest.mark.parametrize(
    ("how", "records", "variables"),
    [
        ("spawn", False, {}),
        ("spawn", True, {}),
        ("fork", False, {}),
        ("fork", True, {}),
        ("spawn", False, ONE_SLURM_TASK),
        ("fork", True, ONE_SLURM_TASK),
    ],
)
def test_workers_are_ranks_by_their_places(how, records, variables):
    job = Job(3)
    job.steps(job.comm(), 10, late=1)
    finish(start_parent(job, [2, 0, 1], how, records, **variables))
    for source in [SPOOL, TRACE] if records or how == "fork" else [SPOOL]:
        report = answer("report", source)
        assert [round(rank["wait_ns"] / MS) for rank in report["ranks"]] == [40, 0, 40]
        assert report["verdict"]["culprit_ranks"] == [1]
    assert [rank["state"] for rank in answer("status", SPOOL)["ranks"]] == ["finished"] * 3
    for trace in [merged(), Trace(TRACE)] if records else []:
        assert [s.rank for s in trace.named("prepare")] == [0]
        assert trace.ranks[0]["metadata"] == {"model": "large"}
        assert [p["name"].split()[0] for p in trace.ranks[0]["subprocesses"]] == ["parent"]


@pytest.mark.parametrize(
    ("comms", "ranks"),
    [
        ([[0, 1], [2, 3], [3, 1, 2, 0]], [3, 1, 2, 0]),
        ([[1, 0], [3, 2]], [1, 0, 3, 2]),
        ([[0, 1], [3, 2, 1]], [3, 2, 1, 0]),
    ],
)
def test_the_largest_communicator_decides_and_others_follow(comms, ranks):
    job = Job(4)
    for members in comms:
        job.collective(job.comm(members))
    for process in job.processes[2:]:
        process.lines = [(at + MS, words) for at, words in process.lines]
        process.now += MS
    sign(job)
    finish(start_parent(job, range(4)))
    assert ranks_of_workers(Trace(TRACE), 4) == ranks_of_workers(merged(), 4) == ranks


def test_a_worker_with_several_gpus_is_one_rank():
    job = Job(2, gpus_each=2)
    job.collective(job.comm([2, 3, 0, 1]))
    sign(job)
    finish(start_parent(job, range(2)))
    assert ranks_of_workers(Trace(TRACE), 2) == [1, 0] and len(Trace(TRACE).ranks) == 2


def test_each_task_of_a_launcher_may_start_workers():
    job = Job(4)
    job.steps(job.comm(), 10, late=3)
    for task, workers in enumerate([[1, 0], [3, 2], []]):
        variables = {"SLURM_PROCID": task, "SLURM_STEP_NUM_TASKS": 3}
        finish(start_parent(job, workers, name=f"task{task}", **variables))
    assert sorted(s.rank for s in merged().named("prepare")) == [0, 2, 4]
    assert answer("report", SPOOL)["verdict"]["culprit_ranks"] == [3]


def get_stuck_without(job, late):
    comm = job.comm()
    job.collective(comm)
    for gpu in job.gpus:
        if gpu.process.rank != late:
            operation = job.enqueue(comm, gpu, "AllReduce")
            job.execute(operation, operation.enqueued + 5 * US, None)
            gpu.process.now += MS
    job.everyone("kill")


@pytest.mark.parametrize("workers", [[2, 0, 1], [2, 0]])
def test_status_names_the_worker_that_others_wait_for(workers):
    job = Job(3)
    get_stuck_without(job, 1)
    finish(start_parent(job, workers))
    status = answer("status", SPOOL)
    # A worker without a spool may only be untraced, so it is named but not blamed.
    assert status["culprit_ranks"] == ([1] if 1 in workers else [])
    assert "rank 1" in status["diagnosis"]["text"].lower()
    assert [rank["call"] for rank in status["ranks"]] == ["ncclAllReduce", None, "ncclAllReduce"]


def test_status_looks_at_a_ranks_only_worker():
    job = Job(3)
    get_stuck_without(job, 1)
    for task in range(3):
        variables = {"SLURM_PROCID": task, "SLURM_STEP_NUM_TASKS": 3}
        finish(start_parent(job, [task], name=f"task{task}", **variables))
    assert answer("status", SPOOL)["culprit_ranks"] == [1]
