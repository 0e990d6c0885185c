"""Puts wrappers in the place of PyTorch's functions, and keeps our faults from the program."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from . import imports, native

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]

_replaced: list[tuple[object, str, object]] = []


def is_compiling() -> bool:
    """Becomes PyTorch's own, which is true in code that torch.compile traces. A wrapper that asks
    it first leaves the graph as it would be without us."""
    return False


def admit(error: Exception) -> None:
    native.say_once(f"a part of PyTorch's work is not traced, because of {error!r}")


def harmless(function: Function) -> Function:
    @functools.wraps(function)
    def guarded(*args: Any) -> Any:
        try:
            return function(*args)
        except Exception as error:
            admit(error)
            return None

    return guarded


def require(owner: object, *names: str) -> None:
    for name in names:
        getattr(owner, name)


def _holders(module: ModuleType, name: str, function: object) -> list[object]:
    """The modules of its package that have imported the function by name."""
    package = module.__name__.partition(".")[0]
    return [
        other
        for other_name, other in list(sys.modules.items())
        if other_name.startswith(package)
        and isinstance(other, ModuleType)
        and vars(other).get(name) is function
    ]


def wrap(owner: Any, name: str, decorator: Decorator) -> None:
    original = getattr(owner, name)
    wrapper = functools.wraps(original)(decorator(original))
    for holder in _holders(owner, name, original) if isinstance(owner, ModuleType) else [owner]:
        _replaced.append((holder, name, vars(holder).get(name, original)))
        setattr(holder, name, wrapper)


def wrap_if_imported(module: str, path: str, decorator: Decorator) -> None:
    """For what a program may import later, and what only some versions have."""

    def wrap_now() -> None:
        *classes, name = path.split(".")
        owner: object = sys.modules[module]
        for inner in classes:
            owner = getattr(owner, inner, None)
        if hasattr(owner, name):
            wrap(owner, name, decorator)

    imports.after_import(module, harmless(wrap_now))


def followed_by(action: Function) -> Decorator:
    """`action` gets the call's positional and its keyword arguments."""
    guarded = harmless(action)

    def decorator(original: Function) -> Function:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            result = original(*args, **kwargs)
            if not is_compiling():
                guarded(args, kwargs)
            return result

        return wrapper

    return decorator


def undo_all() -> None:
    while _replaced:
        setattr(*_replaced.pop())


def _code_in(item: object) -> Iterator[CodeType]:
    if isinstance(item, CodeType):
        yield item
        for constant in item.co_consts:
            yield from _code_in(constant)
    elif isinstance(item, FunctionType) and item.__module__.startswith(__package__):
        yield from _code_in(item.__code__)
        yield from _code_in(getattr(item, "__wrapped__", None))
    elif isinstance(item, type) and item.__module__.startswith(__package__):
        for member in vars(item).values():
            yield from _code_in(member)


def hide_from_compiler(torch: Any) -> None:
    """Between its graphs, torch.compile would otherwise compile our functions too."""
    global is_compiling
    is_compiling = torch.compiler.is_dynamo_compiling
    frames = torch._C._dynamo.eval_frame
    for name, module in list(sys.modules.items()):
        members = list(vars(module).values()) if name.startswith(__package__) else []
        for code in (code for member in members for code in _code_in(member)):
            if hasattr(frames, "set_code_exec_strategy"):
                actions = frames._FrameAction.SKIP, frames._FrameAction.DEFAULT
                frames.set_code_exec_strategy(code, frames._FrameExecStrategy(*actions))
            else:
                frames.skip_code(code)
