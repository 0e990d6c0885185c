"""`merge -o NAME.otf2`: what other tools find in the archive, and what comes back from it."""

import json
import os
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from support.build import RANKWEAVE, SANITIZE, SOURCE, lammps_melt, program
from support.jobs import mpirun, rankweave, under_rankweave
from support.otf2_archives import otf2, printed, printed_records, with_otf2  # noqa: F401
from support.queries import query, table
from support.traces import Trace

pytestmark = pytest.mark.usefixtures("with_otf2")
STORED = SOURCE / "tests" / "stored" / "0.2.0"


def record(ranks, *command, options=()):
    mpirun(ranks, *under_rankweave(*command, options=["-o", "job.rwv", *options]))
    return "job.rwv"


def exported(trace, *options):
    rankweave("merge", trace, "-o", "job.otf2", *options)
    shown = re.findall(r"^(ENTER|MPI_SEND|INTER_COMM) ", printed("job.otf2", "-A"), re.MULTILINE)
    # The Python reader of release 3.0 fails on any intercommunicator.
    if "INTER_COMM" in shown:
        return "job.otf2"
    with otf2.reader.open("job.otf2") as archive:
        kinds = otf2.events.Enter, otf2.events.MpiSend
        assert sum(isinstance(event, kinds) for _, event in archive.events) == len(shown) > 0
    return "job.otf2"


def rows(topic, trace):
    return Counter(json.dumps(row, sort_keys=True) for row in query(topic, trace))


def report_on(trace):
    return json.loads(rankweave("report", trace, "--json").stdout)


def assert_comes_back(trace, topics=("occurrences", "messages", "collectives", "sites")):
    archive = exported(trace)
    for topic in topics:
        assert rows(topic, archive) == rows(topic, trace), topic
    before, after = report_on(trace), report_on(archive)
    for key in ("verdict", "findings", "ranks", "efficiency"):
        assert after[key] == before[key], key


def replayed_messages(anchor):
    """Follows the standard records alone with the Python reader, as a tool that replays them would.
    Returns the sender, receiver, tag and size of each message."""
    events = otf2.events
    sent, received, open_requests = defaultdict(list), defaultdict(list), set()
    collectives = defaultdict(lambda: defaultdict(list))
    with otf2.reader.open(str(anchor)) as archive:
        for location, event in archive.events:
            rank = int(location.group.name.split("rank ")[1].split()[0])
            request = rank, getattr(event, "request_id", None)
            if isinstance(
                event,
                (events.MpiIsend, events.MpiIrecvRequest, events.NonBlockingCollectiveRequest),
            ):
                assert request not in open_requests
                open_requests.add(request)
            elif request[1] is not None:
                open_requests.remove(request)
            if isinstance(event, (events.MpiSend, events.MpiIsend)):
                peer = event.communicator.location(event.receiver)._ref
                sent[rank, peer, event.msg_tag, event.communicator].append(event.msg_length)
            elif isinstance(event, (events.MpiRecv, events.MpiIrecv)):
                peer = event.communicator.location(event.sender)._ref
                received[peer, rank, event.msg_tag, event.communicator].append(event.msg_length)
            elif isinstance(event, events.MpiCollectiveEnd):
                collectives[event.communicator][rank].append((event.collective_op, event.root))
    assert sent == received and not open_requests
    for comm, members in collectives.items():
        assert len(members) == len(comm.group.members)
        assert all(calls == next(iter(members.values())) for calls in members.values())
    return Counter((*channel[:3], size) for channel, sizes in sent.items() for size in sizes)


@pytest.mark.skipif(SANITIZE != "", reason="under ASan, LAMMPS hangs in p11-kit's destructor")
def test_lammps_is_valid_for_other_tools_and_comes_back():
    melt = lammps_melt()
    script = melt[2].read_text()
    with open("in.melt", "w") as shorter:
        shorter.write(re.sub(r"(?m)^run\s+\d+", "run 20", script))
    trace = record(4, melt[0], "-in", "in.melt", "-log", "none")
    assert_comes_back(trace)
    messages = Counter(table("sender rank tag bytes", "messages", trace))
    assert messages.total() > 500 and replayed_messages("job.otf2") == messages
    assert re.search(
        r"MPI_COMMUNICATION_COMPLETE\s+Property value +true", printed("job.otf2", "-I")
    )


def test_the_standard_records_alone_give_the_same_messages_and_collectives():
    trace = record(4, program("slow_rank"), "halo", 2)
    anchor = Path(exported(trace))
    anchor.write_bytes(anchor.read_bytes().replace(b"rankweave", b"otherwise"))
    for columns, topic in (
        ("sender rank tag bytes duration_ns", "messages"),
        ("name comm count bytes", "collectives"),
    ):
        assert sorted(table(columns, topic, anchor)) == sorted(table(columns, topic, trace))


@pytest.mark.parametrize(
    ("ranks", "command"),
    [(3, ["partners", "all"]), (3, ["random_messages", 1, 10])],
    ids=lambda value: str(value),
)
def test_jobs_come_back(ranks, command):
    assert_comes_back(record(ranks, program(command[0]), *command[1:]))


@pytest.mark.parametrize(
    "name", ["communicators", "transfers", "namesakes", "killed", "simulated_nccl"]
)
def test_stored_runs_come_back(name):
    assert_comes_back(STORED / f"{name}.rwv")


def test_the_programs_own_events_come_back():
    topics = (
        "occurrences",
        "counter-samples",
        "logs",
        "instants",
        "frame-times",
        "locks",
        "memory",
        "threads",
    )
    assert_comes_back(STORED / "annotations.rwv", topics)
    assert_comes_back(STORED / "samples.rwv", ["samples", "scheduling"])


def test_collectives_have_their_operation_root_and_size():
    exported(record(3, program("collectives")))
    rankweave("merge", "job.rwv", "-o", "job.json")
    trace = Trace("job.json")
    stacks, found = defaultdict(list), defaultdict(list)
    for kind, location, _, text in printed_records("job.otf2"):
        if kind == "ENTER":
            stacks[location].append(re.search('"(.*?)"', text)[1])
        elif kind == "MPI_COLLECTIVE_END":
            found[stacks[location][-1], location].append(text)
    for name in (
        "Bcast",
        "Reduce",
        "Gatherv",
        "Scatter",
        "Allgather",
        "Alltoallw",
        "Exscan",
        "Reduce_scatter",
    ):
        for rank in range(3):
            call, text = trace.named(f"MPI_{name}", rank)[0], found[f"MPI_{name}", rank][0]
            sent, received = map(int, re.search(r"Sent: (\d+), Received: (\d+)", text).groups())
            assert f"Operation: {name.upper()}," in text
            assert re.search(r"Root: (NONE|.*?<(\d+)>)", text)[2] == (
                str(call.args["root"]) if "root" in call.args else None
            )
            assert (sent or received) == call.args["bytes"]
    kinds = Counter(record.kind for record in printed_records("job.otf2"))
    assert kinds["NON_BLOCKING_COLLECTIVE_REQUEST"] == kinds["NON_BLOCKING_COLLECTIVE_COMPLETE"] > 0
    definitions = printed("job.otf2", "-G")
    for name, role in (
        ("Bcast", "COLL_ONE2ALL"),
        ("Reduce", "COLL_ALL2ONE"),
        ("Barrier", "BARRIER"),
    ):
        assert (
            len(re.findall(rf'Name: "MPI_{name}" .*Role: {role}, Paradigm: "MPI"', definitions))
            == 1
        )


def test_labels_are_names_and_come_back():
    archive = exported(STORED / "communicators.rwv", "--layout", "tp=2,dp=2")
    names = re.findall(r'^LOCATION_GROUP +\d+ +Name: "(.*?)"', printed(archive, "-G"), re.MULTILINE)
    labels = ["[TP00-DP00]", "[TP01-DP00]", "[TP00-DP01]", "[TP01-DP01]"]
    assert names == [f"{label} rank 0{rank}" for rank, label in enumerate(labels)]
    assert [label for (label,) in table("label", "capture", archive)] == labels


def test_a_piece_keeps_its_times_and_its_pairs():
    trace = record(3, program("random_messages"), 2, 10)
    times = sorted(time for (time,) in table("received_ns", "messages", trace))
    cut = "--from", f"{times[len(times) // 2]}ns", "--ranks", "0,2"
    rankweave("merge", trace, "-o", "piece.rwv", *cut)
    archive = exported(trace, *cut)
    for topic in ("occurrences", "messages"):
        assert rows(topic, archive) == rows(topic, "piece.rwv") != rows(topic, trace)
    receives = [
        record for record in printed_records(archive) if record.kind in ("MPI_RECV", "MPI_IRECV")
    ]
    assert (
        len(receives) == sum(row["sent_ns"] is not None for row in query("messages", archive)) > 0
    )
    assert json.loads(rankweave("info", archive, "--json").stdout)["missing_ranks"] == [1]
    assert re.search(r"MPI_COMMUNICATION_COMPLETE\s+Property value +false", printed(archive, "-I"))


def test_parallel_writes_the_same_archive():
    trace = STORED / "communicators.rwv"
    mpirun(2, RANKWEAVE, "merge", "--parallel", trace, "-o", "deep/shared.otf2")
    assert printed_records("deep/shared.otf2") == printed_records(exported(trace))
    assert sorted(os.listdir("deep")) == ["shared", "shared.def", "shared.otf2"]
