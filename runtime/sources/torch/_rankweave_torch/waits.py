"""Follows each operation from its start to the call in which the program waits for it.

We hold no Work, since that would keep its tensors alive. An operation is known by its address.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Sequence
from types import FrameType
from typing import Any

from . import callers, groups, native, patching
from .patching import Function

OPEN_LIMIT = 4096  # beyond this many that nobody has waited for, the oldest is forgotten
LISTED_LIMIT = 4  # AWAITED_LIMIT of the spool; a wait for more is taken to be for all


class Operation:
    __slots__ = (
        *("name", "group", "peer", "tag", "size", "place"),
        *("start_ticks", "address", "request", "storages", "future"),
    )

    def __init__(
        self, name: str, group: groups.Group, peer: int, tag: int, size: int, place: callers.Place
    ) -> None:
        self.name, self.group, self.peer, self.tag, self.size = name, group, peer, tag, size
        self.place = place
        self.start_ticks = self.address = self.request = 0
        self.storages: Sequence[int] = ()
        self.future: Any = None  # only until the end of the backward pass that has started it


class _Thread(threading.local):
    # Within one of PyTorch's C++ functions that waits for all it starts: those operations.
    blocking: list[Operation] | None = None
    # What the wait that we have opened for such a function, or for DDP's reducer, is for.
    implicit: Sequence[Operation] = ()


_thread = _Thread()
_open: dict[int, Operation] = {}
_by_storage: dict[int, list[Operation]] = {}
_by_future: weakref.WeakKeyDictionary[Any, list[Operation]] = weakref.WeakKeyDictionary()
_of_backward: list[Operation] = []
_held: dict[int, Any] = {}
_held_count = _next_request = 0
_watched_backward = -1
backward_passes = 0  # that are under way
_ends_are_told = False
_torch: Any = None
_future_of: Function
_queue_callback: Function


def _address(work: Any) -> int:
    address: int = native.address_in(work, object.__basicsize__)
    return address


def _storages(tensors: Any) -> list[int]:
    if isinstance(tensors, (list, tuple)):
        return [storage for tensor in tensors for storage in _storages(tensor)]
    return [] if tensors.is_sparse else [_torch._C._storage_address(tensors)]


def _close(operation: Operation, before_ticks: int = 0, has_just_ended: bool = False) -> None:
    """Shows it from its start to its end, if that is known."""
    global _ends_are_told
    _open.pop(operation.address, None)  # Two threads may wait for one operation.
    operation.future = None
    for storage in operation.storages:
        _by_storage.pop(storage, None)
    start_ticks, group = operation.start_ticks, operation.group
    end_ticks = native.end_ticks(operation.address, start_ticks)
    _ends_are_told |= bool(end_ticks)
    # Gloo completes a future just before it tells us of the end, and never tells of a message's.
    is_known = (end_ticks and not 0 < before_ticks < end_ticks) or has_just_ended
    if is_known and operation.name not in ("send", "recv"):
        name, number, size = operation.name.encode(), operation.tag, operation.size
        native.add_operation(name, group.track, group.id, start_ticks, end_ticks, number, size)


def _is_open(operation: Operation) -> bool:
    return _open.get(operation.address) is operation


def _enter_wait(awaited: Sequence[Operation], place: callers.Place) -> None:
    site = callers.site_at(place, f"wait({awaited[0].name})", "wait")
    native.enter(site, 0, native.NO_PEER, native.NO_TAG)
    if len(awaited) <= LISTED_LIMIT:
        for operation in awaited:
            native.wait_on(operation.request)


def _leave_wait(completed: Sequence[Operation], by_future: bool = False) -> None:
    for operation in completed:
        if _is_open(operation):
            native.complete(operation.request, operation.peer, operation.tag, operation.size)
            _close(operation, has_just_ended=by_future and _ends_are_told)
    native.leave(native.UNKNOWN_BYTES, 0)


def wait_in(awaited: Sequence[Operation], function: Function, *args: Any, **kwargs: Any) -> Any:
    end_implicit_wait()
    _enter_wait(awaited, callers.here())
    try:
        result = function(*args, **kwargs)
    except BaseException:
        native.fail()
        raise
    if awaited[0].peer == native.ANY_PEER:
        awaited[0].peer = _sender(args[0])
    _leave_wait(awaited)
    return result


def _sender(work: Any) -> int:
    try:
        return int(work._source_rank())
    except (AttributeError, RuntimeError):
        return native.ANY_PEER


def _begin_implicit_wait(awaited: list[Operation]) -> None:
    end_implicit_wait()
    awaited[:] = filter(_is_open, awaited)
    if awaited:
        _thread.implicit = awaited[:]
        _enter_wait(awaited, awaited[0].place)


def end_implicit_wait(is_done: bool = False) -> None:
    """Unless `is_done`, only those are complete that the backend is known to have ended."""
    if awaited := _thread.implicit:
        _thread.implicit = ()
        _leave_wait([o for o in awaited if is_done or native.end_ticks(o.address, o.start_ticks)])


def abandon_implicit_wait() -> None:
    if _thread.implicit:
        _thread.implicit = ()
        native.fail()


def _hold(tensors: Any) -> None:
    """A tensor that C++ has made gets a Python object by passing through our kernel. Whoever frees
    it then needs the GIL, and if that is the backend's thread, destroying the group can hang."""
    if isinstance(tensors, (list, tuple)):
        for tensor in tensors:
            _hold(tensor)
    else:
        _held[id(tensors)] = tensors


def release_idle_tensors() -> None:
    global _held_count
    for key, tensor in list(_held.items()):
        if tensor._use_count() == 1:
            _held.pop(key, None)
    _held_count = len(_held)


def _as_blocking(original: Function) -> Function:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if patching.is_compiling():
            return original(*args, **kwargs)
        started = _thread.blocking = []
        try:
            result = original(*args, **kwargs)
        except BaseException:
            abandon_implicit_wait()
            raise
        finally:
            _thread.blocking = None
        if started:
            end_implicit_wait(is_done=True)
        if started or len(_held) != _held_count:
            release_idle_tensors()
        return result

    return wrapper


@patching.harmless
def _before_reducer() -> None:
    _queue_callback(_after_reducer)
    _begin_implicit_wait(_of_backward)


@patching.harmless
def _after_reducer() -> None:
    if awaited := _thread.implicit:
        _thread.implicit = ()
        _leave_wait([o for o in awaited if o.future is None or o.future.done()], by_future=True)


def end_backward_pass() -> None:
    global backward_passes
    backward_passes -= 1
    # Those of a pass within another may yet be awaited.
    if not backward_passes:
        while _of_backward:
            _of_backward.pop().future = None


def _leave_to_reducer(operation: Operation, future: Any) -> None:
    """DDP waits in C++, in a callback that it queues after starting its last operation. So one of
    ours that is queued now runs before it, and one that this queues in turn runs after it."""
    global _watched_backward
    backward = _torch._C._current_graph_task_id()
    if backward >= 0:
        operation.future = future
        _of_backward.append(operation)
        if backward != _watched_backward:
            _watched_backward = backward
            _queue_callback(_before_reducer)


@patching.harmless
def leave_with_request(
    operation: Operation, work: Any, tensors: Sequence[Any], caller: FrameType | None
) -> None:
    global _next_request
    if work is None:
        native.leave(operation.size, 0)
        return
    operation.address = _address(work)
    # An operation whose address is used again was dropped without a wait.
    dropped = _open.get(operation.address)
    if dropped is None and len(_open) >= OPEN_LIMIT:
        dropped = next(iter(_open.values()))
    if dropped is not None:
        native.release(dropped.request)
        _close(dropped, before_ticks=operation.start_ticks)
    operation.request = _next_request = _next_request % 0x7FFFFFFF + 1
    _open[operation.address] = operation
    native.leave(operation.size, operation.request)

    if _thread.blocking is not None:
        release_idle_tensors()
        _hold(tensors)
        _thread.blocking.append(operation)
        _begin_implicit_wait(_thread.blocking)
    elif caller is None or caller.f_code.co_name == "_engine_run_backward":
        _hold(tensors)
        # The end of an inner pass, as under activation checkpointing, need not be the reducer's.
        is_inner = backward_passes > 1 and operation.name == "all_reduce"
        _leave_to_reducer(operation, _future_of(work) if is_inner else None)
    else:
        operation.storages = _storages(tensors[0])
        for storage in operation.storages:
            _by_storage.setdefault(storage, []).append(operation)


@patching.harmless
def operations_that_fill(tensor: Any) -> list[Operation]:
    known = _by_storage.get(_torch._C._storage_address(tensor), ()) if _by_storage else ()
    return [operation for operation in known if _is_open(operation)]


def _waiting_for_work(original: Function) -> Function:
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        if patching.is_compiling() or not _open or not (known := _open.get(_address(self))):
            return original(self, *args, **kwargs)
        return wait_in((known,), original, self, *args, **kwargs)

    return wrapper


def _polling_work(original: Function) -> Function:
    def wrapper(self: Any) -> Any:
        is_complete = original(self)
        if not patching.is_compiling() and (known := _open.get(_address(self))):
            site = callers.site(f"is_completed({known.name})", "poll")
            if not is_complete:
                native.note_failed_poll(site, known.request)
            elif known.peer != native.ANY_PEER and not _thread.implicit:
                native.enter(site, 0, native.NO_PEER, native.NO_TAG)
                _leave_wait((known,))
        return is_complete

    return wrapper


def _giving_future(original: Function) -> Function:
    """DDP's communication hooks hand their futures to the reducer."""

    def wrapper(self: Any) -> Any:
        future = original(self)
        if not patching.is_compiling() and (known := _open.get(_address(self))):
            _by_future[future] = [known]
            _leave_to_reducer(known, future)
        return future

    return wrapper


def _chaining_future(original: Function) -> Function:
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        future = original(self, *args, **kwargs)
        if not patching.is_compiling() and (known := _by_future.get(self)):
            _by_future[future] = known
        return future

    return wrapper


def _collecting_futures(original: Function) -> Function:
    def wrapper(futures: Any) -> Any:
        future = original(futures)
        if not patching.is_compiling():
            _by_future[future] = [known for part in futures for known in _by_future.get(part, ())]
        return future

    return wrapper


def _waiting_for_future(original: Function) -> Function:
    def wrapper(self: Any) -> Any:
        awaited = (
            [] if patching.is_compiling() else list(filter(_is_open, _by_future.get(self, ())))
        )
        return wait_in(awaited, original, self) if awaited else original(self)

    return wrapper


def attach(torch: Any) -> None:
    global _torch, _future_of, _queue_callback
    _queue_callback = torch.autograd.Variable._execution_engine.queue_callback
    _torch, dist, _future_of = torch, torch.distributed, torch.distributed.Work.get_future
    if dist.Work.__mro__[-2].__name__ != "pybind11_object":
        raise NotImplementedError("its classes are not pybind11's")
    patching.require(torch._C, "_storage_address", "_current_graph_task_id")
    patching.require(dist.Work, "unbox")
    patching.require(torch.Tensor, "_use_count")
    patching.wrap(dist.Work, "wait", _waiting_for_work)
    patching.wrap(dist.Work, "is_completed", _polling_work)
    patching.wrap(dist.Work, "get_future", _giving_future)
    patching.wrap(torch._C.Future, "then", _chaining_future)
    patching.wrap(torch._C.Future, "wait", _waiting_for_future)
    patching.wrap(torch._C, "_collect_all", _collecting_futures)
    patching.wrap(dist.Reducer, "_delay_all_reduce", _as_blocking)
    patching.wrap(dist, "_broadcast_coalesced", _as_blocking)
    patching.wrap(dist, "_verify_params_across_processes", _as_blocking)
    patching.wrap(dist.Reducer, "_rebuild_buckets", _as_blocking)


def finish() -> None:
    for operation in list(_open.values()):
        _close(operation)


def forget_parent() -> None:
    global backward_passes
    backward_passes = 0
    _open.clear()
    _by_storage.clear()
    _of_backward.clear()
    _thread.blocking, _thread.implicit = None, ()
