"""A job of the accuracy benchmark, and the table of work that programs/play_job plays for it."""

import json
import random
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple


@dataclass(frozen=True)
class Phase:
    """programs/play_job/job.h explains the fields. The steps of a farm are its tasks."""

    pattern: str
    steps: int
    work_us: int
    root: int = 0
    dimensions: int = 1
    periodic: bool = False
    values: int = 1
    pause_us: int = 0
    has_local_calls: bool = False
    ends_in_barrier: bool = False

    def is_master(self, rank: int) -> bool:
        return self.pattern == "farm" and rank == self.root


@dataclass(frozen=True)
class Cause:
    """In every `period`-th step of these phases, the rank has `extra` times a step's work more."""

    kind: str
    rank: int
    phases: tuple[int, ...]
    extra: float
    period: int = 1


class Work(NamedTuple):
    usual_us: int
    extra_us: int


@dataclass(frozen=True)
class Job:
    """Each replica is a block of ranks that plays all phases, with its work scaled. Causes are in
    the `judged_replica`, and their ranks count from its first."""

    replica_size: int
    replica_scales: tuple[float, ...]
    judged_replica: int
    jitter: float
    jitter_seed: int
    phases: tuple[Phase, ...]
    causes: tuple[Cause, ...] = ()

    @property
    def ranks(self) -> int:
        return self.replica_size * len(self.replica_scales)

    @property
    def judged_ranks(self) -> range:
        first = self.judged_replica * self.replica_size
        return range(first, first + self.replica_size)

    @property
    def culprits(self) -> set[int]:
        return {self.judged_ranks[cause.rank] for cause in self.causes}

    def mended(self) -> "Job":
        return replace(self, causes=())

    def work(self, phase_index: int, replica: int) -> list[list[Work]]:
        """By step and rank. Causes do not change the jitter."""
        phase = self.phases[phase_index]
        step_us = phase.work_us * self.replica_scales[replica]
        draws = random.Random(f"{self.jitter_seed} {phase_index} {replica}")
        shares = [0 if phase.is_master(rank) else step_us for rank in range(self.replica_size)]
        table = [
            [Work(round(us * draws.uniform(1 - self.jitter, 1 + self.jitter)), 0) for us in shares]
            for _ in range(phase.steps)
        ]
        for cause in self.causes:
            if replica == self.judged_replica and phase_index in cause.phases:
                for row in table[cause.period - 1 :: cause.period]:
                    row[cause.rank] = Work(row[cause.rank].usual_us, round(cause.extra * step_us))
        return table

    def as_program_input(self) -> str:
        replicas = range(len(self.replica_scales))
        lines = [f"{self.ranks} {len(replicas)} {len(self.phases)}"]
        for index, p in enumerate(self.phases):
            numbers = [p.steps, p.root, p.dimensions, p.periodic, p.values, p.pause_us]
            numbers += [p.has_local_calls, p.ends_in_barrier]
            lines.append(" ".join([p.pattern, *(f"{number:d}" for number in numbers)]))
            for rows in zip(*(self.work(index, replica) for replica in replicas), strict=True):
                lines.append(" ".join(f"{usual}+{extra}" for row in rows for usual, extra in row))
        return "\n".join(lines) + "\n"

    def as_json(self) -> str:
        return json.dumps(asdict(self), indent=1) + "\n"

    @staticmethod
    def from_json(text: str) -> "Job":
        fields = json.loads(text)
        fields["replica_scales"] = tuple(fields["replica_scales"])
        fields["phases"] = tuple(Phase(**phase) for phase in fields["phases"])
        fields["causes"] = tuple(
            Cause(**{**cause, "phases": tuple(cause["phases"])}) for cause in fields["causes"]
        )
        return Job(**fields)

    def __str__(self) -> str:
        lines = [f"{self.ranks} ranks, jitter {self.jitter:.0%}"]
        if len(self.replica_scales) > 1:
            lines[0] += f", replicas of {self.replica_size} with work times {self.replica_scales}"
        plain = asdict(Phase("", 0, 0))
        for index, phase in enumerate(self.phases):
            fields = [f"{k}={v}" for k, v in asdict(phase).items() if v != plain[k]]
            lines.append(f"phase {index}: {phase.pattern} {' '.join(fields[1:])}")
        for cause in self.causes:
            lines.append(
                f"cause ({cause.kind}): rank {self.judged_ranks[cause.rank]} has {cause.extra:.2f}"
                f" times a step's work more, in phases {list(cause.phases)}"
                + f", every {cause.period} steps"
                * (cause.period > 1)
            )
        return "\n".join(lines)
