"""What the plugin asks of a simulated NCCL host must not end or hang the job."""

import json
import sys
from pathlib import Path

import pytest

from support.build import SANITIZE, program
from support.jobs import TRACE, messages_of, preloading, rankweave, run, under_rankweave
from support.nccl import MS, PLUGIN, SPOOL, Job, library_of_release, needs_plugin
from support.traces import Trace

pytestmark = needs_plugin
ALWAYS = ["--gpu-times=always"]


def play(job, **how):
    """Returns the masks that rank 0 printed, all warnings about times, and the trace."""
    results = job.run(**how)
    results.append(rankweave("merge", SPOOL, "-o", TRACE))
    warnings = [m for result in results for m in messages_of(result) if "enqueue_only" in m]
    return results[0].stdout.split(), warnings, Trace(TRACE)


def are_timed(trace, name="ncclAllReduce"):
    return ["enqueue_only" not in s.args for s in trace.named(name, 0)]


@pytest.mark.parametrize(
    ("release", "shared_memory_mb", "choice", "reason"),
    [
        (23102, 1024, "auto", None),
        (22705, 1024, "auto", "NCCL 2.27"),
        (22705, 1024, "always", None),
        (22809, 1024, "auto", "hang ncclCommDestroy"),
        (23007, 1024, "auto", "hang ncclCommDestroy"),
        (23007, 1024, "always", None),
        (None, 1024, "auto", "does not tell its version"),
        (23102, 64, "auto", "/dev/shm"),
        (23102, 64, "always", None),
        (23102, 1024, "never", "--gpu-times"),
    ],
)
def test_times_are_asked_for_only_where_that_is_safe(release, shared_memory_mb, choice, reason):
    job = Job(2, version=4 if release == 22705 else 5, release=release)
    job.everyone("shared_memory", shared_memory_mb)
    job.steps(job.comm(), 3)
    job.everyone("mask")
    masks, warnings, trace = play(job, options=[f"--gpu-times={choice}"])
    assert masks == ["untimed" if reason else "timed"]
    assert are_timed(trace) == [not reason] * 3
    assert len(warnings) == (choice == "auto" and bool(reason))
    assert all(reason in warning for warning in warnings)
    for rank in trace.ranks.values():
        noted = rank.get("metadata", {}).get("nccl_no_gpu_times")
        assert reason in noted if reason else noted is None


def test_each_communicator_that_has_yet_to_get_its_pool_needs_room():
    job = Job(2)
    job.everyone("shared_memory", 400)
    job.collective(job.comm())
    for _ in range(3):
        comm = job.comm()
        job.everyone("mask")
    job.everyone("shared_memory", 4000)
    job.comm()
    job.collective(comm)
    masks, warnings, trace = play(job, env={"LOCAL_WORLD_SIZE": 2})
    assert masks == ["timed", "timed", "untimed"] and len(warnings) == 1
    assert are_timed(trace) == [True, False]


def test_status_without_times_sees_only_what_is_certain():
    def status_of(skips):
        job = Job(3, version=4)
        comm = job.comm()
        job.steps(comm, 3)
        for gpu in job.gpus[:2] if skips else job.gpus:
            job.enqueue(comm, gpu, "AllReduce")
            job.enqueue(comm, gpu, "AllGather")
        job.everyone("kill")
        job.run(status=-9, env={"TORCHELASTIC_RUN_ID": skips})
        result = rankweave("status", f"{SPOOL}/{skips}-0", "--json")
        assert "lack GPU times" in result.stderr
        status = json.loads(result.stdout)
        return status["culprit_ranks"], [rank["call"] for rank in status["ranks"]]

    assert status_of(skips=True) == ([2], ["ncclAllReduce", "ncclAllReduce", None])
    assert status_of(skips=False)[1] == [None] * 3


def test_run_sets_no_variable_of_nccl_but_that_of_the_plugin():
    def seen(*options):
        job = under_rankweave("env", options=options)
        lines = run(job, {"NCCL_CONF_FILE": "nccl.conf"}).stdout.splitlines()
        return {line.partition("=")[0] for line in lines if line.startswith("NCCL_")}

    untraced = seen()
    assert seen("--gpu") - untraced == {"NCCL_PROFILER_PLUGIN"}
    assert seen("--gpu", "--all-traced", *ALWAYS) - untraced == {"NCCL_PROFILER_PLUGIN"}
    Path("nccl.conf").write_text("NCCL_PROFILER_PLUGIN=other\n")
    assert seen("--gpu") == untraced


@pytest.mark.parametrize(("release", "options"), [(23102, []), (22907, ALWAYS), (None, ALWAYS)])
@pytest.mark.parametrize("hidden", [True, False])
def test_a_broadcast_that_nccl_may_hide_is_shown_once_and_ends_the_times(release, options, hidden):
    job = Job(2, release=release, allgatherv=True)
    comm, sound = job.comm(), job.comm()
    job.collective(comm)
    for gpu in job.gpus:
        job.enqueue(comm, gpu, "Broadcast", count=5, peer=1, hidden=hidden)
    job.collective(comm)
    job.collective(sound)
    _, (warning,), trace = play(job, options=options)
    assert "NCCL_ALLGATHERV_ENABLE=0" in warning and are_timed(trace) == [True, False, True]
    assert all("broadcast" in r["metadata"]["nccl_no_gpu_times"] for r in trace.ranks.values())
    found = [(s.args["root"], s.args["bytes"]) for s in trace.named("ncclBroadcast")]
    assert found == [(1, 20)] * 2
    assert [s.args["collective"] for s in trace.named("ncclAllReduce", 0)] == [0, 2, 0]


def test_broadcasts_are_timed_if_the_user_has_made_them_visible():
    job = Job(2)
    comm = job.comm()
    job.collective(comm, "Broadcast")
    job.collective(comm)
    _, warnings, trace = play(job)
    assert not warnings and are_timed(trace, "ncclBroadcast") == are_timed(trace) == [True]


@pytest.mark.parametrize(("release", "is_believed"), [(23007, False), (23102, True)])
@pytest.mark.parametrize("cause", ["all-to-all", "graphs"])
def test_times_that_are_known_to_be_false_are_not_shown(release, is_believed, cause):
    job = Job(2, release=release)
    comm, sound = job.comm(), job.comm()
    job.collective(comm)
    job.everyone("capture", 0)
    job.collective(comm, replayed=True)
    for own, gpu in enumerate(job.gpus):
        job.enqueue(comm, gpu, "Send" if cause == "all-to-all" else "Reduce", peer=own)
    job.collective(comm, replayed=cause == "graphs")
    job.collective(sound)
    _, warnings, trace = play(job, options=ALWAYS)
    assert are_timed(trace) == [True, True, is_believed, True]
    assert [cause in warning for warning in warnings] == [True] * (not is_believed)


def test_a_timed_capture_waits_until_nccl_has_counted_earlier_calls():
    job = Job(1, gpus_each=2, release=23007)
    job.comm()
    for command in "capture", "defer", "capture":
        job.everyone(command, 0)
    job.processes[0].now += MS
    (result,) = job.run(options=ALWAYS)
    assert "may hang" not in result.stderr
    assert len(Trace(TRACE).slices) == 1


ASK_FOR_MASK = """
import ctypes, os, sys
for library in sys.argv[1:]:
    ctypes.CDLL(library)
plugin = ctypes.CDLL(os.environ["NCCL_PROFILER_PLUGIN"])
init = (ctypes.c_void_p * 6).in_dll(plugin, "ncclProfiler_v4")[1]
context, mask = ctypes.c_void_p(), ctypes.c_int(-1)
ctypes.CFUNCTYPE(ctypes.c_int)(init)(
    ctypes.byref(context), ctypes.byref(mask), None, ctypes.c_uint64(7), 1, 2, 1, None
)
print(mask.value)
"""


def test_a_worker_that_got_only_nccls_variables_pays_nothing():
    def mask(*libraries):
        command = [*preloading(), sys.executable, "-c", ASK_FOR_MASK, *libraries]
        result = run(command, {"NCCL_PROFILER_PLUGIN": PLUGIN})
        assert not result.stderr and not list(Path().iterdir())
        return int(result.stdout)

    assert mask() == 0
    assert mask(PLUGIN.with_name("librankweave.so")) == 6


@pytest.mark.parametrize(("release", "name"), [(22105, "2.21.5"), (2708, "2.7.8"), (22703, None)])
def test_an_nccl_that_is_too_old_is_named_once(release, name):
    load = f"import ctypes; ctypes.CDLL('{library_of_release(release)}')"
    script = f'{load}; import subprocess, sys; subprocess.run([sys.executable, "-c", "{load}"])'

    def complaints(*options):
        result = run(under_rankweave(sys.executable, "-c", script, options=options))
        return [message for message in messages_of(result) if "NCCL" in message]

    assert [f"NCCL {name}," in message for message in complaints("--gpu")] == [True] * bool(name)
    assert not complaints()


@pytest.mark.skipif(bool(SANITIZE), reason="a sanitizer needs more stack itself")
def test_the_callbacks_fit_a_small_stack():
    job = Job(2, version=4)
    job.steps(job.comm(), 3)
    command = job.command()
    command[-2:] = ["sh", "-c", f"ulimit -s 64; exec {program('simulated_nccl')} 4"]
    for rank in range(2):
        run(command, {"RANK": rank, "WORLD_SIZE": 2, **job.processes[rank].environment()})
    rankweave("merge", SPOOL, "-o", TRACE)
    assert Trace(TRACE).counts()["ncclAllReduce"] == 6
