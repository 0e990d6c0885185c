"""Times steps of DDP on gloo, for torch_step.py. Rank 0 prints pairs of figures.

A machine's speed wanders by more than tracing costs, so traced and plain steps take turns. The
hooks are taken out for the plain ones, since a process cannot leave `rankweave run`.
"""

import contextlib
import itertools
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch  # type: ignore[import-not-found]
import torch.distributed as dist  # type: ignore[import-not-found]

# Each rank needs a second core for gloo's threads, or the scheduler's luck drowns what we measure.
RANKS = min(max(len(os.sched_getaffinity(0)) // 2, 1), 4)
LAYERS, BLOCK = 4, 5
STEP_S = 0.0175  # of work; PyTorch and gloo take the rest of the 20 ms
# Multiplying these in turn empties the caches, as the layers of a real model do.
MATRICES = itertools.cycle([torch.rand(96, 96) for _ in range(400)])


class Work(torch.autograd.Function):  # type: ignore[misc]
    """Takes a fixed time, so that the machine's speed does not drown what we measure."""

    seconds = 0.0

    @staticmethod
    def forward(context: Any, values: Any) -> Any:
        deadline = time.perf_counter() + Work.seconds
        while time.perf_counter() < deadline:
            next(MATRICES) @ next(MATRICES)
        return values.clone()

    backward = forward


class Layer(torch.nn.Linear):  # type: ignore[misc]
    def forward(self, values: Any) -> Any:
        return Work.apply(super().forward(values))


def make_step(work_s: float) -> Callable[[], None]:
    Work.seconds = work_s / LAYERS / 2
    layers = [part for _ in range(LAYERS) for part in (Layer(32, 32), torch.nn.ReLU())]
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers))
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    loader = torch.utils.data.DataLoader(
        [torch.rand(8, 32)], batch_size=None, sampler=itertools.repeat(0)
    )
    batches = iter(loader)

    def step() -> None:
        optimizer.zero_grad()
        model(next(batches)).square().mean().backward()
        optimizer.step()

    return step


def seconds_per_step(step: Callable[[], None]) -> float:
    """The median of a block, after two steps in which Python gets used to a change."""
    times = []
    for _ in range(BLOCK + 2):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times[2:])


@contextlib.contextmanager
def without_hooks() -> Iterator[None]:
    hooks: Any = sys.modules["_rankweave_torch"]
    wrappers = [(at, name, getattr(at, name)) for at, name, _ in hooks.patching._replaced]
    for at, name, original in hooks.patching._replaced:
        setattr(at, name, original)
    hooks.structure.finish()
    while hooks.operations._libraries:
        hooks.operations._libraries.pop()._destroy()
    yield
    for at, name, wrapper in wrappers:
        setattr(at, name, wrapper)
    hooks.structure.gc.callbacks.append(hooks.structure._note_collection)
    hooks.operations.attach(torch)


def pairs(mode: str, count: int) -> list[list[float]]:
    step, found = make_step(STEP_S), []
    ways: list[Callable[[], Any]] = [without_hooks, contextlib.nullcontext]
    if mode == "profiler":
        ways = [contextlib.nullcontext, torch.profiler.profile]
    for pair in range(count // BLOCK):
        times = [0.0, 0.0]
        for index in (pair % 2, 1 - pair % 2):
            with ways[index]():
                times[index] = seconds_per_step(step)
        found.append(times)
    return found


def resident_kb(step: Callable[[], None], steps: int) -> float:
    for _ in range(steps):
        step()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1024


def run_rank(rank: int, meeting_file: str, mode: str, count: int) -> None:
    dist.init_process_group("gloo", f"file://{meeting_file}", rank=rank, world_size=RANKS)
    if mode == "memory":
        step = make_step(0)
        figures = [[resident_kb(step, count // 10), resident_kb(step, count - count // 10)]]
    else:
        figures = pairs(mode, count)
    if rank == 0:
        print(json.dumps(figures), flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        arguments = f"{folder}/store", sys.argv[1], int(sys.argv[2])
        torch.multiprocessing.start_processes(run_rank, arguments, RANKS, start_method="fork")
