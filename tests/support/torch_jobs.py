"""Records torch.profiler's traces of the real jobs in programs/torch/train.py."""

import os
from pathlib import Path
from typing import NamedTuple

from support.build import SOURCE, lacking
from support.jobs import run

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PYTORCH = CACHE / "rankweave-ci" / "pytorch"
TRAIN = SOURCE / "tests" / "programs" / "torch" / "train.py"


class TorchJob(NamedTuple):
    kind: str
    cause: str = "none"
    slow_rank: int | None = None

    def __str__(self):
        return "-".join(str(field) for field in self if field is not None)


def record(jobs, folder, with_stack=False):
    """Runs all in one launch, since importing torch is slow. Returns each job's folder."""
    if not (PYTORCH / "ready").exists():
        lacking(f"conda-forge's pytorch-cpu in {PYTORCH}, where .ci/run installs it")
    command = [PYTORCH / "bin" / "python", TRAIN, folder, *jobs, *["--with-stack"] * with_stack]
    run(command, env={"OMP_NUM_THREADS": 1}, timeout=300)
    return {job: Path(folder, f"{job.kind}-{job.cause}") for job in jobs}
