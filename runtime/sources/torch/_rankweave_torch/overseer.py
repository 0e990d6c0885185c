"""Has the trace written once a job's ranks have ended, or says why their spools stay."""

from __future__ import annotations

import fcntl
import os
import subprocess

from . import native, roster
from .roster import Entry

FAILED = "the job did not end well"


def _conclude(entry: Entry, trouble: str, spools: list[str]) -> None:
    """tools/cli/conclude.h explains the command."""
    command = [os.environ["RANKWEAVE_PRIVATE_PROGRAM"], "private-conclude", entry.folder, entry.run]
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    stream = native.ask_number("error_stream")
    subprocess.run(
        [*command, trouble],
        input=b"".join(os.fsencode(path) + b"\0" for path in spools),
        env=environment,
        stderr=stream if stream >= 0 else subprocess.DEVNULL,
        close_fds=False,  # The trace may go to one of the program's descriptors.
    )


def _pool(entries: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Where each rank has an overseer of its own, these meet in a file. Returns what the others had
    put there, and the whole."""
    first = entries[0]
    if len(entries) >= first.size or not first.token:
        return [], entries
    path = os.path.join(first.folder, f".ended-{first.token}")
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX)
        earlier = roster.read(descriptor)
        roster.write(descriptor, entries)
    finally:
        os.close(descriptor)
    return earlier, earlier + entries


def _trouble(entries: list[Entry]) -> str:
    troubles = (entry.trouble or (FAILED if entry.children is None else "") for entry in entries)
    return next(filter(None, troubles), "")


def _finish_job(entries: list[Entry], own_spool: str) -> None:
    earlier, whole = _pool(entries)
    trouble = _trouble(whole)
    is_whole = len({entry.rank for entry in whole}) >= entries[0].size
    if not is_whole and not entries[0].token:
        trouble = trouble or "these processes have no way to gather their events"
    if trouble:
        if not _trouble(earlier):
            _conclude(entries[0], trouble, [])
    elif is_whole:
        spools = [path for entry in whole for path in (entry.spool, *(entry.children or ()))]
        _conclude(entries[0], "", sorted({*spools, own_spool} - {""}))


def finish_jobs(entries: list[Entry], has_failed: bool) -> None:
    """A launcher that restarts its workers has several jobs, and so may a script."""
    jobs: dict[tuple[str, str], list[Entry]] = {}
    for entry in entries:
        if has_failed and not entry.trouble:
            entry = entry._replace(trouble=FAILED)
        # One that goes on will be its own overseer.
        if not entry.is_elsewhere and not entry.is_running():
            jobs.setdefault((entry.token, "" if entry.token else entry.run), []).append(entry)
    own_spool = "" if any(entry.pid == os.getpid() for entry in entries) else native.ask("spool")
    for number, job in enumerate(jobs.values(), 1):
        _finish_job(job, own_spool if number == len(jobs) else "")
    if own_spool and not jobs:
        native.say_spools_are_kept("the parent of these ranks is not in their trace")
