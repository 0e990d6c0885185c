"""One of three ranks of a gloo job, whose rank 1 stays out of an all-reduce. Usage: hang.py RANK"""

import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch._C import _distributed_c10d as c10d

rank = int(sys.argv[1])


def dump(folder):
    for name, data in (
        (f"{folder}/rank{rank}.json", c10d._dump_fr_trace_json()),
        (f"pickled_{folder}/trace_{rank}", c10d._dump_fr_trace()),
    ):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(data)


def meet(name):
    """Outside PyTorch, so that its recorder does not see it."""
    Path(f"{name}.{rank}").touch()
    while len(list(Path().glob(f"{name}.*"))) < 3:
        time.sleep(0.01)


def log_loss():
    return dist.all_reduce(torch.ones(1), async_op=True)


dist.init_process_group("gloo", Path("store").absolute().as_uri(), rank=rank, world_size=3)
dist.broadcast(torch.ones(4), 0)
work = log_loss() if rank != 1 else None
dump("hung")
meet("dumped")
(work or log_loss()).wait()
meet("finished")
dist.destroy_process_group()
