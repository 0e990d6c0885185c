"""Traces whole functions and classes."""

from __future__ import annotations

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any, TypeVar, overload

from ._native import TracedFunction, span

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Class = TypeVar("_Class", bound=type)
_Decorate = Callable[[Any], Any]


def _choices(function: Callable[..., Any], names: tuple[str, ...]) -> tuple[Any, ...]:
    """For each name: its position or -1, whether it may be a keyword, and its default if any."""
    if not names:
        return ()
    parameters = inspect.signature(function).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    choices: list[tuple[object, ...]] = []
    for name in names:
        parameter = parameters.get(name)
        if parameter is None and takes_any:
            choices.append((name, -1, True))
        elif parameter is None or parameter.kind in (
            parameter.VAR_POSITIONAL,
            parameter.VAR_KEYWORD,
        ):
            raise ValueError(f"{_name_of(function)}() has no single argument named {name!r}")
        else:
            position = -1 if parameter.kind is parameter.KEYWORD_ONLY else [*parameters].index(name)
            default = () if parameter.default is parameter.empty else (parameter.default,)
            choices.append((name, position, parameter.kind != parameter.POSITIONAL_ONLY, *default))
    return tuple(choices)


def _name_of(function: object) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    name: str = getattr(function, "__qualname__", type(function).__qualname__)
    return name.rpartition("<locals>.")[2]


class _Resumptions:
    """Stands between `yield from` and a generator, and times each of its runs."""

    def __init__(self, generator: Generator[Any, Any, Any], scope: span) -> None:
        self._generator, self._scope = generator, scope

    def _resume(self, method: Callable[..., Any], *args: object) -> Any:
        with self._scope:
            try:
                return method(*args)
            except StopIteration as stop:
                result = stop.value
        raise StopIteration(result)

    def __iter__(self) -> _Resumptions:
        return self

    def __next__(self) -> Any:
        return self._resume(self._generator.send, None)

    def send(self, value: object) -> Any:
        return self._resume(self._generator.send, value)

    def throw(self, *exception: object) -> Any:
        return self._resume(self._generator.throw, *exception)

    def close(self) -> None:
        self._resume(self._generator.close)


def _wrapper_for(function: Callable[..., Any], plain: TracedFunction) -> Callable[..., Any]:
    """One of the same kind as the function, since callers ask `inspect` for that."""

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        runs: Any = _Resumptions(function(*args, **kwargs), plain._span_for(*args, **kwargs))
        return (yield from runs)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        async with plain._span_for(*args, **kwargs):
            return await function(*args, **kwargs)

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner, scope = function(*args, **kwargs), plain._span_for(*args, **kwargs)
        resume, value = inner.asend, None
        while True:
            async with scope:
                try:
                    item = await resume(value)
                except StopAsyncIteration:
                    return
            try:
                resume, value = inner.asend, (yield item)
            except GeneratorExit:
                async with scope:
                    await inner.aclose()
                raise
            except BaseException as error:
                resume, value = inner.athrow, error

    def true_function(*args: Any, **kwargs: Any) -> Any:
        return plain(*args, **kwargs)

    if inspect.isgeneratorfunction(function):
        return generator
    if inspect.iscoroutinefunction(function):
        return coroutine
    if inspect.isasyncgenfunction(function):
        return async_generator
    # type() makes these class methods only if they are true functions.
    if getattr(function, "__name__", None) in ("__init_subclass__", "__class_getitem__"):
        return true_function
    return plain


def _through_descriptor(member: Any, decorate: _Decorate) -> Any:
    """Decorates the functions inside a descriptor. None if it is none that we know."""
    if type(member) in (staticmethod, classmethod):
        return type(member)(decorate(member.__func__))
    if type(member) is property:
        for part, replace in (("fget", "getter"), ("fset", "setter"), ("fdel", "deleter")):
            if function := getattr(member, part):
                member = getattr(member, replace)(decorate(function))
        return member
    if isinstance(member, functools.cached_property):
        member.func = decorate(member.func)
        return member
    return None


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
    """Records each call as a span. `@traced("url")` also records the argument `url`."""
    target = arguments[0] if arguments and not isinstance(arguments[0], str) else None
    chosen = arguments if target is None else arguments[1:]

    def decorate(function: Any) -> Any:
        if isinstance(function, type):
            if chosen or (name, color, text) != (None, None, None):
                raise TypeError("of the options of @traced, a class takes only `category`")
            return traced_class(function, category=category)
        if (descriptor := _through_descriptor(function, decorate)) is not None:
            return descriptor
        if not callable(function):
            raise TypeError(f"cannot trace {function!r}, which is not callable")
        code = getattr(inspect.unwrap(function), "__code__", None)
        shown = _name_of(function) if name is None else name
        plain = TracedFunction(
            function, code, shown, category, color, text, _choices(function, chosen)
        )
        wrapper: Any = functools.update_wrapper(_wrapper_for(function, plain), function)
        wrapper._rankweave_is_traced = True
        return wrapper

    return decorate if target is None else decorate(target)


@overload
def traced_class(cls: _Class, /, *, category: str = "python", private: bool = False) -> _Class: ...
@overload
def traced_class(
    *, category: str = "python", private: bool = False
) -> Callable[[_Class], _Class]: ...
def traced_class(
    cls: type | None = None, /, *, category: str = "python", private: bool = False
) -> Any:
    """Traces the public methods and properties that a class defines, `__init__` and `__call__`.

    With `private`, also those whose names start with an underscore, but no other special ones.
    """
    if cls is None:
        return functools.partial(traced_class, category=category, private=private)

    def decorate(function: Any) -> Any:
        if not inspect.isfunction(function) or hasattr(function, "_rankweave_is_traced"):
            return function
        return traced(category=category)(function)

    for name, member in list(vars(cls).items()):
        is_special = name.startswith("__") and name.endswith("__")
        if name in ("__init__", "__call__") or (not is_special and (private or name[:1] != "_")):
            descriptor = _through_descriptor(member, decorate)
            replacement = decorate(member) if descriptor is None else descriptor
            if replacement is not member:
                setattr(cls, name, replacement)
    return cls


class TracedMeta(type):
    """Applies traced_class() to a class and to all its subclasses."""

    def __init__(cls, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        traced_class(cls)
