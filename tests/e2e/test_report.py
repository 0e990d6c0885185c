"""`rankweave report` on traces whose every figure can be worked out by hand."""

import pytest

from support.jobs import rankweave
from support.synthetic import Synthetic, report_on


def column(report, key):
    return [rank[key] / 1000 for rank in report["ranks"]]


def states(report):
    return {state["state"]: state["wait_ns"] / 1000 for state in report["wait_states"]}


def causes(report):
    return {
        (cause["rank"], cause["region"]): (
            cause["caused_wait_ns"] / 1000,
            cause["knock_on_ns"] / 1000,
        )
        for cause in report["causes"]
    }


def path(report):
    assert report["critical_path"]["length_ns"] == report["elapsed_ns"]
    return {row["region"]: row["path_ns"] / 1000 for row in report["critical_path"]["regions"]}


def test_a_late_sender():
    trace = Synthetic(2)
    trace.span(0, "solve", 1, 69)
    trace.message(0, (70, 72), 1, (20, 80), size=1500)
    report = report_on(trace.write([90, 100]))
    assert states(report) == {"late_sender": 50, "end_of_run": 10}
    assert column(report, "wait_ns") == [10, 50]
    assert column(report, "transfer_ns") == [2, 10]
    assert column(report, "compute_ns") == [88, 40]
    assert column(report, "critical_path_ns") == [70, 30]
    assert path(report) == {
        "solve": 68,
        "between MPI_Recv and MPI_Finalize": 20,
        "MPI_Recv": 10,
        "between MPI_Init and MPI_Send": 2,
    }
    assert report["critical_path"]["regions"][0]["imbalance_ns"] == 34_000
    assert report["efficiency"] == pytest.approx(
        {"load_balance": 64 / 88, "communication": 0.88, "parallel": 0.64}
        | {"serialisation": 88 / 90, "transfer": 0.9, "openmp": None}
    )
    assert report["matrix"] == [{"from": 0, "to": 1, "messages": 1, "bytes": 1500}]
    assert report["message_sizes"] == [{"from_bytes": 1024, "messages": 1, "bytes": 1500}]


def test_a_late_receiver_but_not_after_an_eager_send():
    trace = Synthetic(2)
    trace.message(0, (10, 45), 1, (40, 46))
    trace.message(0, (50, 51), 1, (80, 81))
    assert states(report_on(trace.write(100))) == {"late_receiver": 30}


def test_nonblocking_messages():
    trace = Synthetic(3)
    # A wait for two messages takes the longer wait, not their sum.
    trace.transfer(0, "Irecv", 1, 2, 1)
    trace.transfer(0, "Irecv", 3, 4, 2)
    trace.call(0, "Waitall", 10, 60)
    for sender, start in (1, 30), (2, 50):
        trace.transfer(sender, "Send", start, start + 1, 0)
        trace.arrow(sender, start, 0, start + 9)
    # The sender waits until the receive is posted, not until it is completed.
    trace.transfer(1, "Isend", 61, 62, 2)
    trace.transfer(1, "Wait", 63, 90, 2)
    trace.transfer(2, "Irecv", 70, 71, 1)
    trace.transfer(2, "Wait", 85, 91, 1)
    trace.arrow(1, 61, 2, 91)
    report = report_on(trace.write(100))
    assert states(report) == {"late_sender": 40, "late_receiver": 7}
    assert column(report, "wait_ns") == [40, 7, 0]


def test_waiting_in_a_probe_and_in_polls():
    trace = Synthetic(2)
    trace.transfer(1, "Probe", 5, 21, 0)
    trace.message(0, (20, 21), 1, (22, 23))
    trace.transfer(1, "Irecv", 30, 31, 0)
    trace.call(1, "Test", 40, 65, estimated=True, failed_calls=1000, observed_ns=30_000)
    trace.transfer(0, "Send", 60, 61, 1)
    trace.transfer(1, "Test", 70, 71, 0)
    trace.arrow(0, 60, 1, 71)
    assert states(report_on(trace.write(100))) == {"late_sender": 15 + 20}


@pytest.mark.parametrize(
    ("name", "how", "state", "waits"),
    [
        ("Barrier", {"size": -1}, "barrier", [50, 20, 0, 40]),
        ("Allreduce", {}, "all_to_all", [50, 20, 0, 40]),
        ("Alltoallv", {"size": 0}, "all_to_all", [50, 20, 0, 40]),
        ("Allreduce", {"size": 0}, None, [0, 0, 0, 0]),
        ("Bcast", {"root": 1}, "late_broadcast", [30, 0, 0, 20]),
        ("Reduce", {"root": 3}, "early_reduce", [0, 0, 0, 40]),
        ("Gather", {"root": 2}, None, [0, 0, 0, 0]),
        ("Scan", {}, "early_scan", [0, 0, 0, 40]),
    ],
)
def test_collectives(name, how, state, waits):
    trace = Synthetic(4)
    trace.collective(name, [(10, 70), (40, 70), (60, 70), (20, 70)], **how)
    if name == "Barrier":
        for event in trace.events:
            event["args"].pop("bytes", None)
    report = report_on(trace.write(100))
    assert column(report, "wait_ns") == waits
    assert states(report) == ({state: sum(waits)} if state else {})
    assert report["caused_wait_ns"] == report["wait_ns"] and path(report)


@pytest.mark.parametrize(
    ("name", "state"), [("Bcast", "late_broadcast"), ("Reduce", "early_reduce")]
)
def test_a_member_of_a_tree_waits_for_those_who_arrive_during_its_call(name, state):
    trace = Synthetic(4)
    trace.collective(
        name, [(10, 12 if name == "Bcast" else 910), (20, 510), (500, 510), (900, 910)], root=0
    )
    report = report_on(trace.write(910))
    assert column(report, "wait_ns")[1:] == [480, 0, 0] and set(states(report)) == {state}


@pytest.mark.parametrize(("end", "waiting"), [(1010, {"progress": 990}), (5000, {})])
def test_a_message_that_moves_only_once_its_sender_is_back_in_mpi(end, waiting):
    trace = Synthetic(2)
    trace.transfer(0, "Isend", 1, 2, 1)
    trace.transfer(0, "Wait", 1000, end, 1)
    trace.transfer(1, "Irecv", 0.5, 0.6, 0)
    trace.transfer(1, "Wait", 10, end, 0)
    trace.arrow(0, 1, 1, end)
    assert states(report_on(trace.write(end))) == waiting


def test_a_nonblocking_collective_waits_only_in_its_wait():
    trace = Synthetic(3)
    trace.collective("Iallreduce", [(10, 11), (12, 13), (60, 61)])
    for rank, start in enumerate((25, 65, 62)):
        trace.call(rank, "Wait", start, 70, comm="world")
    report = report_on(trace.write(100))
    assert states(report) == {"nonblocking_collective": 35}
    assert column(report, "caused_wait_ns") == [0, 0, 35]


@pytest.mark.parametrize(("name", "args"), [("Waitall", {}), ("Wait", {"comm": "world"})])
def test_an_earlier_wait_does_not_hide_one_in_a_trace_that_names_no_requests(name, args):
    trace = Synthetic(2)
    trace.collective("Iallreduce", [(10, 11), (60, 61)])
    trace.call(0, name, 12, 13, **args)
    for rank, start in enumerate((25, 62)):
        trace.call(rank, "Wait", start, 70, comm="world")
    trace.transfer(0, "Isend", 71, 72, 1)
    trace.call(0, name, 73, 74, **args)
    trace.call(0, "Waitall", 75, 91)
    trace.transfer(1, "Recv", 90, 92, 0)
    trace.arrow(0, 71, 1, 92)
    report = report_on(trace.write(100))
    assert states(report) == {"nonblocking_collective": 35, "late_receiver": 15}


def test_waiting_within_the_clock_error_proves_nothing():
    trace = Synthetic(3, clock_error_us=30)
    trace.collective("Allreduce", [(10, 70), (40, 70), (60, 70)])
    report = report_on(trace.write(100))
    assert column(report, "wait_ns") == [50, 0, 0] and report["unproven_wait_ns"] == 20_000
    assert column(report, "transfer_ns") == [10, 30, 10]


def test_blame_follows_a_chain_upstream_to_the_region():
    trace = Synthetic(3)
    for rank, backward in enumerate((70, 10, 10)):
        trace.span(rank, "backward", 0, backward)
        trace.span(rank, "forward", backward, backward + 10)
    trace.message(0, (80, 81), 1, (20, 81))
    trace.message(1, (81, 82), 2, (20, 82))
    report = report_on(trace.write([82, 82, 82]))
    assert column(report, "wait_ns") == [0, 60, 61]
    assert causes(report) == {(0, "backward"): (120, 60), (1, "MPI_Recv"): (1, 0)}
    assert report["verdict"] == {
        "function": None,
        "kind": "rank",
        "culprit_ranks": [0],
        "region": "backward",
        "text": "rank 0 on node causes 99% of all waiting, in `backward`; without that the run "
        "would be about 73% shorter, or 48% if all work were shared out evenly",
        "share": pytest.approx(120 / 121),
        "saving": pytest.approx(60 / 82),
        "rebalanced_saving": pytest.approx(40 / 82, abs=0.01),
        "is_partial": False,
    }


def stepping(work, ranks=8, steps=8, transfer=1, **how):
    """Ranks work for `work(rank, step)`, and meet in an allreduce."""
    trace, now = Synthetic(ranks, **how), 1
    for step in range(steps):
        ends = [now + work(rank, step) for rank in range(ranks)]
        for rank, end in enumerate(ends):
            trace.span(rank, "step", now - 0.1, max(ends) + transfer + 0.1)
            trace.span(rank, "work", now, end - 0.1)
        trace.collective("Allreduce", [(end, max(ends) + transfer) for end in ends])
        now = max(ends) + transfer + 1
    return trace.write(now)


@pytest.mark.parametrize(
    ("slow", "kind", "subject"),
    [
        ([5], "rank", "rank 5 [TP01-DP00-PP01] on c causes"),
        ([2, 3], "host", "host b (ranks 2-3) causes"),
        ([4, 5, 6, 7], "group", "pipeline stage 1 (ranks 4-7) causes"),
        ([1, 3, 5, 7], "group", "tp group 1 (ranks 1, 3, 5, 7) causes"),
        ([], "balanced", "the run is balanced"),
    ],
)
def test_verdicts_name_what_the_slow_ranks_share(slow, kind, subject):
    trace = stepping(lambda r, s: 100 + 50 * (r in slow) + (r + s) % 3, hosts="aabbccdd")
    verdict = report_on(trace, "--layout", "tp=2,dp=2,pp=2")["verdict"]
    assert (verdict["kind"], verdict["culprit_ranks"]) == (kind, slow)
    assert verdict["text"].startswith(subject)
    if slow:
        assert verdict["region"] == "work" and verdict["saving"] == pytest.approx(1 / 3, abs=0.02)


@pytest.mark.parametrize(
    ("kind", "culprits", "work", "transfer"),
    [
        ("ranks", [1, 6], lambda r, s: 100 + 50 * (r in (1, 6)) + (r + s) % 2, 1),
        ("changing", [], lambda r, s: 100 + 80 * (r == s), 1),
        ("transfer", [], lambda r, s: 100 + r, 200),
        ("dependency", [], lambda r, s: 1 if r == 0 else 100 + (r + s) % 3, 1),
        ("rank", [3], lambda r, s: 1 if r == 0 else 100 + 30 * (r == 3), 1),
        ("rank", [3], lambda r, s: 100 + 400 * (r == 3 and s == 5), 1),
    ],
)
def test_other_verdicts(kind, culprits, work, transfer):
    verdict = report_on(stepping(work, transfer=transfer))["verdict"]
    assert (verdict["kind"], verdict["culprit_ranks"]) == (kind, culprits)


def test_the_last_to_finish_a_long_transfer_is_no_straggler():
    trace = Synthetic(2)
    trace.collective("Allreduce", [(1, 80), (1, 98)])
    assert report_on(trace.write([81, 99]))["verdict"]["kind"] == "transfer"


def test_a_run_of_no_length_gets_no_verdict():
    assert report_on(Synthetic(2).write([None] * 2))["verdict"]["kind"] == "unknown"


def test_times_too_long_to_add_up_are_refused():
    assert "292 years" in rankweave("report", Synthetic(100).write(1e14), status=1).stderr


def test_steps_groups_and_peers():
    trace = stepping(lambda r, s: (100, 110, 200, 230)[r] + 10 * s * (s == 2), ranks=4, steps=3)
    report = report_on(trace, "--layout", "dp=2,pp=2")
    assert report["steps"] == {
        "name": "step",
        "count": 3,
        "min_ns": 231_200,
        "median_ns": 231_200,
        "max_ns": 251_200,
        "slowest": 2,
    }
    assert column(report, "excess_ns") == [-30, 30, -90, 90]
    assert {(g["axis"], g["coordinate"], g["ranks"]): g["wait_ns"] for g in report["groups"]} == {
        ("dp", 0, 2): 480_000,
        ("dp", 1, 2): 360_000,
        ("pp", 0, 2): 750_000,
        ("pp", 1, 2): 90_000,
    }


def test_a_hung_job_blames_the_rank_that_never_came():
    trace = Synthetic(3)
    trace.span(1, "stuck", 10, 1000, unfinished=True)
    for rank in 0, 2:
        trace.call(rank, "Barrier", 10, 1000, comm="world", collective=0, unfinished=True)
    verdict = report_on(trace.write([None] * 3))["verdict"]
    assert (verdict["culprit_ranks"], verdict["region"]) == ([1], "stuck")


def test_so_it_does_with_no_span_open_and_says_that_the_job_had_not_finished():
    trace = Synthetic(3)
    trace.collective("Barrier", [(1, 2)] * 3)
    for rank in 0, 2:
        trace.call(rank, "Barrier", 100, 1000, comm="world", collective=1, unfinished=True)
    verdict = report_on(trace.write([None] * 3, finished=False))["verdict"]
    assert verdict["culprit_ranks"] == [1] and "had not finished" in verdict["text"]
    assert verdict["is_partial"]
    assert verdict["region"] == "between MPI_Barrier and the end"


def test_a_rank_that_computes_at_the_end_of_a_piece_does_not_wait():
    trace = Synthetic(2)
    trace.collective("Barrier", [(1, 2)] * 2)
    trace.collective("Barrier", [(10, 100), (99, 100)])
    rankweave("merge", trace.write(110), "--to", "90us", "-o", "piece.json")
    assert column(report_on("piece.json"), "wait_ns")[1] == 0


def test_waiting_for_a_missing_rank_is_not_called_transfer():
    trace = stepping(lambda r, s: 100 + 200 * (r == 3), ranks=4)
    rankweave("merge", trace, "--ranks", "0-2", "-o", "some.json")
    verdict = report_on("some.json")["verdict"]
    assert verdict["kind"] == "unknown" and "3 of the 4 ranks" in verdict["text"]


def test_the_text_fits_a_screen_and_thresholds_set_the_status():
    trace = stepping(lambda r, s: 100 + 50 * (r == 5), ranks=64, hosts=["\x1b[2J" * 20] * 64)
    lines = rankweave("report", trace, "--layout", "tp=8,dp=4,pp=2").stdout.splitlines()
    assert lines[0].startswith("rank 5 [TP05-DP00-PP00] on ?[2J")
    assert len(lines) <= 30 and max(map(len, lines)) <= 100 and "\x1b" not in "".join(lines)
    rankweave("report", trace, "--max-wait", "33", "--max-saving", "34%")
    assert "ranks wait 32.4%" in rankweave("report", trace, "--max-wait", "30", status=1).stderr
    assert "stragglers cost" in rankweave("report", trace, "--max-saving", "30", status=1).stderr
    assert "percentage" in rankweave("report", trace, "--max-wait", "much", status=2).stderr
    assert "64" in rankweave("report", trace, "--layout", "tp=3", status=1).stderr
