"""Small jobs on gloo. Each named scene gets three forked ranks, unless a launcher gives ranks."""

import gc
import importlib
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path
from unittest import TestCase

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks
from torch.utils.data import DataLoader

RANKS, ODD_RANK = 3, 1


def steps(count, seconds=0.0):
    for _ in range(count):
        select.select([], [], [], seconds)  # time.sleep() is off where the clock is skewed.
        dist.all_reduce(torch.ones(4))


def every_operation(rank):
    one, parts = torch.ones(2), [torch.ones(2) for _ in range(RANKS)]
    dist.all_reduce(one)
    dist.broadcast(one, 1)
    dist.reduce(one, 2)
    dist.all_gather(parts, one)
    dist.all_gather_into_tensor(torch.ones(2 * RANKS), one)
    dist.gather(one, parts if rank == 0 else None, 0)
    dist.scatter(one, parts if rank == 0 else None, 0)
    dist.all_to_all_single(torch.ones(RANKS), torch.ones(RANKS))
    dist.barrier()
    dist.monitored_barrier()
    pair = dist.new_group([1, 2], group_desc="pair")
    if rank:
        dist.broadcast(one, 2, group=pair)
    if rank == 1:
        dist.send(torch.ones(5), 2, group=pair, tag=7)
        dist.send(torch.ones(3), 0)
    elif rank == 2:
        dist.irecv(torch.ones(5), 1, group=pair, tag=7).wait()
    else:
        assert dist.recv(torch.ones(3)) == 1
    with TestCase().assertRaisesRegex((RuntimeError, ValueError), "invalid root"):
        dist.group.WORLD.broadcast(one, 9)


def overlap(rank):
    dist.barrier()
    work = dist.all_reduce(torch.ones(4), async_op=True)
    time.sleep(0.4)
    work.wait()


def late(way):
    def scene(rank):
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))
        model.register_comm_hook(None, default_hooks.allreduce_hook)
        for _ in range(6):
            time.sleep(0.08 if rank == ODD_RANK else 0.01)
            way(model, torch.ones(2))
        # PyTorch can hang if a group goes while its thread still lets go of a Python callback.
        time.sleep(0.02)
        dist.barrier()

    return scene


def by_polling(model, tensor):
    work = dist.all_reduce(tensor, async_op=True)
    while not work.is_completed():
        time.sleep(0.001)


def by_future(model, tensor):
    dist.all_reduce(tensor, async_op=True).get_future().then(lambda done: 0).wait()


def by_all_futures(model, tensor):
    works = [dist.all_reduce(tensor.clone(), async_op=True) for _ in range(2)]
    torch.futures.wait_all([work.get_future() for work in works])


def by_tensor(model, tensor):
    functional.all_reduce(tensor, "sum", dist.group.WORLD) + 1


def by_hook(model, tensor):
    model(tensor).sum().backward()


def slow_rank(rank):
    steps(20, 0.1 if rank == dist.get_world_size() - 1 else 0.02)


def loader(rank):
    for _ in DataLoader(range(4), num_workers=1):
        steps(1)


def with_helpers(rank):
    """Each helper makes a default group of its own, as one that saves a checkpoint does."""
    helper = f"""import torch, torch.distributed as dist
dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
torch.nn.ReLU()(torch.ones({rank}))"""
    if rank == ODD_RANK:
        subprocess.run([sys.executable, "-c", helper], env=dict(os.environ), check=True)
    steps(1)


def twice(rank):
    steps(2)
    dist.destroy_process_group()
    dist.init_process_group("gloo", f"file://{Path.cwd()}/again", rank=rank, world_size=RANKS)
    steps(3)


def odd_one(action):
    def scene(rank):
        steps(2)
        if rank == ODD_RANK:
            action()
        steps(1)

    return scene


def stay_away():
    time.sleep(600)


def fail():
    raise ValueError("planted")


def enqueued(rank):
    """Gloo under a name that makes its calls count as those of a GPU's library."""
    dist.Backend.register_backend("nccl_simulated", dist.ProcessGroupGloo, devices=["cpu"])
    group = dist.new_group(backend="nccl_simulated")
    works = [dist.all_reduce(torch.ones(4), group=group, async_op=True) for _ in range(2)]
    for work in works:
        work.wait()
    return group


def enqueued_and_skipped(rank):
    group = enqueued(rank)
    if rank != ODD_RANK:
        dist.all_reduce(torch.ones(4), group=group, async_op=True)
    stay_away()


SCENES = {
    **{f.__name__: f for f in (every_operation, overlap, slow_rank, loader, twice, enqueued)},
    **{
        way.__name__: late(way)
        for way in (by_polling, by_future, by_all_futures, by_tensor, by_hook)
    },
    "with_helpers": with_helpers,
    "enqueued_and_skipped": enqueued_and_skipped,
    "skips": odd_one(stay_away),
    "calls_another": odd_one(dist.barrier),
    "is_killed": odd_one(lambda: os.kill(os.getpid(), signal.SIGKILL)),
    "fails": odd_one(fail),
}


def play(rank, name, meeting_file):
    dist.init_process_group("gloo", f"file://{meeting_file}", timedelta(seconds=100), RANKS, rank)
    SCENES[name](rank)
    dist.destroy_process_group()


def main():
    if "RANK" in os.environ:
        meeting = f"file://{os.environ['MEETING_FILE']}" if "MEETING_FILE" in os.environ else None
        place = {"rank": int(os.environ["RANK"]), "world_size": int(os.environ["WORLD_SIZE"])}
        dist.init_process_group("gloo", meeting, **place)
        SCENES[sys.argv[1]](dist.get_rank())
        dist.destroy_process_group()
        return
    if any(name.startswith("by_") for name in sys.argv):
        importlib.import_module("torch._dynamo")  # DDP does, and each rank would pay for it.
    gc.freeze()
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            method = os.environ.get("START_METHOD", "fork")
            torch.multiprocessing.start_processes(
                play, (name, f"{folder}/store"), RANKS, start_method=method
            )


if __name__ == "__main__":
    main()
