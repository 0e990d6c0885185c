"""A short part of bench/gpu_accuracy.py: the verdict on simulated GPU jobs with planted causes."""

from pathlib import Path

import pytest

from gpu_generator import generate_job
from gpu_runs import outcome_in, record, report_arguments
from support.gpu_runs import report

# The first jobs of this seed have every kind of cause, of pipeline and of detail in the traces.
SEED, JOBS = 14, 16
# The benchmark asks for 3 points in nine jobs of ten. This holds for every one.
SAVING_TOLERANCE = 0.05


@pytest.mark.parametrize("number", range(JOBS))
def test_the_verdict_names_what_was_planted_and_what_it_costs(number):
    folder = Path("job")
    record(generate_job(SEED, number), folder)
    outcome = outcome_in(folder, report(*report_arguments(folder))["verdict"])
    assert outcome.is_right, outcome
    assert outcome.real_saving is None or outcome.has_saving_within(SAVING_TOLERANCE), outcome
