"""What real jobs record comes back unchanged from a JSON or a Perfetto trace."""

import json

import pytest

from support.build import BUILD, program
from support.jobs import mpirun, rankweave, under_rankweave
from support.traces import Trace


def converted(source, *options):
    rankweave("merge", source, "-o", "converted.json", *options)
    trace = Trace("converted.json")
    return sorted(map(json.dumps, trace.events)), trace.description


@pytest.mark.parametrize(
    ("ranks", "command"),
    [
        (4, [BUILD / "examples" / "training_step", "--steps", 1]),
        (4, [program("communicators")]),
        (2, [program("witnessed"), 50]),
    ],
    ids=["example", "communicators", "requests"],
)
def test_a_trace_and_a_piece_of_it_are_the_same_from_every_format(ranks, command):
    mpirun(ranks, *under_rankweave(*command, options=["-o", "run.rwv"]))
    whole = converted("run.rwv")
    times = sorted(event["ts"] for event in Trace("converted.json").events if event["ph"] == "X")
    cut = ["--from", f"{int(times[len(times) // 2]) + 1}us", "--ranks", f"0-{ranks - 2}"]
    piece = converted("run.rwv", *cut)
    assert len(piece[0]) < len(whole[0])
    for name in ["run.json.gz", "run.pftrace"]:
        rankweave("merge", "run.rwv", "-o", name)
        assert converted(name) == whole
        assert converted(name, *cut) == piece
