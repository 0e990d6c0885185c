"""Trains a tiny model on four ranks over gloo, and writes torch.profiler's traces.

Each job is KIND-CAUSE-RANK, such as ddp-loader-2, or KIND-none. Its traces go to FOLDER/KIND-CAUSE.
Work is mostly sleep, so that the ranks need no core each.
"""

import argparse
import gc
import multiprocessing
import multiprocessing.connection
import os
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import torch
import torch._dynamo  # Optimizers import it late, which each rank would pay for by itself.
import torch.distributed as dist
from torch import nn, profiler
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import PipelineStage, Schedule1F1B
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.utils.data import DataLoader, Dataset

RANKS, WIDTH, BATCH, MICRO_BATCHES = 4, 16, 8, 4
UNRECORDED_STEPS, RECORDED_STEPS = 2, 6
# Of one step on one rank. The delay is more than the slack of any stage of the pipeline.
LAYER_SECONDS, DELAY_SECONDS = 0.06, 0.12
CAUSES = ("none", "loader", "gc", "layer", "function")  # Only job.py plants the last.


class Samples(Dataset):
    def __init__(self, seconds_per_batch):
        self.seconds_per_batch = seconds_per_batch

    def __len__(self):
        return BATCH * (UNRECORDED_STEPS + RECORDED_STEPS)

    def __getitems__(self, indices):
        time.sleep(self.seconds_per_batch)
        return [torch.full((WIDTH,), index / len(self)) for index in indices]


class Attention(nn.Module):
    def __init__(self, seconds_per_batch):
        super().__init__()
        self.seconds_per_batch = seconds_per_batch

    def forward(self, activations):
        with profiler.record_function("attention"):
            time.sleep(self.seconds_per_batch * len(activations) / BATCH)
            return activations.tanh()


def collect_garbage(seconds):
    """Goes by the clock, so that the pause is the same on any machine."""
    with profiler.record_function("collect_garbage"):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            gc.collect()


def whole_batch_pass(model):
    return lambda batch: model(batch).square().mean().backward()


def data_parallel(model):
    return whole_batch_pass(nn.parallel.DistributedDataParallel(model))


def tensor_parallel_and_sharded(model):
    mesh = init_device_mesh("cpu", (RANKS // 2, 2), mesh_dim_names=("dp", "tp"))
    parallelize_module(model, mesh["tp"], {"0": ColwiseParallel(), "2": RowwiseParallel()})
    fully_shard(model, mesh=mesh["dp"])
    return whole_batch_pass(model)


def pipelined(model):
    stage = PipelineStage(model, dist.get_rank(), RANKS, torch.device("cpu"))
    schedule = Schedule1F1B(stage, MICRO_BATCHES, loss_fn=nn.functional.mse_loss)
    if stage.is_first:
        return schedule.step
    return lambda batch: schedule.step(target=batch if stage.is_last else None)


# Each spreads the model over the ranks, and returns what runs a batch forward and backward.
KINDS = {"ddp": data_parallel, "tp_fsdp": tensor_parallel_and_sharded, "1f1b": pipelined}


class Job(NamedTuple):
    kind: str
    cause: str
    slow_rank: int | None


def parse_job(text):
    kind, cause, *rank = text.split("-")
    if kind not in KINDS or cause not in CAUSES or len(rank) != (cause != "none"):
        raise ValueError(text)
    return Job(kind, cause, int(rank[0]) if rank else None)


def train(job, folder, with_stack):
    rank = dist.get_rank()
    delay = {c: DELAY_SECONDS * (c == job.cause and rank == job.slow_rank) for c in CAUSES}
    model = nn.Sequential(
        nn.Linear(WIDTH, 2 * WIDTH),
        Attention(LAYER_SECONDS + delay["layer"]),
        nn.Linear(2 * WIDTH, WIDTH),
    )
    forward_and_backward = KINDS[job.kind](model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batches = iter(DataLoader(Samples(delay["loader"]), batch_size=BATCH))
    schedule = profiler.schedule(wait=0, warmup=UNRECORDED_STEPS, active=RECORDED_STEPS, repeat=1)
    with profiler.profile(schedule=schedule, record_shapes=True, with_stack=with_stack) as profile:
        for _ in range(UNRECORDED_STEPS + RECORDED_STEPS):
            if delay["gc"]:
                collect_garbage(delay["gc"])
            forward_and_backward(next(batches))
            optimizer.step()
            optimizer.zero_grad()
            profile.step()
    # Writing takes CPU time from ranks that still record.
    dist.barrier()
    folder.mkdir(parents=True, exist_ok=True)
    profile.export_chrome_trace(str(folder / f"rank{rank}.json"))


def run_rank(rank, options, meeting_folder):
    torch.set_num_threads(1)
    for number, job in enumerate(options.jobs):
        # A new world, so that a job's traces list only its own process groups.
        store = dist.FileStore(f"{meeting_folder}/{number}", RANKS)
        dist.init_process_group(
            "gloo", store=store, rank=rank, world_size=RANKS, timeout=timedelta(seconds=90)
        )
        train(job, options.folder / f"{job.kind}-{job.cause}", options.with_stack)
        dist.barrier()
        dist.destroy_process_group()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", nargs="+", type=parse_job)
    parser.add_argument("--with-stack", action="store_true", help="record Python's calls too")
    options = parser.parse_args()
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    # A collection that nobody planted would make a straggler.
    gc.disable()
    gc.freeze()
    # Forked ranks share one import of torch, which takes longer than a job.
    fork = multiprocessing.get_context("fork").Process
    with tempfile.TemporaryDirectory() as meeting_folder:
        ranks = [
            fork(target=run_rank, args=(rank, options, meeting_folder), daemon=True)
            for rank in range(RANKS)
        ]
        for process in ranks:
            process.start()
        while ranks:
            multiprocessing.connection.wait([process.sentinel for process in ranks])
            if any(process.exitcode for process in ranks):
                sys.exit("a rank failed")
            ranks = [process for process in ranks if process.exitcode != 0]


if __name__ == "__main__":
    main()
