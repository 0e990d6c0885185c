"""Takes multiprocessing's children into the trace. It has no public hooks for that."""

from __future__ import annotations

import functools
import os
import sys
from multiprocessing import process
from typing import Any, NoReturn

from . import _native


class _Invitation:
    """Lives in the settings that each Process inherits. Those are pickled when it is spawned, so
    they reach no other subprocess, as a variable in the environment would."""

    def __reduce__(self) -> tuple[object, ...]:
        return _arrive, (_native.invitation(),)


def _arrive(invitation: bytes | None) -> _Invitation:
    if invitation and (error := _native.join(invitation)):
        reason = os.strerror(error)
        print(f"rankweave: process {os.getpid()} cannot join the trace: {reason}", file=sys.stderr)
    return _Invitation()


def is_rerunning_main() -> bool:
    """A spawned child runs the top level of the parent's script again."""
    return getattr(process.current_process(), "_inheriting", False)


def _become_child(name: str) -> None:
    _native.set_process_name(name)
    exit_at_once = os._exit

    # A forked child ends this way, after its threads and finalizers, and with no exit handlers.
    def leave_and_exit(status: int) -> NoReturn:
        try:
            _native.leave()
        finally:
            exit_at_once(status)

    os._exit = leave_and_exit


def follow_multiprocessing() -> None:
    base: Any = process.BaseProcess
    current: Any = process.current_process()
    bootstrap = base._bootstrap

    @functools.wraps(bootstrap)
    def bootstrap_as_child(self: process.BaseProcess, *args: object, **kwargs: object) -> Any:
        _become_child(self.name)
        return bootstrap(self, *args, **kwargs)

    base._bootstrap = bootstrap_as_child
    current._config["rankweave"] = _Invitation()
    if process.parent_process():
        _become_child(current.name)
