"""Python's functions and lines in samples, call sites, the verdict and `status`."""

import importlib.util
import json
import os
import signal
import sys
from pathlib import Path

import pytest

from support.build import (
    CC,
    HAS_LIBDW,
    MPIEXEC,
    SOURCE,
    TOOLS,
    lacking,
    need_command,
    need_system_mpi,
)
from support.jobs import TRACE, rankweave, run, traced, under_rankweave
from support.samples import AT_1_KHZ, Sampled, need_perf_events
from support.spools import SPOOL, eventually, running, spool_of, status_of

PROGRAMS = SOURCE / "tests" / "programs" / "python"
SCENES, RANKS = PROGRAMS / "scenes.py", PROGRAMS / "ranks.py"
FOLDERS = {"3.11": "pytorch-old", "3.12": "python3.12", "3.13": "pytorch", "3.14": "python3.14"}
EVALUATOR = "_PyEval_EvalFrameDefault"


def interpreter(version):
    if version == "system":
        return sys.executable
    folder = TOOLS / FOLDERS[version]
    if not (folder / "ready").exists():
        lacking(f"conda-forge's Python {version} in {folder}, where .ci/run installs it")
    return folder / "bin" / "python"


def need_stacks():
    need_perf_events()
    if not HAS_LIBDW:
        pytest.skip("this build has no libdw")


def need_mpi4py():
    need_system_mpi()
    if not importlib.util.find_spec("mpi4py"):
        lacking("mpi4py")


def line_of(path, words):
    return next(i for i, line in enumerate(path.read_text().splitlines(), 1) if words in line)


def build(output, source, *options):
    run([CC, "-g", PROGRAMS / source, "-o", output, *options])
    return Path(output).resolve()


def play_scenes(python, before=()):
    need_stacks()
    extension = build("extension.so", "extension.c", "-shared", "-fPIC")
    run([*before, *under_rankweave(python, SCENES, extension, options=AT_1_KHZ)])
    return Sampled(TRACE)


def assert_nothing_is_misplaced(trace):
    for side, other in (("left", "right"), ("right", "left")):
        samples = trace.within(f"native_{side}")
        assert len(samples) > 50
        misplaced = [s for s in samples if {other, f"made_{other:_<5}"} & set(s.stack)]
        # The thread may move on in the moment between a sample and the reading of its frames.
        assert len(misplaced) <= 1 + len(samples) // 100
    assert not trace.within("wrapper")


def whole_stacks(trace, function):
    """Those of the samples that we were in time for, up to this function."""
    stacks = (s.stack for s in trace.within(function) if EVALUATOR not in s.stack)
    return {stack[: stack.index(function) + 1] for stack in stacks}


@pytest.mark.parametrize("version", FOLDERS)
def test_the_layout_is_that_of_the_headers(version):
    ask = "import sysconfig; print(sysconfig.get_path('include'))"
    headers = run([interpreter(version), "-c", ask]).stdout.strip()
    runtime = SOURCE / "runtime"
    options = [runtime / "cpython" / "layout.c", f"-I{runtime}", f"-I{headers}"]
    assert run([build("check", "layout_check.c", *options)]).stdout == f"checked {version}\n"


@pytest.mark.parametrize("version", ["system", "3.12", "3.13", "3.14"])
def test_samples_have_python_frames_among_native_ones(version):
    trace = play_scenes(interpreter(version))
    assert "Python" not in trace.not_measured
    assert_nothing_is_misplaced(trace)
    callers = {s[:-1] for s in whole_stacks(trace, "shared")}
    assert callers == {
        ("<module>", "alternate", "left"),
        ("<module>", "alternate", "right"),
        ("<module>", "regenerate", "made_left_"),
        ("<module>", "regenerate", "made_right"),
    }
    (stack,) = whole_stacks(trace, "Model.größe")
    known = ["<module>", "native_calling_back", "called_back", "Model.größe"]
    assert [name for name in stack if name in known] == known
    stacks = whole_stacks(trace, "burn")
    assert ("<module>", "wrapped", "burn") in stacks
    assert ("<module>", *["recurse"] * 61, "burn") in stacks
    thread = ("Thread._bootstrap", "Thread._bootstrap_inner", "Thread.run", "in_thread", "burn")
    assert thread in stacks

    frame = trace.named("burn")[0].args
    assert (frame["file"], frame["line"]) == (str(SCENES), line_of(SCENES, "def burn"))
    rows = json.loads(rankweave("query", "sample-lines", TRACE, "--json").stdout)
    hottest = next(row for row in rows if row["name"] == "burn")
    assert (hottest["file"], hottest["line"]) == (str(SCENES), line_of(SCENES, "# burning"))


def test_a_sampler_that_is_late_names_the_running_function_and_no_wrong_caller():
    """A batch thread never takes the CPU from another when it wakes."""
    cpu = min(os.sched_getaffinity(0))
    trace = play_scenes(sys.executable, before=["chrt", "--batch", 0, "taskset", "-c", cpu])
    assert_nothing_is_misplaced(trace)
    assert any(s.stack[-2:] == (EVALUATOR, "burn") for s in trace.samples)
    assert not [s for s in trace.within("native_left") if "burn" in s.stack]


def test_an_interpreter_in_a_library():
    folder = interpreter("3.14").parents[1]
    options = [f"-L{folder}/lib", f"-Wl,-rpath,{folder}/lib", "-lpython3.14"]
    trace = play_scenes(
        build("embedding", "embedding.c", *options), ["env", f"PYTHONHOME={folder}"]
    )
    assert_nothing_is_misplaced(trace)
    assert any(
        s[-4:] == ("main", "<module>", "wrapped", "burn") for s in whole_stacks(trace, "burn")
    )


def test_an_unknown_interpreter_keeps_its_native_frames():
    need_stacks()
    run(under_rankweave(build("later", "later_python.c", "-rdynamic"), options=AT_1_KHZ))
    trace = Sampled(TRACE)
    assert "Python functions, because this interpreter is not" in trace.not_measured
    assert any(s.stack[-2:] == ("main", EVALUATOR) for s in trace.samples)


def place(function, words):
    return {"function": function, "file": str(RANKS), "line": line_of(RANKS, words)}


@pytest.mark.parametrize("options", [(), ("--stacks", "mpi")])
def test_the_call_sites_of_mpi4py_are_lines_of_python(options):
    need_mpi4py()
    _, trace = traced(1, sys.executable, RANKS, options=options)
    calls = [call.args for call in trace.named("MPI_Barrier")]
    places = [place("exchange", "# first"), place("exchange", "# second")] * 12
    places.append(place("main", "# last"))
    assert [{key: call[key] for key in places[0]} for call in calls] == places
    if options:
        assert calls[1]["stack"].splitlines() == [
            f"exchange (ranks.py:{line_of(RANKS, '# second')})",
            f"main (ranks.py:{line_of(RANKS, '# exchanging')})",
            f"<module> (ranks.py:{len(RANKS.read_text().splitlines())})",
        ]


def test_the_reason_is_the_programs_function_and_no_library_or_communication():
    need_mpi4py()
    need_stacks()
    need_command("c++")
    run(["c++", "-g", "-shared", "-fPIC", PROGRAMS / "communication.cpp", "-o", "gloo.so"])

    def find_reasons():
        """On a crowded machine, the lack of a core may be all that is found."""
        traced(2, sys.executable, RANKS, "gloo", options=AT_1_KHZ)
        findings = json.loads(rankweave("report", TRACE, "--json").stdout)["findings"]
        reasons = {f["function"] for f in findings if f["culprit_ranks"] == [1] and f["function"]}
        assert reasons
        return reasons

    assert eventually(find_reasons) == {"rebalance"}
    trace = Sampled(TRACE)
    assert trace.cpu_ms("gloo::spin") > trace.cpu_ms("rebalance") > 100
    assert trace.cpu_ms("Fraction.__new__") > 50


def hanging(*options):
    return running(
        [MPIEXEC, "-n", 2, *under_rankweave(sys.executable, RANKS, "hang", options=options)]
    )


def await_the_hang():
    assert len(list(Path().rglob("rank-*.rwspool"))) == 2
    waiting, dozing = status_of(SPOOL)["ranks"]
    assert waiting["call"] == "MPI_Barrier" and dozing["python"]
    assert dozing["python"]["stack"][0] == place("doze", "# dozing")
    return waiting, dozing


def test_status_reads_where_a_live_rank_is():
    need_mpi4py()
    with hanging():
        waiting, dozing = eventually(await_the_hang)
        text = rankweave("status", SPOOL).stdout
    assert waiting["line"] == line_of(RANKS, "# last")
    assert waiting["python"]["stack"][0] == place("main", "# last")
    assert dozing["python"]["source"] == "process"
    assert [line["function"] for line in dozing["python"]["stack"]] == ["doze", "main", "<module>"]
    assert f"in Python: doze (ranks.py:{line_of(RANKS, '# dozing')}) < main (ranks.py:" in text

    def assert_nothing_is_made_up():
        assert [rank["python"] for rank in status_of(SPOOL)["ranks"]] == [None, None]

    eventually(assert_nothing_is_made_up)


def test_a_killed_job_keeps_its_python_names():
    need_mpi4py()
    need_stacks()

    def await_samples():
        rows = json.loads(rankweave("query", "samples", SPOOL, "--json").stdout)
        assert any(row["name"] == "compute" and row["self"] > 120 for row in rows)

    def await_death():
        dead = status_of(SPOOL)["ranks"][1]
        assert dead["state"] == "dead"
        return dead["python"]

    with hanging(*AT_1_KHZ):
        eventually(await_the_hang)
        eventually(await_samples)
        os.kill(int(spool_of(1).name.split(".")[-2]), signal.SIGKILL)
    python = eventually(await_death)
    await_samples()
    assert python["source"] == "sample"
    assert python["stack"][0]["function"] in ("compute", "doze")
