"""Follows the default process group, which makes a process a rank, and the groups made from it."""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Callable
from typing import Any

from . import callers, ending, groups, native, operations, patching, waits
from .patching import Function

# The pid of a rank whose job goes on. A helper that it starts may make a default group of its own,
# as for a checkpoint, and is still its child.
IN_WORLD = "RANKWEAVE_PRIVATE_IN_WORLD"

_place: tuple[int, int] | None = None  # the rank and the size that the trace has
_has_begun = False


def _recorded(site: int, group: int, original: Function, args: Any, kwargs: Any) -> Any:
    native.enter(site, group, native.NO_PEER, 0 if group else native.NO_TAG)
    try:
        result = original(*args, **kwargs)
    except BaseException:
        native.fail()
        raise
    native.leave(native.UNKNOWN_BYTES, 0)
    return result


def _binder(original: Function) -> Callable[[Any, Any], dict[str, Any]]:
    signature = inspect.signature(original)

    def bind(args: Any, kwargs: Any) -> dict[str, Any]:
        try:
            return dict(signature.bind(*args, **kwargs).arguments)
        except TypeError:  # The function itself will say what is wrong.
            return {}

    return bind


def _become_rank(rank: int, size: int) -> None:
    global _place
    if native.become_rank(rank, size):
        _place = rank, size
        ending.enrol()
    else:
        _place = native.ask_number("rank"), native.ask_number("world_size")


@patching.harmless
def _expect_place(given: dict[str, Any]) -> None:
    """So that `status` knows the rank while it waits for the others."""
    rank, size = given.get("rank", -1), given.get("world_size", -1)
    rank = rank if rank >= 0 else int(os.environ.get("RANK", -1))
    size = size if size > 0 else int(os.environ.get("WORLD_SIZE", -1))
    if 0 <= rank < size:
        _become_rank(rank, size)


@patching.harmless
def _begin_world(given: dict[str, Any], is_first: bool) -> None:
    torch = sys.modules["torch"]
    dist = torch.distributed
    rank, size = dist.get_rank(), dist.get_world_size()
    if is_first and _place != (rank, size):
        _become_rank(rank, size)
    groups.begin_world(rank if _place == (rank, size) else None)
    groups.find(dist.group.WORLD)
    operations.attach(torch)
    if size > 1:
        os.environ[IN_WORLD] = str(os.getpid())
    if is_first:
        is_by_variables = given.get("store") is None and given.get("init_method") in (
            None,
            "env://",
        )
        ending.meet(dist.distributed_c10d._get_default_store(), is_by_variables)
        native.begin_job()


def _initialising(original: Function) -> Function:
    bind = _binder(original)

    def initialise(given: dict[str, Any], is_first: bool, args: Any, kwargs: Any) -> Any:
        groups.begin_world(None)
        result = original(*args, **kwargs)
        _begin_world(given, is_first)
        return result

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        global _has_begun
        given = bind(args, kwargs)
        # A fake group only pretends to have other members.
        if given.get("backend") == "fake" or sys.modules["torch.distributed"].is_initialized():
            return original(*args, **kwargs)
        if os.environ.get(IN_WORLD, str(os.getpid())) != str(os.getpid()):
            return original(*args, **kwargs)
        is_first = not _has_begun
        if is_first:
            _expect_place(given)
        if not native.start_recording():
            return original(*args, **kwargs)
        site = callers.site("init_process_group", "init" if is_first else "local")
        result = _recorded(site, 0, initialise, (given, is_first, args, kwargs), {})
        _has_begun = True
        return result

    return wrapper


@patching.harmless
def _new_group(given: dict[str, Any]) -> tuple[int, int] | None:
    """The site and the number for its constructor, unless it is the default group or not ours."""
    members, backend = given.get("global_ranks_in_group"), str(given.get("backend"))
    if not members or not _has_begun:
        return None
    group = groups.add(given["group_name"], given.get("group_desc"), members, backend)
    only_enqueues = group.only_enqueues[True] or "gloo" not in backend
    return (
        (callers.site("new_group", "constructor", only_enqueues), group.number)
        if group.number
        else None
    )


def _constructing(original: Function) -> Function:
    bind = _binder(original)

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if patching.is_compiling() or not (new := _new_group(bind(args, kwargs))):
            return original(*args, **kwargs)
        return _recorded(new[0], new[1], original, args, kwargs)

    return wrapper


def _destroying(original: Function) -> Function:
    def wrapper(group: Any = None) -> Any:
        if not _has_begun or group not in (None, sys.modules["torch.distributed"].group.WORLD):
            return original(group)
        result = _recorded(
            callers.site("destroy_process_group", "local"), 0, original, (group,), {}
        )
        os.environ.pop(IN_WORLD, None)
        waits.release_idle_tensors()
        ending.lose_store()
        return result

    return wrapper


def _launching(original: Function) -> Function:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        native.become_launcher()
        patching.harmless(ending.oversee_own_workers)()
        return original(*args, **kwargs)

    return wrapper


def attach(torch: Any) -> None:
    c10d = torch.distributed.distributed_c10d
    patching.require(c10d, "_get_default_store", "get_backend_config", "get_process_group_ranks")
    patching.require(c10d.ProcessGroup, "unbox", "group_name", "group_desc")
    patching.wrap(c10d, "init_process_group", _initialising)
    patching.wrap(c10d, "_new_process_group_helper", _constructing)
    patching.wrap(c10d, "destroy_process_group", _destroying)
    patching.wrap_if_imported("torch.distributed.launcher.api", "launch_agent", _launching)
    os.register_at_fork(after_in_child=_forget_parent)


def _forget_parent() -> None:
    global _place, _has_begun
    _place, _has_begun = None, False
    groups.begin_world(None)
