"""The verdict on torch.profiler's traces of real gloo jobs, with a planted slow rank or none."""

import pytest

from support.gpu_runs import report
from support.torch_jobs import TorchJob, record

JOBS = [
    TorchJob("ddp"),
    TorchJob("ddp", "loader", 2),
    TorchJob("ddp", "gc", 0),
    TorchJob("ddp", "layer", 3),
    TorchJob("tp_fsdp"),
    TorchJob("tp_fsdp", "loader", 1),
    TorchJob("tp_fsdp", "gc", 3),
    TorchJob("tp_fsdp", "layer", 2),
    TorchJob("1f1b"),
    TorchJob("1f1b", "loader", 0),
    TorchJob("1f1b", "gc", 2),
    TorchJob("1f1b", "layer", 1),
]
REGIONS = {"loader": "DataLoader", "gc": "collect_garbage", "layer": "attention"}
# A neighbour on the machine can really hold one rank up. A fault of ours comes back every time.
ATTEMPTS = 3


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    return record(JOBS, tmp_path_factory.mktemp("torch"))


def is_right(verdict, job):
    if job.slow_rank is None:
        return verdict["culprit_ranks"] == [] and verdict["kind"] != "unknown"
    shows_cause = REGIONS[job.cause] in (verdict["region"] or "")
    return verdict["culprit_ranks"] == [job.slow_rank] and shows_cause


@pytest.mark.parametrize("job", JOBS, ids=str)
def test_the_verdict_names_the_planted_rank_and_its_cause_or_nobody(traces, job):
    misses = []
    while not is_right(verdict := report(traces[job])["verdict"], job):
        misses.append(str(verdict))
        assert len(misses) < ATTEMPTS, "\n\n".join(misses)
        traces = record([job], f"again{len(misses)}")
