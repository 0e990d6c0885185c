"""A run that outgrows its spools or the gather still ends in whole totals and an answer."""

from pathlib import Path

import pytest

from support.browser import Browser
from support.build import MPIEXEC, program
from support.jobs import TRACE, messages_of, rankweave, run, traced, under_rankweave
from support.queries import query, table
from support.scripted import script
from support.spools import SPOOL, eventually, merged, running, spool_of, status_of
from support.synthetic import report_on
from support.traces import Trace

JOB = program("long_job")
STEPS, WORK_NS = 100_000, 1000
SMALL_SPOOL = ["--spool-limit=384K", "--keep-spool"]
CALLS = {
    "ring": {"MPI_Sendrecv": 4},
    "both": {"MPI_Sendrecv": 4, "MPI_Allreduce": 4},
    "wildcard": {"MPI_Irecv": None, "MPI_Send": 4, "MPI_Wait": None},
}


def assert_totals_are_whole(source, way):
    zones = {row["name"]: row for row in query("zones", source)}
    sites = {row["name"]: row for row in query("sites", source)}
    for name in ("work", *CALLS[way]):
        assert zones[name]["count"] == 2 * STEPS > zones[name]["kept_count"] > 0, name
    for name, size in CALLS[way].items():
        assert sites[name]["count"] == 2 * STEPS and sites[name]["function"] == "meet"
        assert sites[name]["total_ns"] == zones[name]["total_ns"]
        assert not size or sites[name]["bytes"] == 2 * STEPS * size
    assert zones["work"]["total_ns"] > STEPS * 5.5 * WORK_NS
    # Repairing the clocks can shorten a span.
    assert 0 < zones["work"]["min_ns"] < 2 * WORK_NS
    assert (sites["MPI_Bcast"]["count"], sites["MPI_Bcast"]["wait_ns"]) == (2, None)
    assert (zones["MPI_Bcast"]["kept_count"], zones["MPI_Bcast"]["p50_ns"]) == (0, None)
    assert "only from the kept events" in rankweave("query", "zones", source).stderr


def assert_turn_is_found(source, half_time_s):
    report = report_on(source)
    whole = report["whole_run"]
    period = whole["slow_periods"][0]
    assert period["rank"] == 1 and "over the whole run" in report["verdict"]["text"].lower()
    turn_ns = period["from_ns"] - whole["from_ns"]
    # A stall of the machine can cut the period in two.
    assert turn_ns > half_time_s * 1e9 - 0.1 * whole["elapsed_ns"]
    assert whole["ranks"][1]["compute_ns"] > whole["ranks"][0]["compute_ns"] + STEPS * 2 * WORK_NS


@pytest.mark.parametrize("way", CALLS)
def test_a_full_spool_keeps_its_end_and_sums_up_the_rest(way):
    result, trace = traced(2, JOB, STEPS, way, WORK_NS, options=SMALL_SPOOL)
    assert spool_of(0).stat().st_size <= 384 << 10
    assert trace.description["dropped"] == 0 and trace.counts()["MPI_Finalize"] == 2
    assert len(trace.arrows) > 1000
    for name in ("copy.rwv", "copy.pftrace"):
        rankweave("merge", TRACE, "-o", name)
    for source in (TRACE, SPOOL, "copy.rwv", "copy.pftrace"):
        assert_totals_are_whole(source, way)
    assert_turn_is_found(TRACE, float(result.stdout))


def test_a_question_about_a_stretch_counts_only_what_lies_in_it():
    _, trace = traced(2, JOB, STEPS, "ring", WORK_NS, options=SMALL_SPOOL)
    asked = ["zones", TRACE, "--name", "work"]
    assert table("count kept_count", *asked, "--by", "thread", "--ranks", "0") == [
        (trace.counts(0)["work"], None)
    ]
    assert table("rank count", *asked, "--by", "rank", "--sort", "rank") == [(0, STEPS), (1, STEPS)]
    rankweave("merge", TRACE, "--from", "1ms", "-o", "piece.rwv")
    assert table("kept_count", "zones", "piece.rwv", "--name", "work") == [(None,)]


def test_the_page_shows_when_a_rank_became_slow(tmp_path):
    traced(2, JOB, STEPS, "both", WORK_NS, options=SMALL_SPOOL)
    assert "cover the whole run" in rankweave("report", TRACE, "--html", "page.html").stdout
    browser = Browser(tmp_path / "profile")
    try:
        browser.open("page.html")
        assert browser.value("document.querySelectorAll('#whole-run canvas').length") == 1
        tips = set()
        for across in (0.3, 0.4, 0.5, 0.6):
            browser.hover("#whole-run canvas", across, 0.27)
            tips.update(browser.each("#tooltip"))
        assert any("rank 1 is slow from" in tip for tip in tips)
        assert browser.complaints() == []
    finally:
        browser.close()


def test_the_threads_and_children_of_a_full_spool_are_summed():
    words = "span=first { many=300 } wait many=300000 span=last"
    run(under_rankweave(*script(words), options=["--spool-limit=1M"]))
    assert Trace(TRACE).counts()["last"] == 1
    counts = dict(table("name count", "zones", TRACE))
    assert counts == {"first": 1, "many": 300300, "last": 1}


@pytest.mark.parametrize("options", [SMALL_SPOOL, []], ids=["overwritten", "whole"])
def test_a_hang_after_a_long_run_is_diagnosed(options):
    def probe():
        said = rankweave("status", SPOOL, status=None).stdout
        assert "deadlock" in said.lower() and "MPI_Recv" in said and "MPI_Barrier" in said, said
        return status_of(SPOOL)

    steps = STEPS if options else 6 * STEPS
    with running(
        [MPIEXEC, "-n", 2, *under_rankweave(JOB, steps, "both", 100, "hang", options=options)]
    ):
        status = eventually(probe)
    assert [rank["waits_on"] for rank in status["ranks"]] == [[1], [0]]
    assert dict(table("name count", "zones", SPOOL))["MPI_Allreduce"] == 2 * steps


@pytest.mark.parametrize("way", ["ring", "both"])
def test_above_the_gather_limit_the_trace_is_the_last_stretch(way):
    result, trace = traced(2, JOB, STEPS, way, WORK_NS, options=["--gather-limit=600K"])
    assert any(line.startswith("verdict: ") for line in messages_of(result))
    assert 1000 < trace.counts(0)["work"] < STEPS / 4 and trace.counts()["MPI_Finalize"] == 2
    assert trace.description["losses"]["messages_without_arrows"] <= 4
    assert_totals_are_whole(TRACE, way)
    assert_turn_is_found(TRACE, float(result.stdout))
    for command in (["info"], ["report"], ["status"], ["merge", "-o", "x.rwv"], ["query", "zones"]):
        said = rankweave(*command, TRACE)
        assert "this trace is a piece" in (said.stdout + said.stderr).lower(), command
    rankweave("merge", SPOOL, "-o", "all.rwv")
    assert table("count kept_count", "zones", "all.rwv", "--name", "work") == [(2 * STEPS, None)]


def test_a_lone_process_above_the_gather_limit():
    run(under_rankweave(*script("many=200000 span=last"), options=["--gather-limit=200K"]))
    counts = Trace(TRACE).counts()
    assert counts["last"] == 1 and counts["many"] < 50000 and Path(SPOOL).exists()
    assert dict(table("name count", "zones", TRACE))["many"] == 200000
    assert merged(SPOOL)[1].counts()["many"] == 200000
