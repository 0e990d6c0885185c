"""With --parallel, `merge` and `report` give what one process gives."""

import json
import shutil
import tarfile
from collections import Counter
from pathlib import Path

import pytest

from support.build import MPIEXEC, RANKWEAVE, SOURCE, need_mpi, program
from support.foreign import kineto_trace, write
from support.gpu_runs import steps_with_straggler, write_job
from support.jobs import TRACE, mpirun, on_cluster, rankweave, run, traced, under_rankweave
from support.scripted import script
from support.spools import SPOOL
from support.traces import Trace

STORED = SOURCE / "tests" / "stored" / "0.2.0"
JOB = program("long_job")


@pytest.fixture(autouse=True)
def with_mpi():
    need_mpi()


def among(processes, *arguments, **how):
    return mpirun(processes, RANKWEAVE, *arguments, "--parallel", **how)


def everything_in(path):
    trace = Trace(path)
    return Counter(json.dumps(event, sort_keys=True) for event in trace.events), trace.description


def assert_same_as_alone(processes, *arguments, report=()):
    alone = rankweave("report", *arguments, *report, "--json")
    assert among(processes, "report", *arguments, *report, "--json").stdout == alone.stdout
    alone = rankweave("merge", *arguments, "-o", "m.json", "--json")
    expected = everything_in("m.json")
    Path("m.json").unlink()
    together = among(processes, "merge", *arguments, "-o", "m.json", "--json")
    assert everything_in("m.json") == expected
    assert json.loads(together.stdout) == json.loads(alone.stdout)
    Path("m.json").unlink()


@pytest.mark.parametrize("processes", [1, 3, 8])
def test_spools_and_a_native_trace(processes):
    traced(5, JOB, 300, "both", options=["--keep-spool", "--layout=dp=5"])
    rankweave("merge", SPOOL, "-o", "job.rwv")
    assert_same_as_alone(processes, SPOOL)
    assert_same_as_alone(processes, "job.rwv", report=["--what-if", "work@1=0.5"])


@pytest.mark.parametrize("name", sorted(path.stem for path in STORED.glob("*.rwv")))
def test_every_kind_of_spool(name):
    with tarfile.open(STORED / f"{name}.spool.tar.xz") as archive:
        archive.extractall()
    assert_same_as_alone(3, "spool")


def test_children_stay_with_their_rank():
    words = "mpi_init { span=a } { span=b } { span=c } wait barrier mpi_finalize"
    traced(2, *script(words), options=["--keep-spool"])
    assert_same_as_alone(5, SPOOL)
    assert_same_as_alone(2, *Path(SPOOL).rglob("*.rwspool"))


def test_a_page_of_a_run_with_samples_and_files():
    options = ["--sample=1000", "--io", "--keep-last=256K"]
    traced(2, JOB, 20000, "both", options=options)
    rankweave("merge", TRACE, "-o", "job.rwv")
    asked = ["job.rwv", "--layout", "pp=2", "--frame", "5-900", "--html"]
    assert (
        rankweave("report", *asked, "a.html").stdout == among(2, "report", *asked, "b.html").stdout
    )
    assert Path("a.html").read_text() == Path("b.html").read_text()


@pytest.mark.parametrize("processes", [2, 7])
def test_a_folder_of_traces(processes):
    write_job(steps_with_straggler(4, 2))
    Path("traces/settings.json").write_text('{"no": "trace"}')
    assert_same_as_alone(processes, "traces")


def test_traces_whose_clocks_differ_and_ranks_of_several_files():
    Path("traces").mkdir()
    for rank in range(3):
        trace = kineto_trace(rank, 3, steps=12, clock=lambda time, rank=rank: time + 300 * rank)
        write(f"traces/rank{rank}.trace.json", trace)
    assert_same_as_alone(2, "traces")
    for rank in range(3):
        zone = {"ph": "X", "cat": "io", "name": "more", "pid": 77, "tid": 1, "ts": 5, "dur": 9}
        write(f"traces/side{rank}.json", {**kineto_trace(rank, 3), "traceEvents": [zone]})
    assert_same_as_alone(3, "traces", "--all-captures")


def test_a_piece_in_each_format():
    traced(4, JOB, 300, "ring", options=["--keep-spool"])
    piece = ["--ranks", "1-2", "--from", "2ms", "--category", "mpi"]
    for ending in ("rwv", "pftrace", "json.gz"):
        rankweave("merge", SPOOL, *piece, "-o", f"a.{ending}")
        among(3, "merge", SPOOL, *piece, "-o", f"b.{ending}")
        for name in "ab":
            rankweave("merge", f"{name}.{ending}", "-o", f"{name}.{ending}.json")
        assert everything_in(f"a.{ending}.json") == everything_in(f"b.{ending}.json")


@pytest.mark.parametrize(("hosts", "per_host"), [(1, 1), (3, 1), (4, 2)])
def test_spools_on_the_hosts_own_disks(hosts, per_host):
    traced(8, JOB, 100, "both", options=["--keep-spool"])
    (folder,) = Path(SPOOL).iterdir()
    for rank in range(8):
        own = Path(f"node{rank % hosts}", folder.name)
        own.mkdir(parents=True, exist_ok=True)
        shutil.copy(next(folder.glob(f"rank-{rank}.*")), own)
    Path("node0/earlier").mkdir()
    fill = 'mkdir /var/tmp/s 2>/dev/null && cp -r "$(hostname)"/* /var/tmp/s; exec "$@"'

    def on_hosts(*arguments):
        command = ["sh", "-c", fill, "sh", RANKWEAVE, *arguments, "/var/tmp/s", "--parallel"]
        return run(on_cluster(hosts, per_host, *command))

    assert on_hosts("report", "--json").stdout == rankweave("report", SPOOL, "--json").stdout
    on_hosts("merge", "-o", "b.json")
    rankweave("merge", SPOOL, "-o", "a.json")
    assert everything_in("a.json") == everything_in("b.json")


def test_damage_and_missing_ranks_are_named_once():
    traced(4, JOB, 3000, "ring", options=["--keep-spool"])
    next(Path(SPOOL).rglob("rank-1.*")).unlink()
    next(Path(SPOOL).rglob("rank-3.*")).write_text("no spool")
    alone = rankweave("report", SPOOL, "--json", status=1)
    together = among(3, "report", SPOOL, "--json", status=1)
    assert together.stdout == alone.stdout and alone.stderr in together.stderr


def test_a_failure_on_one_process_ends_all_with_its_cause():
    traced(4, JOB, 100, "ring", options=["--keep-spool"])
    command = [RANKWEAVE, "report", SPOOL, "--parallel"]
    result = run([MPIEXEC, "-n", 2, *command, ":", "-n", 1, *command, "--json"], status=1)
    assert "process 2 has another command line" in result.stderr
    faults = ["env", "TMPDIR=/proc/none", *command]
    result = run([MPIEXEC, "-n", 2, *command, ":", "-n", 1, *faults], status=1)
    assert "process 2 on" in result.stderr and "temporary file" in result.stderr
    assert "No such file" in among(3, "merge", SPOOL, "-o", "/proc/none/t.json", status=1).stderr
    assert among(3, "report", "nothing", status=1).stderr.count("cannot read nothing") == 1


def test_spools_beside_traces_are_read_by_one_process():
    run(under_rankweave(*script("span=a"), options=["--no-gather"]))
    write("other.json", kineto_trace(1, 2))
    assert "alone" in among(2, "merge", SPOOL, "other.json", "-o", "m.json").stderr
    assert len(Trace("m.json").ranks) == 2
