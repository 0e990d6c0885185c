"""Samples, scheduling and counters, against CPU time that was planted."""

import os
import re
from pathlib import Path

import pytest

from support.build import need_mpi
from support.faults import fault_library
from support.jobs import TRACE, preloading, rankweave, run, traced, under_rankweave
from support.perfetto import assert_same_in_perfetto
from support.python import run_script
from support.samples import (
    AT_1_KHZ,
    SAMPLED,
    WITHOUT_PRIVILEGE,
    Sampled,
    about,
    need_perf_events,
    sampled,
)
from support.spools import SPOOL, eventually, running

HARDWARE = ["cycles", "instructions", "cache_references", "cache_misses"]
HARDWARE += ["branches", "branch_misses"]


@pytest.fixture(autouse=True)
def with_perf_events(in_empty_folder):
    need_perf_events()


def is_in_order(names, stack):
    rest = iter(stack)
    return all(name in rest for name in names)


def test_shares_are_those_of_the_cpu_time():
    _, trace = sampled("shares", before=WITHOUT_PRIVILEGE)
    total = trace.cpu_ms("shares")
    assert total == about(400)
    for name, share in {"most": 0.6, "less": 0.3, "least": 0.1}.items():
        assert trace.cpu_ms(name) / total == pytest.approx(share, abs=0.08)
    lines = Path(trace.named("most")[0].args["file"]).read_text().splitlines()
    frame = trace.named("most")[0].args
    assert lines[frame["line"] - 1] == "BURNER(most, 1)" and frame["image"] == str(SAMPLED)
    sample = next(sample for sample in trace.samples if sample.stack[-1] == "less")
    assert lines[sample.args["line"] - 1] == "BURNER(less, 2)"
    assert sample.args.keys() == {"file", "line", "cpu_ns"}
    assert sample.track == f"main {trace.ranks[0]['system_pid']} samples"


def test_stacks_lead_through_libraries_the_vdso_stubs_and_signals():
    _, trace = sampled("callers", "--sample", 4000)
    callers = {
        "inlined": ["callers", "inlined"],
        "in_libm": ["callers", "in_libm"],
        "in_vdso": ["callers", "in_vdso"],
        "least": ["callers", "compare", "least"],
        "less": ["callers", "handle_signal", "less"],
        "most": ["callers", *["recurse"] * 21, "most"],
    }
    for name, frames in callers.items():
        stacks = [sample.stack for sample in trace.within(name)]
        assert stacks and all(is_in_order(["_start", "main", *frames], s) for s in stacks), name
    during = [s.time for s in trace.within("callers")]
    assert not [s for s in trace.within("(truncated)") if min(during) < s.time < max(during)]
    images = {Path(s.args["image"]).name for s in trace.slices if "image" in s.args}
    assert {"libm.so.6", "libc.so.6", "linux-vdso.so.1"} <= images


def test_stacks_lead_through_files_that_were_loaded_from_a_former_folder():
    linked = run(["ldd", SAMPLED]).stdout
    Path("libm.so.6").symlink_to(re.search(r"libm\.so\.6 => (\S+)", linked)[1])
    loader = [re.search(r"/\S*ld-linux\S*", linked)[0], "--library-path", "."]
    run(under_rankweave(*loader, os.path.relpath(SAMPLED), "moves", options=AT_1_KHZ))
    trace = Sampled(TRACE)
    in_libm = {s.name for s in trace.slices if "libm.so" in s.args.get("image", "")}
    stacks = [s.stack for s in trace.samples if s.stack[-1] in in_libm]
    assert sum(is_in_order(["_start", "in_libm"], s) for s in stacks) > len(stacks) / 2


def test_a_stripped_function_is_named_for_its_start():
    run(["objcopy", "--strip-all", SAMPLED, "bare"])
    run(under_rankweave("./bare", "shares", options=AT_1_KHZ))
    symbols = [line.split() for line in run(["nm", SAMPLED]).stdout.splitlines()]
    starts = {f"bare+{int(s[0], 16):#x}": s[2] for s in symbols if len(s) == 3}
    trace = Sampled(TRACE)
    (most,) = (start for start, name in starts.items() if name.split(".")[0] == "most")
    assert trace.cpu_ms(most) == about(240)


def test_a_stack_that_outruns_the_copy_keeps_its_inner_frames():
    _, trace = sampled("deep")
    stacks = {sample.stack for sample in trace.samples if sample.stack[-1] == "most"}
    assert {(stack[0], stack[-2]) for stack in stacks} == {("(truncated)", "recurse")}
    assert min(map(len, stacks)) == 3 and max(map(len, stacks)) > 50


def test_a_thread_with_a_deep_stack_gets_more_of_it_and_never_wrong_callers():
    _, trace = sampled("tall")
    samples, spans = trace.within("most"), trace.named("left")
    whole = [s for s in samples if s.stack[0] != "(truncated)"]
    assert len(whole) > 40 and whole == samples[-len(whole) :]
    for sample in whole:
        assert "main" in sample.stack
        inside_ns = max(min(sample.time - s.start, s.end - sample.time) for s in spans)
        if abs(inside_ns) > 50_000:
            assert ("tall_left" if inside_ns > 0 else "tall_right") in sample.stack


def test_threads_that_start_later_are_sampled_and_ours_is_not():
    _, trace = sampled("threads")
    assert trace.cpu_ms("less", "first") == about(100)
    assert trace.cpu_ms("less", "second") == about(100)
    tracks = {trace.track_names[s.tid].split()[0] for s in trace.slices}
    assert tracks == {"main", "first", "second"}


def test_the_api_samples_threads_that_exist_and_each_session():
    run([*preloading(), SAMPLED, "enables"], {"RANKWEAVE_SAMPLE": 1000})
    first, second = Sampled("first.json"), Sampled("second.json")
    assert first.cpu_ms("less", "early") == about(100) and not first.within("least")
    assert second.cpu_ms("least", "main") == about(30) and not second.within("less")


def test_python_is_sampled():
    script = """
        import time
        rw.enable("t.json")
        until = time.thread_time() + 0.1
        while time.thread_time() < until:
            sum(range(20000))
    """
    run_script(script, env={"RANKWEAVE_SAMPLE": 1000})
    assert Sampled("t.json").cpu_ms("<module>") == about(100)


def assert_samples_lie_in_their_spans(trace):
    for name in ("most", "less"):
        spans = [s for s in trace.named(name) if s.category == "span"]
        samples = [s for s in trace.within(name) if "spans" in s.stack]
        margin = 50_000 + trace.description["clock_error_ns"]
        assert len(samples) > 15
        for sample in samples:
            assert any(
                span.rank == trace.rank_of(sample)
                and span.start - margin < sample.time < span.end + margin
                for span in spans
            )


def assert_ranks_are_compact(trace):
    named = [e for e in trace.events if e["name"] == "thread_name"]
    order = {
        e["pid"]: e["args"]["sort_index"] for e in trace.events if e["name"] == "process_sort_index"
    }
    for rank in trace.ranks.values():
        (aside,) = rank["subprocesses"]
        tracks = {e["args"]["name"] for e in named if e["pid"] == rank["pid"]}
        assert tracks - {"usage"} == {"main", f"main {rank['system_pid']} scheduling"}
        assert all(order[aside["pid"]] > order[other["pid"]] for other in trace.ranks.values())


def test_ranks_have_their_samples_on_the_timeline_in_every_format():
    need_mpi()
    traced(2, SAMPLED, "ranks", options=[*AT_1_KHZ, "--keep-spool"])
    trace = Sampled(TRACE)
    assert_samples_lie_in_their_spans(trace)
    slow = [s for s in trace.within("most") if "spans" not in s.stack]
    assert {trace.rank_of(sample) for sample in slow} == {1} and len(slow) == about(100)
    assert_ranks_are_compact(trace)
    # Our own barrier in MPI_Finalize runs on our own stack, where the program's frames are not.
    # The first instructions there, which touch a fresh page, do not yet say that the stack ends.
    own = [s for s in trace.within("rankweave_own_work") if s.stack[-1] != "rankweave_own_work"]
    assert all(s.stack[0] == "rankweave_own_work" for s in own)
    programs = [s for s in trace.samples if s.stack[0] != "rankweave_own_work"]
    waiting = [s for s in programs if any("MPI_Barrier" in name for name in s.stack)]
    assert waiting and sum("main" in s.stack for s in waiting) > 0.9 * len(waiting)
    rankweave("report", TRACE, "--html", "page.html")
    assert re.search(r'"flame":\{"source":"samples".*,"most",', Path("page.html").read_text())
    rankweave("merge", SPOOL, "-o", "t.rwv")
    rankweave("merge", "t.rwv", "-o", "t.json")
    assert sorted(s[:4] for s in Sampled("t.json").samples) == sorted(s[:4] for s in trace.samples)
    rankweave("merge", SPOOL, "-o", "t.pftrace")
    view = assert_same_in_perfetto("t.json", "t.pftrace")
    shown = sum(count for s, count in view.slices.items() if s.category == "sample")
    assert shown == len(trace.samples)


def test_times_hold_in_a_time_namespace():
    shifted = ["unshare", "--time", "--monotonic", 5000, "--fork"]
    if run([*shifted, "true"], status=None).returncode:
        pytest.skip("needs the right to make a time namespace")
    _, trace = sampled("spans", *AT_1_KHZ, "--clock", "monotonic", before=shifted)
    assert_samples_lie_in_their_spans(trace)


def test_scheduling_alone_shows_a_sleep_the_cpu_and_memory():
    cpu = max(os.sched_getaffinity(0))
    _, trace = sampled("sleeps", "--scheduling", before=["taskset", "-c", cpu])
    assert not trace.samples and not trace.not_measured
    assert max(s.duration for s in trace.named("blocked")) > 245e6
    assert {s.args["cpu"] for s in trace.named("running")} == {cpu}
    assert sum(s.duration for s in trace.named("running")) > 55e6
    states = [s for s in trace.slices if s.category == "scheduling"]
    assert all(b.start - a.end < 10 for a, b in zip(states, states[1:], strict=False))
    use, memory = trace.counter("CPU use", "percent"), trace.counter("resident memory", "bytes")
    assert min(use) < max(use) < 125
    assert 60 << 20 < max(memory) - min(memory) < 100 << 20


def test_threads_on_one_cpu_preempt_each_other():
    cpu = max(os.sched_getaffinity(0))
    _, trace = sampled("threads", "--scheduling", before=["taskset", "-c", cpu])
    assert sum(s.duration for s in trace.named("preempted")) > 100e6
    turns = sorted(trace.named("running"), key=lambda s: s.start)
    assert all(a.end < b.start + 50_000 for a, b in zip(turns, turns[1:], strict=False))


def test_time_in_the_kernel_is_shown_or_said_to_be_missing():
    for before in ([], WITHOUT_PRIVILEGE):
        result, trace = sampled("in_kernel", before=before)
        assert "not measured" not in result.stderr and trace.cpu_ms("most") == about(30)
        if "time in the kernel" in trace.not_measured:
            assert not trace.within("(kernel)")
        else:
            assert len([s for s in trace.within("in_kernel") if "(kernel)" in s.stack]) > 30


@pytest.mark.parametrize("size", [0, 2, 4, 6])
def test_counters_on_a_simulated_pmu_of_any_size(size):
    preload = [fault_library("simulated_perf")]
    env = {"PMU_SIZE": size, "PMU_LACKS": 3 if size == 4 else -1}
    result, trace = sampled("faults", "--counters", preload=preload, env=env)
    lacking = {0: HARDWARE, 4: ["cache_misses"]}.get(size, [])
    counted = {*HARDWARE, "page_faults", "task_clock_ns"} - {*lacking}
    assert {key for s in trace.samples for key in s.args} == {"file", "line", "cpu_ns", *counted}
    for name in counted:
        in_touch, in_less = (
            sum(sample.args.get(name, 0) for sample in trace.within(function))
            for function in ("touch", "less")
        )
        if name in ("page_faults", *HARDWARE[1::2]):
            assert in_touch == pytest.approx(2000, rel=0.3) and in_less < 200, name
        else:
            assert in_less / 1e6 == about(60), name
    cause = {0: "(PMU)", 4: "cache_misses, because this processor"}.get(size)
    assert result.stderr.count("not measured") == bool(cause)
    assert not cause or (cause in result.stderr and cause in trace.not_measured)


def test_a_killed_job_keeps_its_samples():
    with running(under_rankweave(SAMPLED, "endless", options=AT_1_KHZ)) as job:
        assert job.stdout.readline() == "burnt\n"

        def probe():
            rankweave("merge", SPOOL, "-o", "t.json")
            assert Sampled("t.json").named("blocked") and Sampled("t.json").cpu_ms("most") > 35

        eventually(probe)
        job.kill()
    probe()


def test_a_flight_recorder_keeps_the_last_samples():
    _, trace = sampled("floods", "--sample", 10000, "--keep-last", "256K")
    spans = trace.named("filler")
    assert 0 < trace.cpu_ms("floods") < 200 and trace.description["damaged_blocks"] == 0
    assert all(sample.stack[0] == "_start" for sample in trace.within("most"))
    assert min(sample.time for sample in trace.samples) > spans[0].start - 100e6
    assert trace.named("running") and trace.samples[0].track.startswith("main")
