"""Compares verdicts with what was planted, and with the savings that were measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from accuracy_estimate import estimated_seconds
from accuracy_job import Job
from table import Row, at_least, at_most

SAVING_TOLERANCE = 0.03


def abstains(verdict: dict[str, Any]) -> bool:
    return verdict["kind"] in ("starved", "unknown")


def percent(share: float | None) -> str:
    return "none" if share is None else f"{share:.1%}"


class PlantedJob(Protocol):
    @property
    def culprits(self) -> set[int]: ...


@dataclass(frozen=True)
class Comparison:
    """A verdict beside the truth, for any kind of job."""

    job: PlantedJob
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
        return names_them and (bool(self.job.culprits) or not abstains(self.verdict))

    @property
    def is_right_or_abstains(self) -> bool:
        return self.is_right or (abstains(self.verdict) and not self.blames_the_innocent)

    @property
    def real_saving(self) -> float | None:
        return None if self.mended_seconds is None else 1 - self.mended_seconds / self.seconds

    @property
    def stated_saving(self) -> float | None:
        saving: float | None = self.verdict["saving"]
        return saving

    def has_saving_within(self, tolerance: float) -> bool:
        real, stated = self.real_saving, self.stated_saving
        return real is not None and stated is not None and abs(stated - real) <= tolerance

    def times(self) -> str:
        mended = "" if self.mended_seconds is None else f"; mended {self.mended_seconds:.3f} s"
        return f"took {self.seconds:.3f} s{mended}"

    def __str__(self) -> str:
        verdict, job = self.verdict, self.job
        return (
            f"{job}\n{self.times()}\n"
            f"truth: ranks {sorted(job.culprits)}, saving {percent(self.real_saving)}\n"
            f"verdict: ranks {verdict['culprit_ranks']}, saving {percent(self.stated_saving)}, "
            f"{verdict['kind']}: {verdict['text']}"
        )


@dataclass(frozen=True)
class Outcome(Comparison):
    """Of a real MPI job."""

    job: Job

    def times(self) -> str:
        planted, mended = estimated_seconds(self.job), estimated_seconds(self.job.mended())
        return f"{super().times()} (without MPI's own time, {planted:.3f}; mended {mended:.3f})"


def is_saving_judged(outcome: Comparison, is_busy: bool) -> bool:
    return outcome.real_saving is not None and not (is_busy and abstains(outcome.verdict))


def miss_of(outcome: Comparison, is_busy: bool) -> str | None:
    """The worst thing that is wrong with the verdict."""
    if outcome.blames_the_innocent:
        return "blames an innocent rank"
    if not (outcome.is_right_or_abstains if is_busy else outcome.is_right):
        if abstains(outcome.verdict):
            return "cannot tell"
        return "misses a culprit" if outcome.job.culprits else "has the wrong kind"
    if is_saving_judged(outcome, is_busy) and not outcome.has_saving_within(SAVING_TOLERANCE):
        return "has the wrong saving"
    return None


def share_of(hits: list[bool]) -> tuple[float, str]:
    """In percent, and in words."""
    share = 100 * sum(hits) / len(hits)
    return share, f"{share:.1f}% ({sum(hits)} of {len(hits)})"


def rows_of(outcomes: Sequence[Comparison], is_busy: bool) -> list[Row]:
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
