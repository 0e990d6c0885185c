"""How planted causes change the times of a simulated GPU job's operations."""

from random import Random

from gpu_job import PAUSE, SLOW_LOADER, UNEVEN_LENGTHS, Cause, GpuJob
from gpu_program import COLLECTION, COMPUTE_STREAM, LOADER, OPTIMIZER, PASS_COST, Operation

CPU_OPERATIONS = {SLOW_LOADER: LOADER, PAUSE: COLLECTION}


def length_deviations(job: GpuJob) -> list[list[float]]:
    """By step and replica. They sum to 0 in each step, so even lengths are the same work.
    The replicas take turns at being longest, so that none is a culprit by chance."""
    draws, replicas = Random(f"{job.noise.seed} lengths"), job.layout.dp
    turns = draws.sample(range(replicas), replicas)
    table = []
    for step in range(job.training.steps):
        lengths = [draws.uniform(0, 0.6) for _ in range(replicas)]
        lengths[turns[step % replicas]] = draws.uniform(0.8, 1)
        mean = sum(lengths) / replicas
        table.append([length - mean for length in lengths])
    return table


class Slowdown:
    def __init__(self, job: GpuJob, cause: Cause) -> None:
        self.cause, self.layout, training = cause, job.layout, job.training
        layers = training.micro_batches * training.layers_per_stage
        self.step_work_us = layers * training.layer_us * sum(PASS_COST.values())
        self.deviations = length_deviations(job) if cause.kind == UNEVEN_LENGTHS else []
        self.places = [
            [place for place, rank in enumerate(job.layout.stage_ranks(s)) if rank in cause.ranks]
            for s in range(job.layout.pp)
        ]

    def apply(self, operation: Operation, times: list[float]) -> None:
        """Changes the times that the operation takes on the ranks of its stage."""
        cause, places = self.cause, self.places[operation.stage]
        if cause.kind in CPU_OPERATIONS:
            is_due = operation.step % cause.period == cause.period - 1
            if is_due and operation.name == CPU_OPERATIONS[cause.kind]:
                for place in places:
                    times[place] += cause.extra * self.step_work_us
        elif operation.stream != COMPUTE_STREAM:
            return
        elif cause.kind == UNEVEN_LENGTHS:
            if operation.name != OPTIMIZER:
                deviations = self.deviations[operation.step]
                for place in range(len(times)):
                    times[place] *= 1 + cause.extra * deviations[place // self.layout.tp]
        elif cause.kernel in ("", operation.name):
            for place in places:
                times[place] *= 1 + cause.extra
