"""Operators, idle GPUs, collectives and memory, on traces that can be worked out by hand."""

import json

import pytest

from support.foreign import span, write
from support.jobs import rankweave
from support.queries import query, table

US = 1000
REASONS = "cpu_wait_ns stream_wait_ns between_kernels_ns other_idle_ns"


def inputs(shapes, types=None):
    return {"Input Dims": shapes, "Input type": types or ["float"] * len(shapes)}


def launch(number, start, length=5, name="cudaLaunchKernel", cat="cuda_runtime", **args):
    return span(name, start, length, cat=cat, correlation=number, **args)


def kernel(number, start, length, stream=7, name="gemm", cat="kernel", device=0, **args):
    place = {"device": device, "stream": stream}
    return span(name, start, length, device, stream, cat, correlation=number, **place, **args)


def annotation(name, start, length, **args):
    return span(name, start, length, cat="user_annotation", **args)


def microseconds(columns, *arguments):
    return [
        tuple(
            value / US if column.endswith("_ns") and value else value
            for column, value in zip(columns.split(), row, strict=True)
        )
        for row in table(columns, *arguments)
    ]


def two_steps(large=300):
    return [
        annotation("ProfilerStep#4", 0, 100),
        span("aten::linear", 1, 40, **inputs([[8, 4]])),
        span("aten::mm", 2, 30, **inputs([[8, 4], [4, 2]])),
        launch(1, 3),
        launch(2, 10, name="cudaMemsetAsync"),
        launch(3, 34),
        kernel(1, 20, 10),
        kernel(2, 30, 2, name="Memset (Device)", cat="gpu_memset"),
        kernel(3, 150, 7, name="bias"),
        annotation("ProfilerStep#5", 100, 100),
        span("aten::mm", 102, 20, **inputs([[8, 4], [4, 2]])),
        launch(4, 103, name="cuLaunchKernel", cat="cuda_driver"),
        kernel(4, 160, 20),
        span("aten::mm", 130, 20, **inputs([[64, 4], [4, 2]])),
        launch(5, 131),
        kernel(5, 180, large),
        span("aten::view", 160, 5, **inputs([[8]])),
        launch(6, 170, name="hipGraphLaunch"),
        *(kernel(6, 900 + 10 * i, 5) for i in range(3)),
        kernel(99, 1000, 1),
    ]


def test_operators():
    write("t.json", two_steps())
    assert microseconds("name shapes count kernels total_ns max_ns", "operators", "t.json") == [
        ("aten::mm", "[[64,4],[4,2]]", 1, 1, 300, 300),
        ("aten::mm", "[[8,4],[4,2]]", 2, 3, 32, 20),
        ("hipGraphLaunch", None, 1, 3, 15, 15),
        ("aten::linear", "[[8,4]]", 1, 1, 7, 7),
        ("(launch not recorded)", None, 1, 1, 1, 1),
    ]
    options = ("--no-shapes", "--name", "aten::*", "--by", "frame")
    assert microseconds("frame name types total_ns", "operators", "t.json", *options) == [
        (5, "aten::mm", None, 320),
        (4, "aten::mm", None, 12),
        (4, "aten::linear", None, 7),
    ]
    assert table("operator", "launches", "t.json", "--name", "bias") == [("aten::linear",)]
    assert "for operators" in rankweave("query", "zones", "t.json", "--no-shapes", status=2).stderr


@pytest.mark.parametrize(
    "events",
    [
        pytest.param(
            [
                span("aten::mm", 0, 20, cat="Operator", **{"Input dims": [[2, 3]]}),
                launch(1, 2, cat="Runtime"),
                kernel(1, 30, 9, cat="Kernel"),
            ],
            id="of 2021",
        ),
        pytest.param(
            [
                span("aten::mm", 0, 20, **inputs([[2, 3]]), **{"External id": 8}),
                kernel(1, 30, 9, **{"External id": 8}),
            ],
            id="without its launch",
        ),
        pytest.param(
            [
                span("f", 0, 10_000, cat="python_function"),
                span("aten::mm", 5000, 10_000, **inputs([[2, 3]]), **{"External id": 8}),
                launch(1, 6000),
                kernel(1, 7000, 9, **{"External id": 8}),
            ],
            id="that overlaps a function",
        ),
        pytest.param(
            [
                span("aten::mm", 0, 20, **inputs([[2, 3]]), **{"External id": 8}),
                span("aten::add", 0, 20, tid=2, **{"External id": 1}),
                launch(1, 2),
                kernel(1, 30, 9, **{"External id": 1}),
            ],
            id="whose id is the correlation",
        ),
        pytest.param(
            [
                span("aten::add", 0, 20),
                launch(1, 2),
                span("aten::mm", 100, 20, **inputs([[2, 3]])),
                launch(1, 102),
                kernel(1, 130, 9),
            ],
            id="whose correlation repeats",
        ),
    ],
)
def test_the_operator_of_a_kernel(events):
    assert microseconds("name shapes total_ns", "operators", write("t.json", events)) == [
        ("aten::mm", "[[2,3]]", 9)
    ]


def test_diff_of_operators():
    sides = write("a.json", two_steps()), write("b.json", two_steps(330))
    result = rankweave("diff", *sides, "--operators", "--max-increase", 9.5, "--json", status=1)
    first, *others = json.loads(result.stdout)
    assert (first["name"], first["shapes"]) == ("aten::mm", "[[64,4],[4,2]]")
    assert (first["change_percent"], first["types"]) == (10, "[float,float]")
    assert [row["change_ns"] for row in others] == [0] * 4
    assert "'aten::mm' with the shapes [[64,4],[4,2]] rose by 10.0%" in result.stderr
    rankweave("diff", *sides, "--operators", "--no-shapes", "--max-increase", 9.5)


def idle_gpu():
    return [
        *(launch(number, 10 * number - 10) for number in (1, 2, 3)),
        kernel(1, 30, 100),
        kernel(2, 132, 68),
        kernel(3, 40, 10, stream=20),
        # The CPU comes late, and then gives both streams their work at once.
        launch(4, 495),
        launch(5, 595),
        kernel(4, 504, 496),
        kernel(5, 1003, 97, stream=20),
        # This copy's call blocks from the start, and nothing explains its wait.
        launch(6, 610, 700, name="cudaMemcpy"),
        kernel(6, 1300, 5, name="Memcpy DtoH", cat="gpu_memcpy"),
    ]


def test_why_a_gpu_is_idle():
    write("t.json", idle_gpu())
    assert microseconds(f"stream busy_ns idle_ns {REASONS}", "stream-idle", "t.json") == [
        (7, 669, 606, 304, 0, 2, 300),
        (20, 107, 953, 550, 403, 0, 0),
    ]
    assert microseconds(f"device busy_ns idle_ns {REASONS}", "gpu-idle", "t.json") == [
        (0, 766, 509, 304, 3, 2, 200)
    ]
    assert microseconds("start_ns launch_delay_ns queue_depth", "launches", "t.json") == [
        (30, 25, 1),
        (40, 15, 1),
        (132, 117, 2),
        (504, 4, 1),
        (1003, 403, 1),
        (1300, 0, 1),
    ]
    columns = "p50_launch_delay_ns max_launch_delay_ns mean_queue_depth max_queue_depth"
    assert microseconds(columns, "gpu-idle", "t.json") == [(15, 403, 10 / 6, 3)]


def test_kernels_that_overlap_share_their_stream_and_other_gpus_explain_nothing():
    events = [launch(1, 0), kernel(1, 10, 5000), kernel(1, 3000, 5000), kernel(1, 8100, 10)]
    write("t.json", [*events, launch(2, 6), kernel(2, 20, 8080, device=1)])
    assert microseconds(f"device kernels busy_ns {REASONS}", "stream-idle", "t.json") == [
        (0, 3, 8000, 0, 0, 0, 100),
        (1, 1, 8080, 0, 0, 0, 0),
    ]


def test_no_reasons_without_launches():
    write("t.json", [kernel(1, 0, 10), kernel(2, 15, 10)])
    assert microseconds(f"idle_ns {REASONS} max_queue_depth", "gpu-idle", "t.json") == [
        (5, None, None, None, None, None)
    ]
    assert "no kernels are selected" in rankweave("query", "operators", "t.json").stderr


def message(name, count, out=None, dtype="Float"):
    sizes = {"In msg nelems": count, "Out msg nelems": out or count, "dtype": dtype}
    group = {"Process Group Name": "3", "Process Group Description": "tp", "Group size": 4}
    return {"Collective name": name, **sizes, **group}


def nccl(number, title, on_kernel=None, on_host=None, shapes=None, runs=True):
    now = 1000 * number
    return [
        span("record_param_comms", now, 50, **on_host or {}),
        annotation(f"nccl:{title}", now + 1, 40, **shapes or {}),
        launch(number, now + 2),
        span(f"nccl:{title}", now + 99, 102, 0, 20, "gpu_user_annotation"),
        *[kernel(number, now + 100, 100, 20, "ncclDevKernel_SendRecv", **on_kernel or {})] * runs,
    ]


def test_collectives():
    allreduce = message("allreduce", 1000)
    events = [
        *nccl(0, "all_reduce", allreduce, allreduce),
        *nccl(1, "all_reduce", None, allreduce),
        *nccl(2, "_all_gather_base", message("_allgather_base", 500, 2000, "BFloat16")),
        *nccl(3, "_reduce_scatter_base", message("_reduce_scatter_base", 2000, 500, "BFloat16")),
        *nccl(4, "all_to_all", shapes=inputs([[10, 3]], ["long int"])),
        *nccl(5, "broadcast", None, message("broadcast", 7, dtype="Byte"), runs=False),
        *nccl(6, "recv 1<-0", message("recv", 0, 25)),
        span("record_param_comms", 7000, 5, **message("wait", 0)),
        annotation("gloo:scatter", 8000, 10, **inputs([[2], [], [2, 2]], ["c10::Half"] * 3)),
        annotation("gloo:all_reduce", 8100, 10),
        annotation("gloo:all_reduce", 8200, 10, **inputs([[5]])),
        kernel(70, 9000, 5, name="cross_device_reduce_1stage"),
        kernel(71, 9100, 5, name="triton_poi_fused_all_reduce_0"),
    ]
    write("t.json", events)
    columns = "name category comm comm_name count bytes total_ns bytes_per_s best_bus_bytes_per_s"
    assert set(microseconds(columns, "collectives", "t.json")) == {
        ("allreduce", "nccl", "3", "tp", 2, 8000, 200, 40e6, 60e6),
        ("allgather", "nccl", "3", "tp", 1, 1000, 100, 10e6, 30e6),
        ("reduce_scatter", "nccl", "3", "tp", 1, 4000, 100, 40e6, 30e6),
        ("all_to_all", "nccl", None, None, 1, 240, 100, 2.4e6, None),
        ("broadcast", "nccl", "3", "tp", 1, 7, None, None, None),
        ("recv", "nccl", "3", "tp", 1, 100, 100, 1e6, 1e6),
        ("scatter", "gloo", None, None, 1, 14, 10, 1.4e6, None),
        ("allreduce", "gloo", None, None, 1, None, 10, None, None),
        ("allreduce", "gloo", None, None, 1, 20, 10, 2e6, None),
        ("cross_device_reduce_1stage", "kernel", None, None, 1, None, 5, None, None),
    }
    options = ("--name", "allreduce", "--category", "nccl", "--from", "500us")
    assert table("count", "collectives", "t.json", *options) == [(1,)]


@pytest.mark.parametrize(
    "shapes", [[[2**62, 4]], [[-1]], [["x"]], [[[4]]], [], [[1], [1]], "[[4", "[", 7]
)
def test_shapes_that_give_no_size(shapes):
    write("t.json", [annotation("gloo:broadcast", 0, 5, **inputs(shapes, ["float"]))])
    assert table("count bytes", "collectives", "t.json") == [(1, None)]


def memory(time, address, change, total, device=1, tid=1):
    args = {"Device Type": int(device >= 0), "Device Id": device, "Addr": address, "Bytes": change}
    args |= {"Total Allocated": total, "Total Reserved": 4096 * (device >= 0)}
    return span("[memory]", time, 0, tid=tid, cat="cpu_instant_event", **args) | {"ph": "i"}


def test_memory():
    events = [
        annotation("ProfilerStep#1", 0, 100),
        annotation("ProfilerStep#2", 100, 100),
        memory(10, 16, -500, 1000),
        memory(20, 32, 200, 1200),
        memory(30, 32, 8, 8, device=-1),
        memory(110, 48, 100, 1300, tid=2),
        memory(120, 32, -200, 1100, tid=2),
    ]
    write("t.json", events)
    columns = "name allocations frees allocated_bytes usage_bytes peak_bytes leaked_bytes"
    assert table(f"{columns} peak_reserved_bytes", "memory", "t.json") == [
        ("cpu", 1, 0, 8, 8, 8, 8, None),
        ("cuda:1", 2, 2, 300, 1100, 1500, 100, 4096),
    ]
    of_gpu = ("memory", "t.json", "--name", "cuda:*")
    assert table(f"frame {columns}", *of_gpu, "--by", "frame") == [
        (1, "cuda:1", 1, 1, 200, 1200, 1500, 0),
        (2, "cuda:1", 1, 1, 100, 1100, 1300, 100),
    ]
    assert table("peak_bytes usage_bytes", *of_gpu, "--by", "thread") == [(200, 0), (100, 100)]
    assert table("peak_bytes frees", *of_gpu, "--from", "150us") == [(1100, 0)]
    assert table("name address bytes", "leaks", "t.json") == [
        ("cpu", "0x20", 8),
        ("cuda:1", "0x30", 100),
    ]
    assert table("event bytes", "memory-events", "t.json", "--limit", 1) == [("freed", 500)]
    assert len(query("instants", "t.json")) == 5
