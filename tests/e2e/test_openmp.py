"""`run --openmp` on GCC's and LLVM's runtimes: right times, and no harm."""

import json
import shutil
from pathlib import Path

import pytest

from support.build import HAS_LIBDW, need_command
from support.jobs import TRACE, messages_of, rankweave, run, under_rankweave
from support.openmp import QUIET, built_with, line_of, report_of, runtime_of
from support.queries import query, table
from support.toolchain import PROGRAMS

THREADS = 4
# The scenes that have no serial code, with the results that they must give.
SCENES = {
    "uneven": 0,
    "barriers": 38,
    "loops": 1504,
    "tasks": 54,
    "reductions": 20,
    "locks": 0,
    "nested": 0,
    "alone": 0,
    "cancelled": 0,
    "keeps_errno": 132,
}
needs_names = pytest.mark.skipif(not HAS_LIBDW, reason="this build has no libdw")


def traced(*command, options=(), env=None, **how):
    words = under_rankweave(
        *command, options=["--openmp", *options], preload=how.pop("preload", ())
    )
    return run(words, env={**QUIET, **(env or {})}, **how)


def scenes_for(variant):
    """The words that run the scenes. Conda gives code from GCC the runtime of LLVM."""
    if variant != "gcc on libomp":
        return [built_with(variant, "scenes.c")]
    Path("libgomp.so.1").symlink_to(runtime_of("clang", "libomp.so.5"))
    return ["env", f"LD_LIBRARY_PATH={Path.cwd()}", built_with("gcc", "scenes.c")]


def measured(result):
    """For each scene: its work, its length and its result."""
    lines = map(str.split, result.stdout.splitlines())
    return {name: tuple(map(int, figures)) for name, *figures in lines}


def regions_in(*arguments):
    return [row for row in query("openmp", TRACE, *arguments) if row["count"]]


VARIANTS = pytest.mark.parametrize("variant", ["gcc", "clang", "gcc on libomp"])
COMPILERS = pytest.mark.parametrize("compiler", ["gcc", "clang"])


@needs_names
@VARIANTS
def test_each_construct_gives_its_result_and_the_work_that_the_program_measured(variant):
    own = measured(traced(*scenes_for(variant), *SCENES))
    assert {name: result for name, (_, _, result) in own.items()} == SCENES
    rows = regions_in()
    for row in rows:
        # Clang names the body of the outer region after nothing.
        row["function"] = "nested" if row["function"].startswith(".omp") else row["function"]
    for name, (work_ns, length_ns, _) in own.items():
        mine = [row for row in rows if row["function"] == name]
        assert sum(row["count"] for row in mine) == {"loops": 9, "nested": 3}.get(name, 1), name
        # On a crowded machine, a thread may lose its CPU between two pieces of work.
        slack_ns = 0.03 * THREADS * length_ns + 2e7
        assert 0 <= sum(row["work_ns"] for row in mine) - work_ns + 1e5 < slack_ns, name
    by_name = {row["function"]: row for row in rows}
    assert [by_name[name]["threads"] for name in ("uneven", "nested", "alone")] == [4, 2, 1]
    assert by_name["locks"]["lock_wait_ns"] > 3e7 > by_name["barriers"]["lock_wait_ns"]
    zones = dict(table("name count", "zones", TRACE))
    assert zones["omp parallel"] == 20
    assert len({row["line"] for row in rows if row["function"] == "loops"}) == 9


@COMPILERS
def test_an_imbalance_is_measured_within_three_points_in_every_format(compiler):
    scenes = built_with(compiler, "scenes.c")
    work_ns, length_ns, _ = measured(traced(scenes, "uneven"))["uneven"]
    report = report_of(TRACE)
    (region,) = report["openmp"]["regions"]
    # The program's length has the start of the runtime too, which is serial time.
    assert region["total_ns"] <= length_ns
    assert region["efficiency"] == pytest.approx(work_ns / THREADS / region["total_ns"], abs=0.03)
    assert report["efficiency"]["openmp"] == pytest.approx(
        work_ns / THREADS / length_ns, abs=0.03 + report["openmp"]["serial_ns"] / length_ns
    )
    assert region["imbalance_ns"] > 0.5 * region["wait_ns"]
    assert report["verdict"]["text"].startswith("threads are idle")
    if HAS_LIBDW:
        assert (region["function"], Path(region["file"]).name) == ("uneven", "scenes.c")
        assert abs(region["line"] - line_of("scenes.c", "/* uneven */")) <= 1

    threads = sorted(regions_in("--by", "thread"), key=lambda row: row["work_ns"])
    assert [row["work_ns"] + row["wait_ns"] for row in threads] == [region["total_ns"]] * THREADS
    assert [row["imbalance_ns"] > 0 for row in threads] == [True, True, True, False]
    for other in ("other.rwv", "other.pftrace"):
        rankweave("merge", TRACE, "-o", other)
        assert report_of(other)["openmp"] == report["openmp"]


@COMPILERS
def test_teams_that_run_at_once_are_kept_apart(compiler):
    work_ns, _, _ = measured(traced(built_with(compiler, "scenes.c"), "starters"))["starters"]
    (row,) = regions_in()
    assert (row["count"], row["threads"]) == (2, 2)
    assert row["work_ns"] + row["wait_ns"] == 2 * row["total_ns"]
    assert row["work_ns"] == pytest.approx(work_ns, rel=0.1)
    rankweave("merge", TRACE, "-o", "other.pftrace")
    assert query("openmp", "other.pftrace") == query("openmp", TRACE)


def test_a_small_team_leaves_threads_unused_and_is_the_worst_region():
    traced(built_with("gcc", "scenes.c"), "keeps_errno", "alone")
    openmp = report_of(TRACE)["openmp"]
    worst = openmp["regions"][0]
    assert (openmp["threads"], worst["threads"]) == (4, 1)
    assert openmp["unused_ns"] == worst["unused_ns"] == 3 * worst["total_ns"]
    rows = query("openmp", TRACE)
    assert sum(row["work_ns"] for row in rows) == openmp["work_ns"]
    assert sum(row["wait_ns"] + row["lock_wait_ns"] for row in rows) == openmp["idle_ns"]


def test_a_part_of_a_region_is_judged_by_itself():
    traced(built_with("gcc", "scenes.c"), "uneven")
    *short, long = sorted(table("duration_ns start_ns", "occurrences", TRACE, "--name", "omp work"))
    from_ns, to_ns = max(map(sum, short)) + 1000, sum(long) - 1000
    part = ["--from", f"{from_ns}ns", "--to", f"{to_ns}ns"]
    assert report_of(TRACE, *part)["efficiency"]["openmp"] == pytest.approx(0.25, abs=0.001)
    assert [row["efficiency"] for row in regions_in(*part)] == [pytest.approx(0.25, abs=0.001)]

    last_start_ns = max(start for _, start in [*short, long])
    rankweave("merge", TRACE, "--from", f"{last_start_ns + 1000}ns", *part[2:], "-o", "piece.rwv")
    (region,) = report_of("piece.rwv")["openmp"]["regions"]
    assert region["threads"] > 1 and region["wait_ns"] > 0


@COMPILERS
def test_a_child_and_a_killed_program_keep_their_regions(compiler):
    scenes = built_with(compiler, "scenes.c")
    assert measured(traced(scenes, "forked"))["forked"][2] == 7
    assert [(row["count"], row["threads"]) for row in regions_in()] == [(1, 4)]
    traced(scenes, "killed", status=-9)
    (region,) = report_of(f"{TRACE}.spool")["openmp"]["regions"]
    assert region["threads"] == 4 and region["wait_ns"] > 0


@pytest.mark.parametrize(
    ("compiler", "source", "result", "function"),
    [
        ("g++", "throwing.cpp", "44", "grid::relax"),
        ("clang++", "throwing.cpp", "44", "grid::relax"),
        ("gfortran", "workshare.f90", "10100", "field::smooth"),
    ],
)
def test_other_languages(compiler, source, result, function):
    assert traced(built_with(compiler, source)).stdout.split() == [result]
    (row,) = regions_in()
    assert (row["count"], row["threads"]) == (1, 4)
    assert row["function"] == function or not HAS_LIBDW


@needs_names
def test_a_stripped_library_names_the_function_that_has_the_region():
    plugin = built_with("gcc", "plugin.c", "-shared", "-fPIC", "-s", "-Dstatic=")
    traced(built_with("gcc", "host.c", "-fno-openmp", "-ldl"), f"now:{plugin}", "sum")
    assert [row["function"] for row in regions_in()] == ["sum_of_numbers"]


def renamed(path, new_path):
    """As a wheel renames a library, in it and in its users."""
    Path(new_path).write_bytes(
        Path(path).read_bytes().replace(b"libgomp.so.1\0", b"libgomq.so.1\0")
    )


@pytest.mark.parametrize(
    "words",
    [
        "now:./plain.so now:./wheel.so sum",
        "lazy:./wheel.so lazy:./plain.so sum",
        # The wheel is bound to its own runtime before another one becomes everybody's.
        "now:./wheel.so global:./plain.so sum",
        "global:./plain.so lazy:./wheel.so sum",
        "now:./wheel.so now:./clang.so sum",
        "now:libgomp.so.1 now:libgomq.so.1 now:./plain.so sum close now:./wheel.so sum",
        "now:./at_load.so now:./wheel.so sum",
    ],
)
def test_each_library_keeps_its_own_runtime(words):
    shared = ("plugin.c", "-shared", "-fPIC")
    shutil.copy(built_with("gcc", *shared), "plain.so")
    shutil.copy(built_with("gcc", *shared, "-DAT_LOAD"), "at_load.so")
    shutil.copy(built_with("clang", *shared), "clang.so")
    renamed("plain.so", "wheel.so")
    renamed(runtime_of("gcc", "libgomp.so.1"), "libgomq.so.1")
    host = built_with("gcc", "host.c", "-fno-openmp", "-ldl")
    result = traced(host, *words.split(), env={"LD_LIBRARY_PATH": Path.cwd()}, timeout=60)
    assert result.stdout.split() == ["22", "22"]
    zones = dict(table("name count", "zones", TRACE))
    assert (zones["omp parallel"], zones["omp work"]) == (2, 8)
    # LLVM's runtime may meet for the reduction too.
    assert zones["omp barrier"] == 8 or "clang" in words


def test_a_barrier_is_recorded_once_where_llvm_stands_in_for_libgomp():
    Path("libgomp.so.1").symlink_to(runtime_of("clang", "libomp.so.5"))
    plugin = built_with("gcc", "plugin.c", "-shared", "-fPIC")
    host = built_with("gcc", "host.c", "-fno-openmp", "-ldl")
    result = traced(host, f"now:{plugin}", "sum", env={"LD_LIBRARY_PATH": Path.cwd()})
    assert result.stdout == "22\n"
    zones = dict(table("name count", "zones", TRACE))
    assert [zones[f"omp {name}"] for name in ("parallel", "work", "barrier")] == [1, 4, 4]


@pytest.mark.parametrize("way", ["variable", "preloaded"])
def test_the_users_own_tool_comes_first(way):
    tool = built_with("clang", "tool.c", "-shared", "-fPIC", "-fno-openmp")
    how = {"env": {"OMP_TOOL_LIBRARIES": tool}} if way == "variable" else {"preload": [tool]}
    result = traced(built_with("clang", "scenes.c"), "keeps_errno", **how)
    assert result.stdout.count("the user's tool runs") == 1
    assert way == "preloaded" or any("only one tool" in line for line in messages_of(result))
    assert report_of(TRACE)["openmp"] is None
    assert "run --openmp" in rankweave("query", "openmp", TRACE).stderr


def test_a_tool_that_is_loaded_privately_with_its_runtime_comes_first_too():
    plugin = built_with("clang", "plugin.c", "-shared", "-fPIC", PROGRAMS / "openmp" / "tool.c")
    result = traced(built_with("gcc", "host.c", "-fno-openmp", "-ldl"), f"now:{plugin}", "sum")
    assert result.stdout == "the user's tool runs\n22\n"


def test_a_program_without_openmp_records_nothing():
    assert "nothing was recorded" in traced(need_command("true")).stderr
    assert list(Path().iterdir()) == []


def test_slices_in_any_disorder_are_harmless():
    traced(built_with("gcc", "scenes.c"), "nested", "keeps_errno")
    rankweave("merge", TRACE, "-o", "plain.json")
    trace = json.loads(Path("plain.json").read_text())
    for index, event in enumerate(trace["traceEvents"]):
        if event.get("ph") == "X":
            event["ts"] = [event["ts"], 0, 1e15][index % 3]
            event["dur"] = [event["dur"], 1e15][index % 5 == 0]
    Path("odd.json").write_text(json.dumps(trace))
    for row in query("openmp", "odd.json"):
        assert row["efficiency"] is None or 0 <= row["efficiency"] <= 1
    rankweave("report", "odd.json", status=None)
