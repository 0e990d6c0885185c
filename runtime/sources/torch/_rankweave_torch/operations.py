"""Sees each operation start, in PyTorch's dispatcher. So it also sees those that C++ starts."""

from __future__ import annotations

import inspect
import sys
from typing import Any, NamedTuple

from . import callers, groups, native, patching, waits
from .patching import Function


class Operator(NamedTuple):
    name: str  # as in torch.distributed
    form: str  # as in calls.c
    payload: int  # which argument has the tensors that give its size
    peer: str = ""  # the name of the argument that has the root or the peer


OPERATORS = {
    "allreduce_": Operator("all_reduce", "all_to_all", 0),
    "allreduce_coalesced_": Operator("all_reduce_coalesced", "all_to_all", 0),
    "allgather_": Operator("all_gather", "all_to_all", 1),
    "_allgather_base_": Operator("all_gather_into_tensor", "all_to_all", 1),
    "allgather_coalesced_": Operator("all_gather_coalesced", "all_to_all", 1),
    "allgather_into_tensor_coalesced_": Operator("all_gather_coalesced", "all_to_all", 1),
    "reduce_scatter_": Operator("reduce_scatter", "all_to_all", 1),
    "_reduce_scatter_base_": Operator("reduce_scatter_tensor", "all_to_all", 1),
    "reduce_scatter_tensor_coalesced_": Operator("reduce_scatter_coalesced", "all_to_all", 1),
    "alltoall_": Operator("all_to_all", "uneven_all_to_all", 1),
    "alltoall_base_": Operator("all_to_all_single", "uneven_all_to_all", 1),
    "broadcast_": Operator("broadcast", "one_to_all", 0, "root_rank"),
    "scatter_": Operator("scatter", "one_to_all", 0, "root_rank"),
    "reduce_": Operator("reduce", "all_to_one", 0, "root_rank"),
    "gather_": Operator("gather", "all_to_one", 1, "root_rank"),
    "gather_into_tensor_": Operator("gather_into_tensor", "all_to_one", 1, "root_rank"),
    "barrier": Operator("barrier", "barrier", 0),
    "monitored_barrier_": Operator("monitored_barrier", "blocking_barrier", 0),
    "send": Operator("send", "send", 0, "dst"),
    "recv_": Operator("recv", "receive", 0, "src"),
    "recv_any_source_": Operator("recv", "receive", 0),
}
OPTIONAL_OPERATORS = {"gather_into_tensor_"}

_libraries: list[Any] = []  # A library's kernels last as long as it does.


def _size(tensors: Any) -> int:
    if isinstance(tensors, (list, tuple)):
        return sum(map(_size, tensors))
    size: int = tensors._values().nbytes if tensors.is_sparse else tensors.nbytes
    return size


def _places(overload: Any) -> dict[str, int]:
    return {argument.name: place for place, argument in enumerate(overload._schema.arguments)}


def _overloads(torch: Any) -> list[tuple[str, Any]]:
    names = (n for n in OPERATORS if n not in OPTIONAL_OPERATORS or hasattr(torch.ops.c10d, n))
    return [(name, getattr(torch.ops.c10d, name).default) for name in names]


def check(torch: Any) -> None:
    """Raises unless the operators and their dispatcher are as we know them."""
    _Keys(torch).read(torch._C.DispatchKeySet(torch._C.DispatchKey.CPU))
    if "with_keyset" not in inspect.signature(torch.library.Library.impl).parameters:
        raise NotImplementedError("its kernels cannot redispatch")
    for name, overload in _overloads(torch):
        operator, places = OPERATORS[name], _places(overload)
        patching.require(overload._handle, "redispatch_boxed")
        if operator.payload >= places["process_group"] or operator.peer not in ("", *places):
            raise NotImplementedError(f"c10d::{name} has other arguments")


class _Keys:
    """Which kernels come after ours. Tensors without data belong to a trace for the compiler."""

    def __init__(self, torch: Any) -> None:
        keys = torch._C.DispatchKey
        self._below = torch._C._dispatch_keyset_full_after(keys.BackendSelect)
        self._meta, self._cpu = keys.Meta, (keys.CPU, keys.SparseCPU)
        self._identity = getattr(torch._C.DispatchKeySet, "raw_repr", repr)  # The first is newer.
        self._known: dict[object, tuple[Any, bool | None]] = {}

    def read(self, keyset: Any) -> tuple[Any, bool | None]:
        """The rest of the keys, and whether the tensors are on the CPU; None if nowhere."""
        known = self._known.get(raw := self._identity(keyset))
        if known is None:
            rest = keyset & self._below
            is_on_cpu = None if rest.has(self._meta) else rest.highestPriorityTypeId() in self._cpu
            known = self._known[raw] = rest, is_on_cpu
        return known


def _kernel(torch: Any, keys: _Keys, overload: Any, operator: Operator) -> Function:
    places, (name, form, payload, _) = _places(overload), operator
    group_place, peer_place = places["process_group"], places.get(operator.peer)
    tag_place, has_size = places.get("tag"), not form.endswith("barrier")
    no_peer = native.ANY_PEER if form == "receive" else native.NO_PEER
    unbox_group, unbox_work = torch.distributed.ProcessGroup.unbox, torch.distributed.Work.unbox

    def enter(args: Any, is_on_cpu: bool) -> tuple[waits.Operation, bool]:
        group = groups.find(unbox_group(args[group_place]))
        only_enqueues, place = group.only_enqueues[is_on_cpu], callers.here()
        site = callers.site_at(place, name, form, only_enqueues)
        size = _size(args[payload]) if has_size else native.UNKNOWN_BYTES
        peer = no_peer if peer_place is None else args[peer_place]
        if tag_place is None:
            tag = group.collectives = group.collectives % 0x7FFFFFFF + 1
        else:
            tag = args[tag_place]
        operation = waits.Operation(name, group, peer, tag, size, place)
        waits.end_implicit_wait()
        operation.start_ticks = native.enter(site, group.number, peer, tag)
        return operation, only_enqueues

    def kernel(keyset: Any, *args: Any, **kwargs: Any) -> Any:
        rest, is_on_cpu = keys.read(keyset)
        operation, only_enqueues = None, False
        try:
            if is_on_cpu is not None:
                operation, only_enqueues = enter(args, is_on_cpu)
        except Exception as error:
            patching.admit(error)
        try:
            result = redispatch(rest, *args, **kwargs)
        except BaseException:
            if operation:
                native.fail()
            raise
        if operation and (result is None or only_enqueues):
            native.leave(operation.size, 0)
        elif operation:
            work = result[-1] if type(result) is tuple else result
            tensors, caller = args[:group_place], sys._getframe().f_back
            waits.leave_with_request(operation, unbox_work(work), tensors, caller)
        return result

    redispatch = overload._handle.redispatch_boxed
    return kernel


def _wait_tensor_kernel(keys: _Keys, overload: Any) -> Function:
    def kernel(keyset: Any, tensor: Any) -> Any:
        rest, is_on_cpu = keys.read(keyset)
        awaited = waits.operations_that_fill(tensor) if is_on_cpu is not None else None
        if not awaited:
            return overload.redispatch(rest, tensor)
        return waits.wait_in(awaited, overload.redispatch, rest, tensor)

    return kernel


def attach(torch: Any) -> None:
    """BackendSelect has no other kernel, and comes after autograd's keys and the compiler's."""
    if _libraries:
        return
    keys = _Keys(torch)
    direct, functional = (torch.library.Library(n, "IMPL") for n in ("c10d", "_c10d_functional"))
    _libraries.extend((direct, functional))
    for name, overload in _overloads(torch):
        kernel = _kernel(torch, keys, overload, OPERATORS[name])
        direct.impl(name, kernel, "BackendSelect", with_keyset=True)
    kernel = _wait_tensor_kernel(keys, torch.ops._c10d_functional.wait_tensor.default)
    functional.impl("wait_tensor", kernel, "BackendSelect", with_keyset=True)
