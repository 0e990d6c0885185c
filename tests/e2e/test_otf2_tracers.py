"""Archives that Score-P and EZTrace wrote."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from support.build import need_command, need_system_mpi, program
from support.foreign import real_traces
from support.jobs import mpirun, rankweave, under_rankweave
from support.otf2_archives import printed, printed_records, verdict_on, with_otf2  # noqa: F401
from support.queries import table
from support.traces import Trace

pytestmark = pytest.mark.usefixtures("with_otf2")
ATTEMPTS = 3


def test_score_p_gives_what_otf2_print_shows():
    anchor = real_traces() / "pipit" / "ping-pong-otf2" / "traces.otf2"
    clock = re.search(r"Ticks per Seconds: (\d+), Global Offset: (\d+)", printed(anchor, "-G"))
    entered, visits, sent, messages = defaultdict(list), [], defaultdict(list), []
    for kind, rank, ticks, text in printed_records(anchor):
        ns = round((ticks - int(clock[2])) * 1e9 / int(clock[1]))
        if kind == "ENTER":
            entered[rank].append(ns)
        elif kind == "LEAVE":
            start = entered[rank].pop()
            visits.append((rank, start, ns - start, re.search('"(.*)"', text)[1]))
        elif kind in ("MPI_SEND", "MPI_RECV"):
            peer, tag, size = map(int, re.findall(r": (\d+)", text))
            if kind == "MPI_SEND":
                sent[rank].append(ns)
            else:
                messages.append((peer, rank, tag, size, sent[peer].pop(0), ns))
    assert (len(visits), len(messages)) == (42, 16)
    columns = "rank start_ns duration_ns name"
    assert sorted(table(columns, "occurrences", anchor.parent)) == sorted(visits)
    columns = "sender rank tag bytes sent_ns received_ns"
    assert sorted(table(columns, "messages", anchor)) == sorted(messages)
    assert table("host pid finished", "capture", anchor) == [
        ("quartz10", 26601, True),
        ("quartz10", 26602, True),
    ]


def eztrace(way):
    """EZTrace preloads its libraries, before any sanitizer's."""
    need_system_mpi()
    command = need_command("eztrace"), "-t", "openmpi", program("slow_rank"), way, 2
    mpirun(4, *command, env={"ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0"})
    return Path("slow_rank_trace")


def own_trace(way):
    mpirun(4, *under_rankweave(program("slow_rank"), way, 2, options=["-o", "own.rwv"]))
    return Path("own.rwv")


def blames_rank_2(record, way):
    """A neighbour on the machine can really hold a rank up. A fault of ours comes back."""
    for attempt in range(ATTEMPTS):
        trace = record(way).rename(f"{attempt}-{record.__name__}")
        if verdict_on(trace)["culprit_ranks"] == [2]:
            return trace
    return None


@pytest.mark.parametrize("way", ["allreduce", "any", "waitall", "halo"])
def test_eztrace_gives_the_same_culprit_as_our_own_trace(way):
    assert blames_rank_2(own_trace, way)
    archive = blames_rank_2(eztrace, way)
    assert archive
    assert rankweave("merge", archive, "-o", "view.json").stderr == ""
    senders = Counter(arrow.source.rank for arrow in Trace("view.json").arrows)
    assert way == "allreduce" or senders[2] >= 8


def test_the_verdict_says_that_eztrace_leaves_out_nonblocking_receives():
    verdict = verdict_on(eztrace("waitall"))
    assert verdict["culprit_ranks"] in ([], [2]) and verdict["is_partial"]
    assert "did not note the partner of 64 sends or receives" in verdict["text"]
