"""The parts of training: steps, forward and backward, the optimizer, data, collections and saves."""

from __future__ import annotations

import gc
import io
import threading
from typing import Any

from . import native, patching, spans, waits
from .patching import Decorator, Function

NAME_LIMIT = 4096  # of ranges; further ones share a site, and have their name as an argument

FORWARD, BACKWARD = spans.site("forward"), spans.site("backward")
OPTIMIZER, DATA = spans.site("optimizer"), spans.site("data loader")
COLLECTION, FURTHER_RANGE = spans.site("garbage collection"), spans.site("record_function")
# PyTorch's own ranges. Those with no site would only repeat a span of ours.
OWN_RANGES = {
    "Optimizer.step#": OPTIMIZER,
    "Optimizer.zero_grad#": spans.site("zero_grad"),
    "enumerate(DataLoader)#": 0,
    "DistributedDataParallel.forward": 0,
    "ProfilerStep#": 0,
}


class _Thread(threading.local):
    # A module that is called in a forward or backward pass, or to load data, starts no pass.
    is_in_pass = False


class _Steps:
    """A step runs to the end of the last optimizer before the next batch or forward pass."""

    def __init__(self) -> None:
        self.index = self.start_ticks = self.end_ticks = 0

    def go_on(self) -> None:
        if self.end_ticks:
            native.add_step(self.index, self.start_ticks, self.end_ticks)
            self.index, self.start_ticks, self.end_ticks = self.index + 1, self.end_ticks, 0
        elif not self.start_ticks:
            self.start_ticks = native.now_ticks()

    def note_optimizer(self) -> None:
        if self.start_ticks:
            self.end_ticks = native.now_ticks()


_thread = _Thread()
steps = _Steps()
_range_sites: dict[str, int] = {}
_open_ranges: dict[int, spans.Span] = {}
_is_in_collection = False


def _as_pass(site: int, belongs_to_step: bool = True) -> Decorator:
    def decorator(original: Function) -> Function:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if patching.is_compiling() or _thread.is_in_pass:
                return original(*args, **kwargs)
            span = spans.begin(site)
            try:
                _thread.is_in_pass = True
                if belongs_to_step:
                    steps.go_on()
                return original(*args, **kwargs)
            finally:
                _thread.is_in_pass = False
                spans.end(span)

        return wrapper

    return decorator


def _as_backward(original: Function) -> Function:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if patching.is_compiling():
            return original(*args, **kwargs)
        span, was_in_pass = spans.begin(BACKWARD), _thread.is_in_pass
        has_failed = True
        try:
            _thread.is_in_pass = True
            result = original(*args, **kwargs)
            has_failed = False
            return result
        finally:
            waits.end_backward_pass(has_failed)
            _thread.is_in_pass = was_in_pass
            spans.end(span)

    return wrapper


def _as_checkpoint(original: Function) -> Function:
    site = spans.site("checkpoint")

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        # Pickling a tensor saves it into memory.
        if patching.is_compiling() or (len(args) > 1 and isinstance(args[1], io.BytesIO)):
            return original(*args, **kwargs)
        span = spans.begin(site)
        try:
            return original(*args, **kwargs)
        finally:
            spans.end(span)

    return wrapper


def _site_of_range(name: str) -> int:
    site = next((site for start, site in OWN_RANGES.items() if name.startswith(start)), None)
    if site is None:
        site = spans.site(name) if len(_range_sites) < NAME_LIMIT else FURTHER_RANGE
    if len(_range_sites) < NAME_LIMIT and not name.startswith("ProfilerStep#"):
        _range_sites[name] = site
    return site


def _entering_range(original: Function) -> Function:
    def wrapper(self: Any) -> Any:
        result = original(self)
        if patching.is_compiling():
            return result
        site = _range_sites.get(name := self.name)
        if site is None:
            site = _site_of_range(str(name))
        if site and (span := spans.begin(site)):
            spans.end(_open_ranges.pop(id(self), None))
            _open_ranges[id(self)] = span
            if site == FURTHER_RANGE:
                native.name_span(native.encode(name))
        return result

    return wrapper


def _leaving_range(original: Function) -> Function:
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not patching.is_compiling() and (span := _open_ranges.pop(id(self), None)):
            if span.site == OPTIMIZER:
                steps.note_optimizer()
            spans.end(span)
        return original(self, *args, **kwargs)

    return wrapper


def _note_collection(phase: str, info: object) -> None:
    """A collection alone does not start the recording of a launcher or a helper."""
    global _is_in_collection
    if phase == "start" and spans.has_begun:
        _is_in_collection = True
        native.begin_span(COLLECTION)
    elif _is_in_collection:
        _is_in_collection = False
        native.end_span()


def attach(torch: Any) -> None:
    loading = torch.utils.data.dataloader
    patching.wrap(torch.nn.Module, "_call_impl", _as_pass(FORWARD))
    patching.wrap(torch.autograd, "_engine_run_backward", _as_backward)
    patching.wrap(torch.autograd.profiler.record_function, "__enter__", _entering_range)
    patching.wrap(torch.autograd.profiler.record_function, "__exit__", _leaving_range)
    patching.wrap(loading.DataLoader, "__iter__", _as_pass(DATA))
    patching.wrap(loading._BaseDataLoaderIter, "__next__", _as_pass(DATA))
    for fetcher in loading._utils.fetch._BaseDatasetFetcher.__subclasses__():
        patching.wrap(fetcher, "fetch", _as_pass(spans.site("load batch"), belongs_to_step=False))
    patching.wrap(torch.serialization, "save", _as_checkpoint)
    for name in ("save", "async_save"):
        patching.wrap_if_imported("torch.distributed.checkpoint", name, _as_checkpoint)
    patching.wrap_if_imported("safetensors.torch", "save_file", _as_checkpoint)
    gc.callbacks.append(_note_collection)


def finish() -> None:
    if steps.end_ticks:
        steps.go_on()
    if _note_collection in gc.callbacks:
        gc.callbacks.remove(_note_collection)


def forget_parent() -> None:
    global steps, _is_in_collection
    steps, _is_in_collection, _thread.is_in_pass = _Steps(), False, False
    _open_ranges.clear()
    spans.forget_parent()
