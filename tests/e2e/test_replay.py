"""Savings, findings and phases, on programs that a simple simulator plays."""

import random

import pytest

from support.jobs import rankweave
from support.simulator import allreduce, collective, play, receive, send, work, write
from support.synthetic import report_on

MEMBERS = "RANKWEAVE_PRIVATE_MEMBERS"


def random_program(seed):
    """Whatever is in one order on all ranks cannot deadlock, since sends are eager."""
    chance = random.Random(seed)
    ranks = chance.randint(2, 7)
    program = [[] for _ in range(ranks)]
    for _ in range(60):
        for steps in program:
            steps.append(
                work(chance.choice("abc"), chance.choice([5, 20, 90]) * chance.random() + 1)
            )
        name = chance.choice(["Send"] * 4 + ["Allreduce", "Bcast", "Reduce"])
        first, second = chance.sample(range(ranks), 2)
        if name == "Send":
            program[first].append(send(second))
            program[second].append(receive(first))
        else:
            for steps in program:
                steps.append(collective(name, root=first))
    return program


def scaled(program, region, factor, ranks=None):
    return [
        [
            work(step.name, step.length * factor)
            if step.kind == "work" and region in ("*", step.name) and rank in (ranks or [rank])
            else step
            for step in steps
        ]
        for rank, steps in enumerate(program)
    ]


@pytest.mark.parametrize("seed", range(8))
def test_a_what_if_gives_the_length_of_the_changed_program(seed):
    program = random_program(seed)
    wanted = {
        "*=1": play(program),
        "a=0.5": play(scaled(program, "a", 0.5)),
        "b=3": play(scaled(program, "b", 3)),
        "*@1=0.25": play(scaled(program, "*", 0.25, [1])),
        "c@0-1=0": play(scaled(program, "c", 0, [0, 1])),
        "transfer=0": play(program, transfer=0),
        "transfer=10": play(program, transfer=10),
    }
    options = [word for change in wanted for word in ("--what-if", change)]
    report = report_on(write(program), *options)
    assert report["what_if"][0]["elapsed_ns"] == report["elapsed_ns"]
    assert {row["change"]: row["elapsed_ns"] / 1000 for row in report["what_if"]} == pytest.approx(
        wanted, rel=0.002
    )
    efficiency = report["efficiency"]
    assert efficiency["transfer"] == pytest.approx(wanted["transfer=0"] / wanted["*=1"], rel=0.002)
    assert efficiency["serialisation"] * efficiency["transfer"] == pytest.approx(
        efficiency["communication"]
    )
    for members in 1, 3:
        assert report_on("t.json", *options, env={MEMBERS: members}) == report


def loop(length, ranks=4, steps=20, name="solve", meeting=allreduce):
    return [
        [part for step in range(steps) for part in (work(name, length(rank, step)), meeting())]
        for rank in range(ranks)
    ]


def joined(*programs):
    return [[step for steps in parts for step in steps] for parts in zip(*programs, strict=True)]


def pipeline(length, ranks=4, batches=12):
    return [
        [
            part
            for batch in range(batches)
            for part in [receive(rank - 1)] * (rank > 0)
            + [work(None, length(rank, batch))]
            + [send(rank + 1)] * (rank < ranks - 1)
        ]
        for rank in range(ranks)
    ]


def ring(length, ranks=6, steps=24):
    return [
        [
            part
            for step in range(steps)
            for part in (
                work("solve", length(rank, step)),
                *(send((rank + side) % ranks) for side in (1, -1)),
                *(receive((rank + side) % ranks) for side in (1, -1)),
            )
        ]
        for rank in range(ranks)
    ]


def stages_of_pairs(length, in_flight, ending, stages=3, batches=4, steps=6):
    """Each stage is two ranks that reduce after all work. Backward work takes twice as long."""

    def passes(rank, step):
        stage, pair = rank // 2, (rank & ~1, rank | 1)
        ahead = in_flight(stages - stage, batches)
        order = [1] * ahead + [-1, 1] * (batches - ahead) + [-1] * ahead
        for way in order:
            if 0 <= stage - way < stages:
                yield receive(rank - 2 * way)
            yield work("forward" if way > 0 else "backward", length(rank, step) * (1 + (way < 0)))
            yield collective("Allreduce", members=pair)
            if 0 <= stage + way < stages:
                yield send(rank + 2 * way)
        yield from ending

    return [[p for step in range(steps) for p in passes(rank, step)] for rank in range(2 * stages)]


def found(report):
    return [(finding["culprit_ranks"], finding["region"]) for finding in report["findings"]]


def jitter(rank, step):
    return 100 * random.Random(1000 * rank + step).uniform(0.97, 1.03)


@pytest.mark.parametrize(
    ("shape", "extra", "culprits"),
    [
        (loop, lambda r, s: 200 * (r == 2), [2]),
        (loop, lambda r, s: 500 * (r == 2 and s % 5 == 0), [2]),
        (loop, lambda r, s: 10 * s * (r == 1), [1]),
        (loop, lambda r, s: (0, 60, 0, 200)[r], [1, 3]),
        (loop, lambda r, s: 200 * (r == (1 if s < 10 else 3)), [1, 3]),
        (ring, lambda r, s: 150 * (r == 4), [4]),
        (ring, lambda r, s: 600 * (r == 4 and s % 6 == 2), [4]),
        (ring, lambda r, s: 150 * (r == (0 if s < 12 else 3)), [0, 3]),
        (pipeline, lambda r, s: 150 * (r == 0), [0]),
        (pipeline, lambda r, s: 150 * (r == 2), [2]),
        (pipeline, lambda r, s: 600 * (r == 3 and s % 3 == 0), [3]),
    ],
)
def test_the_saving_is_that_of_the_mended_program(shape, extra, culprits):
    program = shape(lambda r, s: jitter(r, s) + extra(r, s))
    verdict = report_on(write(program))["verdict"]
    assert verdict["culprit_ranks"] == culprits
    assert verdict["saving"] == pytest.approx(1 - play(shape(jitter)) / play(program), abs=0.02)


@pytest.mark.parametrize("in_flight", [min, max], ids=["1F1B", "GPipe"])
@pytest.mark.parametrize("ending", [[], [allreduce()]], ids=["apart", "meeting"])
@pytest.mark.parametrize("slow", [[], [0], [3], [4, 5]], ids=str)
def test_stages_make_the_same_calls_in_orders_of_their_own(in_flight, ending, slow):
    program = stages_of_pairs(lambda r, s: jitter(r, s) + 100 * (r in slow), in_flight, ending)
    verdict = report_on(write(program))["verdict"]
    assert verdict["culprit_ranks"] == slow
    if slow:
        mended = play(stages_of_pairs(jitter, in_flight, ending))
        assert verdict["saving"] == pytest.approx(1 - mended / play(program), abs=0.02)


@pytest.mark.parametrize("ranks", [2, 3, 4, 8, 16])
@pytest.mark.parametrize("seed", range(3))
def test_a_straggler_by_chance_is_no_culprit(ranks, seed):
    stragglers = random.Random(seed).choices(range(ranks), k=30)
    program = loop(lambda r, s: jitter(r, s) + 200 * (r == stragglers[s]), ranks, 30)
    verdict = report_on(write(program))["verdict"]
    assert (verdict["kind"], verdict["culprit_ranks"]) == ("changing", [])
    assert verdict["saving"] == pytest.approx(2 / 3, abs=0.02)
    assert verdict["rebalanced_saving"] == pytest.approx(2 / 3 * (1 - 1 / ranks), abs=0.02)


def test_work_that_moves_saves_less_than_work_that_vanishes():
    verdict = report_on(write(loop(lambda r, s: (850, 150)[r], ranks=2)))["verdict"]
    assert [verdict["saving"], verdict["rebalanced_saving"]] == pytest.approx(
        [0.82, 0.41], abs=0.01
    )


def test_one_underloaded_rank():
    verdict = report_on(write(loop(lambda r, s: 100 if r == 3 else 500)))["verdict"]
    assert verdict["text"].startswith("rank 3 on node is underloaded: ranks 0-2 on node have 5.0")
    assert verdict["rebalanced_saving"] == pytest.approx(0.2, abs=0.01)


def test_a_bubble_is_nobodys_fault():
    verdict = report_on(write(pipeline(jitter, batches=6)))["verdict"]
    assert verdict["kind"] == "dependency" and "bubble" in verdict["text"]
    assert verdict["rebalanced_saving"] < 0.02


def test_two_phases_are_two_findings_on_the_traces_time_axis():
    first = loop(lambda r, s: 100 + 400 * (r == 1), name="assemble")
    second = loop(lambda r, s: 100 + 200 * (r == 3), steps=10)
    report = report_on(write(joined(first, second)))
    assert found(report) == [([1], "assemble"), ([3], "solve")]
    savings = [finding["saving"] for finding in report["findings"]]
    assert savings == pytest.approx([8 / 13, 2 / 13], abs=0.01)
    assert report["verdict"]["saving"] == pytest.approx(10 / 13, abs=0.01)
    border = report["start_ns"] + 1000 * play(first)
    assert report["findings"][0]["to_ns"] == pytest.approx(border, abs=3000)
    assert report["findings"][1]["from_ns"] == pytest.approx(border, abs=3000)
    assert [(p["region"], p["iterations"]) for p in report["phases"]] == [
        ("assemble", 20),
        ("solve", 10),
    ]
    later = report_on("t.json", "--from", f"{report['findings'][1]['from_ns']}ns")
    assert found(later) == [([3], "solve")]
    assert later["verdict"]["saving"] == pytest.approx(2 / 3, abs=0.01)
    assert later["start_ns"] == report["findings"][1]["from_ns"]


@pytest.mark.parametrize("reader", [0, None])
def test_a_long_set_up_does_not_hide_the_steady_state(reader):
    set_up = loop(lambda r, s: 500_000 if reader in (r, None) else 1, steps=1, name="read")
    report = report_on(write(joined(set_up, loop(lambda r, s: 100 + 200 * (r == 2)))))
    assert found(report) == [([0], "read")] * (reader == 0) + [([2], "solve")]


def test_culprits_that_hide_each_other_are_both_found():
    program = [
        [
            part
            for _ in range(20)
            for part in (
                work("pack", 50 + 200 * (rank == 1)),
                work("solve", 50 + 200 * (rank == 4)),
                allreduce(),
            )
        ]
        for rank in range(6)
    ]
    report = report_on(write(program))
    assert sorted(found(report)) == [([1], "pack"), ([4], "solve")]
    assert all("once those are mended" in finding["text"] for finding in report["findings"])


def test_a_saving_beside_a_region_is_that_regions():
    pack = loop(lambda r, s: 10 + 120 * r, ranks=2, steps=1, name="pack")
    solve = loop(lambda r, s: 10 + 400 * r, ranks=2, steps=1)
    report = report_on(write(joined(*[pack, solve] * 20)))
    assert found(report) == [([1], "solve"), ([1], "pack")]
    savings = [finding["saving"] for finding in report["findings"]]
    assert savings == pytest.approx([400 / 542, 120 / 542], abs=0.01)


@pytest.mark.parametrize("slow", [None, 1])
def test_replicas_are_judged_each_by_itself(slow):
    program = [
        [
            part
            for _ in range(20)
            for part in (
                work("solve", (900 if rank > 2 else 100) + 200 * (rank == slow)),
                collective("Allreduce", members=(3, 4, 5) if rank > 2 else (0, 1, 2)),
            )
        ]
        + [allreduce()]
        for rank in range(6)
    ]
    verdict = report_on(write(program))["verdict"]
    assert verdict["culprit_ranks"] == [slow] * bool(slow) and "2 independent" in verdict["text"]
    assert verdict["kind"] == ("rank" if slow else "balanced")
    assert verdict["saving"] == (pytest.approx(2 / 3, abs=0.01) if slow else None)
    for members in 1, 4:
        assert report_on("t.json", env={MEMBERS: members})["verdict"] == verdict


def test_a_part_keeps_the_waits_that_it_clips():
    trace = write(loop(lambda r, s: 100 + 900 * (r == 2), steps=3))
    start = report_on(trace)["start_ns"]
    period = ["--from", f"{start + 300_000}ns", "--to", f"{start + 800_000}ns"]
    rankweave("merge", trace, *period, "-o", "piece.json")
    for report in report_on(trace, *period), report_on("piece.json"):
        assert [rank["wait_ns"] / 1000 for rank in report["ranks"]] == pytest.approx(
            [500, 500, 0, 500], abs=0.1
        )
        assert report["ranks"][2]["caused_wait_ns"] == pytest.approx(1_500_000, abs=100)


def test_frames_are_iterations_where_nothing_is_annotated():
    trace = write(loop(lambda r, s: 100 + 200 * (r == (1 if s < 10 else 3))))
    for frames, culprit, length in ("3", 1, 301), ("12-15", 3, 4 * 301):
        report = report_on(trace, "--frame", frames)
        assert report["verdict"]["culprit_ranks"] == [culprit]
        assert report["elapsed_ns"] == pytest.approx(1000 * length, abs=100)
    assert "no iteration 20" in rankweave("report", trace, "--frame", "20", status=1).stderr


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--what-if", "solve"], 2, "REGION[@RANKS]=FACTOR"),
        (["--what-if", "solve=-1"], 2, "from 0 to 1000"),
        (["--what-if", "slove=0.5"], 1, "'slove=0.5' names no region"),
        (["--what-if", "solve@9=0.5"], 1, "names no region"),
        (["--frame", "5-2"], 2, "such as 3-7"),
        (["--from", "1h"], 1, "none of the run"),
        (["--from", "2ms", "--to", "1ms"], 1, "none of the run"),
    ],
)
def test_bad_options_name_their_cause(options, status, cause):
    assert cause in rankweave("report", write(loop(jitter)), *options, status=status).stderr
