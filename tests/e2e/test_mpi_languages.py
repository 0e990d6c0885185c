"""C++, the three Fortran bindings and mpi4py."""

import importlib.util
import sys

import pytest

from support.build import lacking, need_command, need_system_mpi
from support.exchange import assert_shows_exchange
from support.jobs import traced
from support.toolchain import PROGRAMS, compile_with, mpi_compiler


@pytest.mark.parametrize("binding", ["MPIF_H", "USE_MPI", "USE_MPI_F08"])
def test_fortran(binding):
    need_command("gfortran")
    flags = [f"-D{binding}", "-fallow-argument-mismatch"]
    result, trace = traced(
        2, compile_with(mpi_compiler("mpifort"), "languages/exchange.F90", *flags)
    )
    assert_shows_exchange(result, trace)
    assert len(trace.arrows) == 2


def test_mpi4py():
    need_system_mpi()
    if not importlib.util.find_spec("mpi4py"):
        lacking("mpi4py")
    result, trace = traced(2, sys.executable, PROGRAMS / "languages" / "exchange.py")
    assert_shows_exchange(result, trace)
    assert (trace.arrows[0].target.rank, len(trace.arrows)) == (0, 3)
    assert [trace.counts()[name] for name in ("MPI_Send", "MPI_Mprobe", "MPI_Mrecv")] == [1, 1, 1]


def test_cxx_that_throws_from_an_error_handler_and_finalizes_after_main():
    need_command("c++")
    result, trace = traced(2, compile_with(mpi_compiler("mpicxx"), "languages/exceptions.cpp"))
    assert sorted(result.stdout.splitlines()) == [
        "rank 0 caught 1 and received 0",
        "rank 1 caught 0 and received 1",
    ]
    trace.assert_complete()
    (failed,) = trace.named("MPI_Send")
    assert "error" in failed.args
    assert [arrow.source.name for arrow in trace.arrows] == ["MPI_Sendrecv"] * 2
    assert trace.counts()["MPI_Barrier"] == trace.counts()["MPI_Finalize"] == 2
