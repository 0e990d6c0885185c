"""Compiles the test programs that CMake does not, and tells about the build's MPI."""

import functools
import re
from pathlib import Path

from support.build import (
    BUILD,
    CC,
    LIBRARIES,
    MPICC,
    SOURCE,
    built,
    need_command,
    need_mpi,
    program,
)
from support.jobs import run

PROGRAMS = SOURCE / "tests" / "programs"
WRAPPERS = built(LIBRARIES.relative_to(BUILD) / "librankweave-mpi.so")


def mpi_compiler(name):
    """The mpicc, mpicxx or mpifort of the build's MPI."""
    need_mpi()
    mpicc = Path(MPICC)
    return need_command(str(mpicc.with_name(mpicc.name.replace("mpicc", name))))


def compile_with(compiler, source, *flags, output=None):
    """`source` is relative to tests/programs. The result lies in the current folder."""
    output = Path(output or Path(source).stem).resolve()
    # conda-forge's MPIs would call compilers that they do not come with.
    ours = {"CC": CC, "CXX": "c++", "FC": "gfortran"}
    compilers = {f"{mpi}_{name}": ours[name] for mpi in ("OMPI", "MPICH") for name in ours}
    run([compiler, PROGRAMS / source, "-o", output, *flags], env=compilers)
    return output


def exported_functions(library):
    lines = run(["nm", "--dynamic", "--defined-only", library]).stdout.splitlines()
    return {name.split("@")[0] for _, kind, name in map(str.split, lines) if kind in "TWi"}


@functools.cache
def mpi_library():
    linked = run(["ldd", program("collectives")]).stdout
    return Path(re.search(r"libmpi(?:ch)?\.so\S* => (\S+)", linked)[1])


@functools.cache
def mpi_has(function):
    return function in exported_functions(mpi_library())


def persistent_form(collective):
    """This MPI's name for that form of "Bcast", or None."""
    return next(filter(mpi_has, (f"MPI_{collective}_init", f"MPIX_{collective}_init")), None)
