"""The NCCL plugin under a simulated NCCL host: what gets into the trace."""

import json
from pathlib import Path

import pytest

from support.build import LIBRARIES, program
from support.jobs import TRACE, messages_of, preloading, rankweave, run, under_rankweave
from support.nccl import MS, PLUGIN, SPOOL, US, Clock, Job, S, needs_plugin
from support.traces import Trace

pytestmark = needs_plugin
# Version 4 is not asked for times by default.
TIMED = ["--gpu-times=always"]


def tracks_of(trace, rank):
    tids = {s.tid for s in trace.slices if (s.rank, s.category) == (rank, "nccl")}
    named = (e for e in trace.events if e["name"] == "thread_name" and e["tid"] in tids)
    return sorted(event["args"]["name"] for event in named)


def varied_job(version=5):
    """Communicators whose ranks are not the world's, and one operation of each kind."""
    job = Job(4, version=version)
    job.world = job.comm()
    job.tp = [job.comm(gpus, "mesh_tp:7") for gpus in ([1, 0], [3, 2])]
    job.pp = [job.comm(gpus, "PIPELINE_MODEL_PARALLEL_GROUP:2") for gpus in ([0, 2], [1, 3])]
    for _ in range(3):
        job.collective(job.world, count=1 << 20, kind="ncclBfloat16", channels=4, length=MS)
        job.collective(job.world, "AllGather", kind="ncclInt8", method=("NVLS", "SIMPLE"))
        for tp in job.tp:
            job.collective(tp, "Broadcast", kind="Unknown", peer=1, stop_after=200 * US)
        for pp in job.pp:
            job.message(pp, 0, 1, count=300, kind="ncclFloat8e4m3", channels=2)
    return job


@pytest.mark.parametrize("version", [4, 5])
def test_operations_have_their_true_times_arguments_and_partners(version):
    job = varied_job(version)
    trace = job.trace(options=TIMED)
    trace.assert_complete()
    assert job.largest_error(trace) < 2 * US

    last = trace.named("ncclAllReduce", 2)[-1]
    rate = (2 << 20) * 1e9 / last.duration
    assert last.args == {
        "comm": f"{job.world.hash:013x}",
        "bytes": 2 << 20,
        "collective": 4,
        "count": 1 << 20,
        "type": "ncclBfloat16",
        "algorithm": "RING",
        "protocol": "LL",
        "channels": 4,
        "sequence": 2,
        "algorithm_bytes_per_s": pytest.approx(rate, rel=1e-4),
        "bus_bytes_per_s": pytest.approx(rate * 2 * 3 / 4, rel=1e-4),
    }
    gather = trace.named("ncclAllGather", 0)[0]
    assert (gather.args["algorithm"], gather.args["protocol"]) == ("NVLS", "SIMPLE")
    assert gather.args["bus_bytes_per_s"] == pytest.approx(1024 * 3e9 / gather.duration, rel=1e-3)
    broadcasts = {(s.rank, s.args["root"], s.args["bytes"]) for s in trace.named("ncclBroadcast")}
    assert broadcasts == {(0, 0, 1024), (1, 0, 1024), (2, 2, 1024), (3, 2, 1024)}

    assert len(trace.arrows) == 6
    for arrow in trace.arrows:
        send, receive = arrow.source, arrow.target.parent
        assert (send.name, receive.name, send.args["bytes"]) == ("ncclSend", "ncclRecv", 300)
        assert (send.args["peer"], receive.args["peer"]) == (receive.rank, send.rank)
        assert receive.rank == send.rank + 2 and abs(receive.end - send.end) < 5 * US

    assert [rank["label"] for rank in trace.ranks.values()] == [
        f"[TP0{tp}-PP0{pp}]" for pp in (0, 1) for tp in (1, 0)
    ]
    assert all(rank["mpi_ns"] == 0 for rank in trace.ranks.values())
    comms = {comm["id"]: comm for comm in trace.description["communicators"]}
    assert len(comms) == 5 and comms[last.args["comm"]]["name"] is None
    assert comms[f"{job.tp[1].hash:013x}"]["name"] == "mesh_tp:7"
    assert comms[f"{job.tp[1].hash:013x}"]["members"] == [{"first": 3, "stride": -1, "count": 2}]
    assert "NCCL mesh_tp:7 rank 1" in tracks_of(trace, 0) and len(tracks_of(trace, 0)) == 3


def test_every_format_gives_the_same_and_can_be_cut():
    job = varied_job()
    job.enqueue(job.world, job.gpus[0], "Send", peer=0)
    trace = job.trace()

    def contents(found):
        return sorted(json.dumps(event, sort_keys=True) for event in found.events)

    for name in ("a.rwv", "a.pftrace", "a.json"):
        rankweave("merge", TRACE, "-o", name)
        rankweave("merge", name, "-o", "back.json")
        assert contents(Trace("back.json")) == contents(trace), name
        assert Trace("back.json").description == trace.description
    rankweave("merge", TRACE, "--category", "nccl", "-o", "only.json")
    assert len(Trace("only.json").arrows) == 6
    rankweave("merge", TRACE, "--category", "mpi", "-o", "none.json")
    assert not Trace("none.json").slices

    def rows(topic):
        return json.loads(rankweave("query", topic, TRACE, "--json").stdout)

    assert {(row["name"], row["sender"], row["bytes"]) for row in rows("messages")} == {
        ("ncclRecv", sender, 300) for sender in (0, 1)
    }
    top, *others = rows("collectives")
    assert (top["name"], top["count"], top["bytes"]) == ("ncclAllReduce", 12, 24 << 20)
    best = max(s.args["bus_bytes_per_s"] for s in trace.named("ncclAllReduce"))
    assert top["best_bus_bytes_per_s"] == best and len(others) == 3
    assert {"comm", "bytes", "type"} <= rows("gpu-occurrences")[0]["args"].keys()


def test_the_gather_finds_members_and_partners_as_merge_does():
    job = varied_job()
    for process in job.processes:
        process.lines.insert(0, (S, ["MPI_Init"]))
    job.everyone("MPI_Finalize")
    trace = job.trace_with_mpi(options=["--keep-spool"])
    trace.assert_complete()
    assert job.largest_error(trace) < 2 * US and len(trace.arrows) == 6
    rankweave("merge", SPOOL, "-o", "merged.json")
    merged = Trace("merged.json")
    assert [s.args for s in merged.slices] == [s.args for s in trace.slices]
    assert len(trace.description["communicators"]) == 6


def test_a_drifting_timer_is_followed_for_an_hour():
    job = Job(1, gpus_each=2)
    comm = job.comm()
    for step in range(720):
        job.processes[0].now = (2 + 5 * step) * S
        job.collective(comm, channels=2, length=200 * US)
        job.processes[0].now += 30 * MS
        # The proxy thread is off its CPU for all of this one.
        job.collective(comm, delay=3 * MS)
    assert job.largest_error(job.trace()) < 5 * US


@pytest.mark.parametrize("version", [4, 5])
def test_replays_of_a_graph_are_numbered_on(version):
    job = Job(2, version=version)
    comm = job.comm()
    job.everyone("capture", 0)
    for _ in range(5):
        job.collective(comm, replayed=True)
    trace = job.trace(options=TIMED)
    assert [s.args["sequence"] for s in trace.named("ncclAllReduce")] == [0, 1, 2, 3, 4] * 2
    assert job.largest_error(trace) < 2 * US


def test_a_group_overlaps_among_the_gpus_of_one_process():
    job = Job(1, gpus_each=3)
    comm = job.comm(name="dp")
    parts = [
        job.enqueue(comm, gpu, function, count=10 * sender + receiver + 1, peer=peer)
        for own, gpu in enumerate(comm.members)
        for peer in range(3)
        for function, sender, receiver in (("Send", own, peer), ("Recv", peer, own))
    ]
    job.meet([part for n, part in enumerate(parts) if n // 6 != n % 6 // 2])
    trace = job.trace()
    trace.assert_complete()
    assert [a.source.args["count"] - a.target.parent.args["count"] for a in trace.arrows] == [0] * 6
    to_itself = [s for s in trace.slices if s.args.get("enqueue_only")]
    assert sorted(s.args["count"] for s in to_itself) == [1, 1, 12, 12, 23, 23]
    assert {f"NCCL dp rank {rank} (4)" for rank in range(3)} <= set(tracks_of(trace, 0))
    assert trace.ranks[0]["label"] == ""


def report_times_of(job, operation, earlier):
    """As NCCL does once its count of a channel's work has fallen behind the GPU's."""
    gpu = operation.gpu
    gpu.process.now += 10 * US
    for command, true in ("start", earlier.start), ("end", earlier.end):
        gpu.process.do(command, operation.number, 3, gpu.timer.at(true))
    gpu.process.now += MS


def are_timed(trace, name):
    return ["enqueue_only" not in s.args for s in trace.named(name, 0)]


@pytest.mark.parametrize("how", ["collective", "replayed", "message"])
def test_the_times_of_earlier_operations_are_not_shown(how):
    job = Job(2)
    slipped, sound = job.comm(), job.comm()
    job.everyone("capture", 0)
    earlier = job.collective(slipped, "Reduce", length=MS)
    name = "Send" if how == "message" else "AllReduce"
    for _ in range(2):
        for own, gpu in enumerate(job.gpus):
            operation = job.enqueue(slipped, gpu, name, peer=1 - own, replayed=how == "replayed")
            report_times_of(job, operation, earlier[own])
    # A host that runs ahead gets times that are wrong but possible.
    job.collective(slipped, name if how != "message" else "AllGather")
    job.collective(sound, "Broadcast")
    job.run()
    warnings = [m for m in messages_of(rankweave("merge", SPOOL, "-o", TRACE)) if "NCCL" in m]
    trace = Trace(TRACE)
    assert {s.name for s in trace.slices if "enqueue_only" not in s.args} == {
        "ncclReduce",
        "ncclBroadcast",
    }
    assert len(trace.slices) == 10 and len(warnings) == 1 and "earlier operations" in warnings[0]
    assert "6 of 10 NCCL operations have no GPU time" in rankweave("report", TRACE).stderr


def test_version_4_is_not_believed_after_a_message_to_oneself():
    job = Job(1, gpus_each=2, version=4)
    comm = job.comm()
    job.collective(comm)
    job.enqueue(comm, job.gpus[0], "Send", peer=0)
    job.collective(comm)
    assert sorted(are_timed(job.trace(options=TIMED), "ncclAllReduce")) == [False, True, True, True]


@pytest.mark.parametrize("version", [4, 5])
def test_a_kernel_may_start_long_before_nccl_tells_of_it(version):
    job = Job(1, gpus_each=2, version=version)
    comm = job.comm()
    for lead in MS, MS, 5 * S, 5 * S:
        job.processes[0].now += lead + MS
        for function, gpu in zip(("AllReduce", "Send"), job.gpus, strict=True):
            operation = job.enqueue(comm, gpu, function, lead=lead)
            operation.start = operation.enqueued - lead + 5 * US
            job.processes[0].do("start", operation.number, 0, gpu.timer.at(operation.start))
            job.processes[0].now += US
            operation.end = job.processes[0].now
            job.processes[0].do("end", operation.number, 0, gpu.timer.at(operation.end))
    assert job.largest_error(job.trace(options=TIMED)) < 5 * US


def test_a_stray_report_spoils_no_other_operation():
    job = Job(2)
    comm, gpu = job.comm(), job.gpus[0]
    first, _ = job.collective(comm, length=MS)
    gpu.process.now += MS
    gpu.process.do("end", first.number, 3, gpu.timer.at(gpu.process.now))
    report_times_of(job, job.enqueue(comm, gpu, "AllReduce"), first)
    job.collective(comm)
    trace = job.trace()
    assert are_timed(trace, "ncclAllReduce") == [True, False, True]
    assert abs(trace.named("ncclAllReduce", 0)[0].duration - (first.end - first.start)) < 2 * US


def test_odd_input_from_nccl_is_survived():
    job = Job(1, gpus_each=2)
    comm, (process,) = job.comm(name="x" * 300), job.processes
    job.collective(comm, "NULL", kind="NULL", method=("NULL", "NULL"))
    job.collective(comm, "Future", count=2**63, channels=0)
    job.collective(comm, "Reduce", peer=9)
    job.execute(job.enqueue(comm, job.gpus[0], "Send", peer=2**31 - 1), process.now, None)
    process.now += MS
    process.do("finalize", 0)
    # A rank beyond the size leaves the context NULL.
    process.do("init", 1, 5, "NULL", 2, 2)
    job.meet([job.enqueue(comm, job.gpus[1], "AllGather")])
    trace = job.trace()
    assert trace.counts() == {"nccl": 2, "ncclFuture": 2, "ncclReduce": 2, "ncclSend": 1}
    assert not any({"root", "peer"} & s.args.keys() for s in trace.slices)
    assert "bytes" not in trace.named("ncclFuture")[0].args
    assert trace.named("ncclSend")[0].args["unfinished"]


def test_a_killed_job_shows_what_was_running_and_what_was_enqueued():
    job = Job(2)
    comm = job.comm()
    job.collective(comm)
    running = job.enqueue(comm, job.gpus[0], "AllReduce")
    job.execute(running, running.enqueued + 5 * US, None)
    job.processes[0].now += MS
    job.enqueue(comm, job.gpus[0], "AllGather")
    job.processes[1].work("last", 2 * S)
    job.everyone("kill")
    trace = job.trace(status=-9)
    stuck, (queued,) = trace.named("ncclAllReduce", 0)[1], trace.named("ncclAllGather")
    assert stuck.args["unfinished"] and stuck.end >= trace.named("last")[0].end - 10
    assert "bus_bytes_per_s" not in stuck.args
    assert queued.args["enqueue_only"] and queued.duration < US


def test_an_operation_may_outlast_more_than_the_reader_holds():
    job = Job(1, gpus_each=2)
    fast, slow = job.comm(), job.comm()
    pending = job.enqueue(slow, job.gpus[0], "Recv", peer=1)
    for _ in range(16500):
        job.message(fast, 0, 1, delay=US)
    job.meet([pending, job.enqueue(slow, job.gpus[1], "Send")])
    job.run(options=["--no-gather"])
    info = json.loads(rankweave("info", SPOOL, "--json").stdout)
    assert (info["messages"], info["unmatched_messages"]) == (16501, 0)


def test_a_flight_recorder_keeps_messages_with_their_partners():
    job = Job(2)
    comm = job.comm()
    for count in range(1, 5000):
        job.message(comm, 0, 1, count=count)
        job.processes[1].work("only here", US)
    trace = job.trace(options=["--keep-last=128K"])
    assert 100 < len(trace.arrows) < 4000
    assert all(a.source.args["count"] == a.target.parent.args["count"] for a in trace.arrows)


def test_the_ends_of_collectives_align_hosts_that_share_no_mpi():
    job = Job(4)
    for k, process in enumerate(job.processes):
        process.clock, process.wall_error = Clock(k * 1000 * S, 20 * k), k**6 * 7 * MS
    # Were only its start compared with the others' ends, rank 2's delay would be half lost.
    job.steps(job.comm(), 100, late=2)
    trace = job.trace()
    error = job.largest_error(trace)
    assert error < 6 * US < trace.description["clock_error_ns"] < 100 * US
    assert [rank["clock"]["method"] for rank in trace.ranks.values()][1:] == ["messages"] * 3
    verdict = json.loads(rankweave("report", TRACE, "--json").stdout)["verdict"]
    assert (verdict["culprit_ranks"], verdict["region"]) == ([2], "load data")


def test_without_run_each_session_gets_what_happens_in_it():
    job = Job(1, gpus_each=2)
    comm = job.comm(name="early")
    for name in ("first.json", "second.json"):
        job.collective(comm)
        job.everyone("enable", name)
        job.collective(comm)
        job.everyone("disable")
    job.command()
    variables = {"NCCL_PROFILER_PLUGIN": "rankweave", "LD_LIBRARY_PATH": LIBRARIES}
    variables |= {"RANKWEAVE_CLOCK": "monotonic", **job.processes[0].environment()}
    run([*preloading(), program("simulated_nccl"), 5], env=variables)
    for name, sequence in (("first.json", 1), ("second.json", 3)):
        found = [(s.args["comm_name"], s.args["sequence"]) for s in Trace(name).slices]
        assert found == [("early", sequence)] * 2


def test_a_forked_worker_has_its_operations_in_its_own_process():
    job = Job(1, gpus_each=2)
    job.processes[0].work("parent", MS)
    job.everyone("fork")
    job.message(job.comm(), 0, 1)
    trace = job.trace()
    (child,) = trace.ranks[0]["subprocesses"]
    assert {e["pid"] for e in trace.events if e.get("cat") == "nccl"} == {child["pid"]}
    assert len(trace.arrows) == 1


def test_run_leaves_another_plugin_in_its_place():
    def plugin_seen(options, **variables):
        script = 'echo "$NCCL_PROFILER_PLUGIN"'
        result = run(under_rankweave("sh", "-c", script, options=options), env=variables)
        return result.stdout.strip(), sum("NCCL" in line for line in messages_of(result))

    assert plugin_seen([]) == ("", 0)
    assert plugin_seen([], RANKWEAVE_GPU=1) == (str(PLUGIN), 0)
    assert plugin_seen(["--gpu"], NCCL_PROFILER_PLUGIN="rankweave") == (str(PLUGIN), 0)
    assert plugin_seen(["--gpu"], NCCL_PROFILER_PLUGIN="inspector") == ("inspector", 1)
    Path("libnccl-profiler.so").touch()
    assert plugin_seen(["--gpu"], LD_LIBRARY_PATH=f"/nowhere:{Path.cwd()}") == ("", 1)


@pytest.mark.parametrize(("name", "is_needed"), [("NULL", True), ("tp", False)])
def test_merge_points_to_a_layout_if_communicators_have_no_names(name, is_needed):
    job = Job(4)
    for gpus in [0, 1], [2, 3]:
        job.collective(job.comm(gpus, name))
    job.run()
    assert ("--layout" in rankweave("merge", SPOOL, "-o", TRACE).stderr) == is_needed
    assert not rankweave("merge", SPOOL, "--layout", "tp=2,dp=2", "-o", TRACE).stderr
