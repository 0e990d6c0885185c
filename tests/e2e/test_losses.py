"""What a run lacks is counted, and said by every command, from spools and from every format."""

import json
from pathlib import Path

import pytest

from support.build import MPIEXEC, program
from support.jobs import TRACE, rankweave, traced, under_rankweave
from support.queries import query, table
from support.spools import SPOOL, eventually, merged, running, spool_of, status_of
from support.synthetic import Synthetic, report_on

JOB = program("lossy")


def in_every_format(source):
    for name in ("copy.rwv", "copy.pftrace", "copy.json"):
        rankweave("merge", source, "-o", name)
        yield name
    yield source


def assert_said_by_every_command(source, key, count, phrase):
    for command in (["merge", "-o", "again.rwv"], ["info"], ["report"], ["status"]):
        assert phrase in rankweave(*command, source).stdout, command
        assert json.loads(rankweave(*command, source, "--json").stdout)["losses"][key] == count
    assert report_on(source, "--html", "page.html")["verdict"]["is_partial"]
    assert phrase in Path("page.html").read_text()
    assert phrase in rankweave("query", "zones", source).stderr
    assert sum((row["losses"] or {}).get(key, 0) for row in query("capture", source)) == count
    assert rankweave("diff", source, source).stderr.count(phrase) == 2


@pytest.mark.parametrize(("kind", "stopped"), [("all", [0, 1]), ("one", [1]), ("thread", [0])])
def test_a_spool_that_fills(kind, stopped):
    result, trace = traced(2, JOB, kind, options=["--keep-spool"])
    assert "stopped recording early" in result.stderr
    for rank in stopped:
        (flood,) = trace.named("flood", rank)
        stop = trace.ranks[rank]["losses"]["first_stop_ns"]
        assert flood.args["unfinished"] and abs(flood.end - stop) < 1000
        assert trace.ranks[rank]["unrecorded_ns"] > 300_000_000
    for source in in_every_format(SPOOL):
        assert_said_by_every_command(source, "stopped_ranks", len(stopped), "stopped recording")
        dropped = table("dropped", "capture", source)
        assert dropped == [(trace.ranks[rank]["dropped"],) for rank in (0, 1)]
        assert [rank for rank in (0, 1) if dropped[rank][0]] == stopped
        report = report_on(source)
        assert report["verdict"]["kind"] in ("unknown", "rank")
        assert "Events were dropped" in report["verdict"]["text"]
        assert report["elapsed_ns"] < report["losses"]["first_stop_ns"]


def test_a_gate_does_not_pass_on_what_was_not_recorded():
    traced(2, JOB, "one", options=["--keep-spool"])
    gate = ["diff", TRACE, TRACE, "--max-increase", "10"]
    assert "cannot be checked" in rankweave(*gate, status=1).stderr
    assert "stopped recording" in rankweave(*gate, "--ranks", "0", status=1).stderr
    rankweave(*gate, "--ranks", "0", "--table", "zones")


def test_a_piece_from_before_the_stop_is_judged_whole():
    _, trace = traced(2, JOB, "one", options=["--keep-spool"])
    end = trace.description["losses"]["first_stop_ns"] - 1000
    assert merged(TRACE, "--to", f"{end}ns")[1].description["losses"]["stopped_ranks"] == 0


def test_events_whose_site_was_never_defined():
    result, trace = traced(2, JOB, "names", options=["--keep-spool"])
    assert trace.counts()["(unnamed)"] == 20 and "names of 20 events" in result.stderr
    for source in in_every_format(SPOOL):
        assert_said_by_every_command(source, "unnamed_events", 20, "names of 20 events")


def two_ranks(slow_rank=None):
    """A barrier after 100 us of work, or 200 on the slow rank."""
    run = Synthetic(2)
    arrivals = [200 if rank == slow_rank else 100 for rank in (0, 1)]
    run.collective("Barrier", [(arrival, max(arrivals) + 1) for arrival in arrivals])
    return run


@pytest.mark.parametrize(
    ("fact", "value", "key", "phrase"),
    [
        ("spawned_processes", 3, "spawned_processes", "3 processes that MPI_Comm_spawn started"),
        ("unrecorded_children", 2, "unrecorded_children", "2 child processes that could not"),
        ("unseen_messages", 4, "unseen_messages", "lacks 4 sends or receives"),
        ("hides_calls", True, "hiding_ranks", "calls were hidden on 1 rank"),
    ],
)
def test_what_a_rank_knows_to_be_missing(fact, value, key, phrase):
    run = two_ranks()
    run.facts[1][fact] = value
    for source in in_every_format(run.write(102)):
        assert_said_by_every_command(source, key, value, phrase)


@pytest.mark.parametrize(
    ("slow_rank", "unrecorded_us", "kind"),
    [(None, 1, "balanced"), (None, 250, "unknown"), (1, 250, "rank"), (1, 25_000, "unknown")],
)
def test_a_verdict_on_the_start_of_a_run(slow_rank, unrecorded_us, kind):
    run = two_ranks(slow_rank)
    run.span(0, "never compared", 270, 280 + unrecorded_us)
    run.facts[1] = {"losses": {"first_stop_ns": 260_000}, "unrecorded_ns": unrecorded_us * 1000}
    report = report_on(run.write([300 + unrecorded_us, None]))
    assert (report["verdict"]["kind"], report["elapsed_ns"]) == (kind, 250_000)
    if kind == "rank":
        assert report["verdict"]["culprit_ranks"] == [1]
        assert "at least 20% shorter" in report["verdict"]["text"]


def test_waiting_for_a_rank_that_recorded_nothing_is_not_called_transfer():
    run = Synthetic(3)
    run.collective("Barrier", [(10, 100), (10, 100)])
    run.facts[2]["dropped"] = 5
    run.events = [event for event in run.events if event["pid"] != 1002]
    verdict = report_on(run.write([101, 101, None]))["verdict"]
    assert verdict["kind"] == "unknown" and "cannot be told apart" in verdict["text"]


def test_a_job_of_which_only_some_ranks_left_spools():
    _, whole = traced(2, JOB, "whole", options=["--keep-spool"])
    assert not any(whole.description["losses"].values())
    spool_of(0).unlink()
    result, trace = merged(SPOOL)
    assert "missing rank 0 of 2" in result.stderr
    assert [comm["id"] for comm in trace.description["communicators"]] == ["world"]
    for source in in_every_format(SPOOL):
        verdict = report_on(source)["verdict"]
        assert verdict["kind"] == "unknown" and verdict["is_partial"]
        assert "nothing is known of rank 0" in verdict["text"]
        assert "missing      rank 0" in rankweave("info", source).stdout
        assert "missing rank 0" in rankweave("query", "zones", source).stderr
        assert status_of(source)["culprit_ranks"] == []


def test_status_blames_no_rank_that_has_no_spool():
    def diagnosis_without(rank):
        status = status_of(*(spool_of(other) for other in range(4) if other != rank))
        return status["diagnosis"]["kind"], status["culprit_ranks"], status["diagnosis"]["text"]

    def rank_2_is_blamed():
        assert len(list(Path().rglob("rank-*.rwspool"))) == 4
        assert diagnosis_without(1)[:2] == ("not_entered", [2])

    def nobody_is_blamed():
        kind, culprits, text = diagnosis_without(2)
        assert (kind, culprits) == ("unknown", []) and "nothing is known of rank 2" in text

    with running([MPIEXEC, "-n", 4, *under_rankweave(program("hang"), "absent")]):
        eventually(rank_2_is_blamed)
        eventually(nobody_is_blamed)
