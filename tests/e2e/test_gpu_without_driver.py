"""GPU tests, layer 1: NVIDIA's real libraries and headers, with no driver or GPU."""

import re
import signal
from pathlib import Path

import pytest

from support.build import BUILD, CC, LIBRARIES, SANITIZE, SOURCE, need_command
from support.gpu_programs import NO_GPU, gpu_program
from support.jobs import TRACE, messages_of, rankweave, run, traced, under_rankweave
from support.python import Events, encloses, run_script
from support.traces import Trace


def annotated(way, *options, status=0, env=None):
    run(under_rankweave(gpu_program("nvtx_user"), way, options=options), env, status)


def track_of(events, name):
    return re.sub(r"\d+", "TID", events.label(events.one(name), "thread"))


def assert_degrades(preload=()):
    program = gpu_program("cuda_runtime_user")
    result = run(under_rankweave(program, preload=preload), NO_GPU)
    trace = Trace(TRACE)
    assert trace.counts() == {"before": 1, "inner": 3} and trace.description["dropped"] == 4
    assert all(s.args["no_gpu_time"] for s in trace.slices)
    assert sum("get no GPU time" in message for message in messages_of(result)) == 1
    return result


def test_cuda_spans_keep_their_host_half_and_leave_the_runtime_alone():
    untraced = run([gpu_program("cuda_runtime_user")], NO_GPU)
    assert assert_degrades().stdout == untraced.stdout and untraced.stderr == ""


def test_cuda_spans_with_the_toolkits_stub_of_a_driver():
    gpu_program("cuda_runtime_user")
    runtime = re.search(r"CUDART_LIBRARY:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    stub = Path(runtime).parent / "stubs" / "libcuda.so"
    result = assert_degrades([stub if stub.exists() else pytest.skip("the toolkit has no stub")])
    assert "too old" not in result.stderr, "we call a function that NVIDIA's driver lacks"


def test_cuda_spans_with_a_driver_that_lacks_our_functions():
    run([CC, "-shared", "-xc", "/dev/null", "-Wl,-soname,libcuda.so.1", "-o", "old.so"])
    assert "the driver is too old" in assert_degrades([Path("old.so").resolve()]).stderr


HEADER_USER = """#include <rankweave_cuda.h>
static int evaluated;
static struct CUstream_st *stream(void) { evaluated++; return 0; }
int main(void)
{
    RANKWEAVE_CUDA_SPAN("a", stream());
    RANKWEAVE_CUDA_SPAN_NAMED("b", "c", 0);
    RANKWEAVE_CUDA_BEGIN("d", stream());
    RANKWEAVE_CUDA_END();
    return evaluated + (rankweave_private_stream(0) != (struct CUstream_st *)2);
}
"""


def test_the_header_needs_no_cuda_and_compiles_away():
    Path("user.c").write_text(HEADER_USER)
    flags = ["-Wall", "-Wextra", "-Werror", "-I", SOURCE / "runtime" / "include", "user.c"]
    run([need_command("c++"), "-xc++", "-fsyntax-only", *flags])
    run([CC, "-DRANKWEAVE_DISABLE", "-DCUDA_API_PER_THREAD_DEFAULT_STREAM", *flags])
    run(["./a.out"])


@pytest.mark.skipif(bool(SANITIZE), reason="a sanitized build is not for installing")
def test_an_installed_copy_links_by_pkg_config_and_injects_its_own_library():
    gpu_program("simulated_scenarios"), gpu_program("nvtx_user")
    run(["cmake", "--install", BUILD, "--prefix", "prefix"])
    search = {"PKG_CONFIG_PATH": next(Path("prefix").resolve().rglob("pkgconfig"))}
    flags = run([need_command("pkg-config"), "--cflags", "--libs", "rankweave-cuda"], search).stdout
    Path("user.c").write_text(HEADER_USER)
    run([CC, "-DCUDA_API_PER_THREAD_DEFAULT_STREAM", "user.c", *flags.split()])
    run(["./a.out"])
    shown = run(["prefix/bin/rankweave", "run", "printenv", "NVTX_INJECTION64_PATH"]).stdout
    assert Path("prefix").resolve() in Path(shown.strip()).parents


def test_python_spans_keep_their_host_half_and_refuse_what_is_no_stream():
    source = """
        for stream, kind in ("io", TypeError), (True, TypeError), (7, ValueError), (-1, ValueError):
            try: rw.cuda_span("bad", stream)
            except kind as error: assert "stream" in str(error)
            else: raise AssertionError(stream)
        span = rw.cuda_span("twice", category="model")
        with span: pass
        with rw.tracing("t.json"), span, span: pass
    """
    (warning,) = messages_of(run_script(source, env=NO_GPU))
    trace = Trace("t.json")
    assert "get no GPU time" in warning and trace.description["dropped"] == 2
    assert [(s.category, bool(s.parent)) for s in trace.slices] == [("model", 0), ("model", 1)]


def test_nvtx_of_the_real_nccl():
    run(under_rankweave(gpu_program("nccl_user")), NO_GPU)
    events = Events(TRACE)
    (reduce,), (send,) = events.args("ncclAllReduce"), events.args("ncclSend")
    assert (reduce["bytes"], int(reduce["comm"], 16)) == (4000, 0)
    assert (send["bytes"], send["Peer rank"]) == (40, 3)
    assert {e["cat"] for e in events.of("X")} == {"nvtx.NCCL"}
    assert track_of(events, "ncclSend") == "main TID nvtx NCCL"
    assert not any("unfinished" in e.get("args", {}) for e in events.of("X"))


def test_nvtx_of_every_kind():
    annotated("kinds")
    events = Events(TRACE)
    assert encloses(events.one("wide é世😀\ufffd"), events.one("colored"))
    assert events.args("colored") == [{"color": "#12ab34", "category": 7}]
    assert events.args("registered") == [{"category": "io"}]
    assert (events.one("colored")["cat"], events.one("registered")["cat"]) == (
        "nvtx",
        "nvtx.solver",
    )
    payloads = [str(2**64 - 1), -5000000000, 0.25, 4000000000, -3, 1.5]
    assert [args["payload"] for args in events.args("mark", "i")] == payloads
    assert len(events.of("i")) == 9 and track_of(events, "reading") == "réader TID nvtx"
    (travelling,), (staying,) = events.async_spans("travelling"), events.async_spans("staying")
    assert travelling[0] < staying[0] < events.one("reading")["ts"] < travelling[1] < staying[1]


def test_nvtx_payloads_with_a_schema():
    program = gpu_program("nvtx_user")
    if run(under_rankweave(program, "payloads"), status=None).returncode == 77:
        pytest.skip("these NVTX headers have no payload extension")
    events, values = Events(TRACE), {"small": -2, "real": 0.5, "count": 60000}
    assert events.args("from payload", "i") == [values]
    assert events.async_spans("from payload")[0][2] == values
    assert events.args("from payload") == [values | {"count": 7}]


def test_nvtx_stacks_interleave_with_each_other_and_with_spans_and_mpi():
    _, trace = traced(2, gpu_program("nvtx_mpi_user"), "interleaved")
    trace.assert_complete()
    for rank in 0, 1:
        names = "first", "span", "second", "inner", "MPI_Barrier"
        first, span, second, inner, call = (trace.named(name, rank)[0] for name in names)
        assert first.start < span.start < second.start < inner.start < call.start
        assert call.end < inner.end < first.end < span.end < second.end
        assert (inner.parent, call.parent, second.parent) == (first, span, None)


def test_nvtx_ranges_that_are_hidden_or_too_deep_end_no_other():
    annotated("filtered")
    trace = Trace(TRACE)
    assert trace.counts() == {"outer": 1, "deep": 1023} and trace.description["dropped"] == 77
    (mark,) = (e["ts"] * 1000 for e in trace.events if e["ph"] == "i")
    assert max(s.end for s in trace.named("deep")) <= mark + 3 <= trace.named("outer")[0].end + 6


def test_nvtx_ranges_of_a_killed_job_and_its_child():
    annotated("killed", status=-signal.SIGKILL)
    rankweave("merge", f"{TRACE}.spool", "-o", "t.json")
    events = Events("t.json")
    assert events.args("open") == [{"unfinished": True}] and events.args("child") == [{}]
    assert events.one("open")["pid"] != events.one("child")["pid"]


def test_nvtx_on_threads_in_a_flight_recorder():
    annotated("threads", "--keep-last", "256K")
    events = Events(TRACE)
    assert track_of(events, "late") == "named by others TID nvtx"
    assert 0 < len(events.args("busy")) <= 9000
    assert all(args == {"category": "work"} for args in events.args("busy"))


def test_nvtx_is_left_to_another_tool_or_switched_off():
    def slot(*options, env=None):
        command = ["sh", "-c", "echo $NVTX_INJECTION64_PATH"]
        return run(under_rankweave(*command, options=options), env).stdout.strip()

    gpu_program("nvtx_user")
    assert slot(env={"NVTX_INJECTION64_PATH": "other.so"}) == "other.so"
    assert slot("--no-nvtx", env={"NVTX_INJECTION64_PATH": slot()}) == "" != slot()


@pytest.mark.skipif(bool(SANITIZE), reason="a sanitizer needs more stack itself")
def test_starting_nvtx_takes_little_more_stack_than_it_does_untraced():
    def used(command, **variables):
        return int(run(command, {"LD_BIND_NOW": 1, **variables}).stdout)

    command = [gpu_program("nvtx_stack_use")]
    untraced = used(command)
    assert used(under_rankweave(*command)) - untraced < 12 << 10
    assert Trace(TRACE).counts() == {"first": 1}
    # Without `run` the recorder is loaded too, but records nothing.
    injection = LIBRARIES / "librankweave-nvtx.so.0"
    assert used(command, NVTX_INJECTION64_PATH=injection) - untraced < 8 << 10
