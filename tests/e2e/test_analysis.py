"""The one engine: its answer depends neither on how a job was recorded nor on the team's size."""

import random

import pytest

from support.build import program
from support.gpu_runs import ALL_REDUCE
from support.jobs import TRACE, traced
from support.nccl import MS, SPOOL, Job, needs_plugin
from support.synthetic import Synthetic, report_on

RANKS, TRANSFER = 4, 50
WORLD = [[0, 1, 2, 3]]
# Each phase has a name, groups that meet in an allreduce after it, and its length by rank and step.
SHAPES = {
    "slow rank": [("solve", WORLD, lambda rank, step: 700 if rank == 2 else 100)],
    "chain": [
        ("attention", [[0, 1], [2, 3]], lambda rank, step: 600 if rank == 0 else 100),
        ("mlp", [[0, 2], [1, 3]], lambda rank, step: 300),
    ],
    "changing": [("solve", WORLD, lambda rank, step: 500 if rank == step % RANKS else 100)],
}


def planned(phases, ranks=RANKS, steps=8):
    """Yields (name, group, ordinal, rank, start, arrival, end) for each rank's part in a phase."""
    now = [0] * ranks
    for step in range(steps):
        for name, groups, length in phases:
            for group in groups:
                arrivals = {rank: now[rank] + length(rank, step) for rank in group}
                end = max(arrivals.values()) + TRANSFER
                for rank, arrival in arrivals.items():
                    yield name, group, step, rank, now[rank], arrival, end
                    now[rank] = end


def on_track(trace, rank, track, name, category, start, end, **args):
    tid = 100_000 * track + rank
    if tid not in trace.tracks:
        trace.tracks.add(tid)
        named = {"name": f"track {track}", "track": True}
        trace.add(rank, "M", "thread_name", "", -10, tid=tid, args=named)
    trace.add(rank, "X", name, category, start, tid=tid, dur=end - start, args=args)


def recorded(how, parts, ranks=RANKS, facts=()):
    trace, ends, comms = Synthetic(ranks, has_mpi=how == "mpi"), [0] * ranks, {}
    for name, group, ordinal, rank, start, arrival, end in parts:
        comm = comms.setdefault(tuple(group), f"{len(comms) + 256:013x}")
        ends[rank] = end
        if how == "mpi":
            trace.span(rank, name, start, arrival)
            trace.call(rank, "Allreduce", arrival, end, comm=comm, bytes=8, collective=ordinal)
        elif how == "nccl":
            if not start:
                trace.add(rank, "i", "ncclCommInit", "nccl", 0, s="t")
            trace.span(rank, name, start, arrival)
            args = {"comm": comm, "bytes": 8, "sequence": ordinal}
            on_track(trace, rank, 1, "ncclAllReduce", "nccl", arrival, end, **args)
        else:
            on_track(trace, rank, 1, name, "kernel", start, arrival)
            args = {"Process Group Name": comm}
            on_track(trace, rank, 2, ALL_REDUCE, "kernel", arrival, end, **args)
    trace.comms = {comm: group for group, comm in comms.items()}
    for rank, more in facts:
        trace.facts[rank] |= more
    return trace.write(ends if how == "mpi" else [None] * ranks, f"{how}.json")


def causes(report):
    return {
        (cause["rank"], cause["region"]): (cause["caused_wait_ns"], cause["knock_on_ns"])
        for cause in report["causes"]
    }


@pytest.mark.parametrize(
    ("shape", "kind", "expected"),
    [
        ("slow rank", "rank", {(2, "solve"): (8 * 3 * 600_000, 0)}),
        ("chain", "rank", {(0, "attention"): (8 * 3 * 500_000, 8 * 500_000)}),
        ("changing", "changing", {(rank, "solve"): (2 * 3 * 400_000, 0) for rank in range(RANKS)}),
    ],
)
@pytest.mark.parametrize("how", ["mpi", "nccl", "kernels"])
def test_a_job_has_the_same_causes_however_it_was_recorded(how, shape, kind, expected):
    parts = list(planned(SHAPES[shape]))
    report = report_on(recorded(how, parts))
    assert (report["verdict"]["kind"], causes(report)) == (kind, expected)
    assert [state["state"] for state in report["wait_states"]] == ["all_to_all"]
    end_ns = 1000 * max(end for *_, end in parts)
    assert report["critical_path"]["length_ns"] == report["elapsed_ns"] == end_ns
    assert report["critical_path"]["regions"][0]["region"] == SHAPES[shape][0][0]


def report_of_every_team(source, ranks):
    """One team has a member for each rank, and one has members without any."""
    sizes = (1, 2, 3, ranks, ranks + 2)
    first, *others = (report_on(source, env={"RANKWEAVE_PRIVATE_MEMBERS": n}) for n in sizes)
    assert others == [first] * len(others)
    return first


@pytest.mark.parametrize("how", ["mpi", "nccl", "kernels"])
def test_the_size_of_the_team_changes_nothing(how):
    """Overlapping pairs make long chains of delays, and enough of them for several batches."""
    generator = random.Random(1)
    phases = [
        (name, groups, lambda rank, step: generator.randrange(10, 40))
        for name, groups in [("a", [[0, 1], [2, 3], [4, 5]]), ("b", [[1, 2], [3, 4], [5, 0]])]
    ]
    report = report_of_every_team(recorded(how, planned(phases, 6, 400), 6), 6)
    assert sum(knock_on > 0 for _, knock_on in causes(report).values()) >= 12
    assert report["caused_wait_ns"] == pytest.approx(report["wait_ns"], rel=0.01)


@pytest.mark.parametrize(("ranks", "job"), [(3, "collectives"), (2, "transfers")])
def test_nor_does_it_for_any_kind_of_call(ranks, job):
    traced(ranks, program(job))
    assert report_of_every_team(TRACE, ranks)["wait_ns"] > 0


def test_a_span_in_the_category_mpi_hides_no_waiting():
    traced(3, program("planted"), "halo", 0b010)
    report = report_on(TRACE)
    assert (report["verdict"]["culprit_ranks"], report["verdict"]["region"]) == ([1], "backward")
    assert max(report["wait_states"], key=lambda row: row["wait_ns"])["state"] == "all_to_all"


@pytest.mark.parametrize("how", ["mpi", "nccl", "kernels"])
def test_judging_ends_when_the_first_rank_stops_recording(how):
    """Rank 0 stops early in the fifth of eight steps."""
    parts = [part for part in planned(SHAPES["slow rank"]) if part[3] or part[2] < 4]
    lost = {"losses": {"stopped_ranks": 1, "first_stop_ns": 3_060_000}, "unrecorded_ns": 2_950_000}
    report = report_on(recorded(how, parts, facts=[(0, lost)]))
    assert report["elapsed_ns"] == pytest.approx(3_025_000, abs=25_000)
    assert causes(report)[2, "solve"][0] == pytest.approx(4 * 3 * 600_000, rel=0.03)
    assert report["verdict"]["culprit_ranks"] == [2]
    assert "could be judged" in report["verdict"]["text"]


@needs_plugin
@pytest.mark.parametrize("has_mpi", [False, True])
def test_without_gpu_times_the_verdict_cannot_tell(has_mpi):
    job = Job(3)
    if has_mpi:
        job.everyone("MPI_Init")
    job.steps(job.comm(), 5, late=1)
    job.processes[2].work("save", 20 * MS)
    if has_mpi:
        job.everyone("MPI_Finalize")
    (job.trace_with_mpi if has_mpi else job.run)(options=["--gpu-times=never"])
    verdict = report_on(TRACE if has_mpi else SPOOL)["verdict"]
    assert (verdict["kind"], verdict["culprit_ranks"]) == ("unknown", [])
    assert "no GPU times, so the report cannot tell" in verdict["text"]
