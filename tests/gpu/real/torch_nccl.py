"""Traces a DDP job on NCCL, on one or two real GPUs: torch_nccl.py RANKWEAVE.

It exits with 77 where this Python has no PyTorch that sees a GPU.
"""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile

SKIPPED, STEPS, SPIN_CYCLES = 77, 10, 200_000_000


def train():
    import torch
    import torch.distributed as dist

    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl")
    torch.manual_seed(0)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64).cuda())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(STEPS):
        model(torch.ones(8, 64, device="cuda")).square().mean().backward()
        optimizer.step()
    # If we synchronised, the event would be complete once the broadcast has been enqueued.
    values, event = torch.ones(4, device="cuda"), torch.cuda.Event()
    dist.broadcast(values, 0)
    torch.cuda._sleep(SPIN_CYCLES)
    event.record()
    dist.broadcast(values, 0)
    assert not event.query(), "the host has waited for the GPU"
    if dist.get_rank() == 0:
        print("weights", model.module.weight.sum().item().hex())
    dist.destroy_process_group()


def count_gpus():
    if not importlib.util.find_spec("torch"):
        return 0
    import torch

    return torch.cuda.device_count() if torch.distributed.is_nccl_available() else 0


def check(rankweave, ranks, trace):
    job = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    job += [f"--nproc-per-node={ranks}", __file__]
    traced = [rankweave, "run", "--gpu", "-o", trace, "--", *job]
    outputs = (subprocess.check_output(command, text=True) for command in (job, traced))
    plain, ours = ([w for w in out.splitlines() if w.startswith("weights")] for out in outputs)
    assert plain == ours and plain, (plain, ours)

    with open(trace) as file:
        document = json.load(file)
    slices = [event for event in document["traceEvents"] if event["ph"] == "X"]
    reductions = [s for s in slices if s["name"] == "all_reduce"]
    assert len(reductions) == STEPS * ranks
    assert all(
        "only_enqueues" in s["meaning"] and s["args"]["file"] == __file__ for s in reductions
    )
    labels = [rank["coordinates"] for rank in document["metadata"]["rankweave"]["ranks"]]
    assert labels == [{"dp": rank} for rank in range(ranks)]
    # NCCL does nothing for a communicator of one.
    assert ranks == 1 or sum(s["name"] == "ncclAllReduce" for s in slices) >= STEPS * ranks
    subprocess.check_call([rankweave, "report", trace])


if "LOCAL_RANK" in os.environ:
    train()
elif gpus := count_gpus():
    with tempfile.TemporaryDirectory() as folder:
        check(sys.argv[1], min(gpus, 2), f"{folder}/trace.json")
else:
    print("skipped: this Python has no PyTorch with NCCL and a GPU")
    sys.exit(SKIPPED)
