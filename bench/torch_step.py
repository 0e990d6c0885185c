"""What tracing adds to a step of DDP on gloo, beside torch.profiler, and whether memory grows."""

import json
import os
import statistics
from pathlib import Path

from harness import SOURCE, TRACE, read_back, run, under_rankweave
from table import Row, at_most

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PYTHON = Path(os.environ.get("RANKWEAVE_BENCH_TORCH", CACHE / "rankweave-ci/pytorch/bin/python"))
JOB = SOURCE / "bench" / "programs" / "ddp_steps.py"
STEPS, SHORT_STEPS = 300, 20_000
RANKS = min(max(len(os.sched_getaffinity(0)) // 2, 1), 4)  # as in the job


def _job(*arguments: str | int, is_traced: bool) -> list[list[float]]:
    command = [PYTHON, JOB, *arguments]
    result = run(under_rankweave(*command) if is_traced else command, OMP_NUM_THREADS="1")
    pairs: list[list[float]] = json.loads(result.stdout.splitlines()[-1])
    return pairs


def _added(pairs: list[list[float]]) -> tuple[float, float]:
    """The share that is added to a step, and the length of a plain one in ms."""
    plain = statistics.median(without for without, _ in pairs)
    return statistics.median(traced - without for without, traced in pairs) / plain, plain * 1e3


def torch_step(repeats: int) -> list[Row]:
    if not PYTHON.exists():
        return [Row("torch_step", f"not measured: it needs a Python with PyTorch at {PYTHON}")]
    ours, step_ms = _added(
        [p for _ in range(repeats) for p in _job("pairs", STEPS, is_traced=True)]
    )
    theirs, _ = _added(_job("profiler", STEPS, is_traced=False))
    ((early, late),) = _job("memory", SHORT_STEPS, is_traced=True)
    read_back(TRACE, {"wait(all_reduce)": RANKS * SHORT_STEPS})
    return [
        Row(
            f"Added to a DDP step of {step_ms:.0f} ms, in percent",
            f"{100 * ours:.2f}; `torch.profiler` adds {100 * theirs:.1f}, without its export",
            at_most(100 * ours, 1),
        ),
        Row(
            f"Growth of a rank's memory from step {SHORT_STEPS // 10:,} to {SHORT_STEPS:,}, in kB",
            f"{late - early:.0f}",
            at_most(late - early, 256),
        ),
    ]
