"""A job ends by saying what `report` would say of its trace."""

import re

import pytest

from support.build import program
from support.jobs import TRACE, messages_of, mpirun, traced, under_rankweave
from support.scripted import script
from support.synthetic import report_on

JOB = program("long_job")


def closing_words(result):
    said = messages_of(result)
    first = next(index for index, line in enumerate(said) if line.startswith("verdict: "))
    return " ".join(line.strip() for line in said[first:])


@pytest.mark.parametrize(
    ("ranks", "way"), [(2, "ring"), (2, "both"), (5, "wildcard"), (40, "both")]
)
def test_it_is_the_verdict_of_the_report(ranks, way):
    result, _ = traced(ranks, JOB, 4000 // ranks**2 + 8, way)
    assert f"verdict: {report_on(TRACE)['verdict']['text']}." in closing_words(result)
    assert closing_words(result).endswith(f"rankweave report {TRACE}")


def test_it_names_a_rank_that_sleeps():
    result, _ = traced(2, program("lossy"), "whole")
    assert closing_words(result).startswith("verdict: rank 1 ")


def test_a_run_with_many_events_is_judged_on_a_stretch_that_is_named():
    result = mpirun(2, *under_rankweave(JOB, 500_000, "both", 200, options=["-o", "t.rwv"]))
    start, end = re.search(r"stretch from (\S+) to (\S+) s", closing_words(result)).groups()
    report = report_on("t.rwv")
    assert 0 < float(start) < float(end) < report["end_ns"] / 1e9
    stretch = report_on("t.rwv", "--from", f"{start}s", "--to", f"{end}s")["verdict"]
    assert stretch["text"].split()[:2] == closing_words(result).split()[1:3]


def test_it_can_be_turned_off():
    result, _ = traced(2, JOB, 100, "both", options=["--no-verdict"])
    assert "verdict" not in result.stderr


def test_one_rank_has_nobody_to_hold_up():
    result, _ = traced(1, *script("mpi_init span=a mpi_finalize"))
    assert "verdict" not in result.stderr
