"""Our keys in the job's store. Nothing here blocks in the store, so every wait has an end."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import Any

from . import native

LONGEST_NAP_S = 0.02


def wait_until(condition: Callable[[], object], deadline: float) -> bool:
    """`deadline` is a time of time.monotonic()."""
    nap_s = 0.0005
    while not condition():
        if time.monotonic() >= deadline:
            return False
        native.nap(round(nap_s * 1e6))
        nap_s = min(2 * nap_s, LONGEST_NAP_S)
    return True


class Board:
    def __init__(self, store: Any, rank: int) -> None:
        self._store = store
        # A launcher's store outlives a restart of its workers, and each program that they run.
        restart = f"rankweave/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}"
        self._prefix = f"{restart}/{store.add(f'{restart}/visits/{rank}', 1)}/"

    def add(self, key: str, amount: int = 1) -> int:
        return int(self._store.add(self._prefix + key, amount))

    def count(self, key: str) -> int:
        return self.add(key, 0)

    def put(self, key: str, value: bytes) -> None:
        self._store.set(self._prefix + key, value)

    def has(self, key: str) -> bool:
        return bool(self._store.check([self._prefix + key]))

    def get(self, key: str, deadline: float = 0) -> bytes | None:
        is_there = wait_until(lambda: self.has(key), deadline)
        return bytes(self._store.get(self._prefix + key)) if is_there else None

    def take(self, key: str) -> bytes:
        """For a key that is there. It frees the store's memory."""
        value = bytes(self._store.get(self._prefix + key))
        self.put(key, b"")
        return value
