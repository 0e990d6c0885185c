"""Switches tracing on and off, and moves events in and out."""

from __future__ import annotations

import atexit
import contextlib
import errno
import json
import operator
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, Protocol, Union, get_args

from . import _children, _native

# In the order of the C header's rankweave_format.
Format = Literal["json", "json.gz", "json-array", "pftrace", "rwv"]


class _File(Protocol):
    def fileno(self) -> int: ...


_Output = Union[str, bytes, os.PathLike[str], os.PathLike[bytes], int, _File, None]


class TracingError(RuntimeError):
    """The call does not fit the state of tracing."""


def _check(error: int, invalid: str | None = None, path: str | None = None) -> None:
    if error == errno.EALREADY:
        raise TracingError("tracing is already enabled")
    if error == errno.EPERM and not _native.is_controllable():
        raise TracingError("only the parent process controls this trace")
    if error == errno.E2BIG:
        raise ValueError("the text is longer than a trace can hold at once")
    if error == errno.EINVAL and invalid:
        raise ValueError(invalid)
    if error:
        raise OSError(error, os.strerror(error), *([path] if path else []))


def name_program() -> None:
    script = sys.argv[0] if getattr(sys, "argv", None) else ""
    folder, name = os.path.split(os.path.normpath(script))
    name = os.path.basename(folder) if name == "__main__.py" else name.removesuffix(".py")
    if name not in ("", ".", "-", "-c", "-m"):
        _native.set_program(os.fsencode(name))


def _disable_if_interrupted() -> None:
    """After Ctrl-C, Python ends by the signal, and so the library's own exit handler never runs."""
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        _native.disable()


def _format_number(format: Format) -> int:
    if format not in get_args(Format):
        raise ValueError(f"unknown format {format!r}; use one of {', '.join(get_args(Format))}")
    return get_args(Format).index(format)


def enable(output: _Output = None, format: Format | None = None) -> None:
    """Starts tracing to a path, a descriptor or an open file; by default to SCRIPT.trace.json.

    Without `format`, a path's extension picks it, and the others get JSON. The trace is written
    by flush(), by disable() and at exit.
    """
    if _children.is_rerunning_main():
        return
    name_program()
    if output is None or isinstance(output, (str, bytes, os.PathLike)):
        path = None if output is None else os.fsencode(output)
        if path is not None and (not path or b"\0" in path):
            raise ValueError(f"the path {output!r} is empty or has a null byte")
        error = _native.enable_path(path, _format_number(format) if format else -1)
        shown = None if path is None else os.fsdecode(path)
        unknown = f"{shown or 'RANKWEAVE_OUTPUT'!r} must end in .json, .json.gz, .pftrace or .rwv"
        _check(error, None if format else unknown, shown)
    elif isinstance(output, int):
        _check(_native.enable_descriptor(output, _format_number(format or "json")))
    elif hasattr(output, "fileno"):
        if hasattr(output, "flush"):
            output.flush()
        _check(_native.enable_descriptor(output.fileno(), _format_number(format or "json")))
    else:
        raise TypeError(f"expected a path, a descriptor or a file, not {type(output).__name__}")
    atexit.unregister(_disable_if_interrupted)
    atexit.register(_disable_if_interrupted)


def disable() -> None:
    """Stops tracing and writes the trace. Does nothing if tracing is off."""
    _check(_native.disable())


def flush() -> None:
    """Writes what has been recorded so far."""
    _check(_native.flush())


@contextlib.contextmanager
def tracing(output: _Output = None, format: Format | None = None) -> Iterator[None]:
    """enable() before a block, and disable() after it."""
    enable(output, format)
    try:
        yield
    finally:
        # A child that was forked in the block leaves it too.
        if _native.is_controllable():
            disable()


def set_categories(categories: str | Iterable[str] | None) -> None:
    """Records only some categories ("io,net*"), all but some ("-debug"), or all (None)."""
    if categories is not None and not isinstance(categories, str):
        categories = ",".join(categories)
    _check(_native.set_categories(categories))


def drain() -> list[dict[str, Any]]:
    """Takes the finished events out of the trace, as Chrome trace events."""
    text = _native.drain()
    if text is None and _native.is_enabled():
        raise TracingError("the events could not be drained")
    events: list[dict[str, Any]] = json.loads(text) if text else []
    return events


def add_events(events: Iterable[Mapping[str, Any]] | str | bytes) -> None:
    """Adds Chrome trace events, given as dicts or as a JSON array."""
    if not isinstance(events, (str, bytes)):
        events = json.dumps([dict(event) for event in events], default=repr)
    text = events.encode(errors="backslashreplace") if isinstance(events, str) else events
    _check(_native.add_events(text), "not a JSON array of Chrome trace events")


def set_benchmark(
    name: str | None = None,
    *,
    description: str | None = None,
    story: str | None = None,
    tags: str | Iterable[str] | None = None,
    run_index: int | None = None,
    label: str | None = None,
) -> None:
    """Describes the benchmark that this run belongs to. What is None stays as it was."""
    if tags is not None and not isinstance(tags, str):
        with contextlib.suppress(Exception):
            tags = ",".join(map(str, tags))
    _native.set_benchmark(name, description, story, tags, run_index, label)


def set_coordinate(axis: Literal["tp", "cp", "dp", "pp", "ep"], coordinate: int) -> None:
    """Sets this rank's place on an axis of parallelism."""
    invalid = f"{axis}={coordinate} is not a rank's coordinate on tp, cp, dp, pp or ep"
    if not 0 <= operator.index(coordinate) < 2**31:
        raise ValueError(invalid)
    _check(_native.set_coordinate(axis, coordinate), invalid)
