"""A launcher's name for a run can repeat, and a batch script is no rank of a job."""

import shlex
from pathlib import Path

import pytest

from support.build import MPIEXEC, RANKWEAVE
from support.faults import RING_JOB
from support.jobs import (
    TRACE,
    finish,
    messages_of,
    preloading,
    rankweave,
    run,
    start,
    under_rankweave,
)
from support.scripted import answers, files, script
from support.spools import SPOOL, merged
from support.traces import Trace

STEP = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 1}
NAMES = ["merged-7.0.0.trace.json.gz", "merged-7.0.0-2.trace.json.gz"]


def by_default(*command):
    return [*preloading(), RANKWEAVE, "run", *command]


@pytest.mark.parametrize(
    "launch", [{"SLURM_JOB_ID": 7, "SLURM_PROCID": 0}, {**STEP, "PMIX_RANK": 0}]
)
def test_a_lone_process_under_slurm_writes_its_trace(launch):
    run(under_rankweave(*script("span=a")), launch)
    assert Trace(TRACE).counts() == {"a": 1} and files() == [TRACE]


def test_a_second_run_in_one_step_gets_a_name_of_its_own():
    run(by_default(*script("span=first")), STEP)
    late_child = f"span=second {{ await={NAMES[1]} span=late }}"
    assert NAMES[1] in run(by_default(*script(late_child)), STEP).stderr
    assert [Trace(name).counts() for name in NAMES] == [{"first": 1}, {"second": 1, "late": 1}]
    assert files() == sorted(NAMES)


def test_runs_at_the_same_time_do_too():
    for process in [start(by_default(*script(f"span={n}")), STEP) for n in range(6)]:
        finish(process)
    assert sorted(name for path in files() for name in Trace(path).counts()) == list("012345")


def test_an_id_does_not_let_a_job_replace_a_trace():
    for steps in (1, 2):
        run([MPIEXEC, "-n", 2, *by_default("--id=same", RING_JOB, steps)])
    names = ["merged-same.trace.json.gz", "merged-same-2.trace.json.gz"]
    assert [len(Trace(name).arrows) for name in names] == [2, 4]


def test_the_default_name_of_the_api_replaces_only_its_own_flush():
    for name in "ab":
        answers(f"enable span={name} flush span={name}")
    names = ["api_script.trace.json", "api_script-2.trace.json"]
    assert [Trace(name).counts() for name in names] == [{"a": 2}, {"b": 2}]
    assert files() == sorted(names)


def test_the_command_that_is_printed_replaces_no_trace():
    run(by_default(*script("span=first")), STEP)
    (message,) = messages_of(run(by_default("--no-gather", *script("span=second")), STEP))
    rankweave(*shlex.split(message.split("To get the trace: rankweave ")[1]))
    assert [Trace(name).counts() for name in NAMES] == [{"first": 1}, {"second": 1}]


def run_workers(size, name):
    launch = {"WORLD_SIZE": size, "TORCHELASTIC_RUN_ID": 456}
    workers = [
        start(
            under_rankweave(*script(f"span={name} {{ span={name} }} wait")),
            {**launch, "RANK": rank},
        )
        for rank in range(size)
    ]
    return [message for worker in workers for message in messages_of(finish(worker))]


@pytest.mark.parametrize(("earlier", "later"), [(2, 2), (2, 3)])
def test_jobs_that_share_a_folder_are_told_apart(earlier, later):
    assert len(run_workers(earlier, "old")) == len(run_workers(later, "new")) == 1
    result, trace = merged(SPOOL)
    assert trace.counts() == {"new": 2 * later} and sorted(trace.ranks) == list(range(later))
    assert f"leaving out {2 * earlier} spools" in result.stderr
    assert merged(*Path(SPOOL).rglob("*.rwspool"))[1].counts()["old"] == 2 * earlier


def test_the_ranks_that_only_an_earlier_job_had_are_left_out():
    run_workers(3, "old")
    run_workers(2, "new")
    assert merged(SPOOL)[1].counts() == {"new": 4}


def test_workers_without_mpi_print_the_command_once():
    worker = shlex.join(map(str, script("span=a")))
    result = run(under_rankweave("sh", "-c", f"{worker}; {worker}; {worker}; true"), STEP)
    assert len(messages_of(result)) == 1
    assert merged(SPOOL)[1].counts() == {"a": 3}
