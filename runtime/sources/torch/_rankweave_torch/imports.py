"""Runs our code once a module has been imported, without changing how it is loaded."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from typing import Any

_actions: dict[str, list[Callable[[], None]]] = {}


class _WatchedSpec(ModuleSpec):
    """The import system clears `_initializing` when the module's code has run."""

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        if name == "_initializing" and not value:
            object.__setattr__(self, "__class__", ModuleSpec)
            if self.name in sys.modules:
                for action in _actions.pop(self.name, ()):
                    action()


def _watch(spec: ModuleSpec | None) -> None:
    if type(spec) is ModuleSpec:
        spec.__class__ = _WatchedSpec


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _actions:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                _watch(spec)
                return spec
        return None


_finder = _Finder()


def after_current_import(name: str, action: Callable[[], None]) -> None:
    _actions.setdefault(name, []).append(action)
    _watch(sys.modules[name].__spec__)


def after_import(name: str, action: Callable[[], None]) -> None:
    if name in sys.modules:
        action()
        return
    _actions.setdefault(name, []).append(action)
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)


def forget_all() -> None:
    _actions.clear()
    if _finder in sys.meta_path:
        sys.meta_path.remove(_finder)
