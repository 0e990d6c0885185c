"""One installed prefix serves every MPI, however a program gets to it."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from support.build import BUILD, CC, HAS_MPI, SANITIZE, need_command
from support.exchange import assert_shows_exchange
from support.installations import flags_of, install_and_move
from support.jobs import TRACE, messages_of, preloading, run
from support.mpis import on_mpis, served
from support.toolchain import PROGRAMS, compile_with, exported_functions
from support.traces import Trace

pytestmark = [
    pytest.mark.skipif(not HAS_MPI, reason="this build has no MPI"),
    pytest.mark.skipif(bool(SANITIZE), reason="the other tests cover this code under sanitizers"),
]

GREETING = "2 ranks, sum 2, single: 1\n"
WITH_SESSIONS = ("mpich4", "openmpi5", "mpich5", "standard")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install_and_move(BUILD, tmp_path_factory.mktemp("installed") / "prefix")


@pytest.fixture
def command(prefix):
    return prefix / "bin" / "rankweave"


@pytest.fixture
def tracing(command):
    return [command, "run", "-o", TRACE]


@pytest.fixture
def mpi(request):
    return served(request.param)


def wrappers_in(prefix):
    return next(prefix.rglob("librankweave-mpi.so"))


def assert_greets(result):
    assert result.stdout == GREETING
    trace = Trace(TRACE)
    trace.assert_complete()
    assert len(trace.arrows) == 2 and not any(trace.description["losses"].values())
    assert [call.args["bytes"] for call in trace.named("MPI_Sendrecv")] == [4, 4]
    Path(TRACE).unlink()


@on_mpis()
def test_c_under_run_preloaded_and_linked(mpi, prefix, tracing):
    program, output = mpi.compile("linking/greeting.c"), {"RANKWEAVE_OUTPUT": TRACE}
    assert_greets(mpi.run(2, *tracing, "sh", "-c", f"'{program}'; true"))
    assert_greets(mpi.run(2, *preloading(wrappers_in(prefix)), program, env=output))
    flags = [*flags_of(prefix, "rankweave-mpi"), f"-Wl,-rpath,{wrappers_in(prefix).parent}"]
    linked = mpi.compile("linking/greeting.c", "-Wl,--as-needed", *flags)
    assert_greets(mpi.run(2, linked, env=output))


@on_mpis("openmpi4", "mpich4", "openmpi5", "mpich5")
def test_fortran(mpi, tracing):
    need_command("gfortran")
    flags = ["-DMPIF_H", "-fallow-argument-mismatch"]
    program = mpi.compile("languages/exchange.F90", *flags, compiler="mpifort")
    assert_shows_exchange(mpi.run(2, *tracing, program), Trace(TRACE))


@on_mpis("openmpi4", "mpich4", "openmpi5", "mpich5")
def test_mpi4py(mpi, tracing):
    python = mpi.python()
    result = mpi.run(2, *tracing, *python, PROGRAMS / "languages" / "exchange.py")
    assert_shows_exchange(result, Trace(TRACE))
    maps = run([*python, "-c", "from mpi4py import MPI; print(open('/proc/self/maps').read())"])
    assert str(mpi.library().resolve()) in maps.stdout


@on_mpis()
def test_a_program_that_looks_mpi_up_on_its_handle(mpi, tracing):
    program = mpi.compile("any_mpi/by_handle.c", "-Wl,--as-needed", "-g")
    assert "libmpi" not in run(["ldd", program]).stdout
    for scope in ("global", "local"):
        assert mpi.run(2, *tracing, program, mpi.library(), scope).stdout == "received 1\n"
        trace = Trace(TRACE)
        trace.assert_complete()
        assert len(trace.arrows) == trace.counts()["MPI_Comm_size"] == 2
    sites = run([tracing[0], "query", "sites", TRACE, "--name", "MPI_Sendrecv"]).stdout
    assert "by_handle.c" in sites


@on_mpis("openmpi4", "mpich4")
def test_a_program_sees_only_the_functions_that_its_mpi_has(mpi, tracing):
    program = mpi.compile("any_mpi/asks_for_functions.c")
    module = mpi.compile("any_mpi/asks_for_functions.c", "-shared", "-fPIC", output="module.so")
    for words in ([program], [compile_with(CC, "linking/loader.c", "-ldl"), module]):
        untraced = mpi.run(1, *words).stdout
        assert " 0 0\n" in untraced and "MPI_Barrier 1 1\n" in untraced
        assert mpi.run(1, *tracing, *words).stdout == untraced
        assert Trace(TRACE).counts()["MPI_Finalize"] == 1


# Open MPI 4 makes itself global, so that no other MPI can be loaded after it has started.
@pytest.mark.parametrize(
    ("names", "when"),
    [("openmpi4 mpich4", "early"), ("mpich4 openmpi4", "early"), ("mpich4 openmpi4", "late")],
)
def test_a_second_mpi_in_the_process_keeps_its_own_calls(names, when, tracing):
    modules = [
        served(name).compile("linking/greeting.c", "-shared", "-fPIC", output=name)
        for name in names.split()
    ]
    result = run([*tracing, compile_with(CC, "any_mpi/two_modules.c", "-ldl"), when, *modules])
    assert result.stdout == "1 ranks, sum 0, single: 1\n" * 2
    assert Trace(TRACE).counts()["MPI_Sendrecv"] == 1
    assert sum("a second MPI" in message for message in messages_of(result)) == 1


def test_an_mpi_that_is_global_leaves_an_earlier_private_one_alone(tracing):
    first, second = (
        served(name).compile("linking/greeting.c", "-shared", "-fPIC", output=name)
        for name in ("mpich4", "openmpi4")
    )
    script = f"""from ctypes import *
early = CDLL('{first}')
CDLL('{second}', RTLD_GLOBAL).greet() or early.greet()"""
    assert run([*tracing, sys.executable, "-c", script]).stdout == "1 ranks, sum 0, single: 1\n" * 2


def test_constructors_keep_their_order(tracing):
    mpi, needed = served("mpich4"), []
    for part in (1, 2, 3):
        flags = [f"-DPART={part}", "-shared", "-fPIC", "-Wl,--no-as-needed", *needed]
        needed = [mpi.compile("any_mpi/constructors.c", *flags, output=f"part{part}.so")]
    script = f"""from ctypes import *
mpi = CDLL('{mpi.library()}')
mpi.MPI_Init(None, None) or CDLL('{needed[0]}').barrier() or mpi.MPI_Finalize()"""
    assert run([*tracing, sys.executable, "-c", script]).stdout == "first\nsecond\n"
    assert Trace(TRACE).counts()["MPI_Barrier"] == 1


def test_an_mpi_is_known_by_what_it_is_and_not_by_its_name(tracing):
    mpi = served("mpich4")
    shutil.copy(mpi.library(), "libmpi.so.40")
    program = mpi.compile("any_mpi/by_handle.c", "-Wl,--as-needed")
    assert mpi.run(2, *tracing, program, Path("libmpi.so.40").resolve(), "local").stdout
    assert len(Trace(TRACE).arrows) == 2


def test_a_program_whose_wrappers_are_missing_runs_untraced(prefix):
    mpi = served("mpich4")
    copy = Path(shutil.copytree(prefix, "copy", symlinks=True)).resolve()
    next(copy.rglob("librankweave-wrappers-mpich.so*")).unlink()
    result = mpi.run(1, copy / "bin" / "rankweave", "run", mpi.compile("linking/greeting.c"))
    (message,) = messages_of(result)
    assert "1 ranks" in result.stdout and "the wrappers for MPICH cannot be loaded" in message


def test_functions_that_only_a_newer_release_has_are_wrapped(prefix):
    newer = exported_functions(served("openmpi5").library())
    wanted = {name for name in newer if name.startswith("MPI_") and name.endswith("_init")}
    assert len(wanted) > 25 and wanted <= exported_functions(wrappers_in(prefix))


@on_mpis()
def test_collect_and_parallel_take_the_launchers_mpi(mpi, command):
    mpi.run(2, command, "run", "--no-gather", "--spool=spool", mpi.compile("linking/greeting.c"))
    named = {"RANKWEAVE_MPI_LIBRARY": mpi.library()} if mpi.interface == "standard" else {}
    collected = mpi.run(2, command, "collect", "spool", "-o", "copy", env=named).stdout
    assert collected.startswith("collected 2 spools") and collected.count("\n") == 1
    report = [command, "report", "--json", "copy"]
    together = mpi.run(2, *report, "--parallel", env=named).stdout
    assert json.loads(together) == json.loads(run(report).stdout)


def test_parallel_refuses_an_mpi_that_is_not_the_launchers(command):
    foreign = {"RANKWEAVE_MPI_LIBRARY": served("openmpi4").library()}
    result = served("mpich4").run(2, command, "report", "x", "--parallel", env=foreign, status=1)
    assert "process 1 is alone in its job" in result.stderr


@on_mpis(*WITH_SESSIONS)
def test_a_program_with_only_sessions_ends_in_a_trace_and_a_verdict(mpi, tracing):
    result = mpi.run(2, *tracing, mpi.compile("any_mpi/sessions.c", output="../sessions"), "once")
    assert result.stdout == "2 1\n" and os.listdir() == [TRACE]
    assert any(message.startswith("verdict: ") for message in messages_of(result))
    trace = Trace(TRACE)
    assert trace.counts()["MPI_Allreduce"] == 20 and not any(trace.description["losses"].values())
    assert sorted((a.source.rank, a.target.rank) for a in trace.arrows) == [(0, 1), (1, 0)]
    ranks = json.loads(run([tracing[0], "report", "--json", TRACE]).stdout)["ranks"]
    assert ranks[0]["wait_ns"] > ranks[1]["wait_ns"]


@on_mpis("openmpi5", "mpich5")
@pytest.mark.parametrize(("way", "rounds"), [("again", 2), ("overlap", 3), ("world", 1)])
def test_several_sessions_and_a_world_beside_them(mpi, way, rounds, tracing):
    assert mpi.run(2, *tracing, mpi.compile("any_mpi/sessions.c"), way).stdout == "2 1\n" * rounds
    trace = Trace(TRACE)
    assert trace.counts()["MPI_Allreduce"] == 20 * rounds and len(trace.arrows) == 2 * rounds
    assert [call.args["comm"] for call in trace.named("MPI_Barrier")] == ["world"] * 2 * (
        rounds == 1
    )


def test_sessions_that_cannot_end_in_a_trace_say_why(tracing):
    mpi = served("mpich5")
    program = mpi.compile("any_mpi/sessions.c")
    partly = mpi.run(1, *tracing, "--id=a", program, "once", ":", "-n", 1, program, "once")
    assert "not all its ranks have recorded" in messages_of(partly)[0]
    left_open = mpi.run(2, *tracing, "--id=b", program, "open", status=None)
    assert "without finalizing MPI" in messages_of(left_open)[0]
    assert not Path(TRACE).exists()


def test_the_version_lists_the_mpis_and_the_optional_parts(command):
    for name in ("openmpi4", "mpich4", "standard"):
        served(name)
    lines = dict(line.split(":") for line in run([command, "--version"]).stdout.splitlines()[1:])
    for title in ("Open MPI (built with", "MPICH (built with", "standard ABI"):
        assert title in lines["MPI"]
    parts = f"{lines['with']} {lines['without']}".replace(",", "").replace("none", "").split()
    assert sorted(parts) == ["CUDA", "ISA-L", "NCCL", "NVTX", "OTF2", "libdw"]
