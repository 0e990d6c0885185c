"""Trains train.py's models as a user's script would, knowing nothing of rankweave.

Under torchrun it runs one job. Alone, it forks four ranks for each job in turn, which saves
importing torch again. Each rank prints a hash of its losses and weights.
"""

import argparse
import gc
import hashlib
import os
import sys
import tempfile
import time

import torch
import torch.distributed as dist
import train
from torch import nn
from torch.utils.data import DataLoader

STEPS = train.UNRECORDED_STEPS + train.RECORDED_STEPS


def tokenize(seconds):
    deadline = time.thread_time() + seconds
    while time.thread_time() < deadline:
        sum(range(1000))


def run_job(job, options):
    rank = dist.get_rank()
    is_slow = {cause: cause == job.cause and rank == job.slow_rank for cause in train.CAUSES}
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Linear(train.WIDTH, 2 * train.WIDTH),
        train.Attention(train.LAYER_SECONDS + train.DELAY_SECONDS * is_slow["layer"]),
        nn.Linear(2 * train.WIDTH, train.WIDTH),
    )
    forward_and_backward = train.KINDS[job.kind](model)
    if options.compile:
        model.compile(backend=options.compile)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    samples = train.Samples(train.DELAY_SECONDS * is_slow["loader"])
    digest = hashlib.sha256()
    for batch in DataLoader(samples, batch_size=train.BATCH, num_workers=options.workers):
        if is_slow["function"]:
            tokenize(train.DELAY_SECONDS)
        deadline = time.monotonic() + train.DELAY_SECONDS * is_slow["gc"]
        while time.monotonic() < deadline:
            gc.collect()
        forward_and_backward(batch + rank * (job.kind == "ddp"))
        optimizer.step()
        optimizer.zero_grad()
        for parameter in model.parameters():
            local = getattr(parameter, "_local_tensor", parameter)
            digest.update(str(local.tolist()).encode())
    if rank == 0:
        torch.save({"digest": digest.hexdigest()}, "checkpoint.pt")
    sys.stdout.write(f"{job.kind}-{job.cause} {rank} {digest.hexdigest()}\n")
    sys.stdout.flush()
    dist.barrier()
    dist.destroy_process_group()


def run_forked_rank(rank, job, options, meeting_file):
    dist.init_process_group("gloo", f"file://{meeting_file}", rank=rank, world_size=train.RANKS)
    run_job(job, options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", type=train.parse_job)
    parser.add_argument("--compile", metavar="BACKEND")
    parser.add_argument("--workers", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    # A collection that nobody planted would make a straggler.
    gc.disable()
    if "RANK" in os.environ:
        dist.init_process_group("gloo")
        run_job(options.jobs[0], options)
        return
    gc.freeze()
    for job in options.jobs:
        with tempfile.TemporaryDirectory() as folder:
            arguments = job, options, f"{folder}/store"
            torch.multiprocessing.start_processes(
                run_forked_rank, arguments, train.RANKS, start_method="fork"
            )


if __name__ == "__main__":
    main()
