"""How long a job would take if MPI took no time. This sizes causes; savings are measured."""

import heapq

from accuracy_job import Job, Phase

Table = list[list[int]]  # microseconds, by step and rank


def pipeline_us(table: Table) -> int:
    free_at = [0] * len(table[0])
    for row in table:
        arrival = 0
        for rank, work in enumerate(row):
            arrival = free_at[rank] = max(arrival, free_at[rank]) + work
    return free_at[-1]


def farm_us(table: Table, master: int) -> int:
    requests = [(0, rank) for rank in range(len(table[0])) if rank != master]
    answered_at = 0
    for row in table:
        asked_at, worker = heapq.heappop(requests)
        answered_at = max(answered_at, asked_at) + row[master]
        heapq.heappush(requests, (answered_at + row[worker], worker))
    return max(requests)[0]


def phase_us(phase: Phase, table: Table) -> int:
    if phase.pattern == "pipeline":
        return pipeline_us(table)
    if phase.pattern == "farm":
        return farm_us(table, phase.root)
    # Ranks that do not meet in every step are a little quicker than this.
    return sum(map(max, table))


def estimated_seconds(job: Job) -> float:
    """Of the judged replica."""
    total_us = 0
    for index, phase in enumerate(job.phases):
        table = [[sum(work) for work in row] for row in job.work(index, job.judged_replica)]
        total_us += phase_us(phase, table)
    return total_us / 1e6
