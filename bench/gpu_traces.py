"""Writes the timeline of a simulated GPU job as PyTorch's profiler would, in a file a rank."""

import gzip
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random

from gpu_job import RANKS_PER_HOST, GpuJob
from gpu_program import COLLECTION, CPU, LOADER, SYNC, Message, Operation
from gpu_simulation import Timeline

BASE_NS, START_US = 1_790_857_026 * 10**9, 5_000_000_000
AXES = ("world", "tp", "dp", "ep", "pp")
DESCRIPTIONS = {
    "megatron": {
        "tp": "TENSOR_MODEL_PARALLEL_GROUP",
        "dp": "DATA_PARALLEL_GROUP",
        "ep": "EXPERT_MODEL_PARALLEL_GROUP",
        "pp": "PIPELINE_MODEL_PARALLEL_GROUP",
    },
    "mesh": {axis: f"mesh_{axis}" for axis in AXES},
    "undefined": dict.fromkeys(AXES, "undefined"),
}
ELEMENTS = {"world": 1, "tp": 2**22, "dp": 2**25, "ep": 2**22, "pp": 2**22}
MOST_LISTED_RANKS = 30
# A launch's time in the simulation includes Python's, which comes before the call.
CALL_US = 5


def listed(ranks: range) -> str:
    """As PyTorch abbreviates it."""
    words = [str(rank) for rank in ranks]
    if len(words) > MOST_LISTED_RANKS:
        words[MOST_LISTED_RANKS - 1 : -1] = ["..."]
    return f"[{', '.join(words)}]"


class RankTrace:
    """Events are formatted directly, which is several times as fast as the json module."""

    def __init__(self, job: GpuJob, timeline: Timeline, rank: int) -> None:
        self.job, self.timeline, self.rank = job, timeline, rank
        stage, self.place = divmod(rank, job.layout.stage_size)
        self.program = timeline.programs[stage]
        self.host, self.device = divmod(rank, RANKS_PER_HOST)
        self.pid = 4000 + self.device
        most = job.recording.most_clock_offset_us
        self.origin_us = START_US + Random(f"{job.noise.seed} {self.host}").uniform(-most, most)
        groups = {axis: job.layout.group(axis, rank) for axis in AXES}
        self.groups = {axis: group for axis, group in groups.items() if len(group) > 1}
        self.group_arguments = {axis: self.arguments_of_group(axis) for axis in self.groups}

    def group_name(self, axis: str) -> str:
        """A number that only the group's members have."""
        return str(AXES.index(axis) * self.job.layout.ranks + self.groups[axis][0])

    def group_description(self, axis: str) -> str:
        style = self.job.recording.group_descriptions
        return "default_pg" if axis == "world" else DESCRIPTIONS[style][axis]

    def arguments_of_group(self, axis: str) -> str:
        arguments = {
            "In msg nelems": ELEMENTS[axis],
            "Out msg nelems": ELEMENTS[axis],
            "Group size": len(self.groups[axis]),
            "dtype": "BFloat16",
            "Process Group Name": self.group_name(axis),
            "Process Group Description": self.group_description(axis),
            "Process Group Ranks": listed(self.groups[axis]),
        }
        return json.dumps(arguments, separators=(",", ":"))[1:-1]

    def nccl_arguments(self, operation: Operation, message: Message | None, sequence: int) -> str:
        recording = self.job.recording
        name = message.verb if message else operation.collective
        text = f',"Collective name":"{name}",{self.group_arguments[operation.axis]}'
        if message and recording.has("peers"):
            # PyTorch gives the peer's rank in the world, not in the group.
            peer = self.rank + message.stages_to_peer * self.job.layout.stage_size
            text += f',"{"Dst" if message.verb == "send" else "Src"} Rank":{peer}'
        return text + f',"Seq":{sequence}' * recording.has("sequence numbers")

    def event(
        self, category: str, name: str, stream: int, start: float, end: float, arguments: str = ""
    ) -> str:
        pid, tid = (self.pid, self.pid) if stream == CPU else (self.device, stream)
        # Rounding both ends keeps neighbours from overlapping.
        start, end = round(self.origin_us + start, 3), round(self.origin_us + end, 3)
        return (
            f'{{"ph":"X","cat":"{category}","name":"{name}","pid":{pid},"tid":{tid},'
            f'"ts":{start:.3f},"dur":{end - start:.3f},"args":{{{arguments}}}}}'
        )

    def times(self, first: Operation, last: Operation) -> tuple[float, float]:
        return self.timeline.starts[first][self.place], self.timeline.ends[last][self.place]

    def kernel_events(self, kernel: Operation, number: int, sequence: int) -> Iterator[str]:
        assert kernel.launch
        start, end = self.times(kernel.launch, kernel.launch)
        called = end - CALL_US
        ids = f'"External id":{number},"correlation":{number}'
        arguments = f'{ids},"device":{self.device},"stream":{kernel.stream}'
        if kernel.axis and self.job.recording.has("groups"):
            if kernel.messages and self.job.training.batches_messages:
                # A batch is launched after its operators have ended, so only they have arguments.
                each = (called - start) / len(kernel.messages)
                for index, message in enumerate(kernel.messages):
                    own = self.nccl_arguments(kernel, message, sequence).removeprefix(",")
                    times = start + index * each, start + (index + 0.9) * each
                    yield self.event("cpu_op", "record_param_comms", CPU, *times, own)
            else:
                arguments += self.nccl_arguments(
                    kernel, next(iter(kernel.messages), None), sequence
                )
        yield self.event("cuda_runtime", kernel.launch.name, CPU, called, end, ids)
        start, end = self.times(kernel, kernel)
        yield self.event("kernel", kernel.name, kernel.stream, start, end, arguments)

    def events(self) -> Iterator[str]:
        steps = self.job.recorded_steps(self.rank)
        for name, first, last in (*self.program.steps, *self.program.annotations):
            if first.step in steps:
                yield self.event("user_annotation", name, CPU, *self.times(first, last))
        # Each rank counts for itself, so the two ends of a message need not agree.
        sequences: Counter[str] = Counter()
        for number, operation in enumerate(self.program.operations, start=1):
            sequences[operation.axis] += 1
            if operation.step not in steps:
                continue
            if operation.launch:
                yield from self.kernel_events(operation, number, sequences[operation.axis])
            elif operation.name in (SYNC, LOADER, COLLECTION):
                category = "cuda_runtime" if operation.name == SYNC else "user_annotation"
                start, end = self.times(operation, operation)
                if end > start:
                    yield self.event(category, operation.name, CPU, start, end)

    def track_names(self) -> Iterator[str]:
        def named(what: str, pid: int, tid: int, **arguments: str) -> str:
            return json.dumps({"name": what, "ph": "M", "pid": pid, "tid": tid, "args": arguments})

        for pid, label in ((self.pid, "CPU"), (self.device, f"GPU {self.device}")):
            yield named("process_name", pid, 0, name="python3")
            yield named("process_labels", pid, 0, labels=label)
        for stream in sorted(self.program.last_on.keys() - {CPU}):
            yield named("thread_name", self.device, stream, name=f"stream {stream} ")

    def distributed_info(self) -> dict[str, object]:
        info = {"backend": "nccl", "rank": self.rank, "world_size": self.job.layout.ranks}
        if self.job.recording.has("groups"):
            info["pg_config"] = [
                {
                    "pg_name": self.group_name(axis),
                    "pg_desc": self.group_description(axis),
                    "backend_config": "cuda:nccl",
                    "pg_size": len(group),
                    "ranks": list(group),
                }
                for axis, group in self.groups.items()
            ]
        return info

    def text(self) -> str:
        header = {
            "schemaVersion": 1,
            "distributedInfo": self.distributed_info(),
            "host_name": f"node{self.host:02}",
            "baseTimeNanoseconds": BASE_NS,
        }
        events = ",\n".join([*self.events(), *self.track_names()])
        return f'{json.dumps(header)[:-1]}, "traceEvents": [\n{events}\n]}}\n'


def write_traces(job: GpuJob, timeline: Timeline, folder: Path) -> None:
    folder.mkdir(parents=True)
    for rank in range(job.layout.ranks):
        text = RankTrace(job, timeline, rank).text()
        (folder / f"rank{rank}.json.gz").write_bytes(gzip.compress(text.encode(), 1, mtime=0))
