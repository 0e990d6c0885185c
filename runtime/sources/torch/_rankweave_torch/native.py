"""The functions of librankweave-torch. They keep the GIL. Its headers describe them."""

from __future__ import annotations

import ctypes
import os
from ctypes import c_char_p, c_int64, c_uint64, c_void_p
from typing import Any

from . import LIBRARY

_library = ctypes.PyDLL(LIBRARY)


def _function(name: str, result: Any = None, *parameters: Any) -> Any:
    """Without `parameters` it takes bytes and 32-bit numbers, which is quicker."""
    function = _library[
        name if name.startswith("rankweave_") else f"rankweave_private_torch_{name}"
    ]
    function.restype = result
    if parameters:
        function.argtypes = parameters
    return function


_int = ctypes.c_int32

_quick = _function("quick_function", ctypes.py_object)

begin_span, end_span = _quick(b"begin_span"), _quick(b"end_span")
enter, leave = _quick(b"enter"), _quick(b"leave")
wait_on, complete = _quick(b"wait_on"), _quick(b"complete")
note_failed_poll, address_in = _quick(b"note_failed_poll"), _quick(b"address_in")
end_ticks, add_operation = _quick(b"end_ticks"), _quick(b"add_operation")

span_site = _function("rankweave_site_for", c_void_p)
name_span = _function("name_span")
flush_step = _function("flush_step")
forget_spans = _function("forget_spans")
call_site = _function("call_site", _int)
define_group = _function("define_group", _int, c_uint64, c_char_p, c_void_p, _int, _int)
fail = _function("fail")
release = _function("release")

start_recording = _function("start_recording", _int)
_become_rank = _function("become_rank", _int)
become_launcher = _function("become_launcher")
begin_job = _function("begin_job")
end_job = _function("end_job")
note_exit_status = _function("note_exit_status")
local_ns = _function("local_ns", c_int64)
add_marker = _function("add_marker", None, c_int64, c_int64, c_int64)
create_memory_file = _function("create_memory_file", _int)
_ask = _function("ask", c_char_p)
_say = _function("say")
_say_spools_are_kept = _function("say_spools_are_kept")
# It lets go of the GIL. time.sleep() would be off where a tool such as faketime shifts the clock.
nap = ctypes.CDLL(None).usleep

NO_PEER, ANY_PEER, NO_TAG, UNKNOWN_BYTES = -2, -1, -1, -1

_said: set[str] = set()


def encode(text: object) -> bytes:
    return str(text).encode(errors="backslashreplace").replace(b"\0", b"\\x00")


def ask(question: str) -> str:
    return os.fsdecode(_ask(question.encode()))


def ask_number(question: str) -> int:
    return int(ask(question))


def become_rank(rank: int, size: int, run: str | None = None) -> bool:
    """False for a rank of MPI. The variables make the programs that it starts its children."""
    if not _become_rank(rank, size, run and run.encode()):
        return False
    os.environ["RANKWEAVE_PRIVATE_PARENT"] = f"{rank} {size} {ask('run')}"
    os.environ["RANKWEAVE_PRIVATE_FAMILY"] = ask("family")
    return True


def spools_of_children() -> list[str]:
    """record/family.c has the format of the list."""
    try:
        with open(ask("roster"), "rb") as file:
            paths = [os.fsdecode(entry[1:]) for entry in file.read().split(b"\0")]
    except FileNotFoundError:
        return []
    return [path for path in paths if os.path.exists(path)]


def say_once(text: str) -> None:
    """Once for the job, since every rank has the same news."""
    rank = ask_number("rank") if ask("run") else os.environ.get("RANK", "0")
    if text not in _said and str(rank) in ("-1", "0"):
        _say(encode(text))
    _said.add(text)


def say_spools_are_kept(reason: str) -> None:
    _say_spools_are_kept(encode(reason))
