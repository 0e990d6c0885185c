"""`rankweave status` on jobs that hang, die or are well."""

import json
from pathlib import Path

import pytest

from support.build import IS_OPEN_MPI, MPIEXEC, RANKWEAVE, SANITIZE, program
from support.faults import fault_library
from support.jobs import finish, on_cluster, rankweave, run, start, under_rankweave
from support.queries import table
from support.spools import SPOOL, eventually, merged, running, status_of

# The kind of diagnosis, the culprits, and part of its text.
HANGS = {
    "absent": ("not_entered", [2], "Rank 2 never entered the collective"),
    "mismatch": ("mismatch", [2], "ranks 0-1, 3 called MPI_Barrier; rank 2 called MPI_Bcast"),
    "cycle": ("deadlock", [1, 2, 3], "rank 2 waits in MPI_Wait for rank 3"),
    "elsewhere": ("not_entered", [2], "rank 2 waits in MPI_Recv for rank 0"),
    "finalizes": ("not_entered", [2], "rank 2 waits in MPI_Finalize"),
    "chain": ("waiting", [2], "'load data'"),
    "many": ("waiting", [2], "in MPI_Waitall for rank 2"),
    "disguised": ("not_entered", [2], "Rank 2 never entered the collective"),
    "dies": ("died", [2], "'solve'"),
}


def job(kind, options=(), **how):
    return under_rankweave(program("hang"), kind, options=options, **how)


def assert_diagnosis(hang, *inputs, is_running):
    kind, culprits, text = HANGS[hang]
    status = status_of(*inputs)
    assert status["running"] == is_running
    assert status["culprit_ranks"] == culprits
    assert text in status["diagnosis"]["text"]
    # Of a dead job, one cannot tell a rank that died from one that was busy when it was ended.
    was_busy = not is_running and hang in ("absent", "chain", "many", "disguised")
    assert status["diagnosis"]["kind"] == ("died" if was_busy else kind)
    return status


def wait_until_stuck(hang, spool=SPOOL):
    def probe():
        status = assert_diagnosis(hang, spool, is_running=True)
        assert all(rank["call"] or rank["rank"] == 2 for rank in status["ranks"])
        assert min(rank["for_ns"] for rank in status["ranks"]) > 300_000_000
        return status

    return eventually(probe)


def wait_until_dead(hang, spool=SPOOL):
    return eventually(lambda: assert_diagnosis(hang, spool, is_running=False))


@pytest.mark.parametrize("hang", [hang for hang in HANGS if hang not in ("dies", "disguised")])
def test_a_hang_is_diagnosed_alive_dead_and_from_its_trace(hang):
    with running([MPIEXEC, "-n", 4, *job(hang)]):
        wait_until_stuck(hang)
    wait_until_dead(hang)
    rankweave("merge", SPOOL, "-o", "dead.rwv")
    assert_diagnosis(hang, "dead.rwv", is_running=False)


@pytest.mark.parametrize(
    ("hang", "options"), [("late_cycle", ["--keep-last", "128K"]), ("hidden_cycle", [])]
)
def test_a_deadlock_is_found_though_the_trace_shows_little_of_it(hang, options):
    def probe(is_running):
        status = status_of(SPOOL)
        assert status["running"] == is_running and status["culprit_ranks"] == [0, 1]
        assert status["diagnosis"]["kind"] == "deadlock"

    with running([MPIEXEC, "-n", 4, *job(hang, options)]):
        eventually(lambda: probe(True))
    eventually(lambda: probe(False))


def test_a_piece_from_the_middle_of_a_run_of_polls_shows_its_share():
    with running([MPIEXEC, "-n", 4, *job("chain")]):
        wait_until_stuck("chain")
    wait_until_dead("chain")
    (polls,) = merged(SPOOL)[1].named("MPI_Test")
    quarter = polls.args["observed_ns"] // 4
    stretch = ["--from", f"{polls.start + quarter}ns", "--to", f"{polls.start + 2 * quarter}ns"]
    (share,) = merged(SPOOL, *stretch)[1].named("MPI_Test")
    assert (
        share.args["clipped"]
        and abs(share.args["failed_calls"] - polls.args["failed_calls"] / 4) < 2
    )


def test_states_calls_spans_and_grouping():
    with running([MPIEXEC, "-n", 4, *job("chain")]):
        ranks = wait_until_stuck("chain")["ranks"]
        text = rankweave("status", SPOOL).stdout
    assert [(r["state"], r["call"], r["waits_on"]) for r in ranks] == [
        ("waiting", "MPI_Recv", [1]),
        ("waiting", "MPI_Allreduce", [3]),
        ("running", None, []),
        ("polling", "MPI_Test", [2]),
    ]
    assert [span["name"] for span in ranks[2]["spans"]] == ["main", "load data"]
    assert ranks[1]["comm"] == "odd\033[2J" and "MPI_Allreduce on odd?[2J" in text

    with running([MPIEXEC, "-n", 4, *job("absent", ["--spool", "other"])]):
        wait_until_stuck("absent", "other")
        assert "ranks 0-1, 3: waiting in MPI_Allreduce" in rankweave("status", "other").stdout


def test_a_span_in_the_category_mpi_is_no_call():
    with running([MPIEXEC, "-n", 4, *job("disguised")]):
        ranks = wait_until_stuck("disguised")["ranks"]
    assert [rank["call"] for rank in ranks] == ["MPI_Allreduce"] * 2 + [None, "MPI_Allreduce"]
    assert [s["name"] for s in ranks[2]["spans"]] == ["main", "halo", "MPI_Finalize", "load data"]
    wait_until_dead("disguised")
    rankweave("merge", SPOOL, "-o", "dead.rwv")
    assert_diagnosis("disguised", "dead.rwv", is_running=False)

    for name in "dead.json", "dead.pftrace":
        rankweave("merge", SPOOL, "-o", name)
    for source in SPOOL, "dead.rwv", "dead.json", "dead.pftrace":
        assert status_of(source)["ranks"][2]["call"] is None, source
        assert table("name count", "collectives", source, "--ranks", 2) == [("MPI_Allreduce", 3)]
        zones = dict(table("name total_ns", "zones", source, "--ranks", 2))
        details = json.loads(rankweave("info", source, "--json").stdout)["rank_details"]
        assert details[2]["mpi_ns"] == zones["MPI_Allreduce"] + zones["MPI_Comm_rank"], source


def test_the_rank_that_died():
    run([MPIEXEC, "-n", 4, *job("dies")], status=None)
    assert {rank["state"] for rank in wait_until_dead("dies")["ranks"]} == {"dead"}


def test_a_rank_that_died_while_the_others_live():
    if not IS_OPEN_MPI:
        pytest.skip("only Open MPI can be told to keep the others")
    # The shell outlives its rank, so mpirun does not notice.
    outlive = ["sh", "-c", '"$@"; exec sleep 100', "sh"]
    with running([MPIEXEC, "-n", 4, *outlive, *job("dies")]):
        status = eventually(lambda: assert_diagnosis("dies", SPOOL, is_running=True))
    assert [rank["state"] for rank in status["ranks"]] == ["waiting", "waiting", "dead", "waiting"]


@pytest.mark.parametrize("hang", ["absent", "mismatch", "cycle", "dies"])
def test_on_several_hosts(hang):
    with running(on_cluster(4, 1, *job(hang, ["--clock", "monotonic"]))) as process:
        if hang == "dies":
            process.wait(60)
        else:
            wait_until_stuck(hang)
    hosts = [rank["host"] for rank in wait_until_dead(hang)["ranks"]]
    assert hosts == ["node0", "node1", "node2", "node3"]


def test_a_healthy_job_is_watched_and_snapshot_without_harm():
    def probe():
        status = status_of(SPOOL)
        assert all("main" in str(rank["spans"]) for rank in status["ranks"])
        assert status["culprit_ranks"] == [] and status["diagnosis"]["kind"] == "none"
        result, trace = merged(SPOOL)
        assert trace.counts()["step"] > 40
        return result, trace

    with running([MPIEXEC, "-n", 4, *job("healthy", ["--keep-spool"])]) as process:
        result, snapshot = eventually(probe)
        watcher = start([RANKWEAVE, "status", SPOOL, "--watch", "--json"])
        assert json.loads(watcher.stdout.readline())["running"]
        Path("stop").touch()
        assert process.wait(60) == 0
    assert json.loads(finish(watcher).stdout.splitlines()[-1])["diagnosis"]["kind"] == "finished"

    assert "snapshot of 4 running ranks" in result.stdout
    assert len(snapshot.arrows) == snapshot.counts()["received"]
    ends = [main.end for main in snapshot.named("main")]
    assert len(ends) == 4 and max(ends) - min(ends) < 100
    _, whole = merged(SPOOL)
    finished = [
        (s.rank, s.name, s.start, s.end) for s in snapshot.slices if "unfinished" not in s.args
    ]
    assert set(finished) <= {(s.rank, s.name, s.start, s.end) for s in whole.slices}


@pytest.mark.skipif(bool(SANITIZE), reason="the sanitizer needs mmap before the simulation can run")
def test_on_a_simulated_network_file_system(tmp_path):
    Path("local").mkdir()
    command = job("absent", ["--spool", "nfs"], preload=[fault_library("simulated_nfs")])
    with running([MPIEXEC, "-n", 4, *command], {"TMPDIR": tmp_path / "local"}):
        wait_until_stuck("absent", "nfs")
        rings = list(Path("local").glob("*.rings"))
        assert len(rings) == 4
        # As seen from another host, which has only the copies.
        for path in rings:
            path.unlink()
        wait_until_stuck("absent", "nfs")
