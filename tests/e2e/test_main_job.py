"""The main job: an unmodified application, real mpirun and the real Perfetto."""

import re
from pathlib import Path

from support import perfetto
from support.build import BUILD, RANKWEAVE, lammps_melt
from support.jobs import messages_of, mpirun, preloading, traced
from support.traces import Trace

# As EZTrace counts them.
MELT_CALLS = {
    "MPI_Send": 8136,
    "MPI_Irecv": 8136,
    "MPI_Wait": 8136,
    "MPI_Allreduce": 360,
    "MPI_Sendrecv": 312,
    "MPI_Bcast": 256,
    "MPI_Barrier": 20,
    "MPI_Reduce": 12,
    "MPI_Scan": 4,
}


def thermodynamics(stdout):
    rows = re.findall(r"^ +\d+(?: +-?[\d.]+){5} *$", stdout, re.MULTILINE)
    assert len(rows) == 6
    return rows


def test_lammps_melt():
    melt = lammps_melt()
    untraced = mpirun(4, *melt)
    result = mpirun(4, *preloading(), RANKWEAVE, "run", "--layout", "tp=2,dp=2", "--", *melt)
    assert thermodynamics(result.stdout) == thermodynamics(untraced.stdout)

    (path,) = Path().iterdir()
    assert re.fullmatch(r"merged-.+\.trace\.json\.gz", path.name)
    trace = Trace(path)
    trace.assert_complete()
    assert {name: trace.counts()[name] for name in MELT_CALLS} == MELT_CALLS
    for arrow in trace.arrows:
        assert arrow.source.args["peer"] == arrow.target.rank
        assert arrow.target.args["peer"] == arrow.source.rank
        assert arrow.source.args["bytes"] == arrow.target.args["bytes"]
    said = "\n".join(messages_of(result))
    for part in (path.name, "4 ranks", "8,448 messages", "0 dropped", "clock error", "most MPI"):
        assert part in said

    counts, flows, names = perfetto.query(
        path,
        "select name, count(*) from slice group by name",
        "select count(*) from flow",
        "select name from process where pid > 0 order by pid",
    )
    assert {name: int(count) for name, count in counts} == trace.counts()
    assert flows == [["8448"]]
    assert [name.rsplit(" ", 1)[0] for (name,) in names] == [
        "[TP00-DP00] rank 00",
        "[TP01-DP00] rank 01",
        "[TP00-DP01] rank 02",
        "[TP01-DP01] rank 03",
    ]


def test_example_is_labelled_by_its_communicators_and_shows_its_slow_rank():
    example = [BUILD / "examples" / "training_step", "--steps", "2"]
    result, trace = traced(4, *example, "--slow-rank", "2", "--slow-factor", "10")
    assert result.stdout.split()[-1] == mpirun(4, *example).stdout.split()[-1]
    trace.assert_complete()
    assert all(
        set(rank["coordinates"]) == {"tp", "dp", "pp", "ep"} for rank in trace.ranks.values()
    )
    assert len({rank["label"] for rank in trace.ranks.values()}) == 4
    assert trace.counts()["step"] == 8
    assert min(trace.ranks, key=lambda rank: trace.ranks[rank]["mpi_ns"]) == 2
