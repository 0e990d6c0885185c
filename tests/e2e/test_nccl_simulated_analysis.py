"""What `report` and `status` make of jobs under a simulated NCCL host."""

import contextlib
import json
import os
import signal
from pathlib import Path

import pytest

from support.build import MPIEXEC
from support.jobs import TRACE, finish, rankweave, start
from support.nccl import MS, SPOOL, US, Job, S, needs_plugin
from support.spools import eventually
from support.traces import text_of

pytestmark = needs_plugin


def answer(command, source):
    return json.loads(rankweave(command, source, "--json").stdout)


def waits_in(report):
    return {row["state"]: row["wait_ns"] for row in report["wait_states"]}


def test_the_late_rank_is_named_with_its_span():
    job = Job(4)
    job.steps(job.comm(), 20, late=2)
    job.trace()
    report = answer("report", TRACE)
    assert (report["verdict"]["culprit_ranks"], report["verdict"]["region"]) == ([2], "load data")
    assert [round(rank["wait_ns"] / MS) for rank in report["ranks"]] == [80, 80, 0, 80]
    assert report["ranks"][2]["caused_wait_ns"] == pytest.approx(240 * MS, rel=0.01)
    assert waits_in(report)["all_to_all"] == pytest.approx(240 * MS, rel=0.01)
    assert answer("report", SPOOL) == report


def test_work_on_the_gpu_is_the_region_when_the_host_only_waits_for_it():
    job = Job(3)
    comm = job.comm()
    for _ in range(10):
        starts = [process.now for process in job.processes]
        for process, begin in zip(job.processes, starts, strict=True):
            process.work("synchronize", 6 * MS if process.rank == 1 else 2 * MS)
            process.do("kernel", "attention", begin + US, process.now - US)
        job.collective(comm, length=MS)
        for process, begin in zip(job.processes, starts, strict=True):
            process.do("kernel", "step", begin, process.now)
            process.now += US
    job.run()
    report = answer("report", SPOOL)
    assert (report["verdict"]["culprit_ranks"], report["verdict"]["region"]) == ([1], "attention")
    assert [round(rank["gpu"]["comm_ns"] / MS) for rank in report["ranks"]] == [50, 10, 50]
    assert [rank["gpu"]["last_arrivals"] for rank in report["ranks"]] == [0, 10, 0]


def test_a_balanced_job_has_no_culprit():
    job = Job(3)
    job.steps(job.comm(), 20)
    job.run()
    assert answer("report", SPOOL)["verdict"]["kind"] == "balanced"
    assert "no GPU time" not in rankweave("report", SPOOL).stderr


def test_a_delay_is_traced_through_a_pipeline_of_grouped_messages():
    job = Job(3)
    comm = job.comm(name="pp")
    for _ in range(20):
        for process in job.processes:
            process.work("stage", 9 * MS if process.rank == 0 else 2 * MS)
        for early in (0, 1):
            pair = [(early, early + 1), (early + 1, early)]
            job.meet(
                [
                    job.enqueue(comm, job.gpus[own], function, peer=peer)
                    for own, peer in pair
                    for function in ("Send", "Recv")
                ]
            )
    job.run()
    report = answer("report", SPOOL)
    assert (report["verdict"]["culprit_ranks"], report["verdict"]["region"]) == ([0], "stage")
    assert [round(rank["wait_ns"] / MS / 20) for rank in report["ranks"]] == [0, 7, 7]
    assert waits_in(report)["late_sender"] == pytest.approx(280 * MS, rel=0.03)
    assert len(report["matrix"]) == 4


def test_a_member_that_has_ended_did_not_wait_for_a_later_one():
    job = Job(3)
    comm = job.comm()
    job.processes[0].work("prepare", 10 * MS)
    job.processes[2].work("dawdle", 30 * MS)
    root, prompt, late = (job.enqueue(comm, gpu, "Broadcast") for gpu in job.gpus)
    job.meet([root, prompt])
    job.meet([late])
    job.run()
    assert waits_in(answer("report", SPOOL))["late_broadcast"] == pytest.approx(10 * MS, rel=0.01)


@pytest.mark.parametrize(
    ("late_on_gpu", "culprit", "region"), [(8 * MS, 1, "load data"), (MS, 2, "write log")]
)
def test_with_mpi_too_the_verdict_is_on_the_larger_waiting(late_on_gpu, culprit, region):
    job = Job(3)
    job.everyone("MPI_Init")
    comm = job.comm()
    for _ in range(5):
        job.steps(comm, 1, late=1, by=late_on_gpu)
        job.processes[2].work("write log", 3 * MS)
        end = max(process.now for process in job.processes) + US
        job.everyone("MPI_Barrier", end)
        for process in job.processes:
            process.now = end + US
    job.everyone("MPI_Finalize")
    trace = job.trace_with_mpi()
    assert [round((s.end - s.start) / MS) for s in trace.named("MPI_Barrier", 0)] == [3] * 5
    assert not any("off_cpu" in event for event in trace.events)
    verdict = answer("report", TRACE)["verdict"]
    assert (verdict["culprit_ranks"], verdict["region"]) == ([culprit], region)


def get_stuck(job, comm, gpus, function="AllReduce", **how):
    for gpu in gpus:
        operation = job.enqueue(comm, job.gpus[gpu], function, **how)
        job.execute(operation, operation.enqueued + 5 * US, None)
        job.gpus[gpu].process.now += MS


def diagnosis_after_killing(job, **how):
    job.everyone("kill")
    job.run(status=-9, **how)
    status = answer("status", SPOOL)
    return status["culprit_ranks"], status["diagnosis"]["text"]


@contextlib.contextmanager
def hanging(processes, ranks):
    try:
        for process in processes:
            for _ in range(ranks // len(processes)):
                assert process.stdout.readline() == "ready\n"
        yield
    finally:
        for process in processes:
            os.killpg(process.pid, signal.SIGTERM)
            finish(process, status=None)


def test_a_running_job_names_the_rank_that_never_enqueued():
    job = Job(4)
    comm = job.comm(name="dp")
    job.steps(comm, 3)
    job.everyone("push", "train")
    get_stuck(job, comm, [0, 1, 3])
    job.enqueue(comm, job.gpus[0], "AllGather")
    job.processes[2].do("push", "load data")
    job.everyone("say", "ready")
    job.everyone("hang")
    with hanging(job.start(), 4):
        status, text = answer("status", SPOOL), rankweave("status", SPOOL).stdout
    assert (status["culprit_ranks"], status["diagnosis"]["kind"]) == ([2], "not_entered")
    assert [(rank["state"], rank["call"], rank["comm"]) for rank in status["ranks"][1:3]] == [
        ("waiting", "ncclAllReduce", "dp"),
        ("running", None, None),
    ]
    assert status["ranks"][0]["waits_on"] == [2]
    assert [span["name"] for span in status["ranks"][0]["spans"]] == ["train"]
    assert "Rank 2 has been outside NCCL, in 'load data'" in text


def test_a_rank_that_skips_to_an_mpi_barrier_is_named():
    job = Job(3)
    job.everyone("MPI_Init")
    comm = job.comm()
    job.steps(comm, 2)
    get_stuck(job, comm, [0, 2])
    job.everyone("say", "ready")
    job.processes[1].do("MPI_Barrier")
    job.everyone("hang")

    def probe():
        status = answer("status", SPOOL)
        assert status["ranks"][1]["call"] == "MPI_Barrier"
        assert (status["culprit_ranks"], status["diagnosis"]["kind"]) == ([1], "not_entered")

    command = [MPIEXEC, "-n", 3, *job.command()]
    with hanging([start(command, job.processes[0].environment())], 3):
        eventually(probe)


@pytest.mark.parametrize("members", [[0, 1, 2, 3], [1, 3], [0, 3, 1]])
def test_a_rank_with_no_spool_is_named(members):
    job = Job(4)
    get_stuck(job, job.comm(members), [gpu for gpu in members if gpu != 3])
    job.comm([0, 2])
    culprits, text = diagnosis_after_killing(job, absent=[3])
    assert culprits == [] and "Rank 3 has no spool" in text


def test_a_gpu_that_never_starts_what_is_enqueued_is_named():
    job = Job(3)
    comm = job.comm()
    job.collective(comm)
    get_stuck(job, comm, [0, 2])
    job.enqueue(comm, job.gpus[1], "AllReduce")
    culprits, text = diagnosis_after_killing(job)
    assert culprits == [1] and "waiting for its GPU to start ncclAllReduce" in text
    rankweave("merge", SPOOL, "-o", "dead.rwv")
    assert answer("status", "dead.rwv")["culprit_ranks"] == [1]


def test_ranks_that_have_only_enqueued_wait_for_one_that_has_not():
    job = Job(3)
    comm = job.comm()
    for gpu in job.gpus[1:]:
        job.enqueue(comm, gpu, "AllReduce")
    assert diagnosis_after_killing(job)[0] == [0]


def test_an_empty_message_is_waited_for_too():
    job = Job(2)
    job.enqueue(job.comm(), job.gpus[0], "Recv", count=0, peer=1)
    assert diagnosis_after_killing(job)[0] == [1]


def test_different_collectives_are_a_mismatch():
    job = Job(3)
    comm = job.comm()
    get_stuck(job, comm, [0, 1])
    get_stuck(job, comm, [2], "AllGather")
    culprits, text = diagnosis_after_killing(job)
    assert culprits == [2] and "rank 2 called ncclAllGather" in text


def test_a_chain_of_receives_leads_to_its_end_past_a_destroyed_communicator():
    job = Job(3)
    aborted, comm = job.comm(), job.comm([2, 1, 0])
    get_stuck(job, aborted, [2])
    job.everyone("finalize", 0)
    job.message(comm, 0, 1)
    get_stuck(job, comm, [0], "Recv", peer=1)
    get_stuck(job, comm, [1], "Recv", peer=0)
    job.processes[2].do("push", "stage")
    job.processes[2].now += S
    job.processes[2].work("tick", US)
    culprits, text = diagnosis_after_killing(job)
    assert culprits == [2] and "in ncclRecv" in text
    verdict = answer("report", SPOOL)["verdict"]
    assert (verdict["culprit_ranks"], verdict["region"]) == ([2], "stage")


def test_the_verdict_on_a_pytorch_job_rests_on_the_plugins_times():
    """Its hosts only enqueue, and wait for nothing but the end of the run."""
    job = Job(4)
    job.steps(job.comm(), 20, late=2)
    trace = job.trace()
    document = json.loads(text_of(TRACE))
    for operation in (s for s in trace.slices if s.name == "ncclAllReduce"):
        call = {"ph": "X", "name": "all_reduce", "cat": "torch", "ts": operation.start / US}
        place = {"pid": trace.ranks[operation.rank]["pid"], "tid": 900_000 + operation.rank}
        meaning = {"meaning": "torch all_to_all only_enqueues", "dur": 1}
        document["traceEvents"].append(call | place | meaning)
    Path("joined.json").write_text(json.dumps(document))
    verdict = answer("report", "joined.json")["verdict"]
    assert (verdict["culprit_ranks"], verdict["region"]) == ([2], "load data")
    assert verdict["saving"] == pytest.approx(answer("report", TRACE)["verdict"]["saving"])
