"""Draws simulated GPU jobs with planted causes. A job depends only on the seed and its number."""

from dataclasses import replace
from itertools import product
from random import Random

from gpu_job import (
    DETAILS,
    OVERLOADED_STAGE,
    PAUSE,
    RANKS_PER_HOST,
    SLOW_GPU,
    SLOW_HOST,
    SLOW_KERNEL,
    SLOW_LOADER,
    UNEVEN_LENGTHS,
    Cause,
    GpuJob,
    Layout,
    Noise,
    Recording,
    Training,
)
from gpu_program import ATTENTION, MLP
from gpu_simulation import Simulation
from gpu_traces import DESCRIPTIONS

RANK_COUNTS = (2, 4, 4, 6, 8, 8, 8, 12, 16, 16, 16, 24, 32, 32, 48, 64)
# One job in so many is large, and those take turns at these sizes.
LARGE_PERIOD, LARGE_RANK_COUNTS = 25, (128, 256, 512)
# As a share of the run.
LEAST_COST = 0.08
# How much longer a cause makes the run. Stragglers that change count only from a tenth of it.
GROWTHS, UNEVEN_GROWTHS = (0.11, 0.8), (0.18, 0.35)
SIZING_ROUNDS = 8
MOST_EXTRA = {
    SLOW_GPU: 3,
    SLOW_KERNEL: 10,
    SLOW_LOADER: 3,
    PAUSE: 6,
    OVERLOADED_STAGE: 2,
    SLOW_HOST: 2,
    UNEVEN_LENGTHS: 1.2,
}
KINDS_WITH_CULPRITS = [kind for kind in MOST_EXTRA if kind != UNEVEN_LENGTHS]


def draw_layout(draws: Random, ranks: int) -> Layout:
    shapes = product((1, 2, 4, 8), (1, 1, 1, 2, 3, 4, 4, 8))
    tp, pp = draws.choice([(tp, pp) for tp, pp in shapes if ranks % (tp * pp) == 0])
    dp = ranks // (tp * pp)
    expert_sizes = [ep for ep in (2, 4, 8) if dp % ep == 0]
    return Layout(
        tp, dp, pp, draws.choice(expert_sizes) if expert_sizes and draws.random() < 0.35 else 1
    )


def draw_training(draws: Random, layout: Layout) -> Training:
    is_large, is_pipeline = layout.ranks > max(RANK_COUNTS), layout.pp > 1
    if is_pipeline:
        layers = 1 if is_large else draws.randint(1, 2)
        micro_batches = max(layout.pp, 4 if is_large else draws.choice((3, 4, 6, 8)))
    else:
        layers, micro_batches = draws.randint(2, 4), draws.randint(1, 2)
    return Training(
        steps=6 if is_large else draws.randint(6, 9),
        layers_per_stage=layers,
        micro_batches=micro_batches,
        layer_us=draws.choice((2000, 5000, 10_000, 30_000)),
        schedule=draws.choice(("1F1B", "1F1B", "GPipe")) if is_pipeline else "1F1B",
        batches_messages=is_pipeline and draws.random() < 0.35,
        overlaps_messages=is_pipeline and draws.random() < 0.4,
        reduces_over_all_ranks=draws.random() < 0.5,
        blocking_transfer=draws.choice((0.02, 0.05, 0.1)),
        message_transfer=draws.choice((0.02, 0.05, 0.1)),
        bucket_transfer=draws.choice((0.2, 0.5, 1, 1.5)),
    )


def draw_recording(draws: Random, ranks: int) -> Recording:
    def now_and_then_a_few_ranks() -> tuple[int, ...]:
        count = draws.randint(1, min(ranks // 2, 8)) if draws.random() < 0.15 else 0
        return tuple(sorted(draws.sample(range(ranks), count)))

    return Recording(
        detail=draws.choices(DETAILS, weights=(3, 5, 7, 5))[0],
        group_descriptions=draws.choice(list(DESCRIPTIONS)),
        most_clock_offset_us=draws.choice((20, 300, 1000, 3000)),
        starting_late=now_and_then_a_few_ranks(),
        stopping_early=now_and_then_a_few_ranks(),
    )


def draw_healthy_job(draws: Random, ranks: int) -> GpuJob:
    layout = draw_layout(draws, ranks)
    jitter, end_spread = draws.choice((0.01, 0.02, 0.03, 0.05)), draws.choice((0.01, 0.05, 0.2))
    noise = Noise(draws.getrandbits(32), jitter, end_spread)
    return GpuJob(layout, draw_training(draws, layout), noise, draw_recording(draws, ranks))


def places_for(layout: Layout, kind: str) -> list[tuple[int, ...]]:
    """Each set of ranks that such a cause could be planted in."""
    stages = [tuple(layout.stage_ranks(stage)) for stage in range(layout.pp)]
    if kind == UNEVEN_LENGTHS:
        return [()] if layout.dp >= 4 else []
    if kind == OVERLOADED_STAGE:
        return stages if layout.pp > 1 else []
    if kind == SLOW_HOST:
        fits = layout.ranks >= 3 * RANKS_PER_HOST and layout.stage_size % RANKS_PER_HOST == 0
        firsts = range(0, layout.ranks, RANKS_PER_HOST) if fits else ()
        return [tuple(range(first, first + RANKS_PER_HOST)) for first in firsts]
    if kind == SLOW_LOADER:
        return [(rank,) for rank in stages[0] + stages[-1]]
    return [(rank,) for rank in range(layout.ranks)]


def stand_out(layout: Layout, first: set[int], second: set[int]) -> bool:
    """Slow ranks that are not a minority are the norm, and the others are underloaded."""
    if first & second or 2 * len(first | second) >= layout.ranks:
        return False
    stages = [set(layout.stage_ranks(stage)) for stage in range(layout.pp)]
    shared = [stage for stage in stages if stage & first and stage & second]
    return all(2 * len(stage & (first | second)) < len(stage) for stage in shared)


def draw_causes(draws: Random, layout: Layout, kinds: list[str]) -> list[Cause] | None:
    causes = []
    for kind in kinds:
        if not (places := places_for(layout, kind)):
            return None
        period = draws.randint(2, 3) if kind == PAUSE else 1
        kernel = draws.choice([*ATTENTION.values(), *MLP.values()]) if kind == SLOW_KERNEL else ""
        causes.append(Cause(kind, draws.choice(places), MOST_EXTRA[kind] / 4, period, kernel))
    if len(causes) == 2 and not stand_out(layout, *(set(cause.ranks) for cause in causes)):
        return None
    return causes


def sized(simulation: Simulation, cause: Cause, mended: float, added: float) -> Cause | None:
    """The cause at a size that adds about so many seconds by itself. The secant method finds it."""
    known_extra = known_added = 0.0
    for _ in range(SIZING_ROUNDS):
        now_added = simulation.seconds_with(cause) - mended
        if abs(now_added - added) <= 0.05 * added:
            return cause
        if cause.extra == known_extra:
            break
        slope = (now_added - known_added) / (cause.extra - known_extra)
        known_extra, known_added = cause.extra, now_added
        guess = cause.extra + (added - now_added) / slope if slope > 0 else 2 * cause.extra
        extra = min(max(guess, cause.extra / 4), MOST_EXTRA[cause.kind])
        cause = replace(cause, extra=round(extra, 3))
    return None


def plant(draws: Random, job: GpuJob, kinds: list[str]) -> GpuJob | None:
    drawn = draw_causes(draws, job.layout, kinds)
    if not drawn:
        return None if kinds else job
    simulation = Simulation(job)
    mended = simulation.seconds_with()
    least, most = UNEVEN_GROWTHS if kinds == [UNEVEN_LENGTHS] else GROWTHS
    added = mended * least * (most / least) ** draws.random()
    # Two causes hide each other, so each is weighed alone, and they are of about one size.
    causes = []
    for cause in drawn:
        if not (fitted := sized(simulation, cause, mended, added * draws.uniform(0.85, 1))):
            return None
        causes.append(fitted)
    enough = mended + LEAST_COST * simulation.seconds_with(*causes)
    matter = all(simulation.seconds_with(cause) >= enough for cause in causes)
    return job.with_causes(*causes) if matter else None


def generate_job(seed: int, number: int) -> GpuJob:
    draws = Random(f"gpu {seed} {number}")
    if draws.random() < 0.1:
        kinds = [UNEVEN_LENGTHS]
    else:
        kinds = draws.choices(KINDS_WITH_CULPRITS, k=draws.choice((0, 1, 1, 1, 2)))
    turn, place = divmod(number, LARGE_PERIOD)
    large = LARGE_RANK_COUNTS[turn % len(LARGE_RANK_COUNTS)]
    # The kinds stay, so that those which fit few jobs are not rare.
    while True:
        ranks = large if place == LARGE_PERIOD - 1 else draws.choice(RANK_COUNTS)
        if job := plant(draws, draw_healthy_job(draws, ranks), kinds):
            return job
