"""Spends CPU time in known places. Takes the path of the build of extension.c."""

import ctypes
import sys
import threading
from time import thread_time

extension = ctypes.CDLL(sys.argv[1])


def burn(seconds):
    end = thread_time() + seconds
    while thread_time() < end:
        for i in range(2000): i * i  # burning  # fmt: skip  # noqa: B018, E701


def shared(native, seconds):
    end = thread_time() + seconds
    while thread_time() < end:
        native(100000)


def left(seconds):
    shared(extension.native_left, seconds)


def right(seconds):
    shared(extension.native_right, seconds)


def alternate():
    for turn in range(100):
        (left, right)[turn % 2](0.001 * (1 + turn % 5))


class Model:
    def größe(self):
        yield burn(0.05)


def called_back():
    list(Model().größe())


def in_thread():
    burn(0.1)


def recurse(depth):
    return list(map(recurse, [depth - 1])) if depth else burn(0.05)


def regenerate():
    """Each function is freed before the next, which is apt to get its address."""
    for turn in range(40):
        side = ("left", "right")[turn % 2]
        names = {"shared": shared, "native": getattr(extension, f"native_{side}")}
        exec(f"def made_{side:_<5}(): shared(native, 0.002)", names)
        names.pop(f"made_{side:_<5}")()


def wrapped():
    names = {}
    exec(compile("def wrapper(f): f(0.05)", "/lib/_rankweave_torch/hooks.py", "exec"), names)
    names["wrapper"](burn)


alternate()
extension.native_calling_back(ctypes.CFUNCTYPE(None)(called_back))
thread = threading.Thread(target=in_thread)
thread.start()
thread.join()
recurse(60)
regenerate()
wrapped()
