"""The verdict on a profiler's traces of pipelines, overlapped transfers and uneven captures."""

import itertools
import json
import random
from pathlib import Path

import pytest

from support.foreign import real_traces
from support.gpu_runs import collective, on_cpu, on_gpu, report, write_job
from support.jobs import rankweave

MESSAGES = "ncclDevKernel_SendRecv"


def culprits(*arguments):
    verdict = report(*arguments)["verdict"]
    return verdict["culprit_ranks"], verdict["region"]


def message(verb, start, end, lane, peer, detail):
    args = {"Collective name": verb} if detail != "nothing" else {}
    if detail in ("groups", "peers"):
        args["Process Group Name"] = f"pp{lane}"
    if detail == "peers":
        args["Dst Rank" if verb == "send" else "Src Rank"] = peer
    return on_gpu(MESSAGES, start, end, 21, **args)


def pipelines(cost, detail):
    """Two pipelines of four stages, whose stages reduce after each step. Also gives the length."""
    job, now = [[] for _ in range(8)], [0] * 8
    for _ in range(4):
        for rank in list(range(8)) * 12:
            if (sender := rank - 2) >= 0:
                end = max(now[rank], now[sender]) + 50
                job[sender].append(message("send", now[sender], end, rank % 2, rank, detail))
                job[rank].append(message("recv", now[rank], end, rank % 2, sender, detail))
                now[rank] = now[sender] = end
            job[rank].append(on_gpu("gemm", now[rank], now[rank] + cost(rank)))
            now[rank] += cost(rank)
        for group in ([rank, rank + 1] for rank in range(0, 8, 2)):
            end = max(now[rank] for rank in group) + 200
            for rank in group:
                job[rank].append(collective(now[rank], end, group))
                now[rank] = end
    return job, max(now)


@pytest.mark.parametrize("detail", ["peers", "groups", "verbs", "nothing"])
@pytest.mark.parametrize("slow", [[6, 7], [0], [3]], ids=str)
def test_a_slow_part_of_a_pipeline(slow, detail):
    job, length = pipelines(lambda rank: 20_000 if rank in slow else 10_000, detail)
    verdict = report(write_job(job), "--layout", "dp=2,pp=4")["verdict"]
    assert (verdict["culprit_ranks"], verdict["region"]) == (slow, "gemm")
    mended = pipelines(lambda _: 10_000, detail)[1]
    assert verdict["saving"] == pytest.approx(1 - mended / length, abs=0.03)
    assert ("inferred" in verdict["text"]) == (detail != "peers")


@pytest.mark.parametrize("detail", ["peers", "nothing"])
def test_the_size_of_the_team_changes_nothing(detail):
    folder = write_job(pipelines(lambda rank: 10_000 + 700 * rank, detail)[0])
    answers = [
        rankweave("report", folder, "--json", env={"RANKWEAVE_PRIVATE_MEMBERS": members}).stdout
        for members in (1, 2, 5)
    ]
    assert answers[0] == answers[1] == answers[2]


def test_the_overloaded_stage_of_a_production_job():
    """Its authors give 15% for sharing the work evenly."""
    result = report(real_traces() / "bytedance/last-stage-overloaded", "--layout", "dp=2,pp=4")
    assert (result["verdict"]["kind"], result["verdict"]["culprit_ranks"]) == ("group", [6, 7])
    assert result["verdict"]["rebalanced_saving"] == pytest.approx(0.15, abs=0.04)
    assert result["gpu"]["unmatched_kernels"] == 0


def tensor_parallel(slow=None, late=0, ranks=4, steps=40, has_steps=False, numbered=False):
    """By rank and step. The last rank starts late."""
    chance, job = random.Random(3), [[] for _ in range(ranks)]
    now = [0] * (ranks - 1) + [late]
    for step in range(steps):
        done = [
            now[rank] + 1000 + 500 * (rank == slow) + chance.randrange(20) for rank in range(ranks)
        ]
        end = max(done) + 20
        for rank in range(ranks):
            reduction = collective(done[rank], end)
            reduction["args"] |= {"Seq": step} if numbered else {}
            frame = [on_cpu(f"ProfilerStep#{step}", now[rank], end)] * has_steps
            job[rank].append([*frame, on_gpu("gemm", now[rank], done[rank]), reduction])
        now = [end] * ranks
    return job


def written(job):
    return write_job([[event for step in steps for event in step] for steps in job])


@pytest.mark.parametrize("has_steps", [False, True])
def test_a_profiler_that_starts_late_is_no_straggler(has_steps):
    healthy = written(tensor_parallel(late=30_000, has_steps=has_steps))
    assert report(healthy, "--max-saving", 10)["verdict"]["kind"] == "balanced"
    assert culprits(written(tensor_parallel(1, late=100_000, has_steps=has_steps))) == ([1], "gemm")


@pytest.mark.parametrize("how", [{}, {"has_steps": True}, {"numbered": True}], ids=str)
@pytest.mark.parametrize("skew_us", [0, 2500])
@pytest.mark.parametrize("kept", [slice(2, 40), slice(5, 40), slice(0, 30)], ids=str)
def test_captures_of_different_steps(how, skew_us, kept):
    first, second = tensor_parallel(1, ranks=2, **how)
    second = [[e | {"ts": e["ts"] + skew_us} for e in step] for step in second[kept]]
    folder = written([first[:38], second])
    summary = json.loads(rankweave("merge", folder, "-o", "out.rwv", "--json").stdout)
    assert summary["alignment"][1]["offset_ns"] == -1000 * skew_us
    verdict = report("out.rwv")["verdict"]
    assert (verdict["culprit_ranks"], verdict["region"]) == ([1], "gemm")
    assert verdict["saving"] == pytest.approx(0.32, abs=0.02)


@pytest.mark.parametrize("step", [0, 17, 39])
def test_a_capture_that_lacks_a_kernel(step):
    job = tensor_parallel(1)
    job[3][step].pop()
    result = report(written(job))
    assert (result["verdict"]["culprit_ranks"], result["gpu"]["matched_collectives"]) == ([1], 39)


def test_ends_that_differ_by_milliseconds_limit_only_the_smallest_wait():
    chance, job = random.Random(4), [[], []]
    for now in range(0, 2_000_000, 100_000):
        for rank, start in enumerate((40_000, 70_000)):
            job[rank] += [
                on_gpu("gemm", now + 1500 * rank, now + start + 1500 * rank),
                collective(
                    now + start + 1500 * rank, now + 95_000 + chance.randrange(5000), [0, 1]
                ),
            ]
    result = report(write_job(job))
    assert result["verdict"]["culprit_ranks"] == [1] and result["clock_error_ns"] > 1e6


def test_a_late_root_of_a_broadcast():
    job = [[], [], []]
    for now in range(0, 10_000, 1000):
        for rank, events in enumerate(job):
            start = now + (900 if rank == 0 else 300)
            events += [
                on_gpu("gemm", now, start),
                collective(start, now + 1000, [0, 1, 2], "ncclDevKernel_Broadcast"),
            ]
    result = report(write_job(job))
    assert result["verdict"]["culprit_ranks"] == [0] and result["wait_ns"] == 2 * 10 * 600_000


def buckets(layer_us):
    """The gradients of each of four layers are reduced beside the work on the next."""
    job, now = [[], []], 0
    for _ in range(8):
        free = now
        for layer in range(4):
            starts = [max(now + (layer + 1) * us, free) for us in layer_us]
            free = max(starts) + 400
            for rank, us in enumerate(layer_us):
                job[rank] += [
                    on_gpu("backward", now + layer * us, now + (layer + 1) * us),
                    collective(starts[rank], free, [0, 1]),
                ]
        for events in job:
            events.append(on_gpu("optimizer", free, free + 200))
        now = free + 200
    return job, now


def test_transfers_beside_the_work_cost_nothing_once_the_straggler_is_mended():
    job, length = buckets([1000, 2000])
    result = report(write_job(job))
    assert result["verdict"]["culprit_ranks"] == [1]
    assert result["verdict"]["saving"] == pytest.approx(
        1 - buckets([1000] * 2)[1] / length, abs=0.01
    )
    assert result["ranks"][0]["compute_ns"] == pytest.approx(8 * 4_200_000, rel=1e-4)


def test_a_bubble_is_nobodys_fault():
    job, free, now = [[] for _ in range(4)], [0] * 4, 0
    order = [0, 1, 2, 3, 3, 2, 1, 0] * 5
    for rank, peer in itertools.pairwise([*order, 0]):
        job[rank].append(on_gpu("gemm", now, now := now + 1000))
        if peer != rank:
            job[rank].append(message("send", now, now + 10, 0, peer, "peers"))
            job[peer].append(message("recv", free[peer], now + 10, 0, rank, "peers"))
            now = free[rank] = now + 10
    verdict = report(write_job(job))["verdict"]
    assert verdict["kind"] == "dependency" and "bubble" in verdict["text"]


@pytest.mark.parametrize("apart_us", [0, 10_000_000], ids=["replicas", "servers"])
def test_sglangs_groups_are_judged_each_by_itself(apart_us):
    for replica in range(2):
        job = tensor_parallel(1 if replica else None, ranks=2)
        job = [
            [[e | {"ts": e["ts"] + replica * apart_us} for e in step] for step in steps]
            for steps in job
        ]
        Path("in").mkdir(exist_ok=True)
        for rank, path in enumerate(sorted(Path(written(job)).iterdir())):
            path.rename(f"in/1.2-TP-{rank}-DP-{replica}.trace.json")
    verdict = report("in")["verdict"]
    assert verdict["culprit_ranks"] == [3] and verdict["saving"] == pytest.approx(0.32, abs=0.02)
