"""Every kind of event, as the example records it; misuse; and the header."""

import json
from collections import Counter
from pathlib import Path

import pytest

from support import perfetto
from support.build import BUILD, CC, LIBRARIES, MPICC, SANITIZE, SOURCE, need_command, program
from support.jobs import mpirun, rankweave, run, traced
from support.scripted import files, names
from support.spools import SPOOL
from support.toolchain import compile_with
from support.traces import Trace

EXAMPLE = BUILD / "examples" / "annotations"
INCLUDE = SOURCE / "runtime" / "include"
RANKS, STEPS = 3, 3


def of_rank(trace, rank, phase, name=None):
    pid = trace.ranks[rank]["pid"]
    found = [e for e in trace.events if e.get("pid") == pid and e["ph"] == phase]
    return sorted((e for e in found if name in (None, e["name"])), key=lambda e: e.get("ts", 0))


def arguments(trace, phase, name):
    return [event.get("args") for event in of_rank(trace, 1, phase, name)]


def assert_example_is_all_there(trace):
    steps = trace.named("step", 1)
    assert {key: steps[2].args[key] for key in ("number", "loss", "phase", "last", "function")} == {
        "number": 2,
        "loss": 0.25,
        "phase": "train",
        "last": True,
        "function": "train",
    }
    assert [s.parent for s in trace.named("take_batch", 1)] == steps
    assert {(s.category, s.args["color"]) for s in trace.named("layer 1")} == {("model", "#3377cc")}
    assert trace.named("update", 1)[0].args["text"] == "plain gradient descent"
    layers = [s for s in trace.slices if s.category == "model" and s.rank == 1]
    for layer, kernel in zip(layers, trace.named("matmul", 1), strict=True):
        assert layer.start < kernel.start < kernel.end < layer.end and kernel.tid != layer.tid
        assert kernel.duration == pytest.approx(400_000, rel=1e-2) and kernel.args == {
            "blocks": 128
        }
    frames = trace.named("frame", 1)
    assert [frame.args["index"] for frame in frames] == [0, 1, 2]
    assert frames[1].start <= steps[1].start + 1000 and steps[1].end <= frames[1].end + 1000
    assert len(trace.named("epoch", 1)) == 2
    assert arguments(trace, "C", "tokens")[2] == {"prompt": 512, "output": 128}
    assert arguments(trace, "C", "loss") == [{"value": 1 / n} for n in (2, 3, 4)]
    assert arguments(trace, "i", "info")[0] == {"text": "step 0 done"}
    held = [args["bytes"] for args in arguments(trace, "C", "batches")]
    assert len(held) == 2 * STEPS and held[0] == 65536 and held[-1] == 0
    assert [args["shared"] for args in arguments(trace, "e", "weights")] == [True, False] * STEPS
    assert Counter(s.name for s in trace.slices if s.category == "lock_wait") == {
        "queue": 2 * STEPS * RANKS,
        "weights": 2 * STEPS * RANKS,
    }
    assert [len(of_rank(trace, 1, phase, "queued")) for phase in "be"] == [STEPS] * 2
    assert [len(of_rank(trace, 1, phase, "batch")) for phase in "stf"] == [STEPS] * 3
    assert not any("unfinished" in event.get("args", {}) for event in trace.events)
    assert {args["name"] for args in arguments(trace, "M", "thread_name")} == {
        *("main", "loader", "simulated device", "frames", "epoch")
    }
    (write,), (checkpoint,) = trace.named("write", 1), trace.named("checkpoint", 1)
    assert checkpoint.start < write.start < write.end < checkpoint.end

    rank = trace.ranks[1]
    assert trace.process_names[1] == f"[DP01] rank 01 {rank['host']} trainer"
    assert [process["name"] for process in rank["subprocesses"]] == ["checkpoint writer"]
    assert rank["command_line"] == str(EXAMPLE) and rank["system"].startswith("Linux ")
    assert rank["metadata"] == {
        "batch_bytes": 65536,
        "benchmark_name": "annotations",
        "benchmark_description": "Every kind of event",
        "benchmark_story": "three steps",
        "benchmark_tags": "example,small",
        "benchmark_run_index": 0,
        "benchmark_label": "baseline",
    }


def test_the_example_in_every_format():
    _, trace = traced(RANKS, EXAMPLE, options=["--keep-spool"])
    trace.assert_complete()
    assert_example_is_all_there(trace)
    for name in "t.json", "t.pftrace", "t.rwv":
        rankweave("merge", SPOOL, "-o", name)
        rankweave("merge", name, "-o", "back.json")
        assert_example_is_all_there(Trace("back.json"))
    view = perfetto.assert_same_in_perfetto("t.json", "t.pftrace")
    assert view.slices.total() == sum(event["ph"] in "Xbi" for event in trace.events)
    assert view.flows.total() == 3 * STEPS * RANKS
    assert view.counters.total() == 5 * STEPS * RANKS


def test_the_example_traces_itself_without_run():
    mpirun(2, EXAMPLE)
    assert files() == ["annotations.rank-0.trace.json", "annotations.rank-1.trace.json"]
    trace = Trace(files()[1])
    assert trace.counts(1)["step"] == STEPS and "MPI_Init_thread" not in trace.counts()


def test_a_trylock_records_a_hold_if_it_succeeds_and_never_a_wait():
    run([program("trylocks")])
    trace = Trace("t.json")
    holds = [(e["name"], e["args"]["shared"]) for e in of_rank(trace, 0, "e")]
    assert holds == [("mutex", False), ("table", True), ("table", True), ("table", False)]
    assert not trace.slices and not any("unfinished" in e.get("args", {}) for e in trace.events)


def test_arguments_of_any_length_and_number_are_kept():
    expected = list(map(json.loads, run([program("random_notes"), "t.json"]).stdout.splitlines()))
    events = sorted((e for e in Trace("t.json").events if e["ph"] in "iCX"), key=lambda e: e["ts"])
    assert [[event["name"], event.get("args", {})] for event in events] == expected


def test_misuse_makes_valid_files():
    for name in "t.json", "t.pftrace", "t.rwv":
        assert run([program("api_misuse"), name]).stderr == ""
    json.loads(Path("t.json").read_text(), parse_constant=pytest.fail)
    rankweave("merge", "t.rwv", "-o", "back.json")
    trace = Trace("t.json")
    assert names(trace.events) == names(Trace("back.json").events)
    assert not {"never began", "never held", "never awaited"} & set(names(trace.events))
    assert names(trace.events, "C").keys() >= {"mixed"} and "no value" not in names(
        trace.events, "C"
    )
    assert of_rank(trace, 0, "C", "mixed")[0]["args"] == {"flag": 1}
    assert [e["args"]["bytes"] for e in of_rank(trace, 0, "C", "pool")] == [0, 10, 30]
    numbers = trace.named("numbers")[0].args
    assert [numbers[key] for key in ("nan", "low", "tiny", "large", "whole", "least", "twice")] == [
        *("NaN", "-Infinity", "4.94065645841247e-324", 1e300, 1e16, -(2**63), 2)
    ]
    assert len(trace.named("\1" * 1024)[0].args["text"]) == 4096
    assert trace.named('bad \ufffd\ufffd "q" \\ \n\t\x1b[0m </script> \u20ac')
    assert trace.named("open at exit")[0].args["unfinished"]
    (async_end,) = of_rank(trace, 0, "e", "open at exit")
    assert async_end["args"]["unfinished"] and async_end["ts"] > of_rank(trace, 0, "i")[-1]["ts"]
    count = "select count(*) from slice"
    assert perfetto.query("t.json", count) == perfetto.query("t.pftrace", count)


@pytest.mark.skipif(bool(SANITIZE), reason="the build's flags play no part")
@pytest.mark.parametrize("disable", [[], ["-DRANKWEAVE_DISABLE"]])
@pytest.mark.parametrize("compiler", [[CC, "-std=c99"], ["c++", "-xc++", "-std=c++11"]])
def test_the_headers_are_clean_in_strict_c_and_cxx(compiler, disable):
    Path("use.c").write_text("""
        #include <rankweave.h>
        #include <rankweave_pthread.h>
        static int calls;
        static const char *name(void) { calls++; return "n"; }
        int main(void)
        {
            RANKWEAVE_FUNCTION(); RANKWEAVE_SPAN("a"); RANKWEAVE_SPAN_IN("c", "b");
            RANKWEAVE_SPAN_NAMED("c", name());
            if (!calls) RANKWEAVE_BEGIN("c"); else RANKWEAVE_BEGIN_IN("c", "d");
            RANKWEAVE_ARGS(rankweave_string("k", name()), rankweave_int("i", 1));
            RANKWEAVE_END();
            rankweave_logf(RANKWEAVE_LEVEL_INFO, "%d", calls);
            return calls + rankweave_is_enabled();
        }\n""")
    strict = ["-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Werror"]
    linking = disable or [f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES}", "-lrankweave"]
    need_command(compiler[0])
    run([*compiler, *strict, f"-I{INCLUDE}", "use.c", *linking, "-o", "use"])
    assert run(["./use"]).stderr == ""


@pytest.mark.skipif(bool(SANITIZE), reason="the build's flags play no part")
def test_disable_compiles_the_example_away():
    source = SOURCE / "examples" / "annotations.c"
    built = compile_with(MPICC, source, "-O2", "-DRANKWEAVE_DISABLE", f"-I{INCLUDE}", "-pthread")
    assert "rankweave" not in run(["nm", built]).stdout
    assert "running untraced" in mpirun(2, built).stderr and files() == ["annotations"]


@pytest.mark.skipif(bool(SANITIZE), reason="a sanitizer has its own malloc")
def test_a_traced_malloc_does_not_trip_over_our_own_allocations():
    linking = [f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES}", "-lrankweave"]
    run([compile_with(CC, "linking/traced_malloc.c", f"-I{INCLUDE}", *linking)])
    sizes = Counter(e.get("args", {}).get("allocated") for e in Trace("t.json").events)
    assert sizes[12345] == 2 * 5000
