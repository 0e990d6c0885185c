"""A simulated GPU job of the accuracy benchmark: its shape, its faults and how it is recorded."""

import json
from dataclasses import asdict, dataclass, replace

RANKS_PER_HOST = 8
SLOW_GPU, SLOW_KERNEL, SLOW_HOST = "slow GPU", "slow kernel", "slow host"
SLOW_LOADER, PAUSE = "slow data loader", "periodic pause"
OVERLOADED_STAGE, UNEVEN_LENGTHS = "overloaded stage", "uneven sequence lengths"
# What NCCL's kernels say of themselves. Each level has all of those before it.
DETAILS = ("nothing", "groups", "peers", "sequence numbers")


@dataclass(frozen=True)
class Layout:
    """Ranks count along tp, then dp, then pp. Expert groups divide the data-parallel ones."""

    tp: int = 1
    dp: int = 1
    pp: int = 1
    ep: int = 1

    @property
    def stage_size(self) -> int:
        return self.tp * self.dp

    @property
    def ranks(self) -> int:
        return self.stage_size * self.pp

    def stage_ranks(self, stage: int) -> range:
        return range(stage * self.stage_size, (stage + 1) * self.stage_size)

    def group(self, axis: str, rank: int) -> range:
        stride, size = {
            "tp": (1, self.tp),
            "dp": (self.tp, self.dp),
            "ep": (self.tp, self.ep),
            "pp": (self.stage_size, self.pp),
            "world": (1, self.ranks),
        }[axis]
        first = rank - rank // stride % size * stride
        return range(first, first + size * stride, stride)

    def __str__(self) -> str:
        """As --layout takes it."""
        return f"tp={self.tp},dp={self.dp},pp={self.pp}" + f",ep={self.ep}" * (self.ep > 1)


@dataclass(frozen=True)
class Training:
    """A layer's forward pass takes `layer_us`, and the other times are multiples of that."""

    steps: int
    layers_per_stage: int
    micro_batches: int
    layer_us: int
    schedule: str = "1F1B"
    batches_messages: bool = False
    overlaps_messages: bool = False
    reduces_over_all_ranks: bool = False
    blocking_transfer: float = 0.05
    message_transfer: float = 0.05
    bucket_transfer: float = 0.5


@dataclass(frozen=True)
class Noise:
    """A kernel's time varies by `jitter`. A collective's ends spread by a share of its transfer."""

    seed: int = 0
    jitter: float = 0
    end_spread: float = 0


@dataclass(frozen=True)
class Recording:
    detail: str = "peers"
    group_descriptions: str = "megatron"
    most_clock_offset_us: int = 0
    starting_late: tuple[int, ...] = ()
    stopping_early: tuple[int, ...] = ()

    def has(self, detail: str) -> bool:
        return DETAILS.index(self.detail) >= DETAILS.index(detail)


@dataclass(frozen=True)
class Cause:
    """Kernels take `extra` times their time more, and a CPU `extra` times a stage's work in a step.
    Uneven lengths have no ranks, and differ by up to `extra` times their mean."""

    kind: str
    ranks: tuple[int, ...]
    extra: float
    period: int = 1
    kernel: str = ""


@dataclass(frozen=True)
class GpuJob:
    layout: Layout
    training: Training
    noise: Noise = Noise()
    recording: Recording = Recording()
    causes: tuple[Cause, ...] = ()

    @property
    def culprits(self) -> set[int]:
        return {rank for cause in self.causes for rank in cause.ranks}

    @property
    def has_uneven_lengths(self) -> bool:
        return any(cause.kind == UNEVEN_LENGTHS for cause in self.causes)

    def recorded_steps(self, rank: int) -> range:
        is_late, is_early = (
            rank in self.recording.starting_late,
            rank in self.recording.stopping_early,
        )
        return range(is_late, self.training.steps - is_early)

    @property
    def shared_steps(self) -> range:
        recording = self.recording
        return range(
            bool(recording.starting_late), self.training.steps - bool(recording.stopping_early)
        )

    @property
    def report_options(self) -> list[str]:
        return [] if self.recording.has("groups") else ["--layout", str(self.layout)]

    def with_causes(self, *causes: Cause) -> "GpuJob":
        return replace(self, causes=causes)

    def as_json(self) -> str:
        return json.dumps(asdict(self)) + "\n"

    @staticmethod
    def from_json(text: str) -> "GpuJob":
        fields = json.loads(
            text,
            object_hook=lambda o: {k: tuple(v) if isinstance(v, list) else v for k, v in o.items()},
        )
        return GpuJob(
            Layout(**fields["layout"]),
            Training(**fields["training"]),
            Noise(**fields["noise"]),
            Recording(**fields["recording"]),
            tuple(Cause(**cause) for cause in fields["causes"]),
        )

    def __str__(self) -> str:
        parts = (self.training, self.noise, self.recording, *self.causes)
        return "\n".join([f"{self.layout.ranks} simulated ranks, {self.layout}", *map(str, parts)])
