"""The build under test, and what else this machine has."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RANKWEAVE_TEST_BUILD", SOURCE / "build")).resolve()
# What .ci/run gets from conda-forge.
TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "rankweave-ci")
_facts = json.loads((BUILD / "build.json").read_text())

RANKWEAVE = Path(_facts["rankweave"])
LIBRARIES = Path(_facts["libraries"])
MPIEXEC, MPICC, CC, SANITIZE = (_facts[key] for key in ("mpiexec", "mpicc", "cc", "sanitize"))
VERSION, HAS_MPI, HAS_LIBDW = (_facts[key] for key in ("version", "has_mpi", "has_libdw"))
HAS_OTF2 = _facts["has_otf2"]
# Stands for what a build without MPI lacks. A test that runs a command with this in it is skipped.
NEEDS_MPI = "/needs-mpi"
if HAS_MPI:
    IS_OPEN_MPI = b"HYDRA" not in subprocess.run([MPIEXEC, "--version"], capture_output=True).stdout
else:
    IS_OPEN_MPI, MPIEXEC, MPICC = False, NEEDS_MPI, NEEDS_MPI


def built(path):
    """Something in the build tree that may need MPI."""
    return BUILD / path if HAS_MPI or (BUILD / path).exists() else Path(NEEDS_MPI, path)


def need_mpi():
    if not HAS_MPI:
        pytest.skip("this build has no MPI")


def program(name):
    """The build of tests/programs/NAME.c."""
    return built(Path("tests", "programs", name))


def lacking(what):
    """Skips a test for want of something that CI installs. There it fails instead."""
    if os.environ.get("RANKWEAVE_TEST_NO_SKIP"):
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")


def need_command(name):
    return shutil.which(name) or lacking(name)


def need_system_mpi():
    """For tests of the distribution's applications, which are built on its Open MPI."""
    if not IS_OPEN_MPI or not MPIEXEC.startswith("/usr/bin/"):
        pytest.skip("this build is for another MPI than the distribution's applications")


def lammps_melt():
    need_system_mpi()
    script = Path("/usr/share/lammps/examples/melt/in.melt")
    return [
        need_command("lmp"),
        "-in",
        script if script.exists() else lacking(script),
        "-log",
        "none",
    ]
