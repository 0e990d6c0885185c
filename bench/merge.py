"""Merges PyTorch-shaped traces with rankweave, and with Python's json and gzip in the way of
SGLang's merger. Run as a script, this is that merger."""

import gzip
import json
import os
import random
import re
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from harness import RANKWEAVE, Word, clear_folder, trace_text
from table import Row, at_least, at_most

RANKS = 8
OUTPUT = "merged-bench.trace.json.gz"
EVENTS_PER_LAUNCH = 7
OPERATORS = ["linear", "addmm", "mul", "add_", "layer_norm", "softmax", "view", "empty", "copy_"]
KERNELS = [
    "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64_warpgroupsize1x1x1_execute",
    "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>>(int)",
    "void flash::flash_fwd_kernel<Flash_fwd_kernel_traits<128, 64, 64, 4>>(Flash_fwd_params)",
]
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)"


def kineto_event(phase: str, place: str, start_ns: int, rest: str) -> str:
    time_us = f"{start_ns // 1000}.{start_ns % 1000:03}"
    return f'  {{\n    "ph": "{phase}", {place},\n    "ts": {time_us}, {rest}\n  }}'


def kineto_span(name: str, category: str, ids: str, start_ns: int, ns: int, args: str) -> str:
    rest = f'"dur": {ns / 1000:.3f},\n    "args": {{\n      {args}\n    }}'
    return kineto_event("X", f'"cat": "{category}", "name": "{name}", {ids}', start_ns, rest)


def events_of(rank: int, launches: int) -> Iterator[str]:
    """Like Kineto, it writes all operators first, and then what the GPU did."""
    chance = random.Random(rank)
    cpu, gpu = f'"pid": {4000 + rank}, "tid": {4000 + rank}', f'"pid": {rank}, "tid": 7'
    starts = range(4_909_914_216_000_000, 4_909_914_216_000_000 + 100_000 * launches, 100_000)
    for number, start in enumerate(starts):
        for depth in range(3):
            rows = 64 * chance.randrange(1, 64)
            args = (
                f'"External id": {3 * number + depth},"Record function id": 0, "Input type": '
                f'["c10::BFloat16", "c10::BFloat16"], "Input Dims": [[{rows}, 4096], [4096]], '
                f'"Ev Idx": {3 * number + depth}'
            )
            begin = start + 5000 * depth + chance.randrange(4000)
            length = 80_000 - 15_000 * depth + chance.randrange(4000)
            yield kineto_span(
                f"aten::{chance.choice(OPERATORS)}", "cpu_op", cpu, begin, length, args
            )
    for number, start in enumerate(starts):
        ids = f'"External id": {3 * number + 2}, "correlation": {number}'
        launch, begin = (
            start + 20_000 + chance.randrange(9000),
            start + chance.randrange(40_000, 60_000),
        )
        name = chance.choice(KERNELS) if number % 20 else ALL_REDUCE
        args = (
            f'{ids}, "queued": 0, "device": {rank}, "context": 1, "stream": 7, '
            f'"registers per thread": 168, "shared memory": 49152, "blocks per SM": 1.939394, '
            f'"grid": [{chance.randrange(1, 512)}, 1, 1], "block": [384, 1, 1]'
        )
        length = start + 95_000 + chance.randrange(2000) - begin
        flow = f'"id": {number}, "cat": "ac2g", "name": "ac2g"'
        yield kineto_span(name, "kernel", gpu, begin, length, args)
        yield kineto_event("f", gpu, begin, f'{flow}, "bp": "e"')
        yield kineto_span(
            "cudaLaunchKernel",
            "cuda_runtime",
            cpu,
            launch,
            chance.randrange(3000, 9000),
            f'{ids}, "cbid": 211',
        )
        yield kineto_event("s", cpu, launch, flow)


def write_rank(rank: int, ranks: int, launches: int) -> None:
    with gzip.open(f"bench-TP-{rank}.trace.json.gz", "wt", compresslevel=6) as file:
        file.write(f'{{"schemaVersion": 1, "deviceProperties": [{{"id": {rank}}}],\n')
        file.write(f'"distributedInfo": {{"rank": {rank}, "world_size": {ranks}}},\n')
        for number, event in enumerate(events_of(rank, launches)):
            file.write((",\n" if number else '"traceEvents": [\n') + event)
        file.write('\n], "baseTimeNanoseconds": 1775078550000000000}')


def merge_in_python(ranks: int) -> None:
    merged: dict[str, Any] = {"traceEvents": [], "deviceProperties": []}
    for rank in range(ranks):
        with gzip.open(f"bench-TP-{rank}.trace.json.gz", "rt") as file:
            trace = json.load(file)
        for event in trace["traceEvents"]:
            event["pid"] = f"[TP{rank:02}] {event['pid']}"
        for key in ("traceEvents", "deviceProperties"):
            merged[key] += trace.pop(key)
        merged = trace | merged
    Path("python.json.gz").write_bytes(gzip.compress(json.dumps(merged).encode()))


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def cost_of(command: Sequence[Word]) -> Cost:
    words, start = [str(word) for word in command], time.monotonic()
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    pid, peak_kb = os.posix_spawn(words[0], words, os.environ, file_actions=quiet), 0
    # The peak that wait4 gives is never below that of this process.
    while not (result := os.wait4(pid, os.WNOHANG))[0]:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        peak_kb = int(found[1]) if found else peak_kb
        time.sleep(0.005)
    if result[1]:
        raise SystemExit(f"{words} failed")
    usage = result[2]
    return Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime, peak_kb * 1024 / 1e6)


def measure(events: int, ranks: int, repeats: int) -> Cost:
    clear_folder()
    launches = -(-events // (ranks * EVENTS_PER_LAUNCH))
    with ProcessPoolExecutor() as pool:
        list(pool.map(write_rank, range(ranks), [ranks] * ranks, [launches] * ranks))
    command: list[Word] = [RANKWEAVE, "merge", ".", "--profile-id", "bench", "-o", OUTPUT]
    cost = sorted(cost_of(command) for _ in range(repeats))[repeats // 2]
    kept = sum(text.count(b'{"ph":') - text.count(b'{"ph":"M"') for text in trace_text(OUTPUT))
    if kept != ranks * launches * EVENTS_PER_LAUNCH:
        raise SystemExit(f"{OUTPUT} has only {kept} events")
    return cost


def cost_in_python(ranks: int) -> Cost:
    return cost_of([sys.executable, "-B", Path(__file__).resolve(), ranks])


def speed_row(name: str, ours: Cost, python: Cost) -> Row:
    ratio = python.seconds / ours.seconds
    speed = (
        f"{ratio:.0f} times as fast as Python ({ours.seconds:.2f} s; Python {python.seconds:.1f} s;"
        f" {python.cpu_seconds / ours.cpu_seconds:.0f} times by CPU time)"
    )
    return Row(name, speed, at_least(ratio, 60))


def merge(repeats: int) -> list[Row]:
    ours, python = measure(10**6, RANKS, 2 * repeats + 1), cost_in_python(RANKS)
    sizes = [Path(path).stat().st_size / 1e6 for path in (OUTPUT, "python.json.gz")]
    of_one_file = measure(10**6, 1, 2 * repeats + 1), cost_in_python(1)
    large = measure(10**7, RANKS, 1)
    memory = (
        f"{large.megabytes:.0f} MB for 10 M events ({ours.megabytes:.0f} MB for 1 M;"
        f" Python {python.megabytes:,.0f} MB for 1 M)"
    )
    return [
        speed_row("Merging 1 M events", ours, python),
        speed_row("Merging 1 M events that are in one file", *of_one_file),
        Row("Merging, peak memory", memory, at_most(large.megabytes, 64)),
        Row("Merging, the output", f"{sizes[0]:.0f} MB (Python {sizes[1]:.0f} MB)"),
    ]


if __name__ == "__main__":
    merge_in_python(int(sys.argv[1]))
