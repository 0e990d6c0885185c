"""A lock that shows who waits for it and who holds it."""

from __future__ import annotations

import threading
from typing import Any

from ._native import lock_gave_up, lock_obtained, lock_released, lock_wait


class TracedLock:
    """Wraps a Lock, an RLock or a semaphore, by default a new Lock. A Condition can use it.

    `shared` is for one that several threads can hold at once.
    """

    def __init__(self, name: str, lock: Any = None, *, shared: bool = False) -> None:
        self._name, self._shared = name, shared
        self._lock: Any = threading.Lock() if lock is None else lock
        self._is_reentrant = hasattr(self._lock, "_is_owned")
        self._reentries = 0

    def acquire(self, *args: Any, **kwargs: Any) -> bool:
        """Takes the arguments of the wrapped lock's."""
        if self._is_reentrant and self._lock._is_owned():
            self._lock.acquire(*args, **kwargs)
            self._reentries += 1
            return True
        is_obtained = False
        lock_wait(self._name, self._lock, self._shared)
        try:
            is_obtained = bool(self._lock.acquire(*args, **kwargs))
        finally:
            if is_obtained:
                lock_obtained(self._name, self._lock, self._shared)
            else:
                lock_gave_up(self._name, self._lock)
        return is_obtained

    def release(self) -> None:
        if not self._is_reentrant or self._lock._is_owned():
            if self._reentries:
                self._reentries -= 1
            else:
                lock_released(self._name, self._lock)
        self._lock.release()

    def locked(self) -> bool:
        return bool(self._lock.locked())

    def __enter__(self) -> bool:
        return self.acquire()

    def __exit__(self, *exception: object) -> None:
        self.release()

    # threading.Condition uses these three.

    def _is_owned(self) -> bool:
        if self._is_reentrant:
            return bool(self._lock._is_owned())
        if is_free := self._lock.acquire(False):
            self._lock.release()
        return not is_free

    def _release_save(self) -> int:
        depth = self._reentries + 1
        for _ in range(depth):
            self.release()
        return depth

    def _acquire_restore(self, depth: int) -> None:
        for _ in range(depth):
            self.acquire()
