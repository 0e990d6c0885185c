"""Spools stay within their limit, and leave the disk to the program."""

import re
from pathlib import Path

import pytest

from support.build import MPIEXEC
from support.faults import with_disk
from support.jobs import TRACE, messages_of, run, under_rankweave
from support.queries import table
from support.scripted import files, script
from support.spools import SPOOL, merged
from support.traces import Trace

MB = 1 << 20
CHILDREN = "span=a " + "{ span=child quit } wait " * 60


def on_small_disk(megabytes, command, env=None):
    """Returns the result, and how many bytes the spools take in the end."""
    measure = ["sh", "-c", '"$@" && du -sb small/spool | cut -f1 >size', "sh"]
    result = run([*with_disk("small", f"size={megabytes}m"), *measure, *command], env)
    return result, int(Path("size").read_text())


def spooling_there(words, *options):
    return under_rankweave(
        *script(words), options=["--spool=small/spool", "--keep-spool", *options]
    )


def test_a_spool_takes_a_tenth_of_the_free_space():
    result, size = on_small_disk(8, spooling_there("many=200000 write=7000:small/result"))
    assert result.stdout == "ok\n" and 0.06 * 8 * MB < size <= 0.1 * 8 * MB
    assert sum("overwritten" in message for message in messages_of(result)) == 1
    assert table("count", "zones", TRACE) == [(200000,)]


def test_the_share_can_be_raised():
    _, size = on_small_disk(8, spooling_there("many=200000", "--spool-share=50"))
    assert 0.25 * 8 * MB < size <= 0.5 * 8 * MB


def test_the_ranks_of_a_job_divide_the_share():
    words = "mpi_init many=100000 { many=100000 } wait barrier mpi_finalize"
    _, size = on_small_disk(16, [MPIEXEC, "-n", 3, *spooling_there(words)])
    assert 0.05 * 16 * MB < size <= 0.1 * 16 * MB


def test_a_spool_stops_early_when_the_program_fills_the_disk():
    words = "span=a write=60000:small/first many=200000 write=4500:small/second"
    result, size = on_small_disk(64, spooling_there(words))
    assert result.stdout == "ok\nok\n" and size < 0.6 * MB


def test_a_flight_recorder_keeps_less_rather_than_stop():
    _, size = on_small_disk(8, spooling_there("many=200000 span=last", "--keep-last=100M"))
    trace = Trace(TRACE)
    assert size <= 0.1 * 8 * MB and trace.counts()["last"] == 1
    assert trace.description["dropped"] == 0


def test_a_disk_without_room_for_a_ring_is_passed_over():
    Path("tmp").mkdir()
    job = under_rankweave(*script("many=20000"), options=["--spool=small/spool"])
    result = run([*with_disk("small", "size=512k"), *job], {"TMPDIR": Path("tmp").resolve()})
    assert "spooling under" in result.stderr and Trace(TRACE).counts() == {"many": 20000}


def test_the_trace_leaves_half_of_the_free_space():
    words = "mpi_init many=20000 mpi_finalize write=1900:small/result"
    job = under_rankweave(*script(words), options=["-o", "small/t.json", "--spool=spool"])
    result = run([*with_disk("small", "size=4m"), MPIEXEC, "-n", 1, *job])
    assert result.stdout == "ok\n"
    assert "more than half" in result.stderr and "rankweave merge" in result.stderr


def spooled_bytes():
    return sum(path.stat().st_size for path in Path(SPOOL).rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("names=40000", []),
        ("span=a " + "name=again " * 30000, []),
        ("idle_threads=40 span=a", []),
        ("span=a " + "{ many=9000 } " * 8 + "many=90000 wait", []),
        ("many=90000 " + "{ span=child } wait " * 3, []),
        ("many=90000 names=40000", ["--keep-last=512K"]),
        (CHILDREN, []),
    ],
    ids=["names", "properties", "threads", "family", "late children", "flight", "children"],
)
def test_nothing_escapes_the_limit(words, options):
    job = under_rankweave(*script(words), options=["--spool-limit=1M", "--keep-spool", *options])
    said = messages_of(run(job))
    assert 0.6 * MB < spooled_bytes() <= MB
    assert 1 <= sum("--spool-limit" in line or "overwritten" in line for line in said) <= 4
    losses = Trace(TRACE).description["losses"]
    assert losses["damaged_blocks"] == 0
    assert any(losses.values()) or "name=again" in words


def test_programs_that_a_script_starts_share_the_limit():
    child = " ".join(map(str, script("many=9000")))
    job = under_rankweave("sh", "-c", f"{child}; " * 8, options=["--spool-limit=1M"])
    run(job)
    assert 0.5 * MB < spooled_bytes() <= MB


def test_children_without_a_spool_are_counted():
    run(under_rankweave(*script(CHILDREN), options=["--spool-limit=1M"]))
    trace = Trace(TRACE)
    assert trace.counts()["child"] + trace.description["losses"]["unrecorded_children"] == 60
    assert files() == [TRACE]


def test_children_whose_events_are_appended_give_their_room_back():
    words = "append=t.json " + "{ span=child } wait " * 60
    assert run(script(words), {"RANKWEAVE_SPOOL_LIMIT": "1M"}).stderr == ""
    assert len(re.findall('"child"', Path("t.json").read_text())) == 60
    assert files() == ["t.json"]


def test_children_without_a_spool_are_counted_after_their_leader_is_killed():
    run(under_rankweave(*script(CHILDREN + "die"), options=["--spool-limit=1M"]), status=-9)
    trace = merged(SPOOL)[1]
    assert trace.counts()["child"] + trace.description["losses"]["unrecorded_children"] == 60


def test_programs_without_a_spool_are_counted_if_a_script_starts_them():
    child = " ".join(map(str, script("span=child")))
    result = run(under_rankweave("sh", "-c", f"{child}; " * 60, options=["--spool-limit=1M"]))
    trace = merged(SPOOL)[1]
    assert trace.counts()["child"] + trace.description["losses"]["unrecorded_children"] == 60
    assert sum("records nothing" in message for message in messages_of(result)) == 1


@pytest.mark.parametrize(
    "words",
    [
        "span=a write=3500:small/full start remove=small/full",
        "write=3500:small/full span=a remove=small/full start",
    ],
    ids=["child", "parent"],
)
def test_a_family_stays_whole_if_one_of_them_spools_elsewhere(words):
    Path("tmp").mkdir()
    job = under_rankweave(*script(words), options=["--spool=small/spool"])
    result = run([*with_disk("small", "size=4m"), *job], {"TMPDIR": Path("tmp").resolve()})
    assert "spooling under" in result.stderr and "merge" not in result.stderr
    assert Trace(TRACE).counts() == {"a": 1, "started": 1}


@pytest.mark.parametrize("size", ["WORLD_SIZE=12", ""])
def test_workers_with_ranks_of_their_own_divide_the_share(size):
    worker = " ".join(map(str, script("many=100000")))
    loop = f"for i in $(seq 0 11); do RANK=$i {size} {worker}; done"
    job = under_rankweave("sh", "-c", loop, options=["--spool=small/spool"])
    _, size = on_small_disk(64, [MPIEXEC, "-n", 1, *job])
    assert 0.03 * 64 * MB < size <= 0.1 * 64 * MB
