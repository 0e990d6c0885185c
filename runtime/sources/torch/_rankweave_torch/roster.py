"""The list on which ranks tell their overseer of their spools.

The overseer is the outermost Python that has imported torch: torchrun, the parent of mp.spawn, or
else the rank itself. It ends after its ranks, and so it is the one to write the trace. The list is
in its memory, so a kill leaves nothing behind.
"""

from __future__ import annotations

import glob
import json
import os
from typing import NamedTuple

from . import native

VARIABLE = "RANKWEAVE_PRIVATE_OVERSEER"


class Entry(NamedTuple):
    token: str  # the same on all ranks of a job; "" if they have not met
    rank: int
    size: int
    run: str
    pid: int
    spool: str
    since_ns: int  # the spool's time of change when it was new
    children: list[str] | None = None  # their spools; set once the rank has ended well
    trouble: str = ""  # why there will be no trace
    is_elsewhere: bool = False  # rank 0's host sees to it

    @property
    def folder(self) -> str:
        return os.path.dirname(self.spool)

    def find_children(self) -> list[str]:
        """Older spools of that rank and host are another job's."""
        pattern = glob.escape(self.spool.rsplit(".", 2)[0]) + ".*.rwspool"
        others = (path for path in glob.glob(pattern) if path != self.spool)
        return sorted(path for path in others if os.stat(path).st_mtime_ns >= self.since_ns)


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
        if not self._is_reachable():
            self.make_own()
        descriptor = os.open(self._place.partition(" ")[0], os.O_WRONLY | os.O_APPEND)
        try:
            write(descriptor, entries)
        finally:
            os.close(descriptor)

    def entries(self) -> list[Entry]:
        """For the overseer: the last entry of each rank."""
        all_entries = read(self._descriptor) if self.is_own() and self._is_reachable() else []
        return list({(entry.pid, entry.rank): entry for entry in all_entries}.values())
