"""The simulator behind bench/gpu_accuracy.py, against what is known in closed form."""

from itertools import pairwise, product

import pytest

from gpu_generator import generate_job
from gpu_job import SLOW_GPU, SLOW_LOADER, Cause, GpuJob, Layout, Training
from gpu_program import OPTIMIZER_COST
from gpu_simulation import Simulation

# So long that launches do not count.
LAYER_US = 10**6


def step_length(layout, *causes, **training):
    """In forward passes of a layer. Transfer takes no time unless it is given."""
    free = {"blocking_transfer": 0, "message_transfer": 0, "bucket_transfer": 0}
    plain = {"steps": 1, "layers_per_stage": 1, "micro_batches": 1, "layer_us": LAYER_US}
    job = GpuJob(layout, Training(**free | plain | training))
    return Simulation(job).seconds_with(*causes) * 1e6 / LAYER_US


@pytest.mark.parametrize(("stages", "micro_batches"), [(2, 3), (4, 4), (4, 8), (8, 8)])
@pytest.mark.parametrize("schedule", ["1F1B", "GPipe"])
def test_a_pipeline_takes_its_work_and_its_bubble(stages, micro_batches, schedule):
    for batches, overlaps in product((False, True), repeat=2):
        length = step_length(
            Layout(pp=stages),
            micro_batches=micro_batches,
            schedule=schedule,
            batches_messages=batches,
            overlaps_messages=overlaps,
        )
        assert length == pytest.approx(3 * (micro_batches + stages - 1) + OPTIMIZER_COST, rel=0.01)


def test_tensor_and_expert_collectives_block_compute():
    length = step_length(Layout(tp=2, dp=2, ep=2), blocking_transfer=0.5)
    assert length == pytest.approx(3 + 8 * 0.5 + OPTIMIZER_COST, rel=0.01)


def test_only_the_last_gradient_bucket_is_exposed():
    length = step_length(Layout(dp=4), layers_per_stage=4, bucket_transfer=1.5)
    assert length == pytest.approx(4 * (3 + OPTIMIZER_COST) + 1.5, rel=0.01)


def test_slow_ranks_that_meet_hide_each_other():
    causes = Cause(SLOW_GPU, (1,), 0.5), Cause(SLOW_LOADER, (2,), 1)
    length = step_length(Layout(dp=4), *causes)
    assert length == pytest.approx(6 + 1.5 * OPTIMIZER_COST, rel=0.01)


@pytest.mark.parametrize("number", range(4))
def test_a_stream_runs_one_operation_at_a_time(number):
    job = generate_job(1, number)
    assert GpuJob.from_json(job.as_json()) == job
    timeline = Simulation(job).run(job.causes)
    for program in timeline.programs:
        for stream in program.last_on:
            for first, second in pairwise(o for o in program.operations if o.stream == stream):
                times = zip(timeline.ends[first], timeline.starts[second], strict=True)
                assert all(end <= start for end, start in times)
