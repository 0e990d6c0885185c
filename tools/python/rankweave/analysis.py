"""Asks questions of a trace or of a job's spools, through the `rankweave` command."""

from __future__ import annotations

import json
import os
import re
import subprocess
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Union

__all__ = ["CommandError", "CommandWarning", "Trace", "open"]

_Path = Union[str, "os.PathLike[str]"]
_Row = dict[str, Any]

_COMMAND = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", "rankweave")
_REPEATED = ("name", "thread", "parent", "max_increase", "communication")


class CommandError(RuntimeError):
    """The command gave no answer. The message is its own."""


class CommandWarning(UserWarning):
    """The command answered, but an input was damaged or a limit was broken."""


def _texts(key: str, value: object) -> list[str]:
    if isinstance(value, os.PathLike):
        return [os.fspath(value)]
    if isinstance(value, Mapping):
        return [
            text if name is None else f"{name}={text}"
            for name, part in value.items()
            for text in _texts(key, part)
        ]
    if isinstance(value, range) and value.step == 1 and value:
        return [f"{value[0]}-{value[-1]}"]
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [text for part in value for text in _texts(key, part)]
    return [f"{value}ns" if key.endswith("_ns") else str(value)]


def _words(options: Mapping[str, object]) -> Iterator[str]:
    for key, value in options.items():
        option = "--" + key.removesuffix("_ns").replace("_", "-")
        if value is True:
            yield option
        elif value is not None and value is not False:
            texts = _texts(key, value)
            for text in texts if key in _REPEATED and texts else [",".join(texts)]:
                yield f"{option}={text}"


def _environment() -> dict[str, str]:
    """Under `rankweave run`, the command would become part of the job that it reads."""
    libraries = re.split("[: ]", os.environ.get("LD_PRELOAD", ""))
    others = [path for path in libraries if "librankweave" not in os.path.basename(path)]
    return {**os.environ, "LD_PRELOAD": ":".join(others)}


def _run(words: list[str], options: Mapping[str, object]) -> Any:
    result = subprocess.run(
        [_COMMAND, *words, *_words(options), "--json"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=_environment(),
    )
    message = re.sub("(?m)^rankweave: ", "", result.stderr.decode(errors="replace")).strip()
    try:
        answer = json.loads(result.stdout)
    except ValueError:
        raise CommandError(message or f"rankweave ended with {result.returncode}") from None
    if result.returncode:
        warnings.warn(message, CommandWarning, stacklevel=3)
    return answer


class Trace:
    """What rankweave.open() returns. Each call reads the inputs as they are at that moment.

    Keywords are the command's options: `by="rank"` is `--by rank`, `root=True` is `--root`,
    `where={"pp": 1}` is `--where pp=1`, and `from_ns=5` is `--from 5ns`.
    """

    def __init__(self, paths: Iterable[_Path], options: Mapping[str, object]) -> None:
        self._paths = [os.path.abspath(path) for path in paths]
        self._options = dict(options)
        for path in self._paths:
            os.stat(path)

    def __repr__(self) -> str:
        return f"rankweave.open({', '.join(map(repr, self._paths))})"

    def query(self, topic: str, **options: object) -> list[_Row]:
        """The rows of `rankweave query`."""
        rows: list[_Row] = _run(["query", topic, *self._paths], self._options | options)
        return rows

    def _paths_beside(self, others: Iterable[Trace | _Path | None]) -> list[str]:
        runs = [self] + [
            other if isinstance(other, Trace) else Trace([other], self._options)
            for other in others
            if other is not None
        ]
        if any(len(run._paths) > 1 or run._options != self._options for run in runs):
            raise ValueError("each side must be one path, opened with the same options; see save()")
        return [run._paths[0] for run in runs]

    def diff(self, other: Trace | _Path | None = None, **options: object) -> list[_Row]:
        """The rows of `rankweave diff`, with this as side A: the zones, or `table="times"`,
        `"regions"` or `"functions"`. Without `other`, give `a_ranks` and `b_ranks`.
        `max_increase` is a percentage, or a dict of them by name; None is the general limit."""
        rows: list[_Row] = _run(["diff", *self._paths_beside([other])], self._options | options)
        return rows

    def compare(self, other: Trace | _Path | None = None, **options: object) -> dict[str, Any]:
        """As diff(), but the whole answer, with all its tables. `html=PATH` writes the page."""
        whole: dict[str, Any] = _run(
            ["diff", *self._paths_beside([other])], {**self._options, **options, "table": "all"}
        )
        return whole

    def scaling(self, *others: Trace | _Path, **options: object) -> dict[str, Any]:
        """The result of `rankweave scaling` for this run and the others, in any order."""
        # Labels play no part in it.
        scaling: dict[str, Any] = _run(
            ["scaling", *self._paths_beside(others)], self._options | {"layout": None} | options
        )
        return scaling

    def report(self, **options: object) -> dict[str, Any]:
        """The result of `rankweave report`. `html=PATH` also writes the page."""
        report: dict[str, Any] = _run(["report", *self._paths], self._options | options)
        return report

    def save(self, path: _Path, **options: object) -> Trace:
        """Writes a snapshot, or a piece of one, with `rankweave merge`, and opens that."""
        _run(["merge", *self._paths], {**self._options, **options, "output": path})
        return Trace([path], {})


def open(path: _Path, /, *more: _Path, **options: object) -> Trace:
    """Opens traces, folders of them, or the spools of a dead or running job. The options are
    `layout`, `profile_id`, `capture`, `all_captures` and `align`."""
    return Trace([path, *more], options)
