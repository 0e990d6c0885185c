"""The ways to get the wrappers into a program, and what happens where they cannot work."""

import os
import shlex
import sys
from pathlib import Path

import pytest

from support.build import CC, HAS_MPI, LIBRARIES, MPICC, MPIEXEC, need_command
from support.jobs import (
    TRACE,
    messages_of,
    mpirun,
    preloading,
    run,
    traced,
    under_rankweave,
)
from support.toolchain import WRAPPERS, compile_with, mpi_compiler, mpi_library
from support.traces import Trace

pytestmark = pytest.mark.skipif(not HAS_MPI, reason="this build has no MPI")

GREETING = "2 ranks, sum 2, single: 1\n"
OUTPUT = {"RANKWEAVE_OUTPUT": TRACE}
# As in the rankweave-mpi.pc of 0.1.0, which let the linker drop MPICH's library.
LINK_FLAGS = [
    f"-L{LIBRARIES}",
    f"-Wl,-rpath,{LIBRARIES}",
    "-Wl,--push-state,--no-as-needed,-lrankweave-mpi,--pop-state",
]


@pytest.fixture(scope="module")
def greeting(tmp_path_factory):
    return compile_with(
        MPICC, "linking/greeting.c", output=tmp_path_factory.mktemp("bin") / "greet"
    )


def assert_traced(result, path=TRACE):
    assert result.stdout == GREETING
    trace = Trace(path)
    trace.assert_complete()
    assert len(trace.arrows) == 2 and not any(trace.description["losses"].values())
    for name in ("Init", "Comm_dup", "Sendrecv", "Allreduce", "Comm_free", "Finalize"):
        assert trace.counts()[f"MPI_{name}"] == 2, name
    assert len(trace.description["communicators"]) == 2


def assert_untraced(result, stdout, *parts):
    assert result.stdout == stdout
    (message,) = messages_of(result)
    for part in parts:
        assert part in message
    assert not [*Path().glob("out.*"), *Path().glob("merged-*")]


def test_preloading_without_run(greeting):
    assert_traced(mpirun(2, *preloading(WRAPPERS), greeting, env=OUTPUT))


def test_linking_with_as_needed():
    linked = compile_with(MPICC, "linking/greeting.c", "-Wl,--as-needed", *LINK_FLAGS)
    assert_traced(mpirun(2, *preloading(), linked, env=OUTPUT))


def test_linking_fortran_which_names_none_of_our_functions():
    need_command("gfortran")
    flags = ["-DUSE_MPI", "-fallow-argument-mismatch", "-Wl,--as-needed", *LINK_FLAGS]
    linked = compile_with(mpi_compiler("mpifort"), "languages/exchange.F90", *flags)
    assert mpirun(2, *preloading(), linked, env=OUTPUT).stdout == "11 3 11 10\n"
    assert len(Trace(TRACE).arrows) == 2


def test_linking_after_mpi_is_explained():
    linked = compile_with(MPICC, "linking/greeting.c", mpi_library(), *LINK_FLAGS)
    result = mpirun(2, *preloading(), linked, env=OUTPUT)
    assert_untraced(result, GREETING, "nothing was recorded", "-lrankweave-mpi before it")


def test_mpi_in_a_privately_loaded_module():
    module = compile_with(MPICC, "linking/greeting.c", "-shared", "-fPIC")
    assert_traced(traced(2, compile_with(CC, "linking/loader.c", "-ldl"), module)[0])


@pytest.mark.parametrize("comes_first", [True, False])
def test_another_tool_sees_the_programs_calls_and_none_of_ours(greeting, comes_first):
    tool = compile_with(MPICC, "linking/counting_tool.c", "-shared", "-fPIC")
    if comes_first:
        result, _ = traced(2, greeting, preload=[tool])
    else:
        result = mpirun(2, *preloading(WRAPPERS, tool), greeting, env=OUTPUT)
    assert_traced(result)
    assert result.stderr.count("tool saw 1 1 1\n") == 2


def test_a_shell_script_around_the_program(greeting):
    script = f"mkdir -p elsewhere && cd elsewhere && {shlex.quote(str(greeting))}; true"
    result, _ = traced(2, "bash", "-c", script)
    assert_traced(result)
    assert not any("nothing was recorded" in message for message in messages_of(result))
    assert sorted(os.listdir()) == ["elsewhere", TRACE]


def test_a_shell_gets_no_mpi_and_is_told_that_nothing_was_recorded():
    script = 'while read -r line; do echo "$line"; done < /proc/$$/maps; exit 5'
    result = run(under_rankweave("bash", "-c", script, preload=["libm.so.6"]), status=5)
    loaded = {Path(line.split()[-1]).name.split(".")[0] for line in result.stdout.splitlines()}
    assert {"librankweave-mpi", "libm"} <= loaded
    assert not [name for name in loaded if name.startswith("libmpi")]
    assert_untraced(result, result.stdout, "nothing was recorded", "bash")


def test_a_process_without_mpi_does_not_seem_to_have_one():
    """mpi4py's wheels look for these in the process, and take what they find for MPICH."""
    names = ["MPI_Get_version", "MPI_Get_library_version", "MPI_Abi_get_version", "MPI_Initialized"]
    found = f"[n for n in {[*names, 'MPI_Send']} if hasattr(ctypes.CDLL(None), n)]"
    probe = f"import ctypes; print({found})"
    assert run(under_rankweave(sys.executable, "-c", probe)).stdout == "[]\n"


@pytest.mark.parametrize("name", ["libmpi.so", "libmpi.so.12", "libmpi.so.40"])
def test_an_unknown_mpi_is_not_taken_for_ours_whatever_its_name(name):
    library = compile_with(CC, "linking/unknown_mpi.c", "-shared", "-fPIC", output=name)
    caller = compile_with(CC, "linking/unknown_mpi.c", "-DPROGRAM", library)
    assert_untraced(run(under_rankweave(caller)), "", "running untraced", name, "MPI_C_COMPILER")


@pytest.mark.parametrize(
    ("flags", "reason"), [(["-static"], "is statically linked"), ([], "MPI linked in statically")]
)
def test_a_program_with_mpi_built_in_runs_untraced(flags, reason):
    built = compile_with(CC, "linking/built_in_mpi.c", *flags)
    assert_untraced(run(under_rankweave(built), status=7), "own MPI\n", reason)


def test_a_rank_that_cannot_record_and_has_other_settings_still_joins_the_gather(greeting):
    Path("file").touch()
    hampered = ["--spool=file/spool", "--clock=monotonic", "--resync=off"]
    first = under_rankweave(greeting)
    second = ["env", f"TMPDIR={Path.cwd()}/file/tmp", *under_rankweave(greeting, options=hampered)]
    result = run([MPIEXEC, "-n", 1, *first, ":", "-n", 1, *second], timeout=30)
    assert result.stdout == GREETING
    assert any("rank 1 records nothing" in message for message in messages_of(result))
    assert Trace(TRACE).counts(0)["MPI_Sendrecv"] == 1
