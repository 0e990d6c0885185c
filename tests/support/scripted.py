"""Runs tests/programs/api_script.c, and looks at the events that it leaves."""

import json
from collections import Counter
from pathlib import Path

from support.build import program
from support.jobs import run


def script(words):
    return [program("api_script"), *words.split()]


def answers(words, **how):
    """What the calls returned. They must have said nothing on stderr."""
    result = run(script(words), **how)
    assert result.stderr == ""
    return result.stdout.split()


def open_array(path):
    text = Path(path).read_text()
    assert not text.rstrip().endswith("]")
    return json.loads(text + "]")


def names(events, phases="Xbi"):
    return Counter(event["name"] for event in events if event["ph"] in phases)


def files():
    return sorted(str(path) for path in Path().rglob("*"))
