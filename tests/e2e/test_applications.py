"""Debian's HPC Challenge and NetPIPE give the same results when traced."""

import re
from pathlib import Path

from support.build import lacking, need_command, need_system_mpi
from support.jobs import mpirun, traced

HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")


def take_hpcc_results():
    """The verdicts and those errors that do not come from a seed drawn from the time."""
    output = Path("hpccoutf.txt")
    wanted = r"^(Success|HPL_(?:N|RnormI|Xnorm1)|PTRANS_residual|MPIRandomAccess\w*_Errors)=(.*)"
    results = dict(re.findall(wanted, output.read_text(), re.MULTILINE))
    output.unlink()
    assert len(results) == 7 and results["Success"] == "1"
    return results


def test_hpcc():
    need_system_mpi()
    hpcc = need_command("hpcc")
    lines = (HPCC_INPUT if HPCC_INPUT.exists() else lacking(HPCC_INPUT)).read_text().splitlines()
    lines[5], lines[10] = "300 Ns", "1 Ps"
    Path("hpccinf.txt").write_text("\n".join(lines) + "\n")
    mpirun(2, hpcc)
    untraced = take_hpcc_results()
    _, trace = traced(2, hpcc)
    assert take_hpcc_results() == untraced
    trace.assert_complete()
    assert len(trace.arrows) > 1000
    assert sum(piece.args.get("failed_calls", 0) for piece in trace.slices) > 100_000


def test_netpipe():
    need_system_mpi()
    # Its integrity check, with receives posted ahead.
    netpipe = [need_command("NPopenmpi"), "-i", "-a", "-n", 20, "-u", 65536, "-o"]
    mpirun(2, *netpipe, "untraced.out")
    result, trace = traced(2, *netpipe, "traced.out")
    assert Path("traced.out").read_text() == Path("untraced.out").read_text()
    sizes = re.findall(r"(\d+) bytes +20 times --> +Integrity check passed", result.stderr)
    assert len(sizes) > 20
    trace.assert_complete()
    assert len(trace.arrows) == trace.counts()["MPI_Send"]
    assert set(map(int, sizes)) <= {arrow.target.args["bytes"] for arrow in trace.arrows}
