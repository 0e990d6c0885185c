"""Installs, moves the prefix to a path with a space, and uses it as other projects would."""

import shlex
from pathlib import Path

import pytest

from support.build import (
    BUILD,
    LIBRARIES,
    MPICC,
    RANKWEAVE,
    SANITIZE,
    SOURCE,
    need_command,
    program,
)
from support.faults import ring_output
from support.jobs import mpirun, run
from support.traces import Trace

pytestmark = pytest.mark.skipif(bool(SANITIZE), reason="a sanitized build is not for installing")

PROGRAM = SOURCE / "tests" / "programs" / "ring_job.c"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run(["cmake", "--install", BUILD, "--prefix", folder / "first"])
    return (folder / "first").rename(folder / "moved prefix")


def assert_traces(*command):
    assert mpirun(2, *command, env={"RANKWEAVE_OUTPUT": "t.json"}).stdout == ring_output(2, 5)
    trace = Trace("t.json")
    assert trace.counts()["step"] == len(trace.arrows) == 10


def flags(prefix, package):
    search = {"PKG_CONFIG_PATH": next(prefix.rglob("pkgconfig"))}
    return shlex.split(
        run([need_command("pkg-config"), "--cflags", "--libs", package], search).stdout
    )


def test_run_with_spans_by_pkg_config(prefix):
    run([MPICC, PROGRAM, *flags(prefix, "rankweave"), "-o", "job"])
    assert_traces(prefix / "bin" / "rankweave", "run", "./job", 5)


def test_run_brings_its_own_recorder(prefix):
    loaded = run([prefix / "bin" / "rankweave", "run", "ldd", program("ring_job")]).stdout
    assert str(LIBRARIES) not in loaded and "moved prefix" in loaded
    run([MPICC, PROGRAM, *flags(prefix, "rankweave"), "-o", "job"])
    assert "moved prefix" not in run([RANKWEAVE, "run", "ldd", "./job"]).stdout


def test_linking_the_wrappers_by_pkg_config(prefix):
    run([MPICC, "-Wl,--as-needed", PROGRAM, *flags(prefix, "rankweave-mpi"), "-o", "job"])
    assert_traces("./job", 5)


def test_find_package(prefix):
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.16)
        project(consumer C)
        find_package(rankweave 0.1 REQUIRED)
        find_package(MPI REQUIRED)
        add_executable(job "{PROGRAM}")
        target_link_options(job PRIVATE LINKER:--as-needed)
        target_link_libraries(job PRIVATE rankweave::mpi MPI::MPI_C)
    """)
    run(["cmake", "-B", "b", f"-DCMAKE_PREFIX_PATH={prefix}", f"-DMPI_C_COMPILER={MPICC}"])
    run(["cmake", "--build", "b"])
    assert_traces("b/job", 5)
