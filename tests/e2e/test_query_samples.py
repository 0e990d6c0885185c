"""The topics about samples and scheduling, on traces whose figures can be worked out by hand."""

import pytest

from support.jobs import messages_of, rankweave
from support.queries import query, table
from support.synthetic import Synthetic


@pytest.fixture(params=["t.json", "t.rwv", "t.pftrace"])
def sampled(request):
    trace = Synthetic(2)
    trace.span(0, "plan", 1, 2, category="scheduling")
    trace.samples(0, 0, 6, "main;solve", cycles=100, instructions=150, branches=0)
    trace.samples(0, 10, 3, "main;solve;solve;sin@libm.so.6", page_faults=2)
    trace.samples(1, 0, 1, "main")
    trace.samples(1, 10, 10, "main;solve")
    trace.state(1, "running", 0, 10, cpu=3)
    trace.state(1, "preempted", 10, 14)
    trace.state(1, "running", 14, 20, cpu=3)
    trace.state(1, "blocked", 20, 50)
    trace.state(1, "running", 50, 51, cpu=4)
    trace.write(60, "given.json")
    rankweave("merge", "given.json", "-o", request.param)
    return request.param


def test_samples_count_a_recursive_function_once(sampled):
    assert table("name self total self_percent total_ns file line image", "samples", sampled) == [
        ("solve", 16, 19, 80, 19_000, "/src/app.c", 5, "/lib/app"),
        ("sin", 3, 3, 15, 3000, None, None, "/lib/libm.so.6"),
        ("main", 1, 20, 5, 20_000, "/src/app.c", 4, "/lib/app"),
    ]
    shares = table("rank total_percent", "samples", sampled, "--by", "rank", "--name", "sin")
    assert shares == [(0, pytest.approx(100 / 3))]
    assert table("name self line", "sample-lines", sampled, "--ranks", 0) == [
        *[("sin", 3, None), ("solve", 3, 100), ("solve", 3, 101)]
    ]


def test_stacks_and_times(sampled):
    assert rankweave("query", "folded", sampled).stdout.splitlines() == [
        *["main 1", "main;solve 16", "main;solve;solve;sin 3"]
    ]
    assert rankweave("query", "folded", sampled, "--by", "rank", "--name", "sin").stdout == (
        "rank 0;main;solve;solve;sin 3\n"
    )
    first, *others = table("time_ns name stack", "sample-times", sampled, "--name", "sin")
    assert others == [(first[0] + later, "sin", "main;solve;solve;sin") for later in (1000, 2000)]


def test_a_counter_that_was_not_measured_is_null(sampled):
    columns = "name cycles instructions ipc branches branch_miss_rate cache_misses page_faults"
    assert table(columns, "sample-counters", sampled) == [
        ("solve", 600, 900, 1.5, 0, None, None, None),
        ("sin", None, None, None, None, None, None, 6),
    ]


def test_scheduling(sampled):
    columns = "rank running_ns preempted_ns blocked_ns preemptions blocks migrations cpus"
    near = [pytest.approx(ns, abs=10) for ns in (17_000, 4000, 30_000)]
    assert table(columns, "scheduling", sampled) == [(1, *near, 1, 1, 1, "3-4")]
    assert table("cpu reason", "switches", sampled) == [(3, "preempted"), (3, "blocked")]


def test_only_the_programs_own_events_are_zones(sampled):
    assert {row["name"] for row in query("zones", sampled)} == {"plan", "MPI_Init", "MPI_Finalize"}
    assert query("instants", sampled) == []


def test_an_empty_answer_says_why():
    trace = Synthetic(1)
    result = rankweave("query", "samples", trace.write(5), "--json")
    assert result.stdout == "[]\n" and "--sample" in messages_of(result)[0]
    trace = Synthetic(1)
    trace.facts[0]["not_measured"] = "cycles: there is no such hardware"
    result = rankweave("query", "sample-counters", trace.write(5))
    assert messages_of(result) == ["not measured: cycles: there is no such hardware"]
