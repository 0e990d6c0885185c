"""Writes OTF2 archives with libotf2's Python binding, and reads them with otf2-print."""

import importlib.util
import json
import random
import re
from collections import namedtuple
from pathlib import Path

import pytest

from support.build import HAS_OTF2, lacking, need_command
from support.jobs import rankweave, run

if importlib.util.find_spec("_otf2"):
    import _otf2 as lib
    import otf2
else:
    lib = otf2 = None

US, MS = 1000, 1_000_000
WORLD = 0
NONE = 0xFFFFFFFF
ZERO_TICKS = 7_000_000_000_000


@pytest.fixture
def with_otf2():
    if not HAS_OTF2:
        lacking("a build with libotf2")
    if not lib:
        lacking("python3-otf2")


def first(record, *arguments):
    """A record just after the start of its call."""
    return False, record, arguments


def last(record, *arguments):
    """A record just before the end of its call."""
    return True, record, arguments


def operation(name):
    return getattr(lib, f"COLLECTIVE_OP_{name.upper()}")


class Thread:
    """Times are nanoseconds on the true clock, which this thread's own is `ahead` of."""

    def __init__(self, archive, rank, name, kind):
        self.archive, self.rank, self.name, self.kind = archive, rank, name, kind
        self.records, self.clock_offsets, self.ahead, self.comm_numbers = [], [], 0, None

    def add(self, time, record, *arguments):
        self.records.append((time, record, arguments))

    def call(self, name, start, end, *records):
        region = self.archive.region(name)
        self.add(start, "Enter", region)
        for index, (is_late, record, arguments) in enumerate(records):
            self.add(
                end - 200 + 10 * index if is_late else start + 10 + 10 * index, record, *arguments
            )
        self.add(end, "Leave", region)

    def send(self, start, end, peer, tag=0, size=8, comm=WORLD):
        self.call("MPI_Send", start, end, first("MpiSend", peer, comm, tag, size))

    def receive(self, start, end, peer, tag=0, size=8, comm=WORLD):
        self.call("MPI_Recv", start, end, last("MpiRecv", peer, comm, tag, size))

    def collective(self, name, start, end, comm=WORLD, root=NONE, sizes=(8, 8)):
        ending = last("MpiCollectiveEnd", operation(name), comm, root, *sizes)
        self.call(f"MPI_{name}", start, end, first("MpiCollectiveBegin"), ending)


class Archive:
    """`archive[rank]` is a rank's main thread."""

    def __init__(self, size, ticks_per_second=10**9, hosts=1):
        self.size, self.ticks_per_second, self.hosts = size, ticks_per_second, hosts
        self.threads = [Thread(self, rank, "main", "CPU_THREAD") for rank in range(size)]
        self.strings, self.regions, self.definitions = {}, {}, []
        self.group_count = self.comm_count = self.metric_count = 0
        self.group("COMM_LOCATIONS", [self.location(index) for index in range(size)])
        self.comm(range(size), "MPI_COMM_WORLD")

    def __getitem__(self, rank):
        return self.threads[rank]

    def location(self, index):
        """Neither dense nor in the order of the ranks."""
        return 100_000 - 3 * index

    def ticks(self, ns):
        return ZERO_TICKS + ns * self.ticks_per_second // 10**9

    def define(self, kind, *arguments):
        self.definitions.append((kind, arguments))

    def string(self, text):
        if text not in self.strings:
            self.strings[text] = len(self.strings)
            self.define("String", self.strings[text], text)
        return self.strings[text]

    def region(self, name, paradigm=None):
        if name not in self.regions:
            self.regions[name] = len(self.regions)
            paradigm = paradigm or ("MPI" if name.startswith("MPI_") else "USER")
            names = self.string(name), self.string(name), self.string("")
            kind = lib.REGION_ROLE_FUNCTION, getattr(lib, f"PARADIGM_{paradigm}")
            place = self.string("job.c"), 7, 9
            self.define("Region", self.regions[name], *names, *kind, lib.REGION_FLAG_NONE, *place)
        return self.regions[name]

    def group(self, kind, members, flags="NONE"):
        kind, flags = getattr(lib, f"GROUP_TYPE_{kind}"), getattr(lib, f"GROUP_FLAG_{flags}")
        name = self.string("")
        self.define("Group", self.group_count, name, kind, lib.PARADIGM_MPI, flags, list(members))
        self.group_count += 1
        return self.group_count - 1

    def comm(self, ranks, name="", remote_ranks=None, flags="NONE"):
        groups = [self.group("COMM_GROUP", side, flags) for side in (ranks, remote_ranks) if side]
        parent = WORLD if self.comm_count else NONE
        kind = "InterComm" if remote_ranks else "Comm"
        self.define(kind, self.comm_count, self.string(name), *groups, parent, lib.COMM_FLAG_NONE)
        self.comm_count += 1
        return self.comm_count - 1

    def metric(self, name, value_type, exponent=0):
        number, names = self.metric_count, (self.string(name), self.string(""))
        kind = lib.METRIC_TYPE_OTHER, lib.METRIC_ABSOLUTE_POINT, value_type
        self.define("MetricMember", number, *names, *kind, lib.BASE_DECIMAL, exponent, names[1])
        self.define("MetricClass", number, [number], lib.METRIC_ASYNCHRONOUS, lib.RECORDER_KIND_CPU)
        self.metric_count += 1
        return number

    def thread(self, rank, name, kind="CPU_THREAD"):
        self.threads.append(Thread(self, rank, name, kind))
        return self.threads[-1]

    def _define_processes(self):
        self.define("ClockProperties", self.ticks_per_second, ZERO_TICKS, 10**12, 2**64 - 1)
        for host in range(self.hosts):
            self.define("SystemTreeNode", host, self.string(f"n{host}"), self.string("node"), NONE)
        for rank in range(self.size):
            kind = lib.LOCATION_GROUP_TYPE_PROCESS
            self.define("LocationGroup", rank, self.string("P"), kind, rank % self.hosts, NONE)
        for index, thread in enumerate(self.threads):
            name, kind = self.string(thread.name), getattr(lib, f"LOCATION_TYPE_{thread.kind}")
            count = len(thread.records)
            self.define("Location", self.location(index), name, kind, count, thread.rank)

    def _write_thread(self, handle, location, thread):
        writer = lib.Archive_GetEvtWriter(handle, location)
        for time, record, arguments in sorted(thread.records, key=lambda record: record[0]):
            ticks = self.ticks(time + thread.ahead)
            getattr(lib, f"EvtWriter_{record}")(writer, None, ticks, *arguments)
        lib.Archive_CloseEvtWriter(handle, writer)
        writer = lib.Archive_GetDefWriter(handle, location)
        if thread.comm_numbers:
            mapping = lib.IdMap_CreateFromUint64Array(thread.comm_numbers, False)
            lib.DefWriter_WriteMappingTable(writer, lib.MAPPING_COMM, mapping)
        for time, offset in thread.clock_offsets:
            lib.DefWriter_WriteClockOffset(writer, self.ticks(time), offset, 0)
        lib.Archive_CloseDefWriter(handle, writer)

    def write(self, folder="archive", is_untidy=False):
        """Returns the anchor. An untidy archive has each definition twice, in any order."""
        self._define_processes()
        storage = lib.SUBSTRATE_POSIX, lib.COMPRESSION_NONE
        handle = lib.Archive_Open(folder, "traces", lib.FILEMODE_WRITE, 1 << 18, 1 << 18, *storage)
        flushing = lib.FlushCallbacks(pre_flush=lambda *_: lib.FLUSH, post_flush=None)
        lib.Archive_SetFlushCallbacks(handle, flushing, None)
        lib.Archive_SetSerialCollectiveCallbacks(handle)
        lib.Archive_OpenEvtFiles(handle)
        lib.Archive_OpenDefFiles(handle)
        for index, thread in enumerate(self.threads):
            self._write_thread(handle, self.location(index), thread)
        lib.Archive_CloseEvtFiles(handle)
        lib.Archive_CloseDefFiles(handle)
        definitions = self.definitions
        if is_untidy:
            definitions = random.Random(1).sample(definitions * 2, 2 * len(definitions))
        writer = lib.Archive_GetGlobalDefWriter(handle)
        for kind, arguments in definitions:
            getattr(lib, f"GlobalDefWriter_Write{kind}")(writer, *arguments)
        lib.Archive_Close(handle)
        return Path(folder, "traces.otf2")


def stepping_job(meet, size=4, slow_rank=2, steps=20, **how):
    """In each step, the slow rank works for 3 ms and the others for 1 ms. Then
    `meet(thread, arrival, release)` holds each up until all have come."""
    archive = Archive(size, **how)
    for thread in archive.threads:
        thread.call("MPI_Init", 0, MS)
        for step in range(steps):
            start = MS + 10 * US + step * 3100 * US
            arrival = start + (3 if thread.rank == slow_rank else 1) * MS
            thread.call("solve", start, arrival - US)
            meet(thread, arrival, start + 3090 * US)
        thread.call("MPI_Finalize", start + 3100 * US, start + 3200 * US)
    return archive


def meet_in_allreduce(thread, arrival, release):
    thread.collective("Allreduce", arrival, release)


def verdict_on(*arguments):
    return json.loads(rankweave("report", *arguments, "--json").stdout)["verdict"]


Record = namedtuple("Record", "kind location ticks text")


def printed(anchor, *options):
    """What otf2-print shows. It must have no warning."""
    result = run([need_command("otf2-print"), "-Werror", *options, anchor])
    assert result.stderr == "" and "INVALID" not in result.stdout
    return result.stdout


def printed_records(anchor):
    lines = re.findall(r"^([A-Z_]+) +(\d+) +(\d+) *(.*)$", printed(anchor), re.MULTILINE)
    return [Record(kind, int(location), int(ticks), text) for kind, location, ticks, text in lines]
