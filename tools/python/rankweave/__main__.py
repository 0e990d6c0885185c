"""The `rankweave` command that the package carries."""

import contextlib
import os
import signal
import sys


def main() -> None:
    # A job must not inherit what Python changed at its start: these signals, and the locale.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    environment = dict(os.environb)
    with contextlib.suppress(OSError), open("/proc/self/environ", "rb") as file:
        original = dict(entry.partition(b"=")[::2] for entry in file.read().split(b"\0"))
        environment.pop(b"LC_CTYPE", None)
        if b"LC_CTYPE" in original:
            environment[b"LC_CTYPE"] = original[b"LC_CTYPE"]
    program = os.path.join(os.path.dirname(__file__), "bin", "rankweave")
    os.execve(program, [program, *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
