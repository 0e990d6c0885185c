"""The pages of `diff` and `scaling`, in a real browser."""

import re
from pathlib import Path

import pytest

from support.browser import Browser
from support.compared_runs import job
from support.gpu_runs import on_cpu, write_job
from support.jobs import rankweave

MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


def show(browser, *command, status=0, **how):
    rankweave(*command, "--html", "page.html", status=status)
    browser.open("page.html", **how)
    assert browser.complaints() == [] and browser.each("img") == []
    assert len(browser.seen("Network.requestWillBeSent")) == 1
    assert "default-src 'none'" in Path("page.html").read_text()
    assert browser.value("document.documentElement.scrollWidth <= innerWidth")
    assert not re.search("undefined|NaN|null|object", browser.each("main", "e.innerText")[0])


def row(browser, section, number):
    return "|".join(browser.each(f"#{section} tbody tr:nth-child({number}) td"))


def marked(path, work):
    def add_names(trace):
        for rank, us in enumerate(work):
            trace.span(rank, MARKUP, 1, us - 1)
            trace.samples(rank, 1, us // 10, f"main;{MARKUP}")

    return job(path, work, also=add_names, program=MARKUP)


def test_diff(browser):
    sides = marked("<i>a.json", [100, 200]), marked("b.json", [515, 515])
    show(browser, "diff", *sides, "--max-increase", 10, status=1)
    assert browser.each("#verdict h2") == ["B is slower"]
    assert browser.each("h1") == ["B takes 2.50 times as long as A: 2.1 ms against 840.0 us."]
    assert "the limit is 10%" in browser.each(".breach")[0]
    assert row(browser, "times", 1) == "Elapsed|840 \u00b5s|2.10 ms|+1.26 ms|+150%"
    assert browser.each("#times .culprit td:first-child") == ["Elapsed", "Compute"]
    assert "<i>a.json" in browser.each("header")[0]
    for section in ("regions", "functions", "zones"):
        assert MARKUP in browser.each(f"#{section} td:first-child")
    browser.hover("#bars canvas", 0.5, 0.5)
    assert browser.each("#tooltip div")[:2] == ["B: b.json", "compute: 2.06 ms"]


def test_scaling(browser):
    runs = marked("8.json", [190] * 8), marked("2.json", [390] * 2)
    show(browser, "scaling", *runs, width=400, scheme="dark")
    assert browser.each("h1") == ["From 2 to 8 ranks, the speed-up is 2.00 of an ideal 4."]
    assert browser.each("#verdict h2")[0].startswith("Strong scaling is assumed")
    assert row(browser, "efficiencies", 2) == "8|800 \u00b5s|2.00|50%|49%|95%|100%|100%|95%|51%"
    assert browser.each("#regions td:first-child").count(MARKUP) == 1
    browser.hover("#speedup canvas", 0.89, 0.5)
    assert browser.each("#tooltip div") == ["8 ranks: 2.00 of 4.00"]


def test_what_was_not_measured_is_a_dash(browser):
    silent = write_job([[on_cpu("work", 0, 100)]] * 2)
    show(browser, "diff", silent, job("b.json", [9, 9], finished=False))
    assert browser.each("#verdict h2") == ["No answer"]
    assert row(browser, "times", 3) == "Waiting|\u2013|0|\u2013|\u2013"
    show(browser, "scaling", "b.json")
    assert browser.each("#verdict dd") == ["\u2013"] * 3
