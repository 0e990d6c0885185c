"""Where MPI calls are made, and call stacks."""

import json
import re
import select
import shutil
import socket
from pathlib import Path

import pytest

from support.build import HAS_LIBDW, LIBRARIES, MPIEXEC, SOURCE, lacking, need_command
from support.jobs import (
    TRACE,
    messages_of,
    mpirun,
    preloading,
    rankweave,
    run,
    traced,
    under_rankweave,
)
from support.queries import query, table
from support.spools import SPOOL, eventually, running, status_of
from support.toolchain import PROGRAMS, compile_with, mpi_compiler
from support.traces import Trace


@pytest.fixture(autouse=True)
def need_libdw():
    if not HAS_LIBDW:
        lacking("libdw")


def line_of(source, mark):
    lines = (PROGRAMS / "sites" / source).read_text().splitlines()
    return 1 + [line.endswith((f"/* {mark} */", f"! {mark}")) for line in lines].index(True)


def build(source, *flags, compiler="mpicc", output=None):
    return compile_with(
        mpi_compiler(compiler), f"sites/{source}", "-O2", "-g", *flags, output=output
    )


def sites(trace):
    """Of rank 0: how often each (call, function, file name, line) occurs."""
    found = {}
    for call in (s for s in trace.slices if s.category == "mpi" and s.rank == 0):
        site = (call.name[4:], call.args["function"], Path(call.args.get("file", "")).name)
        site += (call.args.get("line"),)
        found[site] = found.get(site, 0) + 1
    return found


def expected(source, *rows):
    return {
        (call, function, source, line_of(source, mark)): count
        for call, function, mark, count in rows
    }


SOLVER = expected(
    "solver.c",
    ("Init", "main", "init", 1),
    ("Comm_size", "ask", "pointer", 1),
    ("Comm_rank", "ask", "pointer", 1),
    ("Barrier", "solve", "first", 5),
    ("Barrier", "solve", "second", 5),
    ("Allreduce", "reduce", "inlined", 5),
    ("Iprobe", "poll_in_vain", "poll", 1),
    ("Finalize", "main", "finalize", 1),
)


def spool_of(program):
    mpirun(1, *under_rankweave(program, options=["--no-gather"]))


def merge(**how):
    return rankweave("merge", SPOOL, "-o", "merged.json", **how), Trace("merged.json")


def assert_only_offsets(trace):
    assert len(sites(trace)) == len(SOLVER)
    assert all(re.fullmatch(r"solver\+0x[0-9a-f]+", site[1]) for site in sites(trace))
    assert {site[2:] for site in sites(trace)} == {("", None)}


def warnings_of(result):
    return [message for message in messages_of(result) if "cannot name" in message]


@pytest.mark.parametrize("flags", ["-no-pie -fno-pie -gdwarf-4", "-flto -gz", "-gsplit-dwarf"])
def test_each_call_knows_its_line(flags):
    assert sites(traced(1, build("solver.c", *flags.split()))[1]) == SOLVER


def test_the_report_and_queries_go_by_call_sites_in_every_format():
    traced(2, build("solver.c"), "slow", options=["--keep-spool"])
    first, second = (line_of("solver.c", mark) for mark in ("first", "second"))
    for name in ("out.pftrace", "out.rwv"):
        rankweave("merge", SPOOL, "-o", name)
    for name in (TRACE, SPOOL, "out.pftrace", "out.rwv"):
        verdict = json.loads(rankweave("report", name, "--json").stdout)["verdict"]
        assert (verdict["culprit_ranks"], verdict["region"]) == (
            [1],
            f"between MPI_Barrier (solver.c:{first}) and MPI_Barrier (solver.c:{second}) in solve",
        )
        text = " ".join(rankweave("report", name).stdout.split())
        assert f"rank 1: {verdict['region']} (" in text
        rows = table("name function line", "locations", name, "--category", "mpi")
        assert sorted(rows) == sorted((f"MPI_{s[0]}", s[1], s[3]) for s in SOLVER)
        assert table("count", "zones", name, "--name", "MPI_Barrier") == [(20,)]


def test_they_can_be_left_out():
    _, trace = traced(1, build("solver.c"), options=["--no-call-sites"])
    assert trace.counts()["MPI_Barrier"] == 10
    assert not any(s.args.keys() & {"function", "file", "line"} for s in trace.slices)


def test_libraries_that_take_each_others_place():
    names = ["alpha", "gamma"]
    for name in names:
        build("plugin.c", "-shared", "-fPIC", f"-DNAME={name}", output=f"{name}.so")
    _, trace = traced(1, build("solver.c"), "./alpha.so", "./gamma.so", "./alpha.so")
    plugins = [("Barrier", "alpha", "plugin", 2), ("Barrier", "gamma", "plugin", 1)]
    assert sites(trace) == SOLVER | expected("plugin.c", *plugins)


def test_other_tools_are_looked_past():
    tools = [
        compile_with(mpi_compiler("mpicc"), source, "-O1", "-shared", "-fPIC")
        for source in ("linking/counting_tool.c", "sites/varying_tool.c")
    ]
    wrappers = [LIBRARIES / "librankweave-mpi.so", LIBRARIES / "librankweave.so"]
    mpirun(1, *preloading(*tools, *wrappers), build("solver.c"), env={"RANKWEAVE_OUTPUT": TRACE})
    assert sites(Trace(TRACE)) == SOLVER


def test_cxx_names():
    need_command("c++")
    _, trace = traced(1, build("grid.cpp", compiler="mpicxx"))
    functions = {site[0]: site[1] for site in sites(trace) if site[2] == "grid.cpp"}
    assert functions.items() >= {
        ("Barrier", "mesh::Grid<double>::exchange"),
        ("Comm_size", "mesh::Grid<double>::operator()"),
        ("Allreduce", "mesh::total<int>"),
        ("Comm_rank", "(anonymous namespace)::own_rank"),
        ("Init", "main"),
    }


@pytest.mark.parametrize("binding", ["MPIF_H", "USE_MPI", "USE_MPI_F08"])
def test_fortran_gives_the_programs_frame(binding):
    need_command("gfortran")
    program = build("halo.F90", f"-D{binding}", "-ffree-line-length-none", compiler="mpifort")
    found = sites(traced(1, program)[1])
    # gfortran 12 gives these two calls the line of their program.
    assert {site[:2] for site in found if site[1] != "halo::swap"} == {
        ("Init", "waves"),
        ("Finalize", "waves"),
    }
    assert {site: count for site, count in found.items() if site[1] != "waves"} == expected(
        "halo.F90",
        ("Barrier", "halo::swap", "first", 5),
        ("Allreduce", "halo::swap", "sum", 5),
        ("Iprobe", "halo::swap", "poll", 5),
        ("Barrier", "halo::swap", "second", 5),
    )


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_stripped_programs_and_separate_debug_files(build_id):
    program = build("solver.c", f"-Wl,--build-id={build_id}")
    run(["objcopy", "--only-keep-debug", program, "solver.debug"])
    run(["objcopy", "--strip-all", "--add-gnu-debuglink=solver.debug", program])
    spool_of(program)
    assert sites(merge()[1]) == SOLVER

    Path("solver.debug").rename("kept")
    shutil.copy(build("solver.c", "-O0", output="other"), "solver.debug")
    result, trace = merge()
    assert_only_offsets(trace)
    assert not warnings_of(result)
    offset = trace.named("MPI_Allreduce")[0].args["function"].split("+")[1]
    place = run(["addr2line", "-e", "kept", offset]).stdout
    assert f"solver.c:{line_of('solver.c', 'inlined')}" in place
    if build_id == "none":
        return

    digits = re.search(r"Build ID: (\w+)", run(["readelf", "-n", program]).stdout)[1]
    store = Path("store", ".build-id", digits[:2])
    store.mkdir(parents=True)
    Path("kept").rename(store / f"{digits[2:]}.debug")
    program.unlink()
    assert sites(merge(env={"RANKWEAVE_DEBUG_PATH": "nowhere:store"})[1]) == SOLVER


def test_no_debuginfod_server_is_asked():
    spool_of(build("solver.c", "-s"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        assert_only_offsets(merge(env={"DEBUGINFOD_URLS": url, "DEBUGINFOD_TIMEOUT": 1})[1])
        assert not select.select([server], [], [], 0)[0]


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_rebuilt_or_missing_program_gets_no_wrong_names(build_id):
    program = build("solver.c", f"-Wl,--build-id={build_id}")
    spool_of(program)
    build("solver.c", f"-Wl,--build-id={build_id}", "-O0")
    for cause in ("it has changed", "No such file"):
        result, trace = merge()
        assert_only_offsets(trace)
        (warning,) = warnings_of(result)
        assert str(program) in warning and cause in warning
        program.unlink(missing_ok=True)


def test_a_stuck_call_shows_its_place_alive_and_dead():
    line = line_of("solver.c", "stuck")

    def probe():
        ranks = status_of(SPOOL)["ranks"]
        assert [(r["call"], r["function"], r["line"]) for r in ranks] == [
            ("MPI_Recv", "main", line)
        ] * 2

    options = ["--stacks", "mpi", "--keep-last", "128K"]
    with running([MPIEXEC, "-n", 2, *under_rankweave(build("solver.c"), "hang", options=options)]):
        eventually(probe)
    assert f"called from: main (solver.c:{line})" in rankweave("status", SPOOL).stdout
    stuck = merge()[1].named("MPI_Recv")[0]
    assert stuck.args["unfinished"]
    assert stuck.args["stack"].startswith(f"main (solver.c:{line})\n")


def stack(*frames):
    return [f"{function} (stacked.c:{line_of('stacked.c', mark)})" for function, mark in frames]


def up_to_main(text):
    frames = text.split("\n")
    return frames[: 1 + [frame.startswith("main ") for frame in frames].index(True)]


def stacks_through(mark, in_child):
    ways = [
        [("main", "direct")],
        [("inlined", "inlined"), ("branch", "branch"), ("main", "indirect")],
        [("main", "child")],
    ]
    return [stack(("leaf", mark), *way) for way in ways[: 2 + in_child]]


@pytest.fixture
def stacked():
    library = [f"-I{SOURCE}/runtime/include", f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES}"]
    return build("stacked.c", "-fomit-frame-pointer", *library, "-lrankweave")


def test_stacks_in_every_format(stacked):
    traced(1, stacked, options=["--stacks", "all", "--keep-spool"])
    for name in ("out.pftrace", "out.rwv"):
        rankweave("merge", SPOOL, "-o", name)
    for name in (TRACE, "out.pftrace", "out.rwv"):
        spans = query("occurrences", name, "--name", "leaf")
        assert [up_to_main(s["args"]["stack"]) for s in spans] == stacks_through("span", True)
        calls = query("occurrences", name, "--name", "MPI_Barrier")
        assert [up_to_main(c["args"]["stack"]) for c in calls] == stacks_through("call", False)
        assert calls[0]["args"]["comm"] == "world"
        leaks = query("leaks", name)
        assert [up_to_main(leak["stack"]) for leak in leaks] == stacks_through("allocation", True)


@pytest.mark.parametrize(
    "kinds, categories", [("spans,mpi", "span mpi"), ("allocations", "memory")]
)
def test_only_the_kinds_that_are_asked_for_have_stacks(stacked, kinds, categories):
    _, trace = traced(1, stacked, options=["--stacks", kinds])
    assert {e["cat"] for e in trace.events if "stack" in e.get("args", {})} == {*categories.split()}


def test_an_unknown_kind_is_refused():
    result = rankweave("run", "--stacks", "mpi,locks", "true", status=2)
    assert "use spans, mpi, allocations or all" in result.stderr
