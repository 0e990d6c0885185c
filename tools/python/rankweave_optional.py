"""rankweave for a project that must also run without it. Copy this file, and write

    import rankweave_optional as rankweave

Where the package is installed, these are its own functions. Elsewhere they do nothing.
"""

from __future__ import annotations

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, Optional, SupportsFloat, TypeVar, overload

Format = Literal["json", "json.gz", "json-array", "pftrace", "rwv"]
_Args = Optional[Mapping[str, object]]
_Function = TypeVar("_Function", bound=Callable[..., Any])
_Class = TypeVar("_Class", bound=type)


class TracingError(RuntimeError): ...


class TracedMeta(type): ...


class LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None: ...


class span:
    def __init__(
        self,
        name: str | None = None,
        /,
        category: str = "python",
        *,
        color: int | None = None,
        text: str | None = None,
        args: _Args = None,
        **more: object,
    ) -> None: ...
    def __enter__(self) -> span:
        return self

    def __exit__(self, /, *exception: object) -> None: ...
    async def __aenter__(self) -> span:
        return self

    async def __aexit__(self, /, *exception: object) -> None: ...
    def annotate(
        self,
        /,
        *,
        color: int | None = None,
        text: str | None = None,
        args: _Args = None,
        **more: object,
    ) -> None: ...


class cuda_span:
    def __init__(
        self,
        name: str | None = None,
        /,
        stream: object = None,
        category: str = "python",
        *,
        color: int | None = None,
        text: str | None = None,
        args: _Args = None,
        **more: object,
    ) -> None: ...
    def __enter__(self) -> cuda_span:
        return self

    def __exit__(self, /, *exception: object) -> None: ...


class TracedLock:
    def __init__(self, name: str, lock: Any = None, *, shared: bool = False) -> None:
        self._lock = threading.Lock() if lock is None else lock

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_lock"), name)

    def __enter__(self) -> bool:
        return bool(self._lock.acquire())

    def __exit__(self, *exception: object) -> None:
        self._lock.release()


@overload
def traced(function: _Function, /) -> _Function: ...
@overload
def traced(
    *arguments: str,
    name: str | None = None,
    category: str = "python",
    color: int | None = None,
    text: str | None = None,
) -> Callable[[_Function], _Function]: ...
def traced(
    *arguments: Any,
    name: str | None = None,
    category: str = "python",
    color: int | None = None,
    text: str | None = None,
) -> Any:
    return arguments[0] if arguments and not isinstance(arguments[0], str) else traced


@overload
def traced_class(cls: _Class, /, *, category: str = "python", private: bool = False) -> _Class: ...
@overload
def traced_class(
    *, category: str = "python", private: bool = False
) -> Callable[[_Class], _Class]: ...
def traced_class(
    cls: type | None = None, /, *, category: str = "python", private: bool = False
) -> Any:
    return traced_class if cls is None else cls


@contextlib.contextmanager
def tracing(output: object = None, format: Format | None = None) -> Iterator[None]:
    yield


def is_enabled() -> bool:
    return False


def can_enable() -> bool:
    return False


def is_controllable() -> bool:
    return False


def now_ns() -> int:
    return time.monotonic_ns()


def drain() -> list[dict[str, Any]]:
    return []


def enable(output: object = None, format: Format | None = None) -> None: ...
def disable() -> None: ...
def flush() -> None: ...
def set_categories(categories: str | Iterable[str] | None) -> None: ...
def add_events(events: Iterable[Mapping[str, Any]] | str | bytes) -> None: ...
def begin(
    name: str | None = None,
    /,
    category: str = "python",
    *,
    color: int | None = None,
    text: str | None = None,
    args: _Args = None,
    **more: object,
) -> None: ...
def end() -> None: ...
def annotate(
    *, color: int | None = None, text: str | None = None, args: _Args = None, **more: object
) -> None: ...
def add_slice(
    track: str,
    name: str,
    start_ns: int,
    end_ns: int,
    /,
    category: str = "python",
    *,
    args: _Args = None,
    **more: object,
) -> None: ...
def async_begin(
    name: str, id: int | str, /, category: str = "python", *, args: _Args = None, **more: object
) -> None: ...
def async_end(
    name: str, id: int | str, /, category: str = "python", *, args: _Args = None, **more: object
) -> None: ...
def instant(
    name: str, /, category: str = "python", *, args: _Args = None, **more: object
) -> None: ...
def log(text: str, level: int = 20) -> None: ...
def counter(name: str, value: SupportsFloat) -> None: ...
def counters(
    name: str,
    /,
    category: str = "counter",
    *,
    args: Mapping[str, SupportsFloat] | None = None,
    **more: SupportsFloat,
) -> None: ...
def frame(name: str | None = None) -> None: ...
def flow_begin(name: str, id: int | str) -> None: ...
def flow_step(name: str, id: int | str) -> None: ...
def flow_end(name: str, id: int | str) -> None: ...
def allocated(address: object, size: int, pool: str | None = None) -> None: ...
def freed(address: object, pool: str | None = None) -> None: ...
def lock_wait(name: str, lock: object, shared: bool = False) -> None: ...
def lock_obtained(name: str, lock: object, shared: bool = False) -> None: ...
def lock_gave_up(name: str, lock: object) -> None: ...
def lock_released(name: str, lock: object) -> None: ...
def clock_sync(sync_id: str) -> None: ...
def clock_sync_issued(sync_id: str, issued_ns: int) -> None: ...
def clock_snapshot(clock: str, time_ns: int) -> None: ...
def set_process_name(name: str) -> None: ...
def set_thread_name(name: str) -> None: ...
def set_metadata(*, args: _Args = None, **more: object) -> None: ...
def set_benchmark(
    name: str | None = None,
    *,
    description: str | None = None,
    story: str | None = None,
    tags: str | Iterable[str] | None = None,
    run_index: int | None = None,
    label: str | None = None,
) -> None: ...
def set_coordinate(axis: Literal["tp", "cp", "dp", "pp", "ep"], coordinate: int) -> None: ...
def open(path: Any, /, *more: Any, **options: object) -> Any:
    raise ModuleNotFoundError("reading a trace needs the package rankweave", name="rankweave")


# The package holds a copy of this file too, for when it cannot use the recorder.
if not TYPE_CHECKING and __package__ != "rankweave":
    with contextlib.suppress(ImportError):
        from rankweave import *  # noqa: F403
