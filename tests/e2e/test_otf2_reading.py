"""Other tools' OTF2 archives, made up so that every value is known."""

import json
import os

import pytest

from support.build import RANKWEAVE
from support.jobs import messages_of, mpirun, rankweave, run
from support.otf2_archives import (
    MS,
    NONE,
    US,
    WORLD,
    Archive,
    first,
    last,
    lib,
    meet_in_allreduce,
    operation,
    stepping_job,
    verdict_on,
    with_otf2,  # noqa: F401
)
from support.queries import query, table
from support.traces import Trace

pytestmark = pytest.mark.usefixtures("with_otf2")


def merged(anchor, *options):
    rankweave("merge", anchor, "-o", "out.json", *options)
    return Trace("out.json")


def others(thread):
    return [rank for rank in range(thread.archive.size) if rank != thread.rank]


def send_to_all(thread, time):
    for peer in others(thread):
        thread.send(time + peer * US, time + peer * US + 500, peer)


def meet_in_barrier(thread, arrival, release):
    thread.collective("Barrier", arrival, release, sizes=(0, 0))


def meet_without_sizes(thread, arrival, release):
    thread.collective("Allreduce", arrival, release, sizes=(0, 0))


def meet_in_broadcast(thread, arrival, release):
    thread.collective(
        "Bcast", arrival, release, root=2, sizes=(8, 0) if thread.rank == 2 else (0, 8)
    )


def meet_in_nonblocking_collective(thread, arrival, release):
    thread.call("MPI_Iallreduce", arrival, arrival + US, first("NonBlockingCollectiveRequest", 5))
    ending = last("NonBlockingCollectiveComplete", operation("Allreduce"), WORLD, NONE, 8, 8, 5)
    thread.call("MPI_Wait", arrival + 2 * US, release, ending)


def post_receives(thread, arrival):
    for peer in others(thread):
        time = arrival + peer * US
        thread.call("MPI_Irecv", time, time + 500, first("MpiIrecvRequest", peer))
    send_to_all(thread, arrival + 10 * US)
    return [last("MpiIrecv", peer, WORLD, 0, 8, peer) for peer in others(thread)]


def meet_in_waitall(thread, arrival, release):
    thread.call("MPI_Waitall", arrival + 20 * US, release, *post_receives(thread, arrival))


def meet_by_polling(thread, arrival, release):
    receives = post_receives(thread, arrival)
    for time in range(arrival + 20 * US, release - 40 * US, 20 * US):
        thread.call("MPI_Testall", time, time + 19_800, last("MpiRequestTest", others(thread)[0]))
    thread.call("MPI_Testall", time + 20 * US, release, *receives)


def meet_by_probing(thread, arrival, release):
    if thread.rank == 2:
        send_to_all(thread, arrival)
    else:
        thread.call("MPI_Probe", arrival, release - 10 * US)
        thread.receive(release - 9 * US, release, 2)


def meet_at_fence(thread, arrival, release):
    if (thread.rank, arrival // MS) == (0, 2):
        thread.archive.define("RmaWin", 0, thread.archive.string(""), WORLD, lib.RMA_WIN_FLAG_NONE)
    level = lib.RMA_SYNC_LEVEL_PROCESS
    ending = last("RmaCollectiveEnd", operation("Barrier"), level, 0, NONE, 0, 0)
    thread.call("MPI_Win_fence", arrival, release, first("RmaCollectiveBegin"), ending)


def assert_blames_rank_2(*arguments):
    verdict = verdict_on(*arguments)
    assert (verdict["culprit_ranks"], verdict["region"]) == ([2], "solve"), verdict["text"]
    assert verdict["saving"] == pytest.approx(2 / 3.1, abs=0.03)


@pytest.mark.parametrize(
    "meet",
    [
        meet_in_allreduce,
        meet_in_barrier,
        meet_without_sizes,
        meet_in_broadcast,
        meet_in_nonblocking_collective,
        meet_in_waitall,
        meet_by_polling,
        meet_by_probing,
        meet_at_fence,
    ],
)
def test_the_slow_rank_is_found_however_the_others_wait(meet):
    assert_blames_rank_2(stepping_job(meet).write())


def test_definitions_may_repeat_and_come_in_any_order():
    tidy = stepping_job(meet_in_waitall).write("tidy")
    untidy = stepping_job(meet_in_waitall).write("untidy", is_untidy=True)
    assert verdict_on(untidy) == verdict_on(tidy)
    assert query("messages", untidy) == query("messages", tidy)


def test_a_balanced_job_has_no_culprit():
    assert (
        verdict_on(stepping_job(meet_in_allreduce, slow_rank=None).write())["culprit_ranks"] == []
    )


@pytest.mark.parametrize("name", ["MPI_Allreduce", "MPI_Recv", "MPI_Wait", "MPI_Probe", "MPI_Send"])
def test_calls_without_records_are_not_judged(name):
    def meet(thread, arrival, release):
        thread.call(name, arrival, release - 10 * US)
        thread.collective("Barrier", release - 9 * US, release)

    verdict = verdict_on(stepping_job(meet).write())
    assert verdict["is_partial"] and "partners the trace does not show" in verdict["text"]
    assert verdict["kind"] not in ("balanced", "communication")


def test_every_command_reads_an_archive_by_any_of_its_names():
    anchor = stepping_job(meet_in_allreduce).write()
    smaller = stepping_job(meet_in_allreduce, size=3).write("smaller")
    os.symlink(anchor, "link.otf2")
    for name in (anchor, "archive", "archive/traces", "link.otf2"):
        assert table("name count", "zones", name, "--name", "solve") == [("solve", 80)]
    assert json.loads(rankweave("info", anchor, "--json").stdout)["world_size"] == 4
    assert "solve" in rankweave("diff", anchor, anchor, "--a-ranks", 0, "--b-ranks", 2).stdout
    assert "solve" in rankweave("scaling", smaller, anchor).stdout
    rankweave("merge", anchor, "-o", "out.pftrace")
    assert_blames_rank_2("out.pftrace")


def test_parallel_falls_back_to_one_process():
    anchor = stepping_job(meet_in_allreduce).write()
    result = mpirun(2, RANKWEAVE, "report", "--parallel", anchor, "--json")
    assert json.loads(result.stdout)["verdict"] == verdict_on(anchor)
    assert messages_of(result) == ["process 0 reads this input alone, since it has an OTF2 archive"]


@pytest.mark.parametrize("ticks_per_second", [10**8, 2_500_000_000, 10**12])
def test_times_are_in_nanoseconds_whatever_the_timer(ticks_per_second):
    archive = Archive(1, ticks_per_second)
    archive[0].call("outer", 500, 90 * MS)
    archive[0].call("inner", 1500, 2530)
    assert table("name start_ns duration_ns parent", "occurrences", archive.write()) == [
        ("inner", 1000, 1030, "outer"),
        ("outer", 0, 90 * MS - 500, None),
    ]


def test_peers_and_roots_are_ranks_of_their_communicator():
    archive = Archive(4)
    odd = archive.comm([3, 1], "odd")
    both = archive.comm([0, 1], "both", remote_ranks=[2, 3])
    plain = archive.comm([1, 2], "plain", flags="GLOBAL_MEMBERS")
    archive[3].send(0, US, 1, comm=odd)
    archive[1].receive(0, 2 * US, 0, comm=odd)
    archive[0].send(10 * US, 11 * US, 1, comm=both)
    archive[3].receive(10 * US, 12 * US, 0, comm=both)
    archive[1].send(20 * US, 21 * US, 2, comm=plain)
    archive[2].receive(20 * US, 22 * US, 1, comm=plain)
    for rank in (1, 3):
        archive[rank].collective("Reduce", 30 * US, 31 * US, comm=odd, root=0, sizes=(40, 0))
    anchor = archive.write()
    assert sorted(table("comm_name sender rank", "messages", anchor)) == [
        ("both", 0, 3),
        ("odd", 3, 1),
        ("plain", 1, 2),
    ]
    reductions = merged(anchor).named("MPI_Reduce")
    assert [(call.args["root"], call.args["bytes"]) for call in reductions] == [(3, 40)] * 2


def test_local_references_are_mapped():
    archive = Archive(2)
    pair = archive.comm([1, 0], "pair")
    archive[0].send(0, US, 0, comm=pair)
    archive[1].comm_numbers = [pair, WORLD]
    archive[1].receive(0, 2 * US, 1, comm=0)
    assert table("comm_name sender rank", "messages", archive.write()) == [("pair", 0, 1)]


def test_receives_take_messages_in_the_order_of_posting():
    archive = Archive(2)
    for index, size in enumerate((100, 200, 300)):
        archive[0].send(index * 10 * US, index * 10 * US + US, 1, size=size)
    for request in (1, 2, 9):
        archive[1].call(
            "MPI_Irecv", request * US, request * US + 500, first("MpiIrecvRequest", request)
        )
    archive[1].receive(40 * US, 41 * US, 0, size=300)
    archive[1].call("MPI_Wait", 50 * US, 51 * US, last("MpiIrecv", 0, WORLD, 0, 200, 2))
    archive[1].call("MPI_Wait", 60 * US, 61 * US, last("MpiIrecv", 0, WORLD, 0, 100, 1))
    archive[1].call("MPI_Wait", 70 * US, 71 * US, last("MpiRequestCancelled", 9))
    trace = merged(archive.write())
    trace.assert_complete()
    sizes = [(arrow.source.args["bytes"], arrow.target.args["bytes"]) for arrow in trace.arrows]
    assert sizes == [(300, 300), (200, 200), (100, 100)]


def test_a_request_may_outlast_many_events():
    archive = Archive(2)
    archive[0].send(0, US, 1, size=1)
    archive[0].send(2 * US, 3 * US, 1, size=2)
    archive[1].call("MPI_Irecv", 0, US, first("MpiIrecvRequest", 1))
    archive[1].receive(2 * US, 5 * US, 0, size=2)
    for step in range(10, 4000):
        archive[1].call("work", step * US, step * US + 500)
    archive[1].call("MPI_Wait", 5 * MS, 6 * MS, last("MpiIrecv", 0, WORLD, 0, 1, 1))
    assert sorted(table("bytes sent_ns", "messages", archive.write())) == [(1, 10), (2, 2010)]


def test_nonblocking_collectives_are_numbered_as_they_start():
    archive = Archive(2)
    for rank, order in enumerate(((1, 2), (2, 1))):
        for request in (1, 2):
            start = first("NonBlockingCollectiveRequest", request)
            archive[rank].call("MPI_Ibarrier", request * US, request * US + 500, start)
        archive[rank].collective("Barrier", 5 * US, 6 * US)
        barrier = operation("Barrier"), WORLD, NONE, 0, 0
        endings = [last("NonBlockingCollectiveComplete", *barrier, request) for request in order]
        archive[rank].call("MPI_Waitall", 7 * US, 8 * US, *endings)
    calls = [call for call in merged(archive.write()).slices if call.name != "MPI_Waitall"]
    assert [call.args["collective"] for call in calls] == [0, 1, 2] * 2


def test_a_constructor_that_only_some_call_is_not_counted():
    archive = Archive(2)
    ending = last("MpiCollectiveEnd", operation("create_handle"), WORLD, NONE, 0, 0)
    archive[0].call("MPI_Comm_create_group", 0, US, first("MpiCollectiveBegin"), ending)
    for thread in archive.threads:
        thread.collective("Barrier", 2 * US, 3 * US)
    assert [call.args["collective"] for call in merged(archive.write()).named("MPI_Barrier")] == [
        0,
        0,
    ]


def test_threads_belong_to_their_rank_and_share_its_requests():
    archive = Archive(2)
    helper, stream = archive.thread(1, "helper"), archive.thread(0, "GPU", "ACCELERATOR_STREAM")
    archive[0].call("MPI_Isend", 0, US, first("MpiIsend", 1, WORLD, 3, 64, 1))
    archive[1].call("MPI_Irecv", 0, US, first("MpiIrecvRequest", 1))
    helper.call("MPI_Wait", 2 * US, 3 * US, last("MpiIrecv", 0, WORLD, 3, 64, 1))
    stream.call("kernel", 0, 9 * US)
    anchor = archive.write()
    assert table("rank thread sender tag bytes", "messages", anchor) == [(1, "helper", 0, 3, 64)]
    trace = merged(anchor)
    assert trace.named("MPI_Irecv")[0].args["tag"] == 3
    assert [kernel.rank for kernel in trace.named("kernel")] == [0]


def test_metrics_become_counters():
    archive = Archive(1)
    cycles, power = (
        archive.metric("cycles", lib.TYPE_UINT64),
        archive.metric("power", lib.TYPE_INT64, -3),
    )
    meter = archive.thread(0, "meter", "METRIC")
    for time, value in ((0, 5), (US, 2**40)):
        archive[0].add(
            time, "Metric", cycles, [lib.TYPE_UINT64], [lib.MetricValue(unsigned_int=value)]
        )
    meter.add(500, "Metric", power, [lib.TYPE_INT64], [lib.MetricValue(signed_int=-1500)])
    assert sorted(table("time_ns name value", "counter-samples", archive.write())) == [
        (0, "cycles", 5),
        (500, "power", -1.5),
        (US, "cycles", 2**40),
    ]


def test_clock_offsets_are_applied():
    expected = query("occurrences", stepping_job(meet_in_allreduce, hosts=2).write("true"))
    archive = stepping_job(meet_in_allreduce, hosts=2)
    archive[1].ahead = 40 * MS
    archive[1].clock_offsets = [(0, -40 * MS), (200 * MS, -40 * MS)]
    assert query("occurrences", archive.write()) == expected


@pytest.mark.parametrize("ahead", [-3 * MS, 5 * MS, 3600_000 * MS])
@pytest.mark.parametrize("meet", [meet_in_allreduce, meet_in_waitall])
def test_clocks_that_contradict_the_communication_are_aligned(meet, ahead):
    archive = stepping_job(meet, hosts=4)
    archive[1].ahead = ahead
    anchor = archive.write()
    assert_blames_rank_2(anchor)
    assert "aligning the ranks" in rankweave("info", anchor).stderr
    assert merged(anchor).description["unordered_messages"] == 0


@pytest.mark.parametrize("meet", [meet_in_broadcast, meet_by_probing])
def test_communication_in_one_direction_aligns_clocks_too(meet):
    archive = stepping_job(meet)
    archive[0].ahead, archive[3].ahead = -7 * MS, 11 * MS
    assert_blames_rank_2(archive.write())


def test_alignment_follows_a_drift():
    archive = Archive(2, hosts=2)
    for start in range(0, 600_000 * MS, 1000 * MS):
        archive[0].collective("Barrier", start, start + 100 * US)
        early = start - start // 50_000 + 9 * MS
        archive[1].collective("Barrier", early, early + 100 * US)
    trace = merged(archive.write())
    pairs = zip(trace.named("MPI_Barrier", 0), trace.named("MPI_Barrier", 1), strict=True)
    assert max(abs(own.end - other.end) for own, other in pairs) < 50 * US


def test_given_times_can_be_insisted_on():
    archive = stepping_job(meet_in_allreduce)
    archive[1].ahead = 5 * MS
    assert merged(archive.write(), "--align", "none").named("MPI_Init", 1)[0].start == 5 * MS


def test_regions_that_do_not_nest_are_repaired():
    archive = Archive(1)
    outer, inner, stray = (archive.region(name) for name in ("outer", "inner", "stray"))
    for time, record, region in (
        (0, "Enter", outer),
        (100, "Enter", inner),
        (200, "Leave", stray),
        (300, "Leave", outer),
        (400, "Enter", stray),
    ):
        archive[0].add(time, record, region)
    anchor = archive.write()
    assert table("name start_ns unfinished", "occurrences", anchor) == [
        ("inner", 100, False),
        ("outer", 0, False),
        ("stray", 400, True),
    ]
    assert "repaired 2 Leave records" in rankweave("info", anchor).stderr


def test_names_tell_calls_only_where_paradigms_do_not():
    archive = Archive(1)
    for index, name in enumerate(("mpi_barrier_", "MPI_Send()", "mpi_setup")):
        archive.region(name, "USER")
        archive[0].call(name, index * US, index * US + 500)
    assert table("name category", "occurrences", archive.write()) == [
        ("MPI_Barrier", "mpi"),
        ("MPI_Send", "mpi"),
        ("mpi_setup", "span"),
    ]


def test_the_tracers_own_delay_is_shown():
    archive = Archive(1)
    archive[0].add(0, "BufferFlush", archive.ticks(5 * MS))
    archive[0].call("work", 0, 6 * MS)
    anchor = archive.write()
    assert ("trace buffer flush", "work") in table("name parent", "occurrences", anchor)
    assert "held ranks up for 1 buffer write" in rankweave("info", anchor).stderr


def test_a_pause_is_left_out_of_the_verdict():
    def meet(thread, arrival, release):
        meet_in_allreduce(thread, arrival, release)
        if release // MS == 4:
            thread.add(release + US, "MeasurementOnOff", lib.MEASUREMENT_OFF)
            thread.add(release + 6 * US, "MeasurementOnOff", lib.MEASUREMENT_ON)

    assert "had paused recording" in verdict_on(stepping_job(meet).write())["text"]


def test_many_ranks_need_few_descriptors():
    size = 300
    anchor = stepping_job(meet_in_allreduce, size=size, steps=3).write()
    limited = ["prlimit", "--nofile=128", RANKWEAVE]
    run([*limited, "merge", anchor, "-o", "again.otf2"])
    report = json.loads(run([*limited, "report", "again.otf2", "--json"]).stdout)
    assert report["verdict"]["culprit_ranks"] == [2]


def like_eztrace(archive):
    """Each process counts from its own start, and ends in a region of EZTrace's."""
    for thread in archive.threads:
        thread.ahead = 7 * MS * thread.rank
        thread.call("EZTrace finalize", 64 * MS, 64 * MS + US)
    return archive.write()


@pytest.mark.parametrize("name", ["MPI_Put", "MPI_Cart_create"])
def test_nobody_is_cleared_where_eztrace_cannot_see_the_waiting(name):
    def meet(thread, arrival, release):
        thread.call(name, arrival, arrival + US)
        thread.collective("Barrier", release - 5 * US, release)

    verdict = verdict_on(like_eztrace(stepping_job(meet)))
    assert verdict["kind"] == "unknown" and "does not record most calls" in verdict["text"]


def test_the_send_that_ends_a_wait_of_eztrace_is_inferred():
    def meet(thread, arrival, release):
        post_receives(thread, arrival)
        end = release - 60 * US
        thread.call("MPI_Waitall", arrival + 20 * US, end)
        thread.collective("Barrier", end + US, release)

    anchor = like_eztrace(stepping_job(meet))
    assert_blames_rank_2(anchor)
    trace = merged(anchor)
    assert [arrow.source.rank for arrow in trace.arrows] == [2] * 60
    assert all(arrow.target.parent.args["uncertain_order"] for arrow in trace.arrows)
