"""A short part of bench/accuracy.py: the verdict on generated jobs with planted causes."""

import pytest

from accuracy_generator import generate_job
from support.build import IS_OPEN_MPI
from support.planted_jobs import assert_is_judged_well

# The first jobs of this seed have every kind of cause, and most families of patterns.
SEED, JOBS = 87, 12


@pytest.mark.skipif(not IS_OPEN_MPI, reason="ranks must yield their cores while they wait")
@pytest.mark.parametrize("number", range(JOBS))
def test_the_verdict_names_what_was_planted_and_what_it_costs(number):
    assert_is_judged_well(generate_job(SEED, number))
