"""Works out when each operation of a simulated GPU job starts and ends on each rank."""

from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from random import Random

from gpu_causes import Slowdown
from gpu_job import Cause, GpuJob
from gpu_program import CPU, Operation, StageProgram, programs_of

# Microseconds, for each rank of a stage.
Times = list[float]

KERNEL_GAP_US = 2


def latest(rows: Sequence[Times]) -> Times:
    return rows[0] if len(rows) == 1 else list(map(max, *rows))


@dataclass(frozen=True)
class Timeline:
    programs: list[StageProgram]
    starts: dict[Operation, Times]
    ends: dict[Operation, Times]

    def seconds_of(self, steps: range) -> float:
        """From the first rank's start to the last one's end."""
        start = min(min(self.starts[p.steps[steps[0]].first]) for p in self.programs)
        end = max(max(self.ends[p.steps[steps[-1]].last]) for p in self.programs)
        return (end - start) / 1e6


class Simulation:
    """Runs one job with any causes. The noise is the same in each run."""

    def __init__(self, job: GpuJob) -> None:
        self.job, layout = job, job.layout
        self.programs = programs_of(layout, job.training)
        operations = [operation for program in self.programs for operation in program.operations]
        needs = {o: [n for member in (o, *o.partners) for n in member.after] for o in operations}
        # A program that would deadlock has a cycle, and fails here.
        self.order = list(TopologicalSorter(needs).static_order())
        self.groups = {
            axis: list(dict.fromkeys(layout.group(axis, rank) for rank in layout.stage_ranks(0)))
            for axis in ("tp", "dp", "ep")
        }
        draws = Random(job.noise.seed)
        self.usual_times = {o: self.draw_times(draws, o) for o in operations}

    def draw_times(self, draws: Random, operation: Operation) -> Times:
        noise = self.job.noise
        least, width = (
            (1, noise.end_spread) if operation.axis else (1 - noise.jitter, 2 * noise.jitter)
        )
        places = range(self.job.layout.stage_size)
        return [operation.us * (least + width * draws.random()) for _ in places]

    def last_arrivals(self, axis: str, starts: list[Times]) -> Times:
        """For each rank, when the last of those that it communicates with has started."""
        arrivals = list(latest(starts))
        if axis == "world":
            return [max(arrivals)] * len(arrivals)
        for group in self.groups.get(axis, ()):
            members = slice(group.start, group.stop, group.step)
            arrivals[members] = [max(arrivals[members])] * len(group)
        return arrivals

    def run(self, causes: Sequence[Cause]) -> Timeline:
        slowdowns = [Slowdown(self.job, cause) for cause in causes]
        starts: dict[Operation, Times] = {}
        ends: dict[Operation, Times] = {}

        def start_of(operation: Operation) -> Times:
            if operation not in starts:
                ready = latest([ends[earlier] for earlier in operation.after] or [at_zero])
                is_kernel = operation.stream != CPU
                starts[operation] = [us + KERNEL_GAP_US for us in ready] if is_kernel else ready
            return starts[operation]

        at_zero = [0.0] * self.job.layout.stage_size
        for operation in self.order:
            begins, times = start_of(operation), list(self.usual_times[operation])
            if operation.axis:
                arrivals = [begins, *map(start_of, operation.partners)]
                begins = self.last_arrivals(operation.axis, arrivals)
            for slowdown in slowdowns:
                slowdown.apply(operation, times)
            ends[operation] = [begin + us for begin, us in zip(begins, times, strict=True)]
        return Timeline(self.programs, starts, ends)

    def seconds_with(self, *causes: Cause) -> float:
        """Of the steps that all ranks record, since a verdict can speak only of those."""
        return self.run(causes).seconds_of(self.job.shared_steps)
