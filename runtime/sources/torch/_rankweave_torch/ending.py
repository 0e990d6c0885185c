"""What a process does when it ends. Outside a job of ranks, the recorder sees to the trace."""

from __future__ import annotations

import atexit
import os
import sys
import time
from typing import Any

from . import callers, labels, meeting, native, overseer, patching, structure, waits
from .board import wait_until
from .patching import Function
from .roster import Entry, Roster

_roster: Roster | None = None
_entry: Entry | None = None
_meeting: meeting.Meeting | None = None
_is_attached = _store_lasts = _has_stopped = _has_ended = _was_forked = False
_asked_status: object = None  # of the last sys.exit()
# Destroying the parent's store here would wait for threads that a child does not have.
_inherited: list[object] = []


def _the_roster() -> Roster:
    global _roster
    _roster = _roster or Roster()
    return _roster


def is_first_to_import() -> bool:
    return _the_roster().is_own()


def _update(**changes: Any) -> None:
    global _entry
    if _entry:
        _entry = _entry._replace(run=native.ask("run"), spool=native.ask("spool"), **changes)
        _the_roster().add([_entry])


def enrol() -> None:
    global _entry
    if spool := native.ask("spool"):
        rank, size = native.ask_number("rank"), native.ask_number("world_size")
        _entry = Entry("", rank, size, "", os.getpid(), spool)
        _update(trouble="" if native.ask_number("gathers") else "--no-gather is set")


def _enrol_without_group() -> None:
    """For a worker that has a rank from its launcher, and has made no process group."""
    if native.become_rank(native.ask_number("rank"), native.ask_number("world_size")):
        enrol()


def oversee_own_workers() -> None:
    """A launcher's job has ended when it has, whatever Python has started it."""
    if not _the_roster().is_own():
        _the_roster().make_own()


def _noting_exit(original: Function) -> Function:
    def wrapper(status: object = None) -> Any:
        global _asked_status
        _asked_status = status
        return original(status)

    return wrapper


def meet(store: Any, is_by_variables: bool) -> None:
    global _meeting, _store_lasts
    if not _entry or _entry.trouble:
        return
    _store_lasts = is_by_variables and os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True"
    _meeting = meeting.Meeting(store, _entry.rank, _entry.size)
    _meeting.begin()
    _update(token=_meeting.token)
    if _meeting.is_far or (_entry.rank == 0 and _meeting.needs_store()):
        # A rank that fails must not keep the others waiting while it waits for them.
        patching.wrap(sys, "exit", _noting_exit)


def _bring_spools_together(met: meeting.Meeting, own: Entry) -> None:
    deadline = time.monotonic() + meeting.END_PATIENCE_S
    met.measure_clocks_again(deadline)
    native.end_job()
    children = native.spools_of_children()
    if met.is_far:
        trouble = met.hand_over([own.spool, *children], deadline)
        _update(children=children, trouble=trouble, is_elsewhere=not trouble, token="")
        if not trouble and not met.is_shared:
            _remove_folder(own.folder)
        return
    far = met.collect(own, deadline)
    _the_roster().add(far)
    lacks_some = len(far) < met.board.count("far")
    trouble = "other hosts' spools have not come; copy them into the same folder" * lacks_some
    _update(children=children, trouble=trouble or own.trouble)


def _remove_folder(folder: str) -> None:
    """The last rank of a far host takes the rosters and the folders with it."""
    try:
        names = os.listdir(folder)
        if all(name.startswith(".") for name in names):
            for name in names:
                os.unlink(os.path.join(folder, name))
            os.rmdir(folder)
            if not os.environ.get("RANKWEAVE_SPOOL"):
                os.rmdir(os.path.dirname(folder))
    except OSError:  # Another rank was quicker, or other runs are there.
        pass


def _leave_meeting() -> meeting.Meeting | None:
    """Returns it if this rank still has a part in it."""
    global _meeting
    met, _meeting = _meeting, None
    if met is None:
        return None
    try:
        needs_store = met.needs_store()
        is_complete = met.rank != 0 or wait_until(met.are_all_present, time.monotonic() + 1)
    except RuntimeError:  # The store has gone with rank 0.
        needs_store, is_complete = met.is_far, True
    _update(token=met.token, trouble="" if is_complete else "some ranks are not traced")
    return met if needs_store else None


def _stop(has_failed: bool, met: meeting.Meeting | None) -> None:
    global _has_stopped
    _has_stopped = True
    waits.finish()
    if not has_failed:
        native.enter(callers.site("exit", "exit"), 0, native.NO_PEER, native.NO_TAG)
        native.leave(native.UNKNOWN_BYTES, 0)
    if met and _entry and not has_failed:
        try:
            _bring_spools_together(met, _entry)
            return
        except (RuntimeError, OSError) as error:
            cause = str(error).partition("\n")[0][:200]
            _update(
                token="" if met.is_far else met.token, trouble=f"the hosts cannot gather ({cause})"
            )
    native.end_job()
    native.note_exit_status(int(has_failed))
    if _entry and not has_failed:
        _update(children=native.spools_of_children())


@patching.harmless
def lose_store() -> None:
    """For destroy_process_group(). Keeping rank 0's own store alive would keep its port taken, so
    ranks that need it end their recording here."""
    if not _store_lasts and (met := _leave_meeting()):
        structure.finish()
        _stop(sys.exc_info()[1] is not None, met)


@patching.harmless
def _end(status: object) -> None:
    global _has_ended
    if _has_ended:
        return
    _has_ended, has_failed = True, status not in (None, 0)
    structure.finish()
    is_worker = native.ask("spool") and native.ask_number("rank") >= 0
    is_child = "RANKWEAVE_PRIVATE_PARENT" in os.environ or _was_forked
    if not _entry and is_worker and not is_child and not _the_roster().is_own():
        _enrol_without_group()
    entries = _the_roster().entries()
    if native.ask_number("has_mpi") or not (_entry or entries or native.ask_number("is_in_job")):
        return
    # An interrupted rank looks like a killed one, since it is not the cause.
    if isinstance(status, KeyboardInterrupt):
        waits.finish()
    elif _entry and not _has_stopped:
        _stop(has_failed, None if has_failed else _leave_meeting())
    elif not _entry:
        native.end_job()
    if _entry and not has_failed:
        # A rank that has started the others gives them a moment, so that the trace is there when
        # the command returns.
        deadline = time.monotonic() + meeting.START_PATIENCE_S
        wait_until(lambda: not any(map(Entry.is_running, _the_roster().entries())), deadline)
    if entries := _the_roster().close():
        overseer.finish_jobs(entries, has_failed)


def _at_exit() -> None:
    if _is_attached:
        _end(getattr(sys, "last_value", None) or _asked_status)


def _exiting_at_once(original: Function) -> Function:
    """Forked children end this way, with no exit handlers."""

    def wrapper(status: int) -> Any:
        try:
            _end(status)
        finally:
            original(status)

    return wrapper


def _forget_parent() -> None:
    global _entry, _meeting, _has_stopped, _has_ended, _was_forked
    _inherited.append(_meeting)
    _entry, _meeting, _has_stopped, _has_ended, _was_forked = None, None, False, False, True
    structure.forget_parent()
    waits.forget_parent()
    labels.forget_parent()


def attach() -> None:
    global _is_attached
    _the_roster()
    patching.wrap(os, "_exit", _exiting_at_once)
    os.register_at_fork(after_in_child=_forget_parent)
    _is_attached = True


# Handlers run last to first. This one is to follow torch's, and multiprocessing's for its children.
atexit.register(_at_exit)
