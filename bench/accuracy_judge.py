"""Compares verdicts with what was planted, and with the savings that were measured."""

from dataclasses import dataclass
from typing import Any

from accuracy_estimate import estimated_seconds
from accuracy_job import Job
from table import Row, at_least, at_most

SAVING_TOLERANCE = 0.03


def abstains(verdict: dict[str, Any]) -> bool:
    return verdict["kind"] in ("starved", "unknown")


def percent(share: float | None) -> str:
    return "none" if share is None else f"{share:.1%}"


@dataclass(frozen=True)
class Outcome:
    job: Job
    seconds: float
    mended_seconds: float | None
    verdict: dict[str, Any]

    @property
    def blames_the_innocent(self) -> bool:
        return not set(self.verdict["culprit_ranks"]) <= self.job.culprits

    @property
    def is_right(self) -> bool:
        """Where nothing was planted, not to know is not the same as to find nobody."""
        names_them = set(self.verdict["culprit_ranks"]) == self.job.culprits
        return names_them and (bool(self.job.causes) or not abstains(self.verdict))

    @property
    def is_right_or_abstains(self) -> bool:
        return self.is_right or (abstains(self.verdict) and not self.blames_the_innocent)

    @property
    def real_saving(self) -> float | None:
        return None if self.mended_seconds is None else 1 - self.mended_seconds / self.seconds

    def has_saving_within(self, tolerance: float) -> bool:
        real, stated = self.real_saving, self.verdict["saving"]
        return real is not None and stated is not None and abs(stated - real) <= tolerance

    def __str__(self) -> str:
        verdict, job = self.verdict, self.job
        times = f"took {self.seconds:.3f} s (without MPI's own time, {estimated_seconds(job):.3f})"
        if self.mended_seconds is not None:
            times += f"; mended {self.mended_seconds:.3f} s ({estimated_seconds(job.mended()):.3f})"
        return (
            f"{job}\n{times}\n"
            f"truth: ranks {sorted(job.culprits)}, saving {percent(self.real_saving)}\n"
            f"verdict: ranks {verdict['culprit_ranks']}, saving {percent(verdict['saving'])}, "
            f"{verdict['kind']}: {verdict['text']}"
        )


def is_saving_judged(outcome: Outcome, is_busy: bool) -> bool:
    return outcome.real_saving is not None and not (is_busy and abstains(outcome.verdict))


def miss_of(outcome: Outcome, is_busy: bool) -> str | None:
    """The worst thing that is wrong with the verdict."""
    if outcome.blames_the_innocent:
        return "blames an innocent rank"
    if not (outcome.is_right_or_abstains if is_busy else outcome.is_right):
        return "cannot tell" if abstains(outcome.verdict) else "misses a culprit"
    if is_saving_judged(outcome, is_busy) and not outcome.has_saving_within(SAVING_TOLERANCE):
        return "has the wrong saving"
    return None


def share_of(hits: list[bool]) -> tuple[float, str]:
    """In percent, and in words."""
    share = 100 * sum(hits) / len(hits)
    return share, f"{share:.1f}% ({sum(hits)} of {len(hits)})"


def rows_of(outcomes: list[Outcome], is_busy: bool) -> list[Row]:
    where = ", beside two busy processes" * is_busy
    if is_busy:
        share, figure = share_of([outcome.is_right_or_abstains for outcome in outcomes])
        figure += f"; {sum(outcome.is_right for outcome in outcomes)} are right"
        name = "Verdicts that are right, `starved` or `unknown`"
    else:
        share, figure = share_of([outcome.is_right for outcome in outcomes])
        name = "Verdicts with exactly the right culprits"
    rows = [Row(name + where, figure, at_least(share, 95))]

    share, figure = share_of([outcome.blames_the_innocent for outcome in outcomes])
    rows.append(Row("Verdicts that blame an innocent rank" + where, figure, at_most(share, 1)))

    name = "Savings within 3 points of the real one" + where
    judged = [outcome for outcome in outcomes if is_saving_judged(outcome, is_busy)]
    if not judged:
        return [*rows, Row(name, "there were none to judge")]
    share, figure = share_of([outcome.has_saving_within(SAVING_TOLERANCE) for outcome in judged])
    return [*rows, Row(name, figure, at_least(share, 90))]
