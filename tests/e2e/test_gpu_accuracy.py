"""A short part of bench/gpu_accuracy.py: the verdict on simulated GPU jobs with planted causes."""

from pathlib import Path

import pytest

from accuracy_judge import miss_of
from gpu_generator import generate_job
from gpu_runs import outcome_in, record, report_arguments
from support.gpu_runs import report

# The first jobs of this seed have every kind of cause, of pipeline and of detail in the traces.
SEED, JOBS = 14, 16


@pytest.mark.parametrize("number", range(JOBS))
def test_the_verdict_names_what_was_planted_and_what_it_costs(number):
    folder = Path("job")
    record(generate_job(SEED, number), folder)
    outcome = outcome_in(folder, report(*report_arguments(folder))["verdict"])
    miss = miss_of(outcome, is_busy=False)
    assert not miss, f"{miss}\n{outcome}"
