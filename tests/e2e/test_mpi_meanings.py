"""What an event is, and which requests a call completes, survives every format."""

import json
import tarfile
from collections import Counter

import pytest

from support.build import SOURCE, program
from support.jobs import rankweave, traced
from support.spools import SPOOL, merged

JOB = program("meanings")
KEEP = ["--keep-spool"]
STORED = SOURCE / "tests" / "stored" / "0.1.0"


@pytest.fixture(params=["json.gz", "pftrace", "rwv"])
def extension(request):
    return request.param


def through(extension):
    rankweave("merge", SPOOL, "-o", f"converted.{extension}")
    return merged(f"converted.{extension}")[1]


def slices_of(trace, rank):
    pid = trace.ranks[rank]["pid"]
    own = (event for event in trace.events if event.get("pid") == pid)
    found = (event for event in own if event["ph"] == "X" or event["name"] == "rankweave_lists")
    return sorted(found, key=lambda event: event["ts"])


def listed(event, key):
    return json.loads(f"[{event.get(key, '')}]")


def completions(trace, rank):
    """For each wait, the calls that started what it completes, as (name, place among those)."""
    started, counts, waits = {}, Counter(), []
    for event in slices_of(trace, rank):
        name = event["name"]
        own = [event["request"]] if "request" in event else []
        if name.startswith("MPI_Wait"):
            waits.append([])
        for number in listed(event, "completes") + (own if name == "received" else []):
            waits[-1].append(started.pop(number))
        for item in listed(event, "starts") + (own if name != "received" else []):
            number = item["request"] if isinstance(item, dict) else item
            assert number not in started
            started[number] = (name, counts[name])
            counts[name] += 1
    assert not started
    return waits


@pytest.mark.parametrize("count", [3, 5000])
def test_each_wait_has_its_own_requests(extension, count):
    traced(2, JOB, "crossed", count, options=KEEP)
    trace = through(extension)
    for rank, name in enumerate(["MPI_Issend", "MPI_Irecv"]):
        assert [sorted(wait) for wait in completions(trace, rank)] == [
            [(name, count - 1)],
            [(name, i) for i in range(count - 1)],
            [("MPI_Ibarrier", 0)],
        ]


def test_each_start_of_a_persistent_request_is_one_of_its_own(extension):
    traced(2, JOB, "persistent", 3, options=KEEP)
    expected = [[(name, i)] for i in range(3) for name in ("MPI_Startall", "sent")]
    assert completions(through(extension), 0) == expected


def rounds_of(trace, rank):
    return [item for event in slices_of(trace, rank) for item in listed(event, "starts")]


def test_members_agree_on_the_rounds_of_a_persistent_collective(extension):
    traced(2, JOB, "persistent_collective", 3, options=KEEP)
    trace = through(extension)
    if not rounds_of(trace, 0):
        pytest.skip("this MPI has no persistent collectives")
    (made,) = (s.args for s in trace.slices if s.name.endswith("_Bcast_init") and s.rank == 0)
    shown = {key: made[key] for key in ("comm", "root", "bytes", "collective")}
    start = {"request": 1, "meaning": "mpi one_to_all persistent", **shown}
    for rank in range(2):
        assert rounds_of(trace, rank) == [{**start, "round": i} for i in (1, 2, 3)]
        assert completions(trace, rank) == [[("MPI_Start", i)] for i in range(3)]


def test_a_flight_recorder_goes_on_counting_rounds():
    _, trace = traced(2, JOB, "persistent_collective", 40_000, options=["--keep-last=128K"])
    if not any(s.name == "MPI_Start" for s in trace.slices):
        pytest.skip("this MPI has no persistent collectives")
    rounds = [item["round"] for item in rounds_of(trace, 0)]
    assert rounds[0] > 1 and rounds == list(range(rounds[0], 40_001))


def roles_in(trace):
    names = (event["args"] for event in trace.events if event["name"] == "thread_name")
    return {args["name"]: args["role"] for args in names if "role" in args}


@pytest.mark.parametrize("options", [[], ["--no-call-sites"]])
def test_the_programs_events_are_never_taken_for_ours(extension, options):
    traced(2, JOB, "namesakes", options=KEEP + options)
    trace = through(extension)
    assert Counter((e["name"], e["meaning"]) for e in trace.events if "meaning" in e) == {
        ("MPI_Barrier", "span"): 20,
        ("ncclAllReduce", "span"): 2,
        ("solve", "span"): 2,
    }
    assert sum("collective" in s.args for s in trace.slices if s.name == "MPI_Barrier") == 20
    assert roles_in(trace) == {}


def stored(run, extension):
    if extension != "spool":
        return merged(STORED / f"{run}.{extension}")[1]
    with tarfile.open(STORED / f"{run}.spool.tar.xz") as archive:
        archive.extractall(run)
    return merged(f"{run}/spool")[1]


@pytest.mark.parametrize("kind", ["spool", "json.gz", "pftrace", "rwv"])
def test_files_of_the_first_release_get_meanings_and_roles(kind):
    samples, nccl = stored("samples", kind), stored("simulated_nccl", kind)
    assert not any("meaning" in event for event in samples.events + nccl.events)
    assert {"samples", "scheduling"} <= set(roles_in(samples).values())
    assert roles_in(nccl)["NCCL tp rank 0"] == "nccl"
    assert [comm["kind"] for comm in nccl.description["communicators"]] == ["nccl"]


def test_only_the_receives_of_an_old_trace_are_guessed(extension):
    def listed_by(name, key, trace):
        return [len(listed(event, key)) for event in slices_of(trace, 0) if event["name"] == name]

    exact, guessed = stored("transfers", "spool"), stored("transfers", extension)
    starts = listed_by("MPI_Irecv", "starts", exact)
    assert any(starts) and listed_by("MPI_Irecv", "starts", guessed) == starts
    assert any(listed_by("MPI_Wait", "completes", exact))
    assert not any(listed_by("MPI_Wait", "completes", guessed))


def test_a_span_in_the_category_mpi_hides_no_waiting(extension):
    traced(2, JOB, "namesakes", options=KEEP)
    rankweave("merge", SPOOL, "-o", f"converted.{extension}")
    for source in (SPOOL, f"converted.{extension}"):
        report = json.loads(rankweave("report", source, "--json").stdout)
        assert report["verdict"]["culprit_ranks"] == [1]
