"""The `run` command: its options, where files go, and that the program stays itself."""

import signal
from pathlib import Path

import pytest

from support import perfetto
from support.build import RANKWEAVE, SOURCE, program
from support.faults import RING_JOB, ring_output
from support.jobs import messages_of, mpirun, preloading, rankweave, run, traced, under_rankweave
from support.traces import Trace


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--layout", "tp=two"], "two"),
        (["--layout", "megatorn:tp=2"], "megatron"),
        (["--clock", "sundial"], "auto or monotonic"),
        (["-o", "trace.txt"], ".json.gz"),
        (["--id", "a/b"], "'/'"),
        (["--spool", ""], "empty"),
        (["--spool-limit", "5"], "unit"),
        (["--exclude", "colective"], "collective"),
        (["--frobnicate"], "--frobnicate"),
        (["-x"], "-x"),
    ],
)
def test_a_malformed_option_stops_run_before_the_program_starts(options, cause):
    result = rankweave("run", *options, "--", "touch", "started", status=2)
    assert cause in result.stderr and result.stdout == ""
    assert list(Path().iterdir()) == []


def test_a_malformed_variable_does_too():
    result = rankweave("run", "touch", "started", env={"RANKWEAVE_CLOCK": "x\x1b[2J"}, status=2)
    assert messages_of(result) == ["RANKWEAVE_CLOCK='x?[2J': use auto or monotonic"]


def test_help_goes_to_stdout_and_misuse_to_stderr():
    assert "--layout" in rankweave("run", "--help").stdout
    assert "merge" in rankweave("--help").stdout
    assert "Usage" in rankweave(status=2).stderr
    assert "needs a program" in rankweave("run", status=2).stderr
    assert "needs a value" in rankweave("run", "--id", status=2).stderr
    assert "not a command" in rankweave("rnu", status=2).stderr
    assert "No such file" in rankweave("run", "./absent", status=127).stderr


def test_every_option_is_in_the_manual():
    manual = (SOURCE / "docs" / "running.md").read_text()
    words = rankweave("run", "--help").stdout.split("Options:")[1].split("-h, --help")[0].split()
    for option in (word for word in words if word.startswith("--")):
        assert f"`{option}" in manual
        assert f"`RANKWEAVE_{option[2:].upper().replace('-', '_')}`" in manual


def test_exit_status_signals_and_arguments_are_the_programs_own():
    run(under_rankweave("sh", "-c", "exit 7"), status=7)
    run(under_rankweave("sh", "-c", "kill -TERM $$"), status=-signal.SIGTERM)
    assert run([*preloading(), RANKWEAVE, "run", "echo", "-o", "--id"]).stdout == "-o --id\n"
    assert list(Path().iterdir()) == []


def test_output_folders_are_made_and_the_extension_picks_the_format():
    path = "new folder/deeper/t.json"
    result = mpirun(2, *under_rankweave(RING_JOB, 10, options=["-o", path]))
    assert result.stdout == ring_output(2, 10)
    assert Path(path).read_bytes().startswith(b'{"traceEvents"')
    assert len(Trace(path).arrows) == 20
    assert [str(found) for found in Path().rglob("*") if not found.is_dir()] == [path]
    assert list(Path(path).parent.iterdir()) == [Path(path)]


def test_id_names_the_trace_and_a_program_may_run_alone():
    run([*preloading(), RANKWEAVE, "run", "--id", "first try", RING_JOB, 3])
    assert Trace("merged-first try.trace.json.gz").description["id"] == "first try"


def test_a_layout_that_does_not_fit_gets_one_warning_and_no_labels():
    result, trace = traced(3, RING_JOB, 2, options=["--layout", "tp=2,dp=2"])
    (warning,) = (line for line in messages_of(result) if "layout" in line)
    assert "tp=2 x dp=2 is 4 ranks, but the job has 3" in warning
    assert all(name.startswith(f"rank 0{rank} ") for rank, name in trace.process_names.items())


def test_ranks_sort_by_their_labels():
    _, trace = traced(4, RING_JOB, 2, options=["--layout", "dp=2,tp=2"])
    assert sorted(trace.ranks, key=trace.sort_indexes.get) == [0, 2, 1, 3]
    assert trace.ranks[2]["coordinates"] == {"tp": 1, "dp": 0}


def test_spans_nest_with_calls_and_keep_their_names_and_sources():
    _, trace = traced(2, program("odd_spans"))
    source = SOURCE / "tests" / "programs" / "odd_spans.c"
    line = next(n for n, text in enumerate(source.read_text().split("\n"), 1) if "marked" in text)
    (second,) = trace.named("second", 1)
    assert second.parent.name == "first" and second.parent.parent is None
    assert second.parent.args == {"function": "return_early", "file": str(source), "line": line}
    assert trace.named("MPI_Init", 0)[0].parent.name == "around init"
    assert trace.named("around finalize", 0)[0].args["unfinished"] is True
    assert trace.named("on a thread", 1)[0].tid != second.tid
    for name in ('"quoted" \\ \n\x1b[31m </script> größe \ufffd', "\1" * 1024, "(unnamed)"):
        assert trace.counts()[name] == 2

    count, threads = perfetto.query(
        trace.path,
        "select count(*) from slice",
        "select name from thread where tid > 0 order by tid",
    )
    assert count == [[str(len(trace.slices))]]
    assert threads == [["main"], ["main"], ['io "thread"'], ['io "thread"']]


def test_spans_do_nothing_in_a_program_that_is_not_traced():
    assert mpirun(2, RING_JOB, 5).stderr == ""
    assert list(Path().iterdir()) == []
