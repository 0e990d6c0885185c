"""Which calls cost most: `query sites`, `query call-paths`, and their part of the report."""

import csv
import json
from pathlib import Path

import pytest

from support.browser import Browser
from support.build import HAS_LIBDW, lacking, need_command
from support.jobs import TRACE, messages_of, mpirun, rankweave, under_rankweave
from support.queries import query, table
from support.synthetic import Synthetic
from support.toolchain import PROGRAMS, compile_with, mpi_compiler

TIMES = ("wait_ns", "transfer_ns", "io_ns", "unmatched_ns")


def build(source, *flags, compiler="mpicc", output=None):
    if not HAS_LIBDW:
        lacking("libdw")
    return compile_with(
        mpi_compiler(compiler), f"sites/{source}", "-O2", "-g", *flags, output=output
    )


def record(ranks, command, *options):
    return mpirun(ranks, *under_rankweave(command, options=options)).stdout


def line_of(source, text):
    lines = (PROGRAMS / "sites" / source).read_text().splitlines()
    return 1 + [text in line for line in lines].index(True)


def counts_in(printed):
    rows = map(str.split, printed.splitlines())
    return sorted((int(rank), name, int(line), int(count)) for rank, name, line, count in rows)


def report(*arguments, **how):
    return json.loads(rankweave("report", *arguments, "--json", **how).stdout)


@pytest.fixture(scope="module")
def counting(tmp_path_factory):
    """The trace of three ranks, and what they counted."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("counting"))
        printed = record(3, build("counting.c"))
        return Path(TRACE).resolve(), counts_in(printed)


def test_counts_are_those_of_a_c_program(counting):
    trace, counted = counting
    rows = table("rank name line count", "sites", trace, "--by", "rank", "--name", "MPI_*")
    assert sorted(rows) == counted


def test_counts_are_those_of_a_fortran_program():
    need_command("gfortran")
    printed = record(3, build("counting.F90", "-ffree-line-length-none", compiler="mpifort"))
    rows = query("sites", TRACE, "--by", "rank")
    in_step = [row for row in rows if row["function"] == "tally::step"]
    assert sorted((r["rank"], r["name"], r["line"], r["count"]) for r in in_step) == counts_in(
        printed
    )


def test_the_sums_are_the_reports_for_any_team(counting):
    trace, _ = counting
    rows, whole = query("sites", trace), report(trace)
    assert [sum(row[key] for row in rows) for key in TIMES] == [whole[key] for key in TIMES]
    totals = [row["total_ns"] for row in rows]
    assert totals == sorted(totals, reverse=True) == [sum(r[key] for key in TIMES) for r in rows]
    for row in rows:
        assert row["run_share"] == pytest.approx(row["total_ns"] / (3 * whole["elapsed_ns"]))
        assert row["mpi_share"] == pytest.approx(row["total_ns"] / sum(totals))
    for members in (1, 3):
        sites = report(trace, env={"RANKWEAVE_PRIVATE_MEMBERS": members})["sites"]
        # The report rounds its shares.
        for site, row in zip(sites, rows, strict=True):
            site["kept_count"] = None
            assert site == row | {k: pytest.approx(row[k]) for k in ("run_share", "mpi_share")}

    part = report(trace, "--from", f"{whole['start_ns'] + whole['elapsed_ns'] // 2}ns")
    assert [sum(row[key] for row in part["sites"]) for key in TIMES] == [part[key] for key in TIMES]
    assert "MPI_Init" not in {row["name"] for row in part["sites"]}


def test_the_spread_and_the_bytes(counting):
    trace, _ = counting
    by_rank = query("sites", trace, "--by", "rank")
    for row in query("sites", trace):
        own = [r for r in by_rank if (r["name"], r["line"]) == (row["name"], row["line"])]
        times = {r["rank"]: r["total_ns"] for r in own}
        spread = min(times.values()), sum(times.values()) // len(times), max(times.values())
        assert (row["rank_min_ns"], row["rank_mean_ns"], row["rank_max_ns"]) == spread
        assert (row["ranks"], times[row["max_rank"]]) == (len(times), row["rank_max_ns"])
    assert sorted(table("bytes", "sites", trace, "--name", "MPI_Allreduce")) == [(120,), (12000,)]
    assert table("ranks bytes", "sites", trace, "--name", "MPI_Iprobe") == [(2, None)]


def test_filters_and_formats(counting):
    trace, _ = counting
    (send,) = query("sites", trace, "--name", "MPI_Send")
    assert send in query("sites", trace)
    chosen = ("--ranks", 1, "--name", "MPI_Send")
    third = query("occurrences", trace, *chosen)[2]["start_ns"]
    assert table("count ranks", "sites", trace, *chosen, "--from", f"{third}ns") == [(3, 1)]
    text = rankweave("query", "sites", trace, "--name", "MPI_Send", "--csv").stdout
    (row,) = csv.DictReader(text.splitlines())
    assert row["function"] == "pass_on" and float(row["run_share"]) == send["run_share"]
    text = rankweave("query", "sites", trace, "--name", "MPI_Send").stdout
    assert f" {100 * send['mpi_share']:.1f}% " in text and "unmatched" not in text
    top = query("sites", trace)[0]
    said = " ".join(rankweave("report", trace).stdout.split())
    assert f"of the run in {top['name']} (counting.c:{top['line']}) from {top['function']}" in said


def test_call_paths_without_stacks_say_what_would_add_more(counting):
    trace, _ = counting
    result = rankweave("query", "call-paths", trace, "--json")
    paths = {row["stack"]: row for row in json.loads(result.stdout)}
    assert paths["main;MPI_Allreduce"]["count"] == 30 and paths["pass_on;MPI_Send"]["count"] == 15
    assert sum(row["wait_ns"] for row in paths.values()) == report(trace)["wait_ns"]
    assert "--stacks mpi" in messages_of(result)[0]
    folded = rankweave("query", "call-paths", trace, "--folded").stdout.splitlines()
    assert folded == [f"{path} {row['total_ns']}" for path, row in paths.items() if row["total_ns"]]
    assert "is for call-paths" in rankweave("query", "sites", trace, "--folded", status=2).stderr


def test_waiting_and_transfer_by_span_and_by_step():
    job = Synthetic(2)
    for start, late in ((0, 30), (100, 60)):
        for rank in range(2):
            job.span(rank, "step", start + 1, start + 99)
            job.span(rank, "a;b", start + 5, start + 95)
        end = start + late + 5
        job.collective("Allreduce", [(start + 10, end), (start + late, end)])
    trace = job.write([200, 220])
    columns = "stack count wait_ns transfer_ns rank_min_ns rank_max_ns max_rank"
    assert table(columns, "call-paths", trace)[:2] == [
        ("step;a:b;MPI_Allreduce", 4, 70_000, 20_000, 10_000, 80_000, 0),
        ("MPI_Finalize", 2, 20_000, 0, 0, 20_000, 0),
    ]
    rows = table("frame wait_ns run_share", "sites", trace, "--by", "frame", "--parent", "a;b")
    assert rows == [(1, 50_000, pytest.approx(60 / 196)), (0, 20_000, pytest.approx(30 / 196))]


def build_with_library(name):
    library = build("library.c", "-shared", "-fPIC", output=f"lib{name}.so")
    return build("library_user.c", library)


def reductions():
    return sorted(table("function line count", "sites", TRACE, "--name", "MPI_Allreduce"))


@pytest.mark.parametrize(
    "name, options, is_passed_over",
    [
        ("petsc_real", [], True),
        ("petsc_real", ["--libraries", "none"], False),
        ("gromacs", [], False),
        ("scheme", [], False),
        ("own-1.2", ["--libraries", "other,own"], True),
    ],
)
def test_a_librarys_calls_are_put_at_its_callers(name, options, is_passed_over):
    record(1, build_with_library(name), *options)
    lines = [line_of("library_user.c", mark) for mark in ("pressure", "velocity", "varying")]
    inside = ("reduce", line_of("library.c", "/* reduce"), 18)
    assert reductions() == ([("main", line, 6) for line in lines] if is_passed_over else [inside])
    assert table("function count", "sites", TRACE, "--name", "MPI_Barrier") == [("monitor", 18)]


def test_call_paths_have_the_librarys_frames():
    record(2, build_with_library("hdf5"), "--stacks", "mpi")
    assert [site[::2] for site in reductions()] == [("main", 12)] * 3
    result = rankweave("query", "call-paths", TRACE, "--name", "solve", "--json")
    paths = {row["stack"].split(";main;")[1]: row["count"] for row in json.loads(result.stdout)}
    assert paths == {
        "solve;with_large_frame;reduce;MPI_Allreduce": 24,
        "solve;with_varying_frame;reduce;MPI_Allreduce": 12,
        "solve;monitor;MPI_Barrier": 36,
    }
    assert not messages_of(result)


def test_an_empty_table_says_why(counting):
    trace, _ = counting
    for arguments, reason in {
        "logs": "rankweave_log()",
        "gpu-zones": "--gpu",
        "samples": "--sample",
        "locks --ranks 1": "on the ranks of --ranks, the trace has no waits for locks",
        "zones --name nothing": "nothing is left after --name;",
        "sites --ranks 0 --from 1000s": "nothing is left after --ranks and --from;",
    }.items():
        result = rankweave("query", *arguments.split(), trace, "--json")
        (message,) = messages_of(result)
        assert json.loads(result.stdout) == [] and reason in message


def test_the_page_has_the_sites_and_a_flame_graph(counting, tmp_path):
    trace, _ = counting
    whole = report(trace, "--html", "page.html")
    top = whole["sites"][0]
    assert "flame" not in whole
    browser = Browser(tmp_path / "profile")
    try:
        browser.open("page.html")
        cells = browser.each("#sites tbody tr:first-child td")
        assert cells[:2] == [top["name"], f"{top['function']} (counting.c:{top['line']})"]
        frames = browser.value("report.flame.frames")
        assert frames[0][2] == sum(whole[key] for key in TIMES)
        assert "--stacks mpi" in browser.each("#flame .note")[0]

        caller = max((frame for frame in frames if frame[0] == 0), key=lambda frame: frame[2])
        browser.hover("#flame canvas", 0.01, 0.5)
        assert browser.each("#tooltip div")[0] == caller[1]
        assert browser.each("#flame button", "e.hidden") == [True]
        (box,) = browser.each("#flame canvas", "e.getBoundingClientRect().toJSON()")
        place = {"x": box["x"] + 5, "y": box["y"] + box["height"] / 2, "button": "left"}
        for kind in ("mousePressed", "mouseReleased"):
            browser.call("Input.dispatchMouseEvent", type=kind, clickCount=1, **place)
        browser.hover("#flame canvas", 0.995, 0.5)
        assert browser.each("#tooltip div")[0] == caller[1]
        assert browser.each("#flame button", "e.hidden") == [False]
        assert browser.complaints() == []
    finally:
        browser.close()
