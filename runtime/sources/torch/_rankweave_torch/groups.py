"""Process groups, as the spool knows them."""

from __future__ import annotations

import ctypes
import hashlib
import sys
from collections.abc import Sequence
from typing import Any

from . import native


class Group:
    def __init__(self, name: str, members: Sequence[int], backends: str) -> None:
        self.id, self.number = define(name, members) if _own_rank in members else (0, 0)
        self.track = native.encode(f"operations on {name}")
        self.collectives = 0
        # By whether the tensors are on the CPU.
        self.only_enqueues = [_only_enqueues(backends, is_on_cpu) for is_on_cpu in (False, True)]


def _only_enqueues(backends: str, is_on_cpu: bool) -> bool:
    """Whether the host hands an operation to a device, and never learns when it ends. `backends` is
    one name, or a list such as "cpu:gloo,cuda:nccl"."""
    pairs = (pair.rpartition(":") for pair in backends.lower().split(","))
    name = next((name for at, _, name in pairs if not at or (at == "cpu") == is_on_cpu), "")
    return name[1:4] == "ccl" or not (is_on_cpu or name in ("gloo", "mpi"))


_by_name: dict[str, Group] = {}
_own_rank: int | None = None  # None where the groups' ranks are not those of the trace
_world_count = 0


def _runs(members: Sequence[int]) -> list[int]:
    """The first, the stride and the count of each run of evenly spaced ranks."""
    runs: list[int] = []
    for rank in members:
        if runs and runs[-1] == 1:
            runs[-2] = rank - runs[-3]
        if runs and rank == runs[-3] + runs[-2] * runs[-1]:
            runs[-1] += 1
        else:
            runs += rank, 1, 1
    return runs


def define(name: str, members: Sequence[int]) -> tuple[int, int]:
    """Returns an id, which all members get without a message, and the group's number here."""
    if _own_rank is None:
        return 0, 0
    runs = _runs(members)
    digest = hashlib.sha256(native.encode((_world_count, name, runs))).digest()
    group_id = int.from_bytes(digest[:8], "little")
    return group_id, native.define_group(
        group_id,
        native.encode(name),
        (ctypes.c_int32 * len(runs))(*runs),
        len(runs) // 3,
        members.index(_own_rank),
    )


def add(name: str, description: str | None, members: Sequence[int], backends: str) -> Group:
    title = f"{description if description not in (None, '', 'undefined') else 'group'}:{name}"
    _by_name[name] = Group(
        "default_pg" if description == "default_pg" else title, members, backends
    )
    return _by_name[name]


def find(process_group: Any) -> Group:
    known = _by_name.get(process_group.group_name)
    if known is None:
        dist = sys.modules["torch.distributed"]
        try:
            members = dist.get_process_group_ranks(process_group)
            backends = dist.get_backend_config(process_group)
        except (KeyError, ValueError):  # It is no part of the default group's world.
            members, backends = [], process_group.name()
        known = add(process_group.group_name, process_group.group_desc, members, backends)
    return known


def begin_world(own_rank: int | None) -> None:
    global _own_rank, _world_count
    _own_rank, _world_count = own_rank, _world_count + 1
    _by_name.clear()
