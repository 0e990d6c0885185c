"""Simulates GPU jobs, and keeps each in a folder with its traces and its true times."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from accuracy_judge import Comparison
from gpu_job import GpuJob
from gpu_simulation import Simulation
from gpu_traces import write_traces

DESCRIPTION, TRACES, TIMES = "job.json", "traces", "seconds.json"


@dataclass(frozen=True)
class GpuOutcome(Comparison):
    job: GpuJob

    @property
    def is_right(self) -> bool:
        has_the_kind = not self.job.has_uneven_lengths or self.verdict["kind"] == "changing"
        return super().is_right and has_the_kind

    @property
    def stated_saving(self) -> float | None:
        """To even lengths out moves work, and removes none."""
        field = "rebalanced_saving" if self.job.has_uneven_lengths else "saving"
        saving: float | None = self.verdict[field]
        return saving


def record(job: GpuJob, folder: Path) -> None:
    simulation = Simulation(job)
    timeline = simulation.run(job.causes)
    write_traces(job, timeline, folder / TRACES)
    (folder / DESCRIPTION).write_text(job.as_json())
    times = {"planted": timeline.seconds_of(job.shared_steps)}
    if job.causes:
        times["mended"] = simulation.seconds_with()
    (folder / TIMES).write_text(json.dumps(times) + "\n")


def job_in(folder: Path) -> GpuJob:
    return GpuJob.from_json((folder / DESCRIPTION).read_text())


def report_arguments(folder: Path) -> list[str]:
    return [str(folder / TRACES), *job_in(folder).report_options]


def outcome_in(folder: Path, verdict: dict[str, Any]) -> GpuOutcome:
    times = json.loads((folder / TIMES).read_text())
    return GpuOutcome(job_in(folder), times["planted"], times.get("mended"), verdict)
