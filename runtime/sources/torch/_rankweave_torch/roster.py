"""The list on which ranks tell their overseer of their spools.

The overseer is the outermost Python that has imported torch: torchrun, the parent of mp.spawn, or
else the rank itself. It ends after its ranks, and so it is the one to write the trace. The list is
in its memory, so a kill leaves nothing behind.
"""

from __future__ import annotations

import fcntl
import json
import os
from typing import NamedTuple

from . import native

VARIABLE = "RANKWEAVE_PRIVATE_OVERSEER"
F_ADD_SEALS, F_SEAL_GROW = 1033, 4  # Some builds of Python lack these.


class Entry(NamedTuple):
    token: str  # the same on all ranks of a job; "" if they have not met
    rank: int
    size: int
    run: str
    pid: int
    spool: str
    children: list[str] | None = None  # their spools; set once the rank has ended well
    trouble: str = ""  # why there will be no trace
    is_elsewhere: bool = False  # rank 0's host sees to it

    @property
    def folder(self) -> str:
        return os.path.dirname(self.spool)

    def is_running(self) -> bool:
        if self.children is not None or self.trouble or self.pid == os.getpid():
            return False
        try:
            with open(f"/proc/{self.pid}/stat", "rb") as file:
                return file.read().rpartition(b")")[2].split()[0] != b"Z"
        except OSError:
            return False


def write(descriptor: int, entries: list[Entry]) -> None:
    os.write(descriptor, "".join(json.dumps(entry) + "\n" for entry in entries).encode())


def read(descriptor: int) -> list[Entry]:
    text = os.pread(descriptor, os.fstat(descriptor).st_size, 0)
    return [Entry(*json.loads(line)) for line in text.splitlines()]


class Roster:
    def __init__(self) -> None:
        self._place = os.environ.get(VARIABLE, "")
        self._owner = 0
        if not self._is_reachable():
            self.make_own()

    def make_own(self) -> None:
        name = f"rankweave-{os.urandom(8).hex()}"
        self._owner, self._descriptor = os.getpid(), native.create_memory_file(name.encode())
        self._place = os.environ[VARIABLE] = f"/proc/{self._owner}/fd/{self._descriptor} {name}"

    def _is_reachable(self) -> bool:
        """The overseer may have gone, or be on another host, and its pid be another's here."""
        path, _, name = self._place.partition(" ")
        try:
            return bool(name) and name in os.readlink(path)
        except OSError:
            return False

    def is_own(self) -> bool:
        return self._owner == os.getpid()

    def add(self, entries: list[Entry]) -> None:
        """A rank that outlives its overseer becomes its own."""
        if not (self._is_reachable() and self._append(entries)):
            self.make_own()
            self._append(entries)

    def _append(self, entries: list[Entry]) -> bool:
        try:
            with open(self._place.partition(" ")[0], "ab", buffering=0) as file:
                write(file.fileno(), entries)
        except OSError:
            return False
        return True

    def entries(self) -> list[Entry]:
        """For the overseer: the last entry of each rank."""
        all_entries = read(self._descriptor) if self.is_own() and self._is_reachable() else []
        return list({(entry.pid, entry.rank): entry for entry in all_entries}.values())

    def close(self) -> list[Entry]:
        """The same, but nothing can be added from then on."""
        if self.is_own() and self._is_reachable():
            fcntl.fcntl(self._descriptor, F_ADD_SEALS, F_SEAL_GROW)
        return self.entries()
