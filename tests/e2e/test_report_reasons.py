"""What `rankweave report` makes of samples, affinity and time off the CPU."""

import os

import pytest

from support.build import program
from support.jobs import TRACE, mpirun, rankweave, traced, under_rankweave
from support.samples import need_perf_events
from support.synthetic import Synthetic, report_on
from support.toolchain import compile_with, mpi_compiler


def with_late_rank(ranks=3, hosts=None):
    """Rank 1 works until 100, and the others until 40."""
    trace = Synthetic(ranks, hosts=hosts)
    trace.collective("Allreduce", [(100 if rank == 1 else 40, 101) for rank in range(ranks)])
    return trace


@pytest.mark.parametrize(
    ("extra", "function", "caller", "callee"),
    [
        ("main;step;solve", "solve", "step", None),
        ("main;step;solve;sin@libm.so.6;reduce@libm.so.6", "solve", "step", "sin"),
        ("main;step;refine;solve", "refine", "step", "solve"),
        ("main;step;dgemm@libblas.so.3", "dgemm", "step", None),
    ],
)
def test_the_function_in_which_the_time_went(extra, function, caller, callee):
    trace = with_late_rank()
    for rank in range(3):
        trace.samples(rank, 0, 40, "main;step;solve")
        trace.samples(rank, 40, 60, extra if rank == 1 else "main;step;PMPI_Allreduce@libmpi.so")
    report = report_on(trace.write(102))
    samples = report["samples"]
    assert (report["verdict"]["culprit_ranks"], report["verdict"]["function"]) == ([1], function)
    assert [(samples[key] or {}).get("name") for key in ("caller", "callee")] == [caller, callee]
    assert (samples["culprit_ns"], samples["peer_ns"]) == (100_000, 40_000)
    assert f"60.0 us more than its peers in `{function}`" in report["verdict"]["text"]
    assert "main" not in [row["name"] for row in samples["functions"]]
    assert report["steps"] is None, "a function named step is no step"
    assert f"+60.0 us in {function}" in rankweave("report", "t.json").stdout


def test_no_function_is_named_if_the_samples_agree():
    trace = with_late_rank()
    for rank in range(3):
        trace.samples(rank, 0, 41 if rank == 1 else 40, "main;solve")
    verdict = report_on(trace.write(102))["verdict"]
    assert (verdict["culprit_ranks"], verdict["function"]) == ([1], None)
    assert "Samples" not in verdict["text"]


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("preempted_ns", "rank 1 on node lacked a core: it could have gone on"),
        ("blocked_ns", "slow rank was not running for 60.0 us more than its peers, but blocked"),
    ],
)
def test_a_rank_that_was_not_running(key, words):
    trace = with_late_rank()
    for facts in trace.facts:
        facts |= {"affinity": "0-63", "running_ns": 102_000, "preempted_ns": 0, "blocked_ns": 0}
    trace.facts[1] |= {"running_ns": 42_000, key: 60_000}
    text = report_on(trace.write(102))["verdict"]["text"]
    assert words in text and text.count("not running") == (key == "blocked_ns")
    # The totals of a whole run say nothing about a piece of it.
    rankweave("merge", "t.json", "--from", "80us", "-o", "piece.json")
    assert report_on("piece.json")["ranks"][1]["cpu"][key] is None


@pytest.mark.parametrize(
    ("affinities", "hosts", "expected"),
    [
        (["0", "1", "2", "3"], "aaaa", []),
        (["0-3"] * 4, "aaaa", []),
        (["0", "0", "0", "0"], "abcd", []),
        (["0", "1", "2", "1"], "aaaa", [("a", [1, 3], 1, "1")]),
        (["0", "0", "5", "5"], "aabb", [("a", [0, 1], 1, "0"), ("b", [2, 3], 1, "5")]),
        (["0-1", "0", "1", "4-7"], "aaaa", [("a", [0, 1, 2], 2, "0-1")]),
        (["0", "64/0", "1", "2"], "aaaa", [("a", [0, 1], 1, "0,64")]),
        (["", "x", "9-1", "99999999999"], "aaaa", []),
    ],
)
def test_shared_cores(affinities, hosts, expected):
    trace = with_late_rank(4, hosts)
    for facts, given in zip(trace.facts, affinities, strict=True):
        facts["affinity"], _, core = given.partition("/")
        facts |= {"core": int(core)} if core else {}
    report = report_on(trace.write(102))
    assert [tuple(row.values()) for row in report["shared_cores"]] == expected
    assert (" share " in report["verdict"]["text"]) == bool(expected)


def test_two_real_ranks_pinned_to_one_core():
    cpu = max(os.sched_getaffinity(0))
    mpirun(2, "taskset", "-c", cpu, *under_rankweave(program("planted"), "bare", 0))
    report = report_on(TRACE)
    assert f"Ranks 0-1 share one core (CPU {cpu} of " in report["verdict"]["text"]


def test_a_real_rank_that_sleeps():
    traced(2, program("planted"), "bare", 0b10)
    report = report_on(TRACE)
    assert "but blocked" in report["verdict"]["text"]
    # Eight steps of 50 ms, which the kernel can only lengthen.
    cpu = report["ranks"][1]["cpu"]
    assert 0.39e9 < cpu["blocked_ns"] < report["elapsed_ns"] * 1.25


def test_an_unannotated_program_is_explained():
    need_perf_events()
    uneven = compile_with(mpi_compiler("mpicc"), "plain/uneven.c", "-O2", "-g", "-lm")
    traced(2, uneven)
    verdict = report_on(TRACE)["verdict"]
    assert (verdict["culprit_ranks"], verdict["function"]) == ([1], None)
    traced(2, uneven, options=["--sample", 1000])
    verdict = report_on(TRACE)["verdict"]
    assert (verdict["culprit_ranks"], verdict["function"]) == ([1], "refine_mesh")
    assert "`refine_mesh` (uneven.c:24), called from `main`" in verdict["text"]
