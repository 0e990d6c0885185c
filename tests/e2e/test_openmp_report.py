"""What the report and its page say of the threads of MPI jobs."""

import itertools
from pathlib import Path

import pytest

from support.browser import Browser
from support.build import HAS_LIBDW, need_command, need_system_mpi
from support.jobs import TRACE, mpirun, rankweave, run, under_rankweave
from support.openmp import QUIET, built_with, line_of, report_of
from support.toolchain import mpi_compiler

GROMACS_OPTIONS = ["--io", "--openmp", "--sample", "1000"]


def job(scene, *options, compiler="gcc"):
    """Returns the report, and the OpenMP efficiency that the program measured."""
    flags = run([mpi_compiler("mpicc"), "-show"]).stdout.split()[1:]
    program = built_with(compiler, "hybrid.c", *flags)
    result = mpirun(2, *under_rankweave(program, scene, options=options), env=QUIET)
    figures = list(map(int, result.stdout.split()))
    return report_of(TRACE), sum(figures[::2]) / 4 / sum(figures[1::2])


def printed():
    return " ".join(rankweave("report", TRACE).stdout.split())


@pytest.mark.parametrize(
    ("scene", "compiler", "cause"),
    [
        ("serial", "gcc", "serial_idle_ns"),
        ("uneven", "gcc", "imbalance_ns"),
        ("uneven", "clang", "imbalance_ns"),
    ],
)
def test_idle_threads_are_measured_within_three_points(scene, compiler, cause):
    report, own = job(scene, "--openmp", compiler=compiler)
    efficiency, openmp = report["efficiency"], report["openmp"]
    assert efficiency["openmp"] == pytest.approx(own, abs=0.03)
    assert efficiency["parallel"] == pytest.approx(
        efficiency["load_balance"] * efficiency["communication"] * efficiency["openmp"]
    )
    assert openmp[cause] > 0.4 * openmp["idle_ns"]
    assert [(row["count"], row["threads"]) for row in openmp["regions"]] == [(24, 4)]
    assert f"hreads are idle {100 * (1 - efficiency['openmp']):.0f}%" in report["verdict"]["text"]
    assert not report["verdict"]["text"].startswith("the run is balanced")
    assert f"x OpenMP {efficiency['openmp']:.2f}" in printed()
    if scene == "uneven" and HAS_LIBDW:
        assert abs(openmp["regions"][0]["line"] - line_of("hybrid.c", "/* uneven */")) <= 1


def test_waiting_in_mpi_within_a_region_is_not_the_fault_of_the_threads():
    report, own = job("slow_rank", "--openmp")
    assert report["efficiency"]["openmp"] == pytest.approx(own, abs=0.03)
    assert report["verdict"]["culprit_ranks"] == [1]
    assert report["verdict"]["region"].startswith("between MPI_Barrier")


@pytest.mark.parametrize(("scene", "option"), [("serial", "--openmp"), ("pthread", "--sample")])
def test_threads_that_were_not_seen_are_named_with_their_option(scene, option):
    report, _ = job(scene, *["--openmp"] * (option != "--openmp"))
    unseen = report["unseen_threads"]
    assert (unseen["ranks"], unseen["option"]) == ([0, 1], option)
    assert scene != "pthread" or unseen["running_ns"] == pytest.approx(3e8, rel=0.15)
    assert f"'rankweave run {option}" in report["verdict"]["text"]
    assert report["verdict"]["is_partial"]
    assert report["efficiency"]["parallel"] is report["efficiency"]["openmp"] is None
    assert "efficiency unknown" in printed()


def test_the_threads_of_mpi_and_of_the_sampler_are_not_the_programs():
    report, _ = job("no_threads", "--scheduling")
    assert report["unseen_threads"] is report["openmp"] is None
    assert report["efficiency"]["parallel"] > 0


def test_the_page_shows_the_threads_and_keeps_names_as_text(tmp_path):
    job("uneven", "--openmp")
    rankweave("merge", TRACE, "-o", "plain.json")
    hostile = "<img src=x>&.c"
    Path("odd.json").write_text(Path("plain.json").read_text().replace("hybrid.c", hostile))
    rankweave("report", "odd.json", "--html", "page.html")
    report = report_of("odd.json")
    browser = Browser(tmp_path / "profile")
    try:
        browser.open("page.html")
        assert browser.complaints() == [] and browser.each("img") == []
        share = f"{100 * report['efficiency']['openmp']:.0f}%"
        assert f"OpenMP efficiency{share}" in browser.each("#verdict dl > div")
        assert f"working {share}" in browser.each("#threads .legend > *")
        assert browser.each("#verdict h2") != ["Balanced"]
        _, place, runs, threads, *_ = browser.each("#parallel-regions tbody td")[-11:]
        assert (runs, threads) == ("24", "4") or not HAS_LIBDW
        assert place.startswith(hostile) or not HAS_LIBDW
        browser.hover("#threads canvas", 0.5, 0.45)
        assert "uneven work" in "".join(browser.each("#tooltip"))
    finally:
        browser.close()


def write_water_box(side=7, spacing=0.31):
    atoms = [("OW", 0, 0), ("HW1", 0.1, 0), ("HW2", -0.0333, 0.0943)]
    lines = [
        f"{number:5}SOL  {name:>5}{number:5}"
        f"{x * spacing + dx:8.3f}{y * spacing + dy:8.3f}{z * spacing:8.3f}"
        for number, (x, y, z) in enumerate(itertools.product(range(side), repeat=3), 1)
        for name, dx, dy in atoms
    ]
    box = f"{side * spacing:10.5f}" * 3
    Path("conf.gro").write_text("\n".join(["water", str(len(lines)), *lines, box, ""]))
    Path("topol.top").write_text(
        '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n'
        f"[ system ]\nwater\n[ molecules ]\nSOL {side**3}\n"
    )
    Path("grompp.mdp").write_text(
        "nsteps=20\ndt=0.001\ncoulombtype=PME\nrcoulomb=0.7\nrvdw=0.7\n"
        "gen-vel=yes\ngen-seed=1\nnstxout=10\nnstvout=10\nnstfout=10\n"
    )


def test_hybrid_gromacs_gives_the_same_trajectory():
    need_system_mpi()
    write_water_box()
    run([need_command("gmx"), "grompp", "-maxwarn", 2])
    mdrun = [need_command("gmx_mpi"), "mdrun", "-reprod", "-ntomp", 2, "-pin", "off", "-o"]
    mpirun(2, *mdrun, "plain.trr", env=QUIET)
    mpirun(2, *under_rankweave(*mdrun, "traced.trr", options=GROMACS_OPTIONS), env=QUIET)
    assert Path("traced.trr").read_bytes() == Path("plain.trr").read_bytes() != b""
    report = report_of(TRACE)
    assert [rank["threads"] for rank in report["openmp"]["ranks"]] == [2, 2]
    assert len(report["openmp"]["regions"]) > 10 and 0 < report["efficiency"]["openmp"] < 1
