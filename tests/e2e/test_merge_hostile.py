"""Malformed input takes time in proportion to its size, and what follows it is still read."""

import gzip
import json
import zlib

import pytest

from support.foreign import span, write
from support.jobs import rankweave
from support.protobuf import message, packet

# Generous for linear work, and too short for scanning the rest again after each fault.
TIMEOUT = 30
SIZE = 4 << 20
EVENT = json.dumps(span("whole", 1, 1, shape={"dims": [1, 2]}))


def filled(piece, size=SIZE):
    return piece * (size // len(piece))


def events_in(content, name="in"):
    write(name, content)
    result = rankweave("merge", name, "-o", "o.rwv", "--json", "--keep-going", timeout=TIMEOUT)
    return json.loads(result.stdout)["events"]


def test_a_long_value_within_many_unclosed_ones():
    text = f"[{EVENT}," + '{"ph":' * 250 + "[" + filled("1,", 4 * SIZE) + "!\n" + f",\n{EVENT}" * 9
    assert events_in(text, "in.json.gz") == 10


def test_events_between_unclosed_ones_are_all_read():
    stretch = '{"ph":"X","args":{"x":[1,\n' + f"{EVENT},\n" * 500
    assert events_in("[" + stretch * 100) == 50000


def frame(size):
    """The head of one of our compressed packets, which claims `size` bytes."""

    def padded(number):
        return bytes(number >> shift & 127 | 128 * (shift < 21) for shift in (0, 7, 14, 21))

    return b"\n" + padded(size) + b"\x92\3" + padded(size - 6) + b"\x1f\x8b\b\0\0\0\0\0\4\3"


def framed(data):
    body = gzip.compress(data)[10:]
    return frame(len(body) + 16) + body


INSTANT = packet(8, 5, 11, (9, 3, 23, "whole", 11, 1))


def test_packets_that_claim_more_than_there_is():
    assert events_in(framed(INSTANT) + filled(frame(1 << 27), 4 * SIZE) + framed(INSTANT)) == 2


@pytest.mark.parametrize("name", ["in", "in.gz"])
def test_packets_that_each_hold_all_later_ones(name):
    # A stored block of deflate that takes the next head for its data.
    link = frame(SIZE) + b"\0" + (21).to_bytes(2, "little") + (0xFFFF - 21).to_bytes(2, "little")
    assert zlib.decompressobj(-15).decompress(link[21:] + link * 2) == link[:21] * 2
    assert events_in(framed(INSTANT) + filled(link, 2 * SIZE) + framed(INSTANT), name) == 2


def test_many_lost_stretches_among_many_tracks():
    tracks = b"".join(packet(60, (1, uuid)) for uuid in range(2, 200_000))
    assert events_in(INSTANT + tracks + message(1, (10, 2, 2038, 5)) * 400_000) == 1
