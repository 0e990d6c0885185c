"""A long or crowded start does not hide the culprit of the loop that follows it."""

import pytest

from support.synthetic import Synthetic, report_on

RANKS, STEPS, STEP_US, DELAY_US, WARM_UP_US = 4, 12, 10_000, 10_000, 20_000_000


def job(slow_rank, starved_share=0):
    run, now = Synthetic(RANKS), 0
    for rank in range(RANKS):
        run.facts[rank] = {"times_off_cpu": 1}
    for step in range(STEPS):
        length = STEP_US + WARM_UP_US * (step == 0)
        ends = [now + length + DELAY_US * (rank == slow_rank) for rank in range(RANKS)]
        for rank, end in enumerate(ends):
            run.span(rank, "forward", now + 1, end - 1)
        run.collective("Allreduce", [(end, max(ends) + 10) for end in ends])
        for call in run.events[-RANKS:] if step == 0 else ():
            call["off_cpu"] = f"[0,{round(WARM_UP_US * starved_share * 1000)},0]"
        now = max(ends) + 10
    return run.write(now + 10)


@pytest.mark.parametrize("starved_share", [0, 0.5])
def test_the_culprit_of_the_steps_after_the_first_is_named(starved_share):
    report = report_on(job(2, starved_share))
    assert (report["verdict"]["culprit_ranks"], report["verdict"]["region"]) == ([2], "forward")
    assert [phase["iterations"] for phase in report["phases"]] == [1, STEPS - 1]
    assert ("lacked a core" in report["verdict"]["text"]) == bool(starved_share)


def test_a_warm_up_alone_has_no_culprit():
    assert report_on(job(None))["verdict"]["kind"] == "balanced"
