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

_is_programs: dict[str, bool] = {}
_sites: dict[tuple[object, ...], int] = {}


def _judge(file: str) -> bool:
    is_standard = file.startswith(_STANDARD_FOLDER) and "-packages" not in file
    verdict = not (is_standard or file.startswith(_PASSED_FOLDERS) or "torchinductor" in file)
    _is_programs[file] = verdict
    return verdict


def _innermost_of_program(frame: FrameType | None) -> FrameType | None:
    while frame is not None:
        verdict = _is_programs.get(file := frame.f_code.co_filename)
        if verdict or (verdict is None and _judge(file)):
            break
        frame = frame.f_back
    return frame


def site(name: str, form: str, only_enqueues: bool = False) -> int:
    """`form` is one of those in calls.c."""
    frame = _innermost_of_program(sys._getframe(1))
    if frame is None and threading.current_thread() is not threading.main_thread():
        # A GPU's backward pass runs on a thread of PyTorch's, while the program waits for it.
        main = sys._current_frames().get(threading.main_thread().ident or 0)
        frame = _innermost_of_program(main)
    code = frame and frame.f_code
    place = (code.co_filename, code.co_firstlineno, frame.f_lasti) if frame and code else None
    known = _sites.get(key := (name, form, only_enqueues, place))
    if known is None:
        function, file = (code.co_name, code.co_filename) if code else ("", "")
        known = _sites[key] = native.call_site(
            name.encode(),
            form.encode(),
            int(only_enqueues),
            native.encode(function),
            native.encode(file),
            (frame.f_lineno or 0) if frame else 0,
        )
    return known
