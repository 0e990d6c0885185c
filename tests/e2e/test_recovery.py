"""Traces from jobs that never gathered."""

import os
import random
import shlex
import shutil
import struct
from pathlib import Path

import pytest

from support import perfetto
from support.build import MPIEXEC, RANKWEAVE, program
from support.faults import RING_JOB, fault_library, ring_output
from support.jobs import (
    TRACE,
    finish,
    messages_of,
    mpirun,
    on_cluster,
    rankweave,
    run,
    start,
    traced,
    under_rankweave,
)
from support.spools import SPOOL, contents, eventually, merged, running, spool_of, status_of
from support.traces import Trace

WITNESSED = program("witnessed")
KILLED_RUNS = int(os.environ.get("RANKWEAVE_TEST_KILLED_RUNS", 6))


def run_printed_merge(result):
    (advice,) = (line for line in messages_of(result) if "rankweave merge" in line)
    rankweave(*shlex.split(advice.split("rankweave ")[-1]))
    return Trace(TRACE)


def wait_for_the_end(spool=SPOOL):
    def probe():
        assert not status_of(spool)["running"]

    eventually(probe)


@pytest.mark.parametrize(
    ("ending", "diagnosis"),
    [
        ("kill", "died there"),
        ("segfault", "died there"),
        ("abort", "MPI_Abort"),
        ("exit", "exited"),
    ],
)
def test_a_job_that_dies_gives_its_full_trace(ending, diagnosis):
    command = under_rankweave(RING_JOB, 6000, ending, 1, options=["--layout", "dp=3"])
    no_report = {"ASAN_OPTIONS": "detect_leaks=0:handle_segv=0"}
    assert mpirun(3, *command, env=no_report, status=None).returncode != 0
    wait_for_the_end()
    result, trace = merged(SPOOL)
    assert "3 ranks did not finish" in result.stdout
    assert trace.ranks[1]["label"] == "[DP01]"
    assert trace.counts(1)["step"] == 3001 and trace.counts(1)["MPI_Sendrecv"] == 3000
    assert trace.named("step", 1)[-1].args["unfinished"] is True
    assert len(trace.arrows) == trace.counts()["received"] >= 9000
    assert all(arrow.source.args["tag"] == arrow.target.args["tag"] for arrow in trace.arrows)
    status = status_of(SPOOL)
    if ending in ("abort", "exit") or status["ranks"][2]["call"] == "MPI_Sendrecv":
        assert status["culprit_ranks"] == [1] and diagnosis in status["diagnosis"]["text"]


def test_calls_in_progress_last_until_the_end_and_missing_ranks_are_named():
    def probe():
        assert status_of(SPOOL)["diagnosis"]["kind"] == "deadlock"

    with running([MPIEXEC, "-n", 4, *under_rankweave(program("hang"), "cycle")]):
        eventually(probe)
    wait_for_the_end()
    _, trace = merged(SPOOL)
    (call,) = trace.named("MPI_Ssend")
    assert call.args.items() >= {"comm": "world", "peer": 2, "tag": 99, "unfinished": True}.items()
    assert call.end >= max(s.start for s in trace.slices)
    assert perfetto.query(trace.path, "select count(*) from slice") == [[[str(len(trace.slices))]]]

    Path("by hand").mkdir()
    for rank in (1, 3):
        shutil.copy(spool_of(rank), f"by hand/{rank} (copy).rwspool")
    result, trace = merged("by hand")
    assert "missing ranks 0, 2 of 4" in result.stderr
    assert trace.description["missing_ranks"] == [0, 2] and list(trace.ranks) == [1, 3]


def assert_spans_match_witness(trace, is_complete=True):
    for rank in (0, 1):
        returned = struct.unpack("3q", Path(f"witness-{rank}").read_bytes())
        (main,) = trace.named("main", rank)
        for thread in (0, 1):
            spans = [
                s
                for s in trace.slices
                if s.rank == rank and s.name.isdigit() and (s.tid != main.tid) == thread
            ]
            whole = [s for s in spans if "unfinished" not in s.args]
            # The witness is written just after a span returns, and may be one behind.
            first = 0 if is_complete or not spans else int(spans[0].name)
            assert [s.name for s in spans] == [str((first + n) % 7) for n in range(len(spans))]
            if is_complete:
                assert returned[thread] <= len(whole) <= len(spans) <= returned[thread] + 1
            elif whole:
                assert (int(whole[-1].name) + 1 - returned[thread]) % 7 <= 1


def assert_arrows_are_right(trace):
    for arrow in trace.arrows:
        assert arrow.source.args["tag"] == arrow.target.args["tag"]
        assert arrow.source.args.get("bytes") in (None, arrow.target.args["bytes"])


@pytest.mark.parametrize("seed", range(KILLED_RUNS))
def test_a_kill_at_a_random_moment_loses_and_repeats_nothing(seed):
    chance = random.Random(seed)
    phase = "finalize" if seed % 3 == 2 else "steps"
    delay_us = chance.randrange(25_000 if phase == "finalize" else 12_000)
    command = under_rankweave(WITNESSED, 3000, phase, delay_us)
    mpirun(2, *command, status=None)
    if Path(TRACE).exists():
        trace = Trace(TRACE)
    else:
        wait_for_the_end()
        _, trace = merged(SPOOL)
    assert_spans_match_witness(trace)
    assert_arrows_are_right(trace)


@pytest.mark.parametrize("cut", [1, 24, 4096, 60000])
def test_a_kill_in_the_middle_of_a_drain_loses_and_repeats_nothing(cut):
    command = under_rankweave(WITNESSED, 3000, preload=[fault_library("dying_write")])
    assert mpirun(2, *command, env={"DIE_AFTER_BYTES": cut}, status=None).returncode != 0
    wait_for_the_end()
    result, trace = merged(SPOOL)
    assert "cut short" in result.stderr
    assert_spans_match_witness(trace)
    assert_arrows_are_right(trace)


def test_the_flight_recorder_keeps_the_end_and_matches_it_rightly():
    options = ["--keep-last", "512K", "--keep-spool"]
    result, trace = traced(2, WITNESSED, 20_500, options=options)
    assert "overwritten on 2 ranks" in result.stderr
    assert all(spool_of(rank).stat().st_size < 800 * 1024 for rank in (0, 1))
    assert 1000 < trace.counts(0)["MPI_Start"] < 10_000
    assert trace.counts()["main"] == trace.counts()["MPI_Finalize"] == 2
    assert trace.description["dropped"] == 0
    assert_spans_match_witness(trace, is_complete=False)
    assert_arrows_are_right(trace)
    assert len(trace.arrows) > max(6000, trace.counts()["received"] - 10)
    assert contents(merged(SPOOL)[1]) == contents(trace)


@pytest.mark.parametrize("seed", range(KILLED_RUNS // 3))
def test_the_flight_recorder_survives_a_kill(seed):
    delay_us = random.Random(seed).randrange(100_000, 300_000)
    command = under_rankweave(WITNESSED, 10**6, "steps", delay_us, options=["--keep-last", "256K"])
    mpirun(2, *command, status=None)
    wait_for_the_end()
    _, trace = merged(SPOOL)
    assert_spans_match_witness(trace, is_complete=False)
    assert_arrows_are_right(trace)


def test_a_snapshot_of_a_flight_recorder():
    def probe():
        result, trace = merged(SPOOL)
        assert "overwritten on 2 ranks" in result.stdout and len(trace.arrows) > 100
        return trace

    # Paced, so that the ranks' stretches overlap however long it takes to open them.
    command = under_rankweave(WITNESSED, 10**7, "paced", 200, options=["--keep-last", "512K"])
    with running([MPIEXEC, "-n", 2, *command]):
        assert_arrows_are_right(eventually(probe))


def test_no_gather_with_only_some_ranks_traced():
    some = 'if [ "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" = 0 ]; then exec "$0" 10; else exec "$@"; fi'
    command = under_rankweave(RING_JOB, 10, options=["--no-gather"])
    result = mpirun(3, "sh", "-c", some, RING_JOB, *command)
    assert result.stdout == ring_output(3, 10)
    trace = run_printed_merge(result)
    assert trace.description["missing_ranks"] == [0]
    assert {(arrow.source.rank, arrow.target.rank) for arrow in trace.arrows} == {(1, 2)}


def test_an_unmerged_run_is_never_overwritten_and_the_newest_is_taken():
    for steps in (3, 4):
        mpirun(2, *under_rankweave(RING_JOB, steps, options=["--no-gather", "--id", "same"]))
    result, trace = merged(SPOOL)
    assert "2 runs; taking the newest" in result.stderr
    assert trace.counts()["step"] == 8
    assert {merged(folder)[1].counts()["step"] for folder in Path(SPOOL).iterdir()} == {6, 8}


def test_a_lone_process_without_mpi_writes_its_trace_at_exit():
    run(under_rankweave(program("no_mpi")), status=5)
    assert Trace(TRACE).counts() == {"main": 1, "work": 3}
    assert list(Path().iterdir()) == [Path(TRACE)]


def test_workers_take_their_ranks_from_the_launcher():
    command = under_rankweave(program("no_mpi"), options=["--layout", "tp=3"])
    workers = [start(command, {"RANK": rank, "WORLD_SIZE": 3}) for rank in range(3)]
    results = [finish(worker, status=5) for worker in workers]
    assert [len(messages_of(result)) for result in results] == [1, 0, 0]
    trace = run_printed_merge(results[0])
    assert [rank["label"] for rank in trace.ranks.values()] == ["[TP00]", "[TP01]", "[TP02]"]
    assert trace.counts() == {"main": 3, "work": 9}


def test_workers_without_ranks_do_not_overwrite_each_other():
    workers = ["sh", "-c", '"$0" & "$0" & "$0"; wait', program("no_mpi")]
    trace = run_printed_merge(run(under_rankweave(*workers)))
    assert [trace.counts(rank) for rank in range(3)] == [{"main": 1, "work": 3}] * 3


def test_a_lone_process_takes_in_the_programs_that_it_starts():
    result = run(under_rankweave(program("no_mpi"), 3), status=5)
    assert Trace(TRACE).counts(0) == {"main": 4, "work": 12} and "merge" not in result.stderr
    assert list(Path().iterdir()) == [Path(TRACE)]


def test_collect_brings_spools_from_local_disks():
    # A test host's disk lasts for one launch, so that launch puts the spools there too.
    mpirun(4, *under_rankweave(RING_JOB, 40_000, options=["--no-gather", "--spool", "staged"]))
    place = (
        'mkdir -p /var/tmp/spool/run; k=$(hostname | tr -d a-z); [ "$k" = 0 ] ||'
        " { cp -n staged/*/rank-$k.* /var/tmp/spool/run/; [ $k != 1 ] ||"
        ' cp -n staged/*/rank-0.* /var/tmp/spool/run/; }; exec "$@"'
    )
    collect = [RANKWEAVE, "collect", "/var/tmp/spool", "-o", "together"]
    result = run(on_cluster(4, 2, "sh", "-c", place, "sh", *collect))
    assert "collected 4 spools" in result.stdout
    for path in Path("staged").rglob("*.rwspool"):
        assert (Path("together/run") / path.name).read_bytes() == path.read_bytes()
    assert "no host has a spool" in mpirun(2, *collect[:2], "absent", "-o", "x", status=1).stderr
