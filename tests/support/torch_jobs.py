"""Runs the real PyTorch jobs in programs/torch, under rankweave or with torch.profiler."""

from pathlib import Path
from typing import NamedTuple

from support.build import RANKWEAVE, SOURCE, TOOLS, lacking
from support.jobs import messages_of, preloading, run

PYTORCH = TOOLS / "pytorch"
OLDER_PYTORCH = TOOLS / "pytorch-old"
PROGRAMS = SOURCE / "tests" / "programs" / "torch"
TRAIN = PROGRAMS / "train.py"
QUIET = {"OMP_NUM_THREADS": 1, "GLOO_SOCKET_IFNAME": "lo", "PYTHONDONTWRITEBYTECODE": 1}


def command_of(installation, name="python"):
    if not (installation / "ready").exists():
        lacking(f"conda-forge's pytorch-cpu in {installation}, where .ci/run installs it")
    return installation / "bin" / name


def run_traced(*command, options=(), env=None, **how):
    """Under `run`, with the default name for the trace unless `options` has another."""
    traced = [*preloading(), RANKWEAVE, "run", *options, "--", *command]
    return run(traced, env={**QUIET, **(env or {})}, **how)


def traces_written(result):
    """In the order in which they were written."""
    return [line.split()[1] for line in messages_of(result) if line.startswith("wrote ")]


class TorchJob(NamedTuple):
    kind: str
    cause: str = "none"
    slow_rank: int | None = None

    def __str__(self):
        return "-".join(str(field) for field in self if field is not None)


def record(jobs, folder, with_stack=False):
    """Runs all in one launch, since importing torch is slow. Returns each job's folder."""
    command = [command_of(PYTORCH), TRAIN, folder, *jobs, *["--with-stack"] * with_stack]
    run(command, env={"OMP_NUM_THREADS": 1}, timeout=300)
    return {job: Path(folder, f"{job.kind}-{job.cause}") for job in jobs}
