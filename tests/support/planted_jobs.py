"""Plays jobs of the accuracy benchmark, and judges the verdict on them."""

import json
from pathlib import Path

from accuracy_estimate import estimated_seconds
from accuracy_judge import Outcome, abstains
from accuracy_runs import OPEN_MPI, real_seconds
from support.build import built
from support.jobs import mpirun, rankweave, under_rankweave

# A neighbour on the machine can really hold one rank up. A fault of ours comes back every time.
ATTEMPTS = 3
SAVING_TOLERANCE = 0.05


def play(job, trace):
    Path("job.txt").write_text(job.as_program_input())
    command = under_rankweave(built("bench/play_job"), "job.txt", options=["-o", trace])
    return real_seconds(job, mpirun(job.ranks, *command, env=OPEN_MPI).stdout)


def lacked_cpu(job, seconds):
    """By the job's own clock, so that the report cannot excuse itself."""
    return seconds > estimated_seconds(job) + 0.02


def outcome_of(job):
    seconds = play(job, "planted.rwv")
    verdict = json.loads(rankweave("report", "planted.rwv", "--json").stdout)["verdict"]
    can_be_compared = job.causes and not lacked_cpu(job, seconds)
    mended_seconds = play(job.mended(), "mended.rwv") if can_be_compared else None
    return Outcome(job, seconds, mended_seconds, verdict)


def is_acceptable(outcome):
    job = outcome.job
    if lacked_cpu(job, outcome.seconds):
        return outcome.is_right_or_abstains
    if not outcome.is_right or abstains(outcome.verdict):
        return False
    if not job.causes or lacked_cpu(job.mended(), outcome.mended_seconds):
        return True
    return outcome.has_saving_within(SAVING_TOLERANCE)


def assert_is_judged_well(job):
    misses = []
    while not is_acceptable(outcome := outcome_of(job)):
        misses.append(str(outcome))
        assert len(misses) < ATTEMPTS, "\n\n".join(misses)
