"""How the ranks learn of each other, and how those of other hosts get their spools to rank 0's."""

from __future__ import annotations

import json
import os
import time
import zlib
from typing import Any

from . import clocks, native
from .board import Board, wait_until
from .roster import Entry

START_PATIENCE_S = 5.0
END_PATIENCE_S = 30.0
PIECE_SIZE = 4 << 20  # A store refuses values of over 8 MB.


class Meeting:
    """A rank is near if it shares rank 0's host and spool folder, and otherwise far."""

    def __init__(self, store: Any, rank: int, size: int) -> None:
        self.board, self.rank, self.size = Board(store, rank), rank, size
        self.token = ""  # rank 0's name for the job; "" until it is known
        self.is_far = self.is_shared = self.owns_clock = False

    def begin(self) -> None:
        deadline = time.monotonic() + START_PATIENCE_S
        if self.rank != 0:
            if self._join(deadline) and self.owns_clock:
                clocks.follow(self.board, "start", deadline + START_PATIENCE_S)
            return
        self.token = os.urandom(8).hex()
        facts = {name: native.ask(name) for name in ("run", "host", "clock", "spool")}
        self.board.put("rank 0", json.dumps({**facts, "token": self.token}).encode())
        self.board.add("present")
        if os.environ.get("LOCAL_WORLD_SIZE") != str(self.size):
            wait_until(self.are_all_present, deadline)
            if followers := self.board.count("clocks"):
                clocks.lead(self.board, "start", followers, deadline)

    def _join(self, deadline: float) -> bool:
        if not (stored := self.board.get("rank 0", deadline)):
            return False
        first = json.loads(stored)
        if first["run"] != native.ask("run"):
            native.become_rank(self.rank, self.size, first["run"])
        folder = os.path.dirname(native.ask("spool"))
        self.token = first["token"]
        self.is_shared = os.path.dirname(first["spool"]) == folder and os.path.exists(
            first["spool"]
        )
        self.is_far = not self.is_shared or first["host"] != native.ask("host")
        clock = native.ask("clock")
        self.owns_clock = clock != first["clock"] and self.board.add(f"clock/{clock}") == 1
        self.board.add("clocks", int(self.owns_clock))
        if self.is_far:
            self.board.put(f"far/{self.board.add('far')}", str(self.rank).encode())
        self.board.add("present")
        return True

    def are_all_present(self) -> bool:
        return self.board.count("present") >= self.size

    def needs_store(self) -> bool:
        """Whether this rank has a part in bringing spools together."""
        if self.rank == 0:
            return self.board.count("far") > 0
        return (bool(self.token) or self._join(0)) and self.is_far

    def measure_clocks_again(self, deadline: float) -> None:
        if self.owns_clock:
            clocks.follow(self.board, "end", deadline)
        elif self.rank == 0 and (followers := self.board.count("clocks")):
            clocks.lead(self.board, "end", followers, deadline)

    def hand_over(self, spools: list[str], deadline: float) -> str:
        """For a far rank. Returns "", or why its spools stay."""
        share = native.ask_number("gather_limit") // self.size
        if not self.is_shared and sum(map(os.path.getsize, spools)) > share:
            self.board.put(f"{self.rank}/files", b"null")
            return "a rank has more to gather than its part of --gather-limit"
        files = {path: 0 if self.is_shared else self._put_file(path) for path in spools}
        self.board.put(f"{self.rank}/files", json.dumps([native.ask("host"), files]).encode())
        if self.is_shared:
            return ""
        is_taken = self._is_taken(deadline)
        self.board.add("gone")
        if not is_taken:
            return "rank 0 has not ended yet, and will get a copy"
        for path in spools if not native.ask_number("keeps_spool") else ():
            os.unlink(path)
        return ""

    def _is_taken(self, deadline: float) -> bool:
        """Rank 0 takes the spools one after another, so we wait for as long as it gets on."""
        seen = -1

        def has_got_on() -> bool:
            return self.board.has("collecting") and self.board.count("taken") > seen

        while wait_until(has_got_on, deadline):
            seen, deadline = self.board.count("taken"), time.monotonic() + END_PATIENCE_S
            if self.board.has(f"{self.rank}/taken"):
                return True
        return False

    def _put_file(self, path: str) -> int:
        """Returns the number of pieces."""
        count = 0
        with open(path, "rb") as file:
            while piece := file.read(PIECE_SIZE):
                self.board.put(f"{os.path.basename(path)}/{count}", zlib.compress(piece, 1))
                count += 1
        return count

    def _take_file(self, name: str, pieces: int, folder: str, mode: int) -> str:
        path = os.path.join(folder, name)
        if pieces:
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                for index in range(pieces):
                    file.write(zlib.decompress(self.board.take(f"{name}/{index}")))
                file.flush()
                os.fsync(file.fileno())
        return path

    def collect(self, own: Entry, deadline: float) -> list[Entry]:
        """For rank 0. Returns the far ranks whose spools it now has."""
        self.board.put("collecting", b"1")
        far = range(1, self.board.count("far") + 1)
        left = {int(self.board.get(f"far/{number}", deadline) or 0) for number in far} - {0}
        entries, copied, mode = [], 0, os.stat(own.spool).st_mode & 0o666

        def arrived() -> list[int]:
            return [rank for rank in left if self.board.has(f"{rank}/files")]

        while left and wait_until(arrived, deadline):
            for rank in arrived():
                left.remove(rank)
                if not (listed := json.loads(self.board.take(f"{rank}/files"))):
                    continue
                files = listed[1].items()
                paths = [
                    self._take_file(os.path.basename(p), n, own.folder, mode) for p, n in files
                ]
                entries.append(own._replace(rank=rank, spool=paths[0], children=paths[1:]))
                copied += any(pieces for _, pieces in files)
                self.board.put(f"{rank}/taken", b"1")
                self.board.add("taken")
            deadline = time.monotonic() + END_PATIENCE_S
        # The store may end with this process.
        wait_until(lambda: self.board.count("gone") >= copied, time.monotonic() + START_PATIENCE_S)
        return entries
