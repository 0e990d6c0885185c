"""What `diff` takes for the same zone, and what it refuses to take for time saved."""

import json

import pytest

from support.foreign import span, write
from support.jobs import rankweave


def rows_of(*arguments, status=0):
    return json.loads(rankweave("diff", *arguments, "--json", status=status).stdout)


@pytest.mark.parametrize(
    ("template", "steady"),
    [
        (
            "<built-in method run of Engine object at 0x7f{}>",
            "<built-in method run of Engine object>",
        ),
        ("torch/nn/module.py(15{}): forward", "torch/nn/module.py: forward"),
        ("<eval_with_key>.3(1{}): forward", "<eval_with_key>.3: forward"),
        ("<frozen importlib._bootstrap>({}): load", "<frozen importlib._bootstrap>: load"),
        ("solve (solver.c:3{}:5)", "solve (solver.c)"),
        ("copy of 0x7f12345678a{}", "copy of 0x"),
        ("layer({}): forward", None),
        ("opcode 0x1{}", None),
        ("cuda:{}", None),
        ("kernel<float>({})", None),
    ],
)
def test_addresses_and_line_numbers(template, steady):
    sides = [write(f"{n}.json", [span(template.format(n), 0, 50)]) for n in (1, 2)]
    rows = rows_of(*sides, "--max-increase", 1000, status=int(not steady))
    assert [row["name"] for row in rows] == (
        [steady] if steady else [template.format(n) for n in (1, 2)]
    )
    if steady:
        assert (
            rows_of(*sides, "--name", steady, "--max-increase", f"{template.format(1)}=0") == rows
        )


def job(folder, ranks, world_size=None, names=("step", "layer 1", "layer 2")):
    for rank in ranks:
        trace = {"traceEvents": [span(name, 100 * i, 50) for i, name in enumerate(names)]}
        place = {"rank": rank} | ({"world_size": world_size} if world_size else {})
        write(f"{folder}/rank{rank}.json", {"distributedInfo": place} | trace)
    return folder


@pytest.mark.parametrize(
    ("a", "b", "options", "lacking"),
    [
        (([0, 1, 2, 3], 4), ([0, 1, 2], 4), "", "B"),
        (([0, 1, 2, 3], None), ([0, 1, 2], None), "", "B"),
        (([0, 1, 2], 4), ([0, 1, 3], 4), "", "A"),
        (([0, 1], 2), ([0, 1, 2], 4), "--measure mean", "B"),
        (([0, 1, 2, 3], 4), ([0, 1], 2), "", None),
        (([0, 1], 128), ([0, 1], 128), "", None),
        (([0, 1, 2, 3], 4), ([0, 1, 2], 4), "--ranks 0-2", None),
        (([0, 1, 2, 3], 4), ([0, 1, 2], 4), "--layout dp=2,pp=2 --where pp=0", None),
        (([0, 1, 2, 3], 4), ([0, 1, 2], 4), "--a-ranks 0-1 --b-ranks 2-3", "B"),
    ],
)
def test_a_lost_rank(a, b, options, lacking):
    command = ("diff", job("a", *a), job("b", *b), *options.split())
    rankweave(*command)
    result = rankweave(*command, "--max-increase", 5, status=int(bool(lacking)))
    assert not lacking or f"side {lacking} lacks a part" in result.stderr


@pytest.mark.parametrize(
    ("options", "fails"),
    [
        (["--max-increase", "layer 2=5"], True),
        (["--max-increase", "layer 2=5", "--noise", "1ms"], True),
        (["--max-increase", "layer *=5"], True),
        (["--max-increase", "layer *=5", "--noise", "1ms"], False),
        (["--max-increase", "5", "--name", "layer *"], True),
        (["--max-increase", "5", "--from", "150us"], True),
        (["--max-increase", "step=5"], False),
        (["--max-increase", "5"], False),
    ],
)
def test_a_lost_zone(options, fails):
    sides = job("a", [0]), job("b", [0], names=["step", "layer 1"])
    result = rankweave("diff", *sides, *options, status=int(fails))
    assert ("cannot be checked" in result.stderr) == fails
