"""Trains a small model with DDP. Rank 1 has longer texts, and so its data takes longer to load."""

import argparse
import time

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, Dataset


class Texts(Dataset):
    def __len__(self) -> int:
        return 60

    def __getitem__(self, index: int) -> torch.Tensor:
        time.sleep(0.06 if RANK == 1 else 0.01)  # stands for reading from a slow disk
        return torch.rand(256, 512)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "--workers", type=int, default=0, help="processes that load data, for each rank"
)
workers = parser.parse_args().workers

dist.init_process_group("gloo")
RANK = dist.get_rank()
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(512, 512))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for batch in DataLoader(Texts(), num_workers=workers):
    optimizer.zero_grad()
    model(batch).square().mean().backward()
    optimizer.step()
dist.destroy_process_group()
