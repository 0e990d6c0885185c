"""Spans on the calling thread. They nest in the trace even if the program ends them out of order."""

from __future__ import annotations

import threading

from . import native

DEPTH_LIMIT = 256  # A range that is entered and never left must not make memory grow.


class Span:
    __slots__ = ("site", "is_open")

    def __init__(self, site: int) -> None:
        self.site = site
        self.is_open = True


class _Thread(threading.local):
    def __init__(self) -> None:
        self.spans: list[Span] = []


_thread = _Thread()
has_begun = False


def site(name: str) -> int:
    address: int = native.span_site(native.encode(name), b"torch", None, None, 0)
    return address


def begin(span_site: int) -> Span | None:
    global has_begun
    spans = _thread.spans
    # Another thread may have ended one.
    while spans and not spans[-1].is_open:
        spans.pop()
        native.end_span()
    if len(spans) >= DEPTH_LIMIT:
        return None
    span = Span(span_site)
    spans.append(span)
    native.begin_span(span_site)
    has_begun = True
    return span


def end(span: Span | None) -> None:
    if span is None:
        return
    span.is_open = False
    spans = _thread.spans
    if spans and spans[-1] is span:
        spans.pop()
        native.end_span()
    elif span in spans:
        place = spans.index(span)
        for _ in spans[place:]:
            native.end_span()
        spans[place:] = [inner for inner in spans[place:] if inner.is_open]
        for inner in spans[place:]:
            native.begin_span(inner.site)


def forget_parent() -> None:
    global has_begun
    has_begun = False
    _thread.spans.clear()
