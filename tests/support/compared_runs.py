"""Runs for `diff` and `scaling`, with figures that can be worked out. Times are microseconds."""

import json

from support.jobs import rankweave
from support.synthetic import Synthetic

US = 1000
STEPS = 4


def at(line, file="/src/a.c"):
    return {"function": "solve", "file": file, "line": line}


def loop(path, *stages, transfer=10, steps=STEPS, io=0, finished=True, program=None, also=None):
    """In each step, a stage is some work on each rank and an allreduce. It is the site of that
    call, and the ranks' times. `also` gets the trace before it is written."""
    ranks = len(stages[0][1])
    trace, now = Synthetic(ranks), 0
    for _ in range(steps):
        for site, work in stages:
            end = now + max(work) + transfer
            for rank in range(ranks):
                numbered = {"comm": "world", "bytes": 8, "collective": trace.collectives["world"]}
                trace.call(rank, "Allreduce", now + work[rank], end, **site, **numbered)
            trace.collectives["world"] += 1
            now = end
    for rank in range(ranks):
        trace.facts[rank] |= {"program": program} if program else {}
        if io:
            trace.call(rank, "File_write", now, now + io)
    if also:
        also(trace)
    return trace.write(now + io, path, finished)


def job(path, work, **how):
    return loop(path, (at(9), work), **how)


def whole_diff(*arguments, **how):
    return json.loads(rankweave("diff", *arguments, "--table", "all", "--json", **how).stdout)


def scaling(*arguments, **how):
    return json.loads(rankweave("scaling", *arguments, "--json", **how).stdout)
