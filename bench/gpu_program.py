"""What the ranks of a simulated GPU job do, and what waits for what.

All ranks of a pipeline stage run the same operations, so each stage has one program.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from gpu_job import Layout, Training

CPU, COMPUTE_STREAM, FIRST_MESSAGE_STREAM = 0, 7, 40
COLLECTIVE_STREAMS = {"world": 16, "tp": 20, "dp": 24, "ep": 28}
LAUNCH_US, SYNC_US, LOADER_US, SMALL_TRANSFER_US = 12, 5, 200, 30

LOADER = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"
COLLECTION, SYNC = "gc.collect", "cudaDeviceSynchronize"
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)"
SEND_RECV = "ncclDevKernel_SendRecv(ncclDevKernelArgsStorage<4096ul>)"
ATTENTION = {"forward": "flash_fwd_kernel", "backward": "flash_bwd_dq_dk_dv_loop_kernel"}
MLP = {"forward": "sm90_xmma_gemm_bf16bf16_tn", "backward": "sm90_xmma_gemm_bf16bf16_nt"}
LOSS, OPTIMIZER = "cunn_SoftMaxForward", "multi_tensor_apply_kernel"
# In forward passes of a layer.
PASS_COST = {"forward": 1, "backward": 2}
LOSS_COST, OPTIMIZER_COST = 0.02, 0.15


class Pass(NamedTuple):
    direction: str
    micro_batch: int


class Message(NamedTuple):
    """One end of it: `verb` is send or recv. It is the result, or the input, of this pass."""

    verb: str
    of: Pass

    @property
    def stages_to_peer(self) -> int:
        return 1 if (self.verb == "send") == (self.of.direction == "forward") else -1


@dataclass(eq=False)
class Operation:
    """It starts when all of `after` have ended on its rank. One with an `axis` communicates: it
    takes `us` from when its group has started it, and its `partners` on other stages."""

    name: str
    stage: int
    step: int
    stream: int
    us: float
    after: list["Operation"]
    launch: "Operation | None" = None
    axis: str = ""
    collective: str = ""
    messages: Sequence[Message] = ()
    partners: list["Operation"] = field(default_factory=list)


class Annotation(NamedTuple):
    name: str
    first: Operation
    last: Operation


def passes_of(training: Training, later_stages: int) -> list[Pass]:
    count = training.micro_batches
    ahead = count if training.schedule == "GPipe" else min(later_stages, count)
    passes = [Pass("forward", index) for index in range(ahead)]
    for index in range(count):
        if ahead + index < count:
            passes.append(Pass("forward", ahead + index))
        passes.append(Pass("backward", index))
    return passes


class StageProgram:
    def __init__(self, layout: Layout, training: Training, stage: int) -> None:
        self.layout, self.training, self.stage = layout, training, stage
        self.operations: list[Operation] = []
        self.annotations: list[Annotation] = []
        self.steps: list[Annotation] = []
        self.step = 0
        self.last_on: dict[int, Operation] = {}
        # What the compute stream's next kernel must follow. PyTorch makes NCCL's follow it too.
        self.awaited: list[Operation] = []
        for step in range(training.steps):
            self.step = step
            self.train_step()

    def add(self, name: str, stream: int, us: float, after: Sequence[Operation] = ()) -> Operation:
        earlier = [self.last_on[stream]] if stream in self.last_on else []
        needed = list(dict.fromkeys([*earlier, *after]))
        operation = self.last_on[stream] = Operation(
            name, self.stage, self.step, stream, us, needed
        )
        self.operations.append(operation)
        return operation

    def launch(self, name: str, stream: int, us: float) -> Operation:
        call = "cudaLaunchKernel" if stream == COMPUTE_STREAM else "cudaLaunchKernelExC"
        launch = self.add(call, CPU, LAUNCH_US)
        kernel = self.add(name, stream, us, [launch, *self.awaited])
        kernel.launch = launch
        return kernel

    @contextmanager
    def annotated(self, name: str) -> Iterator[None]:
        first = len(self.operations)
        yield
        self.annotations.append(Annotation(name, self.operations[first], self.last_on[CPU]))

    def compute(self, name: str, cost: float) -> None:
        self.awaited = [self.launch(name, COMPUTE_STREAM, cost * self.training.layer_us)]

    def start_collective(self, collective: str, axis: str, us: float) -> Operation:
        name = ALL_REDUCE if collective == "allreduce" else SEND_RECV
        kernel = self.launch(name, COLLECTIVE_STREAMS[axis], us)
        kernel.axis, kernel.collective = axis, collective
        return kernel

    def blocking_collective(self, collective: str, axis: str) -> None:
        if len(self.layout.group(axis, 0)) > 1:
            us = self.training.blocking_transfer * self.training.layer_us
            self.awaited = [self.start_collective(collective, axis, us)]

    def messages(self, verb: str, passes: Sequence[Pass]) -> list[Message]:
        """Those that exist, since the pipeline has two ends."""
        ends = [Message(verb, one) for one in passes]
        return [end for end in ends if 0 <= self.stage + end.stages_to_peer < self.layout.pp]

    def start_messages(self, *messages: Message) -> Operation:
        training, first = self.training, messages[0]
        # A batch runs on its group's stream, and a single message on its peer's. To overlap
        # without deadlock, single messages need a stream for each direction too.
        stream = FIRST_MESSAGE_STREAM
        if not training.batches_messages:
            stream += 4 * (first.stages_to_peer > 0)
            stream += 8 * (training.overlaps_messages and first.verb == "send")
        kernel = self.launch(SEND_RECV, stream, training.message_transfer * training.layer_us)
        kernel.axis, kernel.messages = "pp", messages
        return kernel

    def exchange(self, messages: list[Message]) -> None:
        """With one neighbour, both sides put the forward message first, or they would deadlock."""
        training = self.training
        has_one_peer = len({message.stages_to_peer for message in messages}) == 1
        if has_one_peer:
            messages.sort(key=lambda message: message.of.direction != "forward")
        is_batch = has_one_peer and training.batches_messages
        for batch in [messages] if is_batch else [[message] for message in messages]:
            kernel = self.start_messages(*batch)
            if not training.overlaps_messages or any(end.verb == "recv" for end in batch):
                self.awaited = [kernel]

    def layer(self, direction: str) -> None:
        def attention() -> None:
            self.compute(ATTENTION[direction], 0.4 * PASS_COST[direction])

        def mlp() -> None:
            self.blocking_collective("all_to_allv", "ep")
            self.compute(MLP[direction], 0.6 * PASS_COST[direction])
            self.blocking_collective("all_to_allv", "ep")

        for half in (attention, mlp) if direction == "forward" else (mlp, attention):
            half()
            self.blocking_collective("allreduce", "tp")

    def run_pass(self, one: Pass) -> None:
        training = self.training
        completes_gradients = one == Pass("backward", training.micro_batches - 1)
        with self.annotated(one.direction):
            for _ in range(training.layers_per_stage):
                self.layer(one.direction)
                if completes_gradients and self.layout.dp > 1:
                    us = training.bucket_transfer * training.layer_us
                    self.start_collective("allreduce", "dp", us)
            if one.direction == "forward" and self.stage == self.layout.pp - 1:
                self.compute(LOSS, LOSS_COST)

    def run_passes_between_exchanges(self, passes: list[Pass]) -> None:
        self.exchange(self.messages("recv", passes[:1]))
        for index, one in enumerate(passes):
            self.run_pass(one)
            following = passes[index + 1 : index + 2]
            self.exchange(self.messages("send", [one]) + self.messages("recv", following))

    def run_passes_receiving_ahead(self, passes: list[Pass]) -> None:
        inputs = [self.start_messages(end) for end in self.messages("recv", passes[:1])]
        for index, one in enumerate(passes):
            following = self.messages("recv", passes[index + 1 : index + 2])
            next_inputs = [self.start_messages(end) for end in following]
            self.awaited += inputs
            self.run_pass(one)
            for end in self.messages("send", [one]):
                self.start_messages(end)
            inputs = next_inputs

    def train_step(self) -> None:
        training, layout = self.training, self.layout
        # It takes no time unless a pause is planted.
        first = self.add(COLLECTION, CPU, 0)
        if self.stage in (0, layout.pp - 1):
            self.add(LOADER, CPU, LOADER_US)
        passes = passes_of(training, layout.pp - 1 - self.stage)
        if training.overlaps_messages and not training.batches_messages:
            self.run_passes_receiving_ahead(passes)
        else:
            self.run_passes_between_exchanges(passes)
        if layout.dp > 1:
            self.awaited.append(self.last_on[COLLECTIVE_STREAMS["dp"]])
        with self.annotated("Optimizer.step#AdamW.step"):
            if training.reduces_over_all_ranks:
                self.awaited = [self.start_collective("allreduce", "world", SMALL_TRANSFER_US)]
            self.compute(OPTIMIZER, OPTIMIZER_COST * training.layers_per_stage)
        last = self.add(SYNC, CPU, SYNC_US, list(self.last_on.values()))
        self.steps.append(Annotation(f"ProfilerStep#{self.step + 10}", first, last))


def programs_of(layout: Layout, training: Training) -> list[StageProgram]:
    programs = [StageProgram(layout, training, stage) for stage in range(layout.pp)]
    meetings: dict[object, list[Operation]] = defaultdict(list)
    for program in programs:
        for operation in program.operations:
            if operation.axis == "world":
                meetings[operation.step].append(operation)
            for message in operation.messages:
                link = min(program.stage, program.stage + message.stages_to_peer)
                meetings[operation.step, link, message.of].append(operation)
    for members in meetings.values():
        for member in members:
            member.partners += [other for other in members if other is not member]
    return programs
