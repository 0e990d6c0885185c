"""The GPU part of the report, on traces small enough to work out by hand and on real ones."""

import random

import pytest

from support.foreign import real_traces
from support.gpu_runs import collective, on_cpu, on_gpu, report, steps_with_straggler, write_job
from support.jobs import rankweave

FIGURES = ("span_ns", "idle_ns", "compute_ns", "comm_ns", "overlap_ns")
# Holistic Trace Analysis gives these, in microseconds.
REAL_FIGURES = {
    "param/dlrm-8rank": [
        (13009, 6419, 1034, 5798, 261),
        (18749, 6428, 1246, 11336, 280),
        (11350, 7046, 1068, 3492, 275),
        (18853, 8145, 1240, 9774, 324),
        (16589, 8887, 1126, 6587, 37),
        (16392, 9121, 1041, 6251, 40),
        (11410, 7051, 1051, 3558, 269),
        (10967, 8308, 1059, 1746, 166),
    ],
    "hta/sampled-2rank": [
        (1222847, 675191, 210320, 396199, 59216),
        (1231186, 651136, 271973, 379053, 75530),
    ],
}


def figures(result, keys=FIGURES):
    return [tuple(rank["gpu"][key] / 1000 for key in keys) for rank in result["ranks"]]


def column(rows, key):
    return [row[key] / 1000 if key.endswith("_ns") else row[key] for row in rows]


def causes(result):
    return {
        (cause["rank"], cause["region"]): (cause["caused_wait_ns"], cause["knock_on_ns"])
        for cause in result["causes"]
    }


def kernel_types(result):
    return {"+".join(t["classes"]): t["time_ns"] / 1000 for t in result["gpu"]["kernel_types"]}


@pytest.mark.parametrize("name", REAL_FIGURES)
def test_real_figures_hold_merged_or_not(name):
    direct = report(real_traces() / name)
    assert figures(direct) == REAL_FIGURES[name]
    for merged in ("out.json", "out.pftrace", "out.rwv"):
        rankweave("merge", real_traces() / name, "-o", merged)
        result = report(merged)
        assert figures(result) == REAL_FIGURES[name]
        assert (result["gpu"], causes(result)) == (direct["gpu"], causes(direct))


def test_real_stragglers_are_named_but_not_for_a_late_profiler():
    result = report(real_traces() / "param/dlrm-8rank")
    assert result["verdict"]["culprit_ranks"] == [4, 5]
    assert {cause["rank"] for cause in result["causes"][:2]} == {4, 5}
    collectives = result["gpu"]["collectives"]
    assert column(collectives, "last_rank") == [7, 7, 7, 7, 7, 5, 5, 4]
    spreads = [7624, 1101, 168, 125, 223, 534, 584, 885]
    assert column(collectives, "start_spread_ns") == pytest.approx(spreads, abs=5)
    assert kernel_types(result) == {
        "communication": 46880,
        "compute": 7213,
        "compute+communication": 1652,
        "memory": 159,
        "communication+memory": 10,
    }


def test_conflicting_collectives_blame_nobody():
    result = report(real_traces() / "hta/sampled-2rank")
    assert (result["verdict"]["kind"], result["causes"], result["wait_ns"]) == ("unknown", [], None)
    assert result["gpu"]["unmatched_kernels"] == 20
    assert "before they begin" in result["gpu"]["unmatched_reason"]


def test_times_equal_a_count_of_microseconds():
    generator = random.Random(1)
    kinds = [("gemm", "kernel"), ("ncclKernel_Broadcast", "kernel"), ("Memcpy HtoD", "gpu_memcpy")]
    job, expected = [], []
    for _ in range(12):
        events = [on_gpu("ncclKernel", 0, 400, cat=c) for c in ("gpu_user_annotation", "cuda_sync")]
        compute, comm, memory = sets = set(), set(), set()
        for _ in range(20):
            kind, start = generator.randrange(3), generator.randrange(300)
            end = start + generator.randrange(1, 30)
            events.append(on_gpu(kinds[kind][0], start, end, kind % 2, kinds[kind][1]))
            sets[kind].update(range(start, end))
        busy = compute | comm | memory
        span = max(busy) + 1 - min(busy)
        job.append(events)
        expected.append(
            (span, span - len(busy), *map(len, (compute, comm, compute & comm, memory)))
        )
    assert figures(report(write_job(job)), (*FIGURES, "memory_ns")) == expected


def test_slow_kernel_is_the_cause():
    job = steps_with_straggler(4, 2)
    result = report(write_job([*job, [on_cpu("loading", 0, 3000)]]))
    assert result["ranks"][4]["gpu"] is None
    assert causes(result) == {(2, "gemm"): (3 * 4 * 600_000, 0)}
    assert (result["verdict"]["culprit_ranks"], result["verdict"]["region"]) == ([2], "gemm")
    assert column(result["ranks"], "wait_ns") == [2400, 2400, 0, 2400, 0]
    assert column(result["ranks"], "transfer_ns") == [200, 200, 200, 200, 0]
    assert [rank["gpu"]["last_arrivals"] for rank in result["ranks"][:4]] == [0, 0, 4, 0]
    gemm = {"name": "gemm", "class": "compute", "count": 16, "total_ns": 4e6, "max_ns": 7e5}
    assert result["gpu"]["kernels"][1] == gemm


def test_idle_gpu_is_explained_by_the_cpu():
    job = [[], []]
    for now in range(0, 4000, 1000):
        job[0] += [on_gpu("gemm", now, now + 300), collective(now + 300, now + 1000)]
        job[1] += [
            on_cpu(f"ProfilerStep#{now}", now, now + 1000),
            on_cpu("load batch", now, now + 400),
            on_cpu("aten::stack", now + 100, now + 200, "cpu_op"),
            on_cpu("aten::to", now + 400, now + 550, "cpu_op"),
            on_cpu("aten::copy_", now + 410, now + 500, "cpu_op"),
            on_gpu("gemm", now + 600, now + 900),
            collective(now + 900, now + 1000),
        ]
    assert causes(report(write_job(job))) == {
        (1, "load batch (GPU idle)"): (1_600_000, 0),
        (1, "aten::to (GPU idle)"): (600_000, 0),
        (1, "GPU idle"): (200_000, 0),
    }


def test_blame_passes_through_a_rank_that_waited_in_another_group():
    job = [[], [], [], []]
    for now in range(0, 4000, 1000):
        for rank, events in enumerate(job):
            first, second = [[0, 1], [2, 3]][rank // 2], [[0, 2], [1, 3]][rank % 2]
            arrival, end = now + (600 if rank == 0 else 100), now + (650 if rank < 2 else 150)
            events += [
                on_gpu("attention", now, arrival),
                collective(arrival, end, first),
                on_gpu("mlp", end, end + 300),
                collective(end + 300, now + 1000, second),
            ]
    result = report(write_job(job))
    assert [rank["gpu"]["last_arrivals"] for rank in result["ranks"]] == [8, 4, 0, 0]
    assert causes(result) == {(0, "attention"): (6_000_000, 2_000_000)}


def test_waits_on_two_streams_count_once():
    job = steps_with_straggler(2, 1)
    for now in range(0, 3000, 750):
        for rank, start in enumerate((300, 720)):
            job[rank].append(collective(now + start, now + 750, name="ncclAllGather", stream=21))
    assert column(report(write_job(job))["ranks"], "wait_ns") == [4 * 620, 0]


def test_lateness_within_the_clock_error_is_no_wait():
    job = [[], []]
    for step, jitter in enumerate((-40, 0, 40, 0, 30)):
        now = 1000 * step
        job[0] += [on_gpu("gemm", now, now + 500), collective(now + 500, now + 900)]
        job[1] += [on_gpu("gemm", now, now + 520), collective(now + 520, now + 900 + jitter)]
    result = report(write_job(job))
    assert (result["clock_error_ns"], result["wait_ns"]) == (40_000, 0)
    assert column(result["gpu"]["collectives"], "last_rank") == [None] * 5


def test_unnamed_groups_come_from_the_layout_or_the_times():
    later = [[e | {"ts": e["ts"] + 375} for e in events] for events in steps_with_straggler(2, 0)]
    job = [*steps_with_straggler(2, 1), *later]
    rankweave("merge", write_job(job), "--align", "none", "-o", "out.rwv")
    for layout in [], ["--layout", "tp=2,dp=2"]:
        result = report("out.rwv", *layout)
        assert set(causes(result)) == {(1, "gemm"), (2, "gemm")}
        assert result["gpu"]["unmatched_kernels"] == 0 and "inferred" in result["verdict"]["text"]


def test_patterns_extend_what_is_communication():
    expected = {
        "ncclDevKernel_SendRecv": "communication",
        "void multimem_all_reduce_kernel<float>()": "communication",
        "void dpsk::ep::internode::dispatch<8>()": "communication",
        "void at::native::reduce_kernel<512>()": "compute",
        "void my::Exchange<4>(int)": "communication",
        "ring_a_b_send": "communication",
        "string_a_send": "compute",
        "ring_receive": "compute",
        "Memset (Device)": "memory",
    }
    job = [[on_gpu(name, 10 * i, 10 * i + 5) for i, name in enumerate(expected)]]
    result = report(write_job(job), "--communication", "exchange<", "--communication", "^ring*send")
    assert {kernel["name"]: kernel["class"] for kernel in result["gpu"]["kernels"]} == expected


def test_own_collective_gives_blame_once_it_is_named():
    folder = write_job(steps_with_straggler(3, 1, reduction="swap", steps=120))
    assert report(folder)["causes"] == []
    result = report(folder, "--communication", "swap")
    assert causes(result) == {(1, "gemm"): (2 * 120 * 600_000, 0)}
    assert (result["gpu"]["matched_collectives"], len(result["gpu"]["collectives"])) == (120, 100)


def test_text_is_short_and_cannot_command_a_terminal():
    job = steps_with_straggler(4, 2, kernel="void \x1b[2J" + "é" * 500)
    text = rankweave("report", write_job(job)).stdout
    assert "rank 2 is the last to arrive 4 times in 4 collectives" in text
    assert "compute 33%, communication 67% (0% of it overlapped)" in text
    assert "\x1b" not in text and "\ufffd" not in text and "é" * 40 not in text
