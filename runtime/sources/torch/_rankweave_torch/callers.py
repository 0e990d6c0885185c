"""Gives a call the site of the program's own line, outside PyTorch and the standard library."""

from __future__ import annotations

import os
import sys
import threading
from types import FrameType

from . import native

_PASSED_FOLDERS = (
    os.path.dirname(__file__) + os.sep,
    os.path.dirname(sys.modules["torch"].__file__ or "torch/") + os.sep,
    "<eval_with_key",
    "<frozen ",
)
_STANDARD_FOLDER = os.path.dirname(os.__file__) + os.sep

Place = tuple[str, str, int]  # a function, its file and a line

_is_programs: dict[str, bool] = {}
_sites: dict[tuple[object, ...], int] = {}


def _judge(file: str) -> bool:
    is_standard = file.startswith(_STANDARD_FOLDER) and "-packages" not in file
    # The compiler's generated code, and a library through which PyTorch maps over tensors.
    is_helper = "torchinductor" in file or f"{os.sep}optree{os.sep}" in file
    verdict = not (is_standard or is_helper or file.startswith(_PASSED_FOLDERS))
    _is_programs[file] = verdict
    return verdict


def _innermost_of_program(frame: FrameType | None) -> FrameType | None:
    while frame is not None:
        verdict = _is_programs.get(file := frame.f_code.co_filename)
        if verdict or (verdict is None and _judge(file)):
            break
        frame = frame.f_back
    return frame


def here() -> Place:
    frame = _innermost_of_program(sys._getframe(1))
    if frame is None and threading.current_thread() is not threading.main_thread():
        # A GPU's backward pass runs on a thread of PyTorch's, while the program waits for it.
        main = sys._current_frames().get(threading.main_thread().ident or 0)
        frame = _innermost_of_program(main)
    if frame is None:
        return "", "", 0
    code = frame.f_code
    return code.co_name, code.co_filename, frame.f_lineno or 0


def site_at(place: Place, name: str, form: str, only_enqueues: bool = False) -> int:
    """`form` is one of those in calls.c."""
    known = _sites.get(key := (place, name, form, only_enqueues))
    if known is None:
        function, file = map(native.encode, place[:2])
        known = _sites[key] = native.call_site(
            name.encode(), form.encode(), int(only_enqueues), function, file, place[2]
        )
    return known


def site(name: str, form: str, only_enqueues: bool = False) -> int:
    return site_at(here(), name, form, only_enqueues)
