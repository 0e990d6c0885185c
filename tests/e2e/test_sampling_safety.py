"""Sampling leaves the program alone, and says what it could not do."""

import errno
import os
import sys
from pathlib import Path

import pytest

from support.build import CC, need_mpi, program
from support.faults import fault_library
from support.jobs import (
    TRACE,
    messages_of,
    need_namespaces,
    rankweave,
    run,
    traced,
    under_rankweave,
)
from support.samples import (
    AT_1_KHZ,
    SAMPLED,
    WITHOUT_PRIVILEGE,
    Sampled,
    about,
    need_perf_events,
    sampled,
)


@pytest.fixture(autouse=True)
def with_perf_events(in_empty_folder):
    need_perf_events()
    Path(TRACE).unlink(missing_ok=True)


def files():
    return sorted(path.name for path in Path().iterdir())


def test_the_process_ends_with_its_last_thread():
    assert sampled("outlived")[1].cpu_ms("less", "last") == about(100)


def test_the_program_may_close_every_descriptor_and_reuse_them():
    result, trace = sampled("closes")
    assert "stops recording" not in result.stderr and trace.cpu_ms("least") == about(250)
    for track in ("first", "second"):
        assert trace.cpu_ms("less", track) == about(100)


def test_the_program_may_load_a_zlib_of_its_own():
    """As conda's Python does. libdw needs the system's."""
    Path("z.c").write_text("int newer_function(void) { return 0; }")
    Path("module.c").write_text(
        "int newer_function(void); int f(void) { return newer_function(); }"
    )
    Path("main.c").write_text(
        '#include <dlfcn.h>\nint main(void) { return !dlopen("./module.so", RTLD_NOW); }'
    )
    run([CC, "-shared", "-fPIC", "z.c", "-Wl,-soname,libz.so.1", "-o", "libz.so.1"])
    run([CC, "-shared", "-fPIC", "module.c", "libz.so.1", "-Wl,-rpath,$ORIGIN", "-o", "module.so"])
    run([CC, "main.c", "-ldl"])
    run(under_rankweave("./a.out", options=["--sample", 100]))


def test_only_a_child_that_records_is_sampled():
    _, trace = sampled("forks")
    (child,) = trace.ranks[0]["subprocesses"]
    assert {sample.pid for sample in trace.within("less")} == {child["pid"]}
    assert trace.cpu_ms("less") == about(50) and trace.cpu_ms("most") == about(40)
    assert files() == [TRACE]


def test_a_child_that_is_forked_during_dlopen_leaves_the_loader_alone():
    library = [CC, "-shared", "-xc", os.devnull, "-xnone", "-Wl,--no-as-needed", "-o"]
    run([*library, "pipe.so"])
    run([*library, "slow.so", "./pipe.so"])
    os.remove("pipe.so")
    os.mkfifo("pipe.so")
    run(under_rankweave(program("forks_in_dlopen"), options=[*AT_1_KHZ, "--stacks", "all"]))
    assert Sampled(TRACE).named("child")


def test_a_shell_and_its_helpers_write_nothing():
    result = run(under_rankweave("sh", "-c", "ls; date; true", options=AT_1_KHZ))
    assert files() == [] and "wrote" not in result.stderr


@pytest.mark.parametrize(
    "starter",
    [
        ["env", "A=1", "sh", "-c", 'exec "$@"', "-"],
        [sys.executable, "-c", "import os, sys; os.execv(sys.argv[1], sys.argv[1:])"],
    ],
)
def test_the_program_is_what_its_starters_become(starter):
    result = run(under_rankweave(*starter, SAMPLED, "spans", options=AT_1_KHZ))
    assert Sampled(TRACE).cpu_ms("spans") == about(60)
    assert files() == [TRACE] and "cannot" not in result.stderr


def test_a_launcher_leaves_the_trace_to_the_rank_that_it_starts():
    need_mpi()
    launcher = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]
    result, _ = traced(1, *launcher, SAMPLED, "ranks", options=AT_1_KHZ)
    assert Sampled(TRACE).cpu_ms("spans") == about(60)
    assert files() == [TRACE] and "merge" not in result.stderr


def test_a_job_is_warned_once_and_records_the_rest():
    need_mpi()
    preload = [fault_library("simulated_perf")]
    how = {"options": ["--counters"], "preload": preload, "env": {"REFUSAL": errno.EPERM}}
    result, _ = traced(2, SAMPLED, "ranks", **how)
    trace = Sampled(TRACE)
    (warning,) = (line for line in messages_of(result) if "not measured" in line)
    assert [f"not measured: {rank['not_measured']}" for rank in trace.ranks.values()] == [
        warning
    ] * 2
    assert "samples, counters and context switches" in warning and "seccomp" in warning
    assert not trace.samples and not trace.named("running") and trace.named("MPI_Barrier")
    assert trace.counter("CPU use", "percent") and trace.counter("resident memory", "bytes")
    assert warning in rankweave("query", "samples", TRACE, status=None).stderr


def test_a_paranoid_kernel_is_named():
    need_namespaces()
    Path("setting").write_text("4\n")
    script = 'mount --bind setting /proc/sys/kernel/perf_event_paranoid && exec "$@"'
    result, _ = sampled(
        "spans",
        before=["unshare", "--mount", "sh", "-c", script, "-"],
        preload=[fault_library("simulated_perf")],
        env={"REFUSAL": errno.EACCES},
    )
    assert "kernel.perf_event_paranoid is 4 and must be 2 or less" in result.stderr


def test_few_descriptors_and_little_locked_memory_suffice():
    limits = [*WITHOUT_PRIVILEGE, "prlimit", "--nofile=16", "--memlock=8388608"]
    _, trace = sampled("crowd", before=limits)
    assert "some threads" not in trace.not_measured
    assert len({trace.track_names[s.tid] for s in trace.named("blocked")}) >= 24


def test_what_a_full_buffer_loses_is_counted():
    _, trace = sampled("starves", "--sample", 20000)
    assert trace.description["dropped"] > 1000
    assert len(trace.within("most")) + trace.description["dropped"] == about(20 * 150)


@pytest.mark.parametrize("rate", ["-1", "1.5", "20001", "fast", "1k"])
def test_a_bad_rate_is_refused(rate):
    assert "from 1 to 20000" in rankweave("run", "--sample", rate, "true", status=2).stderr
