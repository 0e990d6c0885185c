"""Switching tracing on and off, flushing, draining, adding events and filtering."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from support import perfetto
from support.build import MPIEXEC, lacking
from support.jobs import TRACE, environment, mpirun, run, traced, under_rankweave
from support.scripted import answers, files, names, open_array, script
from support.spools import merged
from support.traces import Trace

JSON, GZIP, ARRAY = range(3)


def test_linking_alone_records_nothing():
    assert answers("state span=a instant=b flush disable drain=d") == ["011", "ok", "ok"]
    assert files() == ["d"] and Path("d").read_text() == "null"


def test_enable_disable_and_enable_again():
    said = answers(
        "span=early enable=a.json state enable=x.json span=first span=both disable state span=off "
        "enable=sub/b.json.gz cd=/ span=both span=second"
    )
    assert said == ["ok", "101", "EALREADY", "ok", "011", "ok"]
    assert Trace("a.json").counts() == {"first": 1, "both": 1}
    assert Trace("sub/b.json.gz").counts() == {"both": 1, "second": 1}
    assert files() == ["a.json", "sub", "sub/b.json.gz"]


def test_default_names_replace_nothing():
    answers("enable span=a disable enable span=b")
    answers("enable span=c", env={"RANK": 3, "WORLD_SIZE": 4, "RANKWEAVE_LAYOUT": "tp=2,dp=2"})
    assert Trace("api_script.trace.json").counts() == {"a": 1}
    assert Trace("api_script-2.trace.json").counts() == {"b": 1}
    assert Trace("api_script.rank-3.trace.json").ranks[3]["label"] == "[TP01-DP01]"


def test_nor_does_the_name_in_the_environment():
    env = {"RANKWEAVE_OUTPUT": "o.json.gz"}
    answers("enable span=a disable enable span=b", env=env)
    answers("enable span=c", env=env | {"RANK": 3, "WORLD_SIZE": 4})
    counts = {name: list(Trace(name).counts()) for name in files()}
    assert counts == {"o.json.gz": ["a"], "o-2.json.gz": ["b"], "o.rank-3.json.gz": ["c"]}


def test_enabling_after_mpi_finalize_leaves_the_jobs_trace_alone():
    words = "mpi_init barrier drain=1 mpi_finalize enable span=a drain=2 span=b"
    _, trace = traced(1, *script(words))
    assert trace.named("MPI_Barrier") and names(json.loads(Path("2").read_text())) == {"a": 1}
    assert Trace("out-2.json.gz").counts() == {"b": 1}


def test_a_copy_of_a_standard_stream_is_never_cut_short():
    with Path("log").open("w") as log:
        subprocess.run(
            script(f"enable_fd={JSON}:- state"), stdout=log, env=environment(), check=True
        )
    assert Path("log").read_text().startswith("101\n{")


def test_a_bad_destination_is_refused_at_once():
    Path("folder.json").mkdir()
    Path("object.json").write_text('{"traceEvents": []}')
    said = answers(
        "enable=t.txt enable= enable=folder.json enable=object.json/t.json append=object.json "
        "enable_fd=9:out state"
    )
    assert said == ["EINVAL", "EINVAL", "EISDIR", "ENOTDIR", "EINVAL", "EINVAL", "011"]
    assert Path("object.json").read_text() == '{"traceEvents": []}'


def test_a_flush_gives_a_whole_trace_and_recording_goes_on():
    answers("enable=t.json begin=outer span=a flush copy=t.json:then.json span=b end disable")
    then, now = Trace("then.json"), Trace("t.json")
    assert then.counts() == {"outer": 1, "a": 1} and then.named("outer")[0].args["unfinished"]
    assert now.named("b")[0].parent.name == "outer" and not now.named("outer")[0].args


def test_a_killed_program_leaves_a_spool():
    run(script("enable=t.json begin=outer ratio slice=0:5 async_begin=1 die"), status=-9)
    _, trace = merged("t.json.spool")
    assert trace.named("outer")[0].args == {"ratio": 0.1, "unfinished": True}
    assert names(trace.events) == {"outer": 1, "slice=0:5": 1, "request": 1}


def test_descriptors():
    answers(f"enable_fd={GZIP}:t.json.gz many=3000 flush span=last disable")
    assert Trace("t.json.gz").counts() == {"many": 3000, "last": 1}
    Path("piped.json").write_text(run(script(f"enable_fd={JSON}:- span=a span=b")).stdout)
    assert Trace("piped.json").counts() == {"a": 1, "b": 1}
    Path("piped.json").write_text(run(script(f"enable_fd={ARRAY}:- span=a span=b")).stdout)
    assert names(open_array("piped.json")) == {"a": 1, "b": 1}


def test_a_closed_pipe_does_not_end_the_program():
    command = script(f"enable_fd={JSON}:- span=a await=closed")
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment({"TMPDIR": Path.cwd()}), **how) as process:
        process.stdout.close()
        Path("closed").touch()
        assert "Broken pipe" in process.stderr.read() and process.wait() == 0


def test_switching_while_threads_record():
    rounds = " ".join(f"enable={i}.json sleep=3000 flush sleep=1000 disable" for i in range(12))
    assert set(answers(f"start_threads {rounds} stop_threads")) == {"ok"}
    traces = [Trace(f"{i}.json") for i in range(12)]
    for trace in traces:
        trace.assert_complete()
        assert set(trace.counts()) <= {"busy", "inner"}
    assert sum(trace.counts()["busy"] for trace in traces[1:]) > 0
    assert len(files()) == 12


def test_under_run_the_program_switches_only_its_own_events():
    words = (
        "state span=before enable=ignored.json enable mpi_init begin=outer disable begin=hidden "
        "barrier instant=hidden enable end span=shown end disable mpi_finalize"
    )
    result, trace = traced(1, *script(words))
    assert result.stdout.split() == ["111", "ok", "EALREADY", "ok", "ok", "ok"]
    assert "hidden" not in names(trace.events) and trace.named("before")
    assert trace.named("MPI_Barrier")[0].parent is trace.named("shown")[0].parent is not None
    assert files() == [TRACE]


def test_one_rank_that_disables_still_joins_the_gather():
    both = [under_rankweave(*script(f"mpi_init {w} barrier mpi_finalize")) for w in ("", "disable")]
    run([MPIEXEC, "-n", 1, *both[0], ":", "-n", 1, *both[1]], env={"RANKWEAVE_ALL_TRACED": 1})
    assert Trace(TRACE).counts()["MPI_Barrier"] == 2


@pytest.mark.parametrize(
    ("categories", "shown"),
    [
        ("io", {"io.a", "io.c"}),
        ("n*,span", {"net.b", "d"}),
        ("-net", {"io.a", "io.c", "d"}),
        ("-io,-net,-span", set()),
    ],
)
def test_categories(categories, shown):
    words = "begin=io.a begin=net.b ratio span=io.c end end span=d"
    answers(f"categories={categories} enable=a.json {words}")
    answers(f"enable=b.json {words}", env={"RANKWEAVE_CATEGORIES": categories})
    for trace in Trace("a.json"), Trace("b.json"):
        assert set(trace.counts()) == shown
        assert {s.name for s in trace.slices if s.args} == shown & {"net.b"}


def test_changing_the_filter_keeps_the_nesting():
    answers("enable=t.json begin=io.a categories=net begin=io.b categories span=c end span=d end")
    trace = Trace("t.json")
    assert {s.name: s.parent and s.parent.name for s in trace.slices} == {
        "io.a": None,
        "c": "io.a",
        "d": "io.a",
    }


def test_drained_events_leave_the_trace():
    answers(
        "enable=t.json begin=outer ratio begin=long span=a instant=i slice=0:9 drain=1 drain=2 "
        "end many=9000 drain=3 span=b end"
    )
    first, second, third = (json.loads(Path(name).read_text()) for name in "123")
    assert names(first) == {"a": 1, "i": 1, "slice=0:9": 1} and second == []
    assert names(third) == {"long": 1, "many": 9000}
    assert [e["args"]["n"] for e in third if e["name"] == "many"] == list(range(9000))
    starts = {event["name"]: event.get("ts") for event in first + third}
    assert starts["long"] < starts["a"] < starts["i"]
    trace = Trace("t.json")
    assert names(trace.events) == {"outer": 1, "b": 1}
    assert trace.named("outer")[0].args == {"ratio": 0.1}


def test_draining_under_run_leaves_the_mpi_calls():
    words = "mpi_init begin=a barrier end drain=d span=b mpi_finalize"
    _, trace = traced(1, *script(words))
    assert names(json.loads(Path("d").read_text())) == {"a": 1}
    assert {"MPI_Barrier", "b"} <= set(trace.counts()) and not trace.named("a")


def test_events_move_from_one_process_to_another():
    worker = "enable=w.json name=worker await=ready begin=job span=part end drain=d touch=drained"
    with subprocess.Popen(script(worker), env=environment(), stdout=subprocess.DEVNULL):
        answers("enable=t.json begin=waiting touch=ready await=drained end add=d")
    trace = Trace("t.json")
    (waiting,), (job,) = trace.named("waiting"), trace.named("job")
    assert trace.named("part")[0].parent is job and waiting.start < job.start < waiting.end
    assert [process["name"] for process in trace.ranks[0]["subprocesses"]] == ["worker"]
    assert not Trace("w.json").slices


def test_what_is_no_array_of_events_is_refused():
    event = {"ph": "X", "name": "a", "ts": 1, "dur": 1, "pid": 1, "tid": 1}
    texts = ["", "{}", "[", "[1]", json.dumps([event])[:-2], json.dumps({"traceEvents": [event]})]
    for index, text in enumerate([*texts, json.dumps([{**event, "name": "n" * 40_000}]), "[]"]):
        Path(str(index)).write_text(text)
    said = answers("enable=t.json " + " ".join(f"add={index}" for index in range(8)))
    assert said == ["ok", *["EINVAL"] * 6, "E2BIG", "ok"]
    assert not Trace("t.json").slices


def test_given_slices_keep_their_times_and_overlaps_get_tracks():
    answers(
        "enable=t.json sleep=2000 slice=-900000:-1000 slice=-800000:-700000 slice=-2000:500 "
        "unix_slice=-5000000:-4000000"
    )
    slices = {s.name: s for s in Trace("t.json").slices}
    outer, inner, crossing, unix = (
        slices[name]
        for name in (
            "slice=-900000:-1000",
            "slice=-800000:-700000",
            "slice=-2000:500",
            "unix_slice=-5000000:-4000000",
        )
    )
    assert inner.parent is outer and crossing.tid != outer.tid and unix.start < 100
    assert inner.duration == pytest.approx(100_000_000, rel=1e-3)
    assert unix.duration == pytest.approx(1_000_000_000, rel=1e-3)
    assert outer.start == pytest.approx(4_100_000_000, abs=500_000_000)


def test_the_array_form():
    mpirun(2, *under_rankweave(*script("mpi_init span=a mpi_finalize"), options=["--array"]))
    run(["gunzip", TRACE])
    events = json.loads(Path("out.json").read_text())
    assert names(events)["a"] == 2 and events[-1]["args"]["world_size"] == 2
    assert perfetto.query("out.json", "select count(*) from slice where name = 'a'") == [[["2"]]]


def test_a_decimal_comma_stays_out_of_the_trace():
    if not shutil.which("localedef") or not Path("/usr/share/i18n/locales/de_DE").exists():
        lacking("the sources of locales")
    run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", Path("de").resolve()])
    answers("locale=de enable=t.json begin=a ratio end", env={"LOCPATH": Path.cwd()})
    assert Trace("t.json").named("a")[0].args == {"ratio": 0.1}
