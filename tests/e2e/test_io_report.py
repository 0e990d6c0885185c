"""The report on jobs that use files, with and without --io."""

import json
from pathlib import Path

from support.browser import Browser
from support.build import lacking, program
from support.jobs import TRACE, mpirun, rankweave, under_rankweave
from support.queries import table

RANK_BYTES = 6 * (8 << 20)


def report_of(*ways, options=()):
    mpirun(2, *under_rankweave(program("file_job"), *ways, options=options))
    return json.loads(rankweave("report", TRACE, "--json").stdout)


def words_of_report():
    return " ".join(rankweave("report", TRACE).stdout.split())


def findings_of(report, kind):
    """On a crowded machine, the verdict itself may be about cores."""
    return [finding for finding in report["findings"] if finding["kind"] == kind]


def need_counts_of_kernel():
    if not Path("/proc/self/io").exists():
        lacking("a kernel that counts each thread's I/O")


def test_a_job_that_only_writes_is_bound_by_io(tmp_path):
    report = report_of("all", options=["--io"])
    assert findings_of(report, "io") and not report["verdict"]["is_partial"]
    assert report["io_ns"] > report["compute_ns"] and report["io"]["note"] is None
    files = {
        row["file"]: (row["slowest_rank"], row["written_bytes"]) for row in report["io"]["files"]
    }
    assert files == {f"{Path.cwd()}/<i>{rank}.dat": (rank, RANK_BYTES) for rank in (0, 1)}
    assert [row["total_ns"] for row in report["io"]["ranks"]] == [
        r["io_ns"] for r in report["ranks"]
    ]
    assert "files 2 files, 100.6 MB written" in words_of_report()

    rankweave("report", TRACE, "--html", "page.html")
    browser = Browser(tmp_path / "profile")
    try:
        browser.open("page.html")
        assert browser.complaints() == []
        assert browser.value("document.documentElement.scrollWidth <= innerWidth")
        assert sorted(browser.each("#files td:first-child")) == ["<i>0.dat", "<i>1.dat"]
        assert browser.each("#files td:nth-child(4)") == ["50.3 MB"] * 2
        assert sorted(browser.each("#file-ranks td:first-child")) == ["0", "1"]
    finally:
        browser.close()


def test_one_rank_that_writes_is_the_culprit():
    report = report_of("one", options=["--io"])
    culprits = {
        (*finding["culprit_ranks"], finding["region"]) for finding in findings_of(report, "rank")
    }
    assert culprits and culprits <= {(1, "flock"), (1, "write")}
    assert [row["rank"] for row in report["io"]["ranks"]] == [1]


def test_without_the_option_the_report_says_what_it_missed():
    need_counts_of_kernel()
    report = report_of("all")
    assert report["efficiency"] is None and report["verdict"]["kind"] != "balanced"
    assert report["verdict"]["is_partial"] and "'run --io' would show" in report["verdict"]["text"]
    assert abs(report["io"]["unseen_bytes"] - 2 * RANK_BYTES) < 1e6


def test_sleep_is_not_taken_for_io():
    need_counts_of_kernel()
    report = report_of("sleep")
    assert report["efficiency"] and not report["verdict"]["is_partial"]
    assert "likely sleep" in words_of_report() and "run --io" in report["io"]["note"]


def test_mpi_io_has_its_file_and_explains_the_counts_of_the_kernel():
    report = report_of("mpi", "sleep")
    assert report["efficiency"] and "--io" not in report["verdict"]["text"]
    expected = [(rank, f"{Path.cwd()}/shared.dat", 6000, RANK_BYTES, 6) for rank in (0, 1)]
    rankweave("merge", TRACE, "-o", "out.pftrace")
    rankweave("merge", "out.pftrace", "-o", "out.rwv")
    columns = "rank file read_bytes written_bytes opens"
    assert sorted(table(columns, "io", "out.rwv", "--by", "rank")) == expected
