"""Forked children, arrays that several processes append to, and clocks without MPI."""

import json
from pathlib import Path

import pytest

from support import perfetto
from support.jobs import TRACE, finish, need_namespaces, run, start, traced, under_rankweave
from support.scripted import answers, files, names, open_array, script
from support.spools import SPOOL, merged, status_of
from support.traces import Trace


def by_process(events):
    """The names of each process's slices."""
    pids = {event["pid"] for event in events if event["ph"] == "X"}
    return sorted(
        sorted(names(e for e in events if e.get("pid") == pid).elements()) for pid in pids
    )


@pytest.mark.parametrize("ending", ["", "quit", "die"])
def test_a_child_traces_under_its_own_pid(ending):
    said = answers(
        "enable=t.json span=before begin=outer "
        f"{{ name=kid state disable enable end span=before {{ span=grandchild }} wait {ending} }} "
        "wait state span=after end"
    )
    assert said == ["ok", "100", "EPERM", "EPERM", "101"]
    trace = Trace("t.json")
    assert by_process(trace.events) == [["after", "before", "outer"], ["before"], ["grandchild"]]
    assert trace.ranks[0]["subprocesses"][0]["name"] == "kid"
    assert files() == ["t.json"]


@pytest.mark.parametrize("ending", ["", "quit"])
@pytest.mark.parametrize("early", ["", "span=early"])
def test_the_parents_disable_leaves_children_tracing(early, ending):
    answers(
        f"enable=t.json span=parent {{ {early} touch=ready await=go span=late {ending} }} "
        "await=ready disable copy=t.json:then.json span=off touch=go wait"
    )
    early = ["early"] if early else []
    assert sorted(Trace("then.json").counts()) == [*early, "parent"]
    assert by_process(Trace("t.json").events) == [[*early, "late"], ["parent"]]
    assert files() == ["go", "ready", "t.json", "then.json"]


def test_a_child_that_outlives_its_parent_completes_the_trace():
    answers("enable=t.json span=parent { await=t.json span=late }")
    assert by_process(Trace("t.json").events) == [["late"], ["parent"]]
    assert files() == ["t.json"]


def test_a_child_of_an_untraced_parent_is_its_own_master():
    assert answers("{ state enable=t.json span=a } wait") == ["011", "ok"]
    assert Trace("t.json").counts() == {"a": 1}


def test_forking_while_threads_record():
    children = "{ span=child quit } " * 30
    answers(f"enable=t.json start_threads {children} wait stop_threads")
    assert Trace("t.json").counts()["child"] == 30


def test_children_of_ranks_are_gathered_and_recovered():
    words = "span=early { span=first } mpi_init { many=9000 slice=0:5 quit } wait barrier"
    _, gathered = traced(2, *script(f"{words} mpi_finalize"))
    assert files() == [TRACE]
    traced(2, *script(f"{words} mpi_finalize"), options=["--keep-spool"])
    for trace in gathered, merged(SPOOL)[1]:
        assert [len(rank["subprocesses"]) for rank in trace.ranks.values()] == [2, 2]
        assert [trace.counts(1)[n] for n in ("early", "first", "many", "slice=0:5")] == [
            1,
            1,
            9000,
            1,
        ]
    assert len(status_of(SPOOL)["ranks"]) == 2


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("span=parent { span=child } wait", [["child"], ["parent"]]),
        ("{ span=a quit } { span=b } wait", [["a"], ["b"]]),
        (f"span=parent {{ await={TRACE} {{ span=late }} wait }}", [["late"], ["parent"]]),
    ],
)
def test_children_of_a_lone_process_under_run(words, expected):
    assert "merge" not in run(under_rankweave(*script(words))).stderr
    assert by_process(Trace(TRACE).events) == expected
    assert files() == [TRACE]


def test_several_processes_append_to_one_array():
    words = "append=t.json begin=outer " + "many=700 flush " * 10 + "end slice=0:9 slice=5:20"
    for process in [start(script(words)) for _ in range(4)]:
        assert set(finish(process).stdout.split()) == {"ok"}
    events = open_array("t.json")
    for pid in {event["pid"] for event in events if event["ph"] == "X"}:
        numbers = [e["args"]["n"] for e in events if e["name"] == "many" and e["pid"] == pid]
        assert numbers == list(range(7000))
    nested = "select count(*) from slice where name = 'many' and depth = 1"
    assert perfetto.query("t.json", nested) == [[["28000"]]]
    assert files() == ["t.json"]


@pytest.mark.parametrize("enable", ["append=t.json", "enable_fd=2:t.json"])
def test_a_family_appends_each_event_once(enable):
    answers(
        f"{enable} span=a flush span=b {{ span=c flush span=d }} {{ span=e flush begin=f die }} "
        f"wait {{ await=go span=g }} disable touch=go wait {enable} span=h"
    )
    assert by_process(open_array("t.json")) == [["a", "b", "h"], ["c", "d"], ["e", "f"], ["g"]]
    assert files() == ["go", "t.json"]


def test_children_that_end_together_do_not_append_for_each_other():
    for _ in range(20):
        answers("append=t.json " + "{ span=c } " * 12 + "wait disable")
    assert names(open_array("t.json")) == {"c": 240}
    assert files() == ["t.json"]


@pytest.mark.parametrize("tail", ["", ",\n", "\n]\n", ',\n{"ph":"X","name":"cut sh'])
def test_appending_to_what_others_left(tail):
    theirs = {"ph": "X", "name": "theirs", "ts": 1, "dur": 1, "pid": 1, "tid": 1}
    Path("t.json").write_text("[\n" + json.dumps(theirs) + tail)
    answers("append=t.json span=ours")
    assert names(open_array("t.json")) == {"theirs": 1, "ours": 1}


@pytest.mark.parametrize("text", ["[a]\nb=c\n", "[1, 2]", "\0\0data", '[{"ph":"i"},{"ph":"cut sh'])
def test_appending_never_wipes_out_a_file(text):
    Path("t.json").write_text(text)
    assert answers("append=t.json") == ["EINVAL"] and Path("t.json").read_text() == text


@pytest.mark.parametrize("text", ["", "[", "[\n]\n"])
def test_appending_to_an_empty_array(text):
    Path("t.json").write_text(text)
    answers("append=t.json span=a")
    assert names(open_array("t.json")) == {"a": 1}


def test_a_late_child_leaves_a_newer_trace_alone():
    answers("enable=t.json { await=go span=a } disable enable=t.json span=b disable touch=go wait")
    assert Trace("t.json").counts() == {"b": 1} and files() == ["go", "t.json"]


def test_a_child_that_is_too_late_for_a_pipe_leaves_nothing():
    answers("enable_fd=0:- { await=go span=a } disable touch=go wait", env={"TMPDIR": Path.cwd()})
    assert not list(Path().rglob("*.rwspool"))


ASKER = "await=1 ask touch=2 await=3 sync_issued=a instant=answered"
ANSWERER = "span=start touch=1 await=2 sync=a touch=3"


@pytest.mark.parametrize(
    "roles", [(ASKER, ANSWERER), (ANSWERER, ASKER), ("snapshot=wall", "snapshot=wall")]
)
def test_merge_aligns_by_sync_points(roles):
    need_namespaces()
    another_clock = ["unshare", "--time", "--monotonic", "5000", "--fork"]
    workers = [
        start(
            [*prefix, *under_rankweave(*script(words), options=["--clock", "monotonic"])],
            {"RANK": rank, "WORLD_SIZE": 2, "TORCHELASTIC_RUN_ID": "job"},
        )
        for rank, (prefix, words) in enumerate(zip(([], another_clock), roles, strict=True))
    ]
    for worker in workers:
        finish(worker)
    _, trace = merged(SPOOL)
    clock = trace.ranks[1]["clock"]
    assert clock["method"] == "sync"
    assert abs(clock["offset_ns"] + 5000 * 10**9) <= clock["error_ns"] + 50_000_000
    marks = [event for event in trace.events if event["name"] == "clock_sync"]
    for asked in (mark for mark in marks if "round_trip_ns" in mark["args"]):
        (answer,) = (mark for mark in marks if mark is not asked)
        assert 0 < asked["ts"] - answer["ts"] < asked["args"]["round_trip_ns"] / 1000
