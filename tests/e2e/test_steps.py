"""A step has one number: in the report, in its `--frame`, and in queries."""

import json

import pytest

from support.foreign import real_traces, span, write
from support.jobs import rankweave
from support.queries import table

US = 1000
LENGTHS = [100, 120, 300, 110]


def step(kind, number, start, length):
    if kind == "frame":
        return span("frame", start, length, tid=9, cat="frame", index=number)
    name = {
        "pytorch": f"ProfilerStep#{number}",
        "span": "step",
        "sglang": f"step[{'DECODE' if number else 'EXTEND'} bs={number + 1}]",
        "vllm": f"execute_context_0(0)_generation_{number}({number})",
    }[kind]
    return span(name, start, length, cat="user_annotation")


def stepping(kind, first, lengths=LENGTHS, start=0):
    events = []
    for number, length in enumerate(lengths, first):
        events += [step(kind, number, start, length), span("work", start + 10, length - 20)]
        start += length
    return events


def write_ranks(*ranks):
    for rank, events in enumerate(ranks):
        place = {"rank": rank, "world_size": len(ranks)}
        write(f"t/{rank}.json", {"distributedInfo": place, "traceEvents": events})
    return "t"


def steps_of(*arguments):
    steps = json.loads(rankweave("report", *arguments, "--json").stdout)["steps"]
    return steps["name"], steps["count"], steps["max_ns"] // US, steps["slowest"]


@pytest.mark.parametrize(
    ("kind", "name", "first"),
    [
        ("pytorch", "ProfilerStep", 4),
        ("frame", "frame", 50),
        ("span", "step", 0),
        ("sglang", "step", 0),
        ("vllm", "execute", 0),
    ],
)
def test_one_number_everywhere(kind, name, first):
    write_ranks(stepping(kind, first), stepping(kind, first))
    slowest = first + 2
    assert steps_of("t") == (name, 4, 300, slowest)
    assert steps_of("t", "--frame", slowest) == (name, 1, 300, slowest)
    rows = table("name index duration_ns", "frame-times", "t", "--frame", slowest)
    assert rows == [(name, slowest, 300 * US)] * 2
    work = ("zones", "t", "--name", "work")
    assert table("total_ns", *work, "--frame", f"{first + 1}-{slowest}") == [(760 * US,)]
    assert table("frame total_ns", *work, "--by", "frame", "--sort", "frame") == [
        (number, 2 * (length - 20) * US) for number, length in enumerate(LENGTHS, first)
    ]


def test_the_slowest_step_of_a_real_job():
    folder = real_traces().parent / "cases" / "pytorch" / "gloo_ddp_slow_loader_rank2"
    assert steps_of(folder) == ("ProfilerStep", 5, 94_866, 6)
    assert max(table("duration_ns", "frame-times", folder, "--frame", 6)) == (94_866_830,)


def test_captures_that_begin_at_different_steps():
    write_ranks(stepping("pytorch", 3), stepping("pytorch", 5, [310, 110, 90], start=220))
    assert steps_of("t") == ("ProfilerStep", 5, 310, 5)


def test_only_the_best_kind_and_the_outermost_count():
    inner = [step("span", 0, 20, 5), step("sglang", 0, 30, 5)]
    write_ranks(stepping("span", 0) + inner, stepping("sglang", 0, [999]))
    assert steps_of("t") == ("step", 4, 300, 2)
    assert table("rank index", "frame-times", "t") == [(0, number) for number in range(4)]


def test_by_frame_outside_steps_and_without_any():
    write("t.json", [*stepping("pytorch", 1, [100]), span("work", 100, 7)])
    assert table("frame total_ns", "zones", "t.json", "--name", "work", "--by", "frame") == [
        (1, 80 * US),
        (None, 7 * US),
    ]
    write("u.json", [span("work", 0, 7)])
    assert "no frames" in rankweave("query", "zones", "u.json", "--by", "frame", status=1).stderr


def test_a_fused_kernel_is_compute_whatever_it_is_named_after():
    def verdict(name):
        ranks = [[] for _ in range(4)]
        for start in range(0, 40 * 1520, 1520):
            for rank, events in enumerate(ranks):
                length = 1500 if rank == 1 else 1000
                events.append(span(name, start, length, 0, 7, "kernel"))
                rest = (start + length, 1520 - length)
                events.append(span("sglang::cross_device_reduce_1stage", *rest, 0, 7, "kernel"))
        report = json.loads(rankweave("report", write_ranks(*ranks), "--json").stdout)
        return report["verdict"]["culprit_ranks"], report["compute_ns"]

    fused = verdict("triton_red_fused__to_copy_add_all_reduce_mean_mul_pow_rsqrt_0")
    assert fused == verdict("gemm") and fused[0] == [1]
