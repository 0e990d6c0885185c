"""Runs a command on a terminal of its own."""

import contextlib
import os
import pty
import subprocess

from support.jobs import environment


def on_terminal(command, env=None, typed=""):
    """Returns all that the terminal was sent."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        ["timeout", "-s", "KILL", "120", "setsid", "--ctty", "--wait", *map(str, command)],
        env=environment({"TERM": "xterm", "NO_COLOR": "", **(env or {})}),
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    )
    os.close(theirs)
    os.write(ours, typed.encode())
    shown = b""
    with open(ours, "rb", buffering=0) as screen, contextlib.suppress(OSError):
        while piece := screen.read(65536):
            shown += piece
    assert process.wait() == 0, shown
    return shown.decode(errors="replace")
