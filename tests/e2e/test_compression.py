"""A compressed trace is one gzip member that holds what the plain JSON does."""

import os
import random
import zlib
from pathlib import Path

import pytest

from support.build import RANKWEAVE, program
from support.foreign import span, write
from support.jobs import run, traced
from support.spools import SPOOL

GZIP_ONLY = 16 + zlib.MAX_WBITS


def check_both_forms(source):
    run([RANKWEAVE, "merge", source, "-o", "t.json"])
    plain = sorted(Path("t.json").read_bytes().splitlines())
    for cores in sorted(os.sched_getaffinity(0))[:1], os.sched_getaffinity(0):
        on_cores = ["taskset", "-c", ",".join(map(str, cores))]
        run([*on_cores, RANKWEAVE, "merge", source, "-o", "t.json.gz"])
        inflater = zlib.decompressobj(GZIP_ONLY)
        text = inflater.decompress(Path("t.json.gz").read_bytes())
        assert inflater.eof and not inflater.unused_data
        assert sorted(text.splitlines()) == plain


def random_value(chance):
    kind = chance.randrange(4)
    if kind == 0:
        return "".join(chance.choices('ab"\\\né漢😀0', k=chance.choice([0, 3, 40, 400])))
    return [chance.randrange(10 ** chance.randrange(1, 18)), chance.random(), [1, {}]][kind - 1]


@pytest.mark.parametrize("seed", range(6))
def test_of_random_events(seed):
    chance = random.Random(seed)
    names = [str(random_value(chance)) or "unnamed" for _ in range(chance.choice([1, 8, 3000]))]
    most_arguments, ranks = chance.choice([1, 2, 8]), 1 + seed % 2
    for rank in range(ranks):
        events, now = [], 0
        for _ in range(8000):
            now += chance.choice([0.001, 1, 5000]) * chance.randrange(1, 1000)
            args = {f"k{i}": random_value(chance) for i in range(chance.randrange(most_arguments))}
            event = span(
                chance.choice(names), now, chance.random(), tid=chance.randrange(3), **args
            )
            events.append(event | {"ph": chance.choice("XXXi")})
        place = {"rank": rank, "world_size": ranks}
        write(f"t/{rank}.json", {"distributedInfo": place, "traceEvents": events})
    check_both_forms("t")


@pytest.mark.parametrize("seed", range(2))
def test_of_random_messages(seed):
    traced(3, program("random_messages"), seed, 200, options=["--keep-spool"])
    check_both_forms(SPOOL)
