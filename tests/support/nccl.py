"""Plans jobs for tests/programs/simulated_nccl.c, and so knows their true times.

A script has a count of operations, and then lines of the host's time, a command and its arguments.
"""

import math
import random
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support.build import CC, LIBRARIES, program
from support.jobs import TRACE, finish, mpirun, rankweave, run, start, under_rankweave
from support.traces import Trace

US, MS, S = 10**3, 10**6, 10**9
PLUGIN = LIBRARIES / "libnccl-profiler-rankweave.so"
SPOOL = f"{TRACE}.spool"
START = 1 * S
UNIX_NS = 1_790_000_000 * S

needs_plugin = pytest.mark.skipif(not PLUGIN.exists(), reason="this build has no NCCL plugin")


def library_of_release(release):
    """All that a plugin asks of NCCL's library."""
    Path("release.c").write_text(
        f"int ncclGetVersion(int *code) {{ *code = {release}; return 0; }}"
    )
    run([CC, "-shared", "-fPIC", "release.c", "-o", "libnccl.so.2"])
    return Path("libnccl.so.2").resolve()


@dataclass
class Clock:
    offset: int = 0
    ppm: float = 0
    wander: int = 0  # the amplitude of a sine of ten minutes
    step: int = 1

    def at(self, true):
        error = true * self.ppm / 1e6 + self.wander * math.sin(2 * math.pi * true / (600 * S))
        return (true + self.offset + round(error)) // self.step * self.step


@dataclass
class Comm:
    number: int
    hash: int
    members: list  # of Gpu


@dataclass
class Operation:
    """What is true of one rank's part. One that never starts or ends has None there."""

    gpu: "Gpu"
    number: int
    name: str
    enqueued: int
    start: int = None
    end: int = None


@dataclass
class Process:
    rank: int
    clock: Clock = field(default_factory=Clock)
    wall_error: int = 0
    now: int = START
    lines: list = field(default_factory=list)
    comm_count: int = 0
    operation_count: int = 0
    variables: dict = field(default_factory=dict)

    def do(self, *words, at=None):
        self.lines.append((self.now if at is None else at, words))

    def work(self, name, length):
        self.do("push", name)
        self.now += length
        self.do("pop")
        self.now += US

    def write_script(self):
        self.lines.sort(key=lambda line: line[0])
        lines = ("\t".join(map(str, [self.clock.at(at), *words])) for at, words in self.lines)
        Path(f"script-{self.rank}").write_text("\n".join([str(self.operation_count), *lines, ""]))

    def environment(self):
        return {
            **self.variables,
            "SIMULATED_START_NS": self.clock.at(START),
            "SIMULATED_WALL_NS": UNIX_NS - self.clock.offset + self.wall_error,
            **({"SIMULATED_HOST": self.clock.offset} if self.clock.offset else {}),
        }


@dataclass(eq=False)
class Gpu:
    process: Process
    timer: Clock
    comms: dict = field(default_factory=dict)  # the script's number for each


class Job:
    def __init__(self, size, gpus_each=1, version=5, release=23102, allgatherv=False):
        """`version` is that of the plugin's interface, and `release` NCCL's own, or None if that
        does not tell. Version 4 is always NCCL 2.27. Without `allgatherv`, the user has turned that
        off, and so NCCL reports broadcasts."""
        self.version, self.release = version, release if version > 4 else 22705
        self.random = random.Random(size)
        variables = {} if allgatherv else {"NCCL_ALLGATHERV_ENABLE": 0}
        self.processes = [Process(rank, variables=variables) for rank in range(size)]
        self.gpus = [
            Gpu(process, Clock(UNIX_NS + n * 7 * S, 30 - 17 * (n % 5), 100 * US, step=32))
            for n, process in enumerate(p for p in self.processes for _ in range(gpus_each))
        ]
        self.operations = []
        self.comm_count = 0

    def everyone(self, *words):
        for process in self.processes:
            process.do(*words)
            process.now += US

    def comm(self, gpus=None, name="NULL"):
        members = [self.gpus[n] for n in (range(len(self.gpus)) if gpus is None else gpus)]
        self.comm_count += 1
        comm = Comm(self.comm_count, self.random.getrandbits(64), members)
        for rank, gpu in enumerate(members):
            process = gpu.process
            gpu.comms[comm.number] = process.comm_count
            process.do("init", process.comm_count, comm.hash, name, len(members), rank)
            process.comm_count += 1
            process.now += US
        return comm

    def enqueue(self, comm, gpu, function, count=1024, kind="ncclFloat32", peer=0, **how):
        """The program's call came `lead` earlier. `stop_after` is when NCCL stops the event, which
        does not hold up the host here."""
        process = gpu.process
        number, process.operation_count = process.operation_count, process.operation_count + 1
        process.do(
            "replay" if how.get("replayed") else "hidden" if how.get("hidden") else "enqueue",
            *(number, gpu.comms[comm.number], function, count, kind, peer, how.get("channels", 1)),
            *how.get("method", ("RING", "LL")),
            how.get("lead", 0),
        )
        if not how.get("replayed"):
            process.do("enqueued", number, at=process.now + how.get("stop_after", 100))
        self.operations.append(Operation(gpu, number, f"nccl{function}", process.now))
        process.now += US
        return self.operations[-1]

    def delay(self):
        """Of the proxy thread, which spins but is sometimes held up."""
        return self.random.randint(300, 1500) + (40 * US if self.random.random() < 0.05 else 0)

    def execute(self, operation, start, end, channels=1, delay=None):
        """Later channels start later and end earlier. An end of None is never reached."""
        operation.start, operation.end = start, end
        gpu, heard = operation.gpu, 0
        reports = [("start", n, start + 64 * n) for n in range(channels)]
        reports += [("end", n, end - 64 * n) for n in reversed(range(channels)) if end]
        for command, channel, true in reports:
            heard = max(heard, true + (delay or self.delay()))
            gpu.process.do(command, operation.number, channel + 3, gpu.timer.at(true), at=heard)
        if end:
            gpu.process.now = max(gpu.process.now, heard + US)

    def meet(self, operations, length=50 * US, **how):
        """All start soon after they are enqueued, and end a transfer after the last has."""
        last = max(operation.enqueued for operation in operations) + 5 * US
        for operation in operations:
            end = last + length + self.random.randint(0, 2 * US)
            self.execute(operation, operation.enqueued + 5 * US, end, **how)
        return operations

    def collective(self, comm, function="AllReduce", length=50 * US, delay=None, **how):
        parts = [self.enqueue(comm, gpu, function, **how) for gpu in comm.members]
        return self.meet(parts, length, channels=how.get("channels", 1) or 1, delay=delay)

    def message(self, comm, sender, receiver, **how):
        send = self.enqueue(comm, comm.members[sender], "Send", peer=receiver, **how)
        receive = self.enqueue(comm, comm.members[receiver], "Recv", peer=sender, **how)
        return self.meet([send, receive], channels=how.get("channels", 1))

    def steps(self, comm, count, late=None, by=4 * MS):
        for _ in range(count):
            for process in self.processes:
                process.work("load data", MS + (by if process.rank == late else 0))
                process.work("forward", 2 * MS)
            self.collective(comm)

    def command(self, options=()):
        for process in self.processes:
            process.do("exit", at=max([process.now, *(at for at, _ in process.lines)]) + US)
            process.write_script()
        options = ["--gpu", "--clock=monotonic", *options]
        library = [library_of_release(self.release)] if self.release else []
        return under_rankweave(
            program("simulated_nccl"), self.version, options=options, preload=library
        )

    def start(self, options=(), absent=(), env=None):
        """As torchrun does."""
        command = self.command(options)
        launcher = {"WORLD_SIZE": len(self.processes), "TORCHELASTIC_RUN_ID": "simulated"}
        launcher |= env or {}
        return [
            start(command, {"RANK": process.rank, **launcher, **process.environment()})
            for process in self.processes
            if process.rank not in absent
        ]

    def run(self, status=0, **how):
        return [finish(process, status) for process in self.start(**how)]

    def trace(self, **how):
        self.run(**how)
        if len(self.processes) > 1:
            rankweave("merge", SPOOL, "-o", TRACE)
        return Trace(TRACE)

    def trace_with_mpi(self, **how):
        mpirun(len(self.processes), *self.command(**how), env=self.processes[0].environment())
        return Trace(TRACE)

    def slices_in(self, trace):
        """Pairs each operation that started with its slice, by order on its rank."""
        pairs = []
        for process in self.processes:
            own = [o for o in self.operations if o.gpu.process is process and o.start]
            slices = [
                s
                for s in trace.slices
                if (s.rank, s.category) == (process.rank, "nccl") and "enqueue_only" not in s.args
            ]
            own.sort(key=lambda o: (o.name, o.start))
            slices.sort(key=lambda s: (s.name, s.start))
            assert [s.name for s in slices] == [o.name for o in own]
            pairs += zip(own, slices, strict=True)
        return pairs

    def largest_error(self, trace):
        """Against what rank 0's clock read."""
        reference = self.processes[0]
        origin = trace.description["unix_time_ns"] - reference.environment()["SIMULATED_WALL_NS"]
        return max(
            abs(origin + shown - reference.clock.at(true))
            for operation, found in self.slices_in(trace)
            for shown, true in ((found.start, operation.start), (found.end, operation.end))
        )
