"""Plays a simple MPI program forwards, as a check on the replay. Times are in microseconds.

A program is a list of steps for each rank. Sends are eager, and every call takes `transfer` once
all that it depends on has arrived.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

from support.synthetic import Synthetic


class Step(NamedTuple):
    kind: str
    name: str | None = None
    length: float = 0
    peer: int | None = None
    members: tuple | None = None


def work(name, length):
    """With no name, it has no span."""
    return Step("work", name, length)


def send(receiver):
    return Step("send", "Send", peer=receiver)


def receive(sender):
    return Step("receive", "Recv", peer=sender)


def collective(name, root=None, members=None):
    return Step("collective", name, peer=None if name == "Allreduce" else root, members=members)


def allreduce():
    return collective("Allreduce")


def awaited(step, rank, ranks):
    if step.kind == "receive" or step.name == "Bcast":
        return [step.peer]
    if step.kind != "collective" or (step.name == "Reduce" and step.peer != rank):
        return []
    return step.members or range(ranks)


def meetings_of(rank, steps):
    """For each step, a key that all its partners' steps have too."""
    counts = Counter()
    for step in steps:
        pairs = {"send": (rank, step.peer), "receive": (step.peer, rank)}
        channel = (pairs.get(step.kind), step.members, step.kind == "work")
        yield channel, counts[channel]
        counts[channel] += 1


def schedule(program, transfer):
    """For each meeting, the steps that take part, by rank, with their starts and ends."""
    meetings = defaultdict(dict)
    left = [list(zip(s, meetings_of(r, s), strict=True))[::-1] for r, s in enumerate(program)]
    now = [0] * len(program)
    while any(left):
        for rank, steps in enumerate(left):
            while steps:
                step, key = steps[-1]
                parts = meetings[key]
                parts[rank] = (step, now[rank], None)
                partners = awaited(step, rank, len(program))
                if any(partner not in parts for partner in partners):
                    break
                ready = max([now[rank], *(parts[partner][1] for partner in partners)])
                now[rank] = ready + (step.length if step.kind == "work" else transfer)
                parts[rank] = (step, parts[rank][1], now[rank])
                steps.pop()
    return meetings, now


def play(program, transfer=1):
    """How long it takes."""
    return max(schedule(program, transfer)[1])


def write(program):
    meetings, ends = schedule(program, transfer=1)
    trace = Synthetic(len(program))
    for ((pair, members, is_work), _), parts in meetings.items():
        times = {rank: (start, end - 0.004) for rank, (_, start, end) in parts.items()}
        step = next(iter(parts.values()))[0]
        if is_work:
            for rank, (own, _, _) in parts.items():
                if own.name:
                    trace.span(rank, own.name, times[rank][0] + 0.004, times[rank][1])
        elif pair:
            trace.message(pair[0], times[pair[0]], pair[1], times[pair[1]])
        else:
            comm = f"{hash(members) % 2**64:016x}" if members else "world"
            trace.comms |= {comm: members} if members else {}
            trace.collective(step.name, times, step.peer, comm=comm)
    return trace.write(ends)
