"""The parts of training: steps, passes, the optimizer, data, collections and checkpoints."""

from __future__ import annotations

import gc
import io
import sys
from typing import Any

from . import imports, native, patching, waits
from .native import begin_span, end_span
from .patching import Decorator, Function

NAME_LIMIT = 4096  # of ranges; further ones share a site, and have their name as an argument
# enum span_manner in spans.h
IS_PASS, ONLY_OUTERMOST, OPENS_STEP, CLOSES_STEP, IS_INCIDENTAL = 1, 2, 4, 8, 16

Span = tuple[int, int]  # its site and its manner


def _span(name: str, manner: int = 0) -> Span:
    return native.span_site(native.encode(name), b"torch", None, None, 0), manner


BACKWARD, FURTHER_RANGE = _span("backward", IS_PASS), _span("record_function")
COLLECTION = _span("garbage collection", IS_INCIDENTAL)
NO_SPAN = 0, 0
# PyTorch's own ranges. Those with no span would only repeat one of ours.
OWN_RANGES = {
    "Optimizer.step#": _span("optimizer", CLOSES_STEP),
    "Optimizer.zero_grad#": _span("zero_grad"),
    "enumerate(DataLoader)#": NO_SPAN,
    "DistributedDataParallel.forward": NO_SPAN,
    "ProfilerStep#": NO_SPAN,
}

_ranges: dict[str, Span] = {}
_tokens_of_ranges: dict[int, int] = {}
_token_of_collection = 0


def _as_span(name: str, manner: int) -> Decorator:
    site, _ = _span(name)
    is_compiling = patching.is_compiling

    def decorator(original: Function) -> Function:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if is_compiling() or not (token := begin_span(site, manner)):
                return original(*args, **kwargs)
            try:
                return original(*args, **kwargs)
            finally:
                end_span(token)

        return wrapper

    return decorator


def _as_backward(original: Function) -> Function:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if patching.is_compiling():
            return original(*args, **kwargs)
        token = begin_span(*BACKWARD)
        waits.backward_passes += 1
        try:
            return original(*args, **kwargs)
        except BaseException:
            waits.abandon_implicit_wait()
            raise
        finally:
            waits.end_backward_pass()
            end_span(token)

    return wrapper


def _compiling_unwrapped(original: Function) -> Function:
    """Module.compile() compiles `_call_impl`, and goes by whose function that is."""

    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        unwrapped = getattr(type(self)._call_impl, "__wrapped__", None)
        if not unwrapped or "_call_impl" in vars(self):
            return original(self, *args, **kwargs)
        vars(self)["_call_impl"] = unwrapped.__get__(self)
        try:
            return original(self, *args, **kwargs)
        finally:
            del vars(self)["_call_impl"]

    return wrapper


def _as_checkpoint(original: Function) -> Function:
    recorded = _as_span("checkpoint", 0)(original)

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        # Pickling a tensor saves it into memory.
        is_to_memory = len(args) > 1 and isinstance(args[1], io.BytesIO)
        return (original if is_to_memory else recorded)(*args, **kwargs)

    return wrapper


def _span_of_range(name: str) -> Span:
    span = next((span for start, span in OWN_RANGES.items() if name.startswith(start)), None)
    if len(_ranges) >= NAME_LIMIT or name.startswith("ProfilerStep#"):
        return span or FURTHER_RANGE
    return _ranges.setdefault(name, span or _span(name))


def _entering_range(original: Function) -> Function:
    def wrapper(self: Any) -> Any:
        result = original(self)
        if patching.is_compiling():
            return result
        span = _ranges.get(self.name) or _span_of_range(self.name)
        if span is not NO_SPAN:
            end_span(_tokens_of_ranges.pop(id(self), 0))
            if token := begin_span(*span):
                _tokens_of_ranges[id(self)] = token
            if token and span is FURTHER_RANGE:
                native.name_span(native.encode(self.name))
        return result

    return wrapper


def _leaving_range(original: Function) -> Function:
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not patching.is_compiling():
            end_span(_tokens_of_ranges.pop(id(self), 0))
        return original(self, *args, **kwargs)

    return wrapper


def _note_collection(phase: str, info: dict[str, int]) -> None:
    global _token_of_collection
    end_span(_token_of_collection)
    _token_of_collection = begin_span(*COLLECTION) if phase == "start" else 0
    # A program that drops a model calls for a collection to get its memory back.
    if phase == "stop" and info["generation"] == 2:
        waits.release_idle_tensors()


@patching.harmless
def _follow_compiler() -> None:
    site, _ = _span("compile")
    tokens: list[int] = []
    handler = sys.modules["torch._dynamo.callback"].callback_handler
    handler.register_start_callback(lambda *_: tokens.append(begin_span(site, 0)))
    handler.register_end_callback(lambda *_: end_span(tokens.pop() if tokens else 0))


def attach(torch: Any) -> None:
    loading, outermost = torch.utils.data.dataloader, IS_PASS | ONLY_OUTERMOST
    patching.wrap(torch.nn.Module, "_call_impl", _as_span("forward", outermost | OPENS_STEP))
    patching.wrap(torch.nn.Module, "compile", _compiling_unwrapped)
    patching.wrap(torch.autograd, "_engine_run_backward", _as_backward)
    patching.wrap(torch.autograd.profiler.record_function, "__enter__", _entering_range)
    patching.wrap(torch.autograd.profiler.record_function, "__exit__", _leaving_range)
    waiting_for_data = _as_span("data loader", outermost | OPENS_STEP)
    patching.wrap(loading.DataLoader, "__iter__", waiting_for_data)
    patching.wrap(loading._BaseDataLoaderIter, "__next__", waiting_for_data)
    for fetcher in loading._utils.fetch._BaseDatasetFetcher.__subclasses__():
        patching.wrap(fetcher, "fetch", _as_span("load batch", outermost))
    patching.wrap(torch.serialization, "save", _as_checkpoint)
    for name in ("save", "async_save"):
        patching.wrap_if_imported("torch.distributed.checkpoint", name, _as_checkpoint)
    patching.wrap_if_imported("safetensors.torch", "save_file", _as_checkpoint)
    imports.after_import("torch._dynamo.callback", _follow_compiler)
    gc.callbacks.append(_note_collection)


def finish() -> None:
    native.flush_step()
    if _note_collection in gc.callbacks:
        gc.callbacks.remove(_note_collection)


def forget_parent() -> None:
    _tokens_of_ranges.clear()
    native.forget_spans()
