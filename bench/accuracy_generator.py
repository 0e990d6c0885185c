"""Draws jobs with planted causes. A job depends only on the seed and its number."""

from dataclasses import replace
from random import Random

from accuracy_estimate import estimated_seconds
from accuracy_job import Cause, Job, Phase

JOB_SECONDS = 0.4
# As a share of the run. MPI's own time makes the real share a little smaller.
LEAST_COST = 0.13
RANK_COUNTS = (2, 2, 2, 3, 3, 4, 4, 4, 5, 6, 6, 7, 8, 8, 9, 12, 16)

COLLECTIVES = ("barrier", "allreduce", "allgather", "alltoall")
HALOS = ("halo_waitall", "halo_waitany", "halo_sendrecv", "halo_persistent")
NEIGHBOURHOODS = ("neighbor_alltoall", "ineighbor_allgather")
EPOCHS = ("fence", "post_start")
LOCKS = ("lock_all_flush", "exclusive_lock")
FILES = ("write_at_all", "open_write_close")
# A family is drawn first, so that one with many patterns does not crowd out the others.
FAMILIES = (
    COLLECTIVES,
    ("iallreduce", "ibcast_ireduce", "persistent_allreduce"),
    ("bcast", "reduce", "gather_scatter", "scan", "exscan"),
    HALOS,
    NEIGHBOURHOODS,
    EPOCHS,
    LOCKS,
    FILES,
    ("poll_test", "poll_iprobe", "poll_ibarrier"),
    ("compute_between_probes", "compute_between_tests"),
    ("pipeline",),
    ("farm",),
)
ROOTED = {"bcast", "reduce", "gather_scatter", "ibcast_ireduce", "exclusive_lock", "farm"}
WITH_MESSAGES = {*HALOS, "poll_test", "poll_iprobe", "pipeline"}
ON_A_GRID = {*HALOS, *NEIGHBOURHOODS, "poll_test", "poll_iprobe", "post_start"}
# Ranks leave these together. After any other, a barrier keeps one phase's cause from hiding in
# the slack of the next.
ENDING_TOGETHER = {*COLLECTIVES, *EPOCHS, *LOCKS, *FILES}
ENDING_TOGETHER |= {"iallreduce", "persistent_allreduce", "gather_scatter", "poll_ibarrier"}

# The most extra work that each kind of cause has, in steps.
MOST_EXTRA = {
    "in one phase": 6,
    "in all phases": 3,
    "every few steps": 12,
    "slow worker": 4,
    "slow master": 3,
    "serial set-up": 400,
}
KINDS = (*MOST_EXTRA, *["in one phase"] * 3, "in all phases", "every few steps")
KINDS_IN_A_PAIR = tuple(kind for kind in KINDS if kind != "in all phases")


def draw_pattern(draws: Random, ranks: int) -> str:
    # A farm with one worker is only two ranks that take turns.
    return draws.choice(draws.choice([f for f in FAMILIES if ranks > 2 or f != ("farm",)]))


def draw_phase(draws: Random, pattern: str, ranks: int, phase_count: int) -> Phase:
    steps = draws.randint(9, 14) if phase_count > 1 else draws.randint(12, 36)
    if pattern == "farm":
        steps *= ranks - 1
    elif pattern == "open_write_close":
        steps = 9  # since opening a file takes milliseconds
    phase = Phase(pattern, steps, draws.randint(4000, 8000), has_local_calls=draws.random() < 0.25)
    if pattern in ROOTED:
        phase = replace(phase, root=draws.choice((0, draws.randrange(ranks))))
    if pattern in WITH_MESSAGES:
        phase = replace(phase, values=draws.choice((1, 128, 2048)))
    if pattern in ON_A_GRID:
        fills_a_plane = any(ranks % rows == 0 for rows in range(2, ranks))
        dimensions = draws.choice((1, 2)) if fills_a_plane else 1
        phase = replace(phase, dimensions=dimensions, periodic=draws.random() < 0.5)
    if pattern.startswith("poll_"):
        phase = replace(phase, pause_us=draws.choice((0, 200)))
    return phase


def draw_phases(draws: Random, ranks: int, kinds: list[str]) -> tuple[Phase, ...]:
    patterns = [draw_pattern(draws, ranks) for _ in range(draws.randint(1, 3))]
    # Two phases of one pattern have the same call sites.
    if draws.random() < 0.15:
        patterns[-1] = patterns[0]
    phases = [draw_phase(draws, pattern, ranks, len(patterns)) for pattern in patterns]
    if draws.random() < 0.2:
        phases = [Phase("set_up", 1, draws.randint(30_000, 120_000)), *phases[:2]]
    elif "serial set-up" in kinds:
        phases = [Phase("set_up", 1, 2000), *phases[:2]]
    for index, phase in enumerate(phases):
        is_needed = phase.pattern not in ENDING_TOGETHER and index < len(phases) - 1
        phases[index] = replace(phase, ends_in_barrier=is_needed or draws.random() < 0.3)
    return tuple(phases)


def draw_balanced_job(draws: Random, kinds: list[str]) -> Job:
    ranks = draws.choice(RANK_COUNTS)
    counts = [count for count in (2, 3, 4) if ranks % count == 0 and ranks > count]
    scales = [1.0]
    if counts and draws.random() < 0.25:
        scales += [draws.choice((1.0, 0.8, 0.6)) for _ in range(1, draws.choice(counts))]
        draws.shuffle(scales)
    size = ranks // len(scales)
    return Job(
        replica_size=size,
        replica_scales=tuple(scales),
        judged_replica=draws.randrange(len(scales)),
        jitter=draws.choice((0.02, 0.05, 0.1)),
        jitter_seed=draws.getrandbits(32),
        phases=draw_phases(draws, size, kinds),
    )


def places_for(job: Job, kind: str) -> list[tuple[int, tuple[int, ...]]]:
    """Each rank, with its phases, that such a cause could be planted in."""
    ranks, phases = range(job.replica_size), list(enumerate(job.phases))
    if kind == "in all phases":
        return [(r, tuple(i for i, p in phases if not p.is_master(r))) for r in ranks]
    if kind == "serial set-up":
        return [(p.root, (i,)) for i, p in phases if p.pattern == "set_up"]
    if kind in ("slow worker", "slow master"):
        farms = [(i, p) for i, p in phases if p.pattern == "farm"]
        wants_master = kind == "slow master"
        return [(r, (i,)) for i, p in farms for r in ranks if p.is_master(r) == wants_master]
    return [(r, (i,)) for i, p in phases if p.pattern not in ("farm", "set_up") for r in ranks]


def draw_causes(
    draws: Random, job: Job, kinds: list[str], in_one_phase: bool
) -> list[Cause] | None:
    """At their largest, if the job has room for them."""
    causes = []
    for kind in kinds:
        places = places_for(job, kind)
        if not places:
            return None
        period = draws.randint(2, 4) if kind == "every few steps" else 1
        causes.append(Cause(kind, *draws.choice(places), MOST_EXTRA[kind], period))
    if len(causes) == 2:
        first, second = causes
        if first.rank == second.rank or (first.phases == second.phases) != in_one_phase:
            return None
    # Slow ranks that are not a minority are the norm, and the others are underloaded.
    return None if in_one_phase and job.replica_size < 5 else causes


def seconds_with_only(job: Job, cause: Cause) -> float:
    """A cause is weighed alone, since two in one phase hide each other."""
    return estimated_seconds(replace(job, causes=(cause,)))


def shrink(job: Job, cause: Cause, seconds: float) -> Cause:
    """Makes the cause just large enough for the job to take that long."""
    too_little = 0.0
    while cause.extra - too_little > 0.05 * cause.extra:
        middle = replace(cause, extra=(too_little + cause.extra) / 2)
        if seconds_with_only(job, middle) < seconds:
            too_little = middle.extra
        else:
            cause = middle
    return cause


def plant(draws: Random, job: Job, kinds: list[str], in_one_phase: bool) -> Job | None:
    largest = draw_causes(draws, job, kinds, in_one_phase)
    if largest is None:
        return None
    least, most = 0.17, (1.5 if len(kinds) == 1 or in_one_phase else 0.8)
    growths = [least * (most / least) ** draws.random() for _ in kinds]
    if in_one_phase:
        growths[1] = growths[0] * draws.uniform(0.8, 1)
    mended = estimated_seconds(job)
    wanted = [(c, mended * (1 + growth)) for c, growth in zip(largest, growths, strict=True)]
    if any(seconds_with_only(job, cause) < seconds for cause, seconds in wanted):
        return None
    job = replace(job, causes=tuple(shrink(job, cause, seconds) for cause, seconds in wanted))
    enough = mended + LEAST_COST * estimated_seconds(job)
    return job if all(seconds_with_only(job, cause) >= enough for cause in job.causes) else None


def fit_to_length(job: Job) -> Job:
    factor = JOB_SECONDS / estimated_seconds(job) * job.replica_scales[job.judged_replica]
    phases = tuple(replace(phase, work_us=round(phase.work_us * factor)) for phase in job.phases)
    return replace(job, phases=phases)


def generate_job(seed: int, number: int) -> Job:
    draws = Random(f"{seed} {number}")
    count = draws.choice((0, 1, 1, 2))
    in_one_phase = count == 2 and draws.random() < 0.4
    if in_one_phase:
        kinds = [draws.choice(("in one phase", "in one phase", "every few steps"))] * 2
    elif count == 2:
        kinds = draws.sample(KINDS_IN_A_PAIR, 2)
    else:
        kinds = draws.sample(KINDS, count)
    # The kinds stay, so that those which fit few jobs are not rare.
    while True:
        if job := plant(draws, draw_balanced_job(draws, kinds), kinds, in_one_phase):
            return fit_to_length(job)
