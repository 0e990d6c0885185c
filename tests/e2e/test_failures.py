"""Whatever goes wrong with us, the job gives its results and exits as it would have."""

import re
import shlex
from pathlib import Path

import pytest

from support.build import MPIEXEC, SANITIZE, program
from support.faults import RING_JOB, fault_library, on_rank, ring_output, with_disk
from support.jobs import TRACE, messages_of, mpirun, rankweave, run, traced, under_rankweave
from support.traces import Trace

STEPS = 6000  # several rings' worth
SUMMARY = re.compile(r"wrote |\d+ rank|clock error|most MPI|1 rank stopped|verdict: |  ")


def warnings_of(result):
    assert result.stdout == ring_output(2, STEPS)
    return [line for line in messages_of(result) if not SUMMARY.match(line)]


def assert_steps_accounted_for(trace, lossy_rank):
    """What is not in the trace is counted, and no arrow is wrong."""
    lossy, whole = trace.ranks[lossy_rank], trace.ranks[1 - lossy_rank]
    assert lossy["dropped"] > 0 and whole["dropped"] == 0
    assert lossy["events"] + lossy["dropped"] == whole["events"]
    assert trace.counts(1 - lossy_rank)["step"] == STEPS
    assert trace.arrows
    for arrow in trace.arrows:
        assert arrow.source.args["tag"] == arrow.target.args["tag"]


def test_an_unwritable_output_keeps_the_spools_for_the_merge_it_prints():
    Path("my trace.json").mkdir()
    options = ["-o", "my trace.json", "--layout", "pp=2"]
    cause, remedy = warnings_of(mpirun(2, *under_rankweave(RING_JOB, STEPS, options=options)))
    assert "Is a directory" in cause
    Path("my trace.json").rmdir()
    rankweave(*shlex.split(remedy.split("rankweave ")[-1]))
    trace = Trace("my trace.json")
    trace.assert_complete()
    assert len(trace.arrows) == 2 * STEPS and trace.ranks[1]["label"] == "[PP01]"


def test_a_disk_that_fills_up_under_the_output_keeps_the_spools():
    job = under_rankweave(RING_JOB, STEPS, options=["-o", "small/t.json", "--spool", "spool"])
    script = '"$@" && ls -A small'
    result = run([*with_disk("small", "size=1m"), "sh", "-c", script, "sh", MPIEXEC, "-n", 2, *job])
    cause, _ = warnings_of(result)
    assert "No space left" in cause
    rankweave("merge", "spool", "-o", TRACE)
    Trace(TRACE).assert_complete()


@pytest.mark.parametrize("rank", [0, 1])
def test_a_disk_that_fills_up_under_a_spool(rank):
    job = [*on_rank(rank, "RANKWEAVE_SPOOL=small"), *under_rankweave(RING_JOB, STEPS)]
    others = {"RANKWEAVE_SPOOL": "roomy", "RANKWEAVE_SPOOL_SHARE": "off"}
    (warning,) = warnings_of(
        run([*with_disk("small", "size=256k"), MPIEXEC, "-n", 2, *job], others)
    )
    assert f"rank {rank} stops recording" in warning and "No space left" in warning
    assert_steps_accounted_for(Trace(TRACE), rank)


@pytest.mark.parametrize("rank", [0, 1])
def test_a_read_only_spool_folder_falls_back_to_tmpdir(rank, tmp_path):
    job = [*on_rank(rank, "RANKWEAVE_SPOOL=locked"), *under_rankweave(RING_JOB, STEPS)]
    Path("tmp").mkdir()
    variables = {"RANKWEAVE_SPOOL": "open", "TMPDIR": tmp_path / "tmp"}
    (warning,) = warnings_of(run([*with_disk("locked", "ro"), MPIEXEC, "-n", 2, *job], variables))
    assert "Read-only file system" in warning and str(tmp_path / "tmp") in warning
    Trace(TRACE).assert_complete()
    assert not list(Path().rglob("*.rwspool"))


@pytest.mark.parametrize("rank", [0, 1])
def test_a_deleted_spool_is_still_gathered(rank):
    result, trace = traced(2, RING_JOB, STEPS, f"rm {TRACE}.spool/*/rank-{rank}.*", rank)
    (warning,) = warnings_of(result)
    assert f"rank {rank}" in warning and "deleted" in warning
    trace.assert_complete()
    assert len(trace.arrows) == 2 * STEPS


def test_a_spool_with_no_room_for_a_waypoint_drops_and_counts():
    """The job has a new tag in each step, and a waypoint counts the messages of each."""
    job = [*on_rank(1, "RANKWEAVE_SPOOL_LIMIT=256K"), *under_rankweave(RING_JOB, STEPS)]
    warning, *_ = warnings_of(mpirun(2, *job, env={"RANKWEAVE_KEEP_SPOOL": 1}))
    assert "--spool-limit" in warning
    trace = Trace(TRACE)
    assert trace.ranks[1]["dropped"] > 0 and trace.description["losses"]["damaged_blocks"] == 0
    assert all(arrow.source.args["tag"] == arrow.target.args["tag"] for arrow in trace.arrows)
    assert next(Path().rglob("rank-1.*")).stat().st_size <= 256 * 1024


def test_a_limit_on_file_size_raises_no_signal():
    result, trace = traced(2, RING_JOB, STEPS, "limit-files", 1)
    warning, of_verdict = warnings_of(result)
    assert "File too large" in warning and of_verdict.startswith("no verdict")
    assert_steps_accounted_for(trace, 1)


def test_a_descriptor_that_the_program_took_over_is_left_alone():
    result, trace = traced(2, RING_JOB, STEPS, "take-descriptor", 1)
    assert warnings_of(result) == [] and Path("own-file").stat().st_size == 0
    trace.assert_complete()
    assert len(trace.arrows) == 2 * STEPS


@pytest.mark.skipif(bool(SANITIZE), reason="the sanitizer has its own allocator")
@pytest.mark.parametrize("rank", [0, 1])
def test_failing_allocations(rank):
    faults = [fault_library("failing_allocations")]
    job = under_rankweave(RING_JOB, STEPS, options=["--no-verdict"], preload=faults)
    total = min(map(int, re.findall(r"allocations: (\d+)", mpirun(2, *job).stderr)))
    for first in (1, 4, 8, total // 5, total // 3, total // 2, total - 5):
        Path(TRACE).unlink(missing_ok=True)
        warnings = warnings_of(mpirun(2, *on_rank(rank, f"FAIL_FROM={first}"), *job))
        assert len(set(warnings)) == len(warnings)
        said = "\n".join(warning for warning in warnings if "cannot name" not in warning)
        assert said.count("out of memory") == said.count("rankweave merge") == 1
        assert not Path(TRACE).exists() and not list(Path().glob(".*.part"))
    rankweave("merge", f"{TRACE}.spool", "-o", TRACE)
    assert len(Trace(TRACE).arrows) == 2 * STEPS


@pytest.mark.parametrize("way", ["exit", "abort"])
def test_a_signal_handler_may_end_the_job_in_the_middle_of_a_drain(way):
    command = [program("awkward_endings"), way]
    mpirun(
        1,
        *under_rankweave(*command, preload=[fault_library("signalling_write")]),
        status=3,
        timeout=30,
    )


@pytest.mark.skipif(bool(SANITIZE), reason="sanitizers need larger stacks")
def test_the_gather_fits_on_a_small_stack():
    assert traced(2, program("awkward_endings"), "small-stack")[1].counts()["MPI_Finalize"] == 2
