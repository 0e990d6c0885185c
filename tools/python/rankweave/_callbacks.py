"""What the extension leaves to Python, off the usual path of an event."""

from __future__ import annotations

import contextlib
import dis
import functools
import inspect
import numbers
import sys
import threading
from collections.abc import Mapping
from types import CodeType, FrameType
from typing import Any

_CAN_SUSPEND = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_CONTEXT_MANAGER_ENTRY = contextlib._GeneratorContextManager.__enter__.__code__


def escaped(text: str) -> str:
    return str.encode(text, errors="backslashreplace").decode().replace("\0", "\\x00")


def plain_number(value: Any) -> bool | int | float | None:
    """Being convertible is not enough: float() of a tensor would wait for its GPU."""
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if type(value).__module__ == "numpy" and type(value).__name__ in ("bool", "bool_"):
        return bool(value)
    return None


def flattened(mapping: Mapping[object, object]) -> tuple[object, ...]:
    return tuple(part for key, value in mapping.items() for part in (key, value))


def thread_name() -> str | None:
    """None for the main thread and for threads that Python did not start: they keep theirs."""
    thread = threading.current_thread()
    is_foreign = thread is threading.main_thread() or isinstance(thread, threading._DummyThread)
    return None if is_foreign else thread.name


def _current_stream() -> object:
    """Imports nothing, and does not start PyTorch's CUDA."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and torch.cuda.is_initialized():
        return torch.cuda.current_stream()
    return cupy.cuda.get_current_stream() if cupy else 0


def stream_handle(stream: Any) -> int:
    handle = stream = _current_stream() if stream is None else stream
    if hasattr(stream, "cuda_stream"):
        handle = stream.cuda_stream
    elif hasattr(stream, "__cuda_stream__"):
        protocol = stream.__cuda_stream__
        handle = (protocol() if callable(protocol) else protocol)[1]
    elif hasattr(stream, "ptr") and hasattr(stream, "synchronize"):
        handle = stream.ptr
    if not isinstance(handle, int) or isinstance(handle, bool):
        raise TypeError(f"a stream is PyTorch's, CuPy's or a handle, not {type(stream).__name__}")
    # CUDA would crash on a small number, which is likely to be a device's or a stream's id.
    if not (0 <= handle <= 2 or 4096 <= handle < 2**64):
        raise ValueError(f"{handle} is not the handle of a CUDA stream")
    return handle


async def ready(value: object) -> object:
    return value


@functools.lru_cache(maxsize=1024)
def block_may_suspend(code: CodeType, offset: int) -> bool:
    """Whether the `with` block that is entered at this instruction has an await or a yield."""
    bytecode: Any = dis.Bytecode(code)
    instructions = list(bytecode)
    pauses = [each.offset for each in instructions if each.opname in ("YIELD_VALUE", "YIELD_FROM")]
    if sys.version_info < (3, 11):
        entry = next(each for each in instructions if each.offset == offset)
        end = entry.argval if entry.opname == "SETUP_WITH" else len(code.co_code)
        return any(offset < pause < end for pause in pauses)

    def handlers_of(at: int) -> list[int]:
        """From the inside out."""
        found: list[int] = []
        while entry := next((e for e in bytecode.exception_entries if e.start <= at < e.end), None):
            if entry.target in found:
                break
            found.append(at := entry.target)
        return found

    # The block is what the handler of its first instruction covers.
    own = handlers_of(next(each.offset for each in instructions if each.offset > offset))
    return any(not own or own[0] in handlers_of(pause) for pause in pauses)


def generator_will_overlap() -> bool:
    """The calling generator's block yields. If it is a @contextmanager, what counts is the block
    that it manages."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_back and frame.f_back.f_code is _CONTEXT_MANAGER_ENTRY:
        frame = frame.f_back.f_back
        if not frame or not frame.f_code.co_flags & _CAN_SUSPEND:
            return False
        if not block_may_suspend(frame.f_code, frame.f_lasti):
            return False
    return True
