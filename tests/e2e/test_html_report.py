"""The page, in a real browser."""

import json
import re
from pathlib import Path

import pytest

from support.browser import Browser
from support.gpu_runs import steps_with_straggler, write_job
from support.jobs import rankweave

DATA = re.compile('(?<=type="application/json">).*?(?=</script>)')


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


def write_page(job):
    rankweave("report", write_job(job), "--html", "page.html")


def change_report(**fields):
    """For what only a large MPI job would put on the page."""
    page = Path("page.html").read_text()
    report = json.dumps(json.loads(DATA.search(page)[0]) | fields).replace("<", "\\u003c")
    Path("page.html").write_text(DATA.sub(lambda _: report, page, count=1))


def assert_clean(browser):
    assert browser.complaints() == []
    requests = [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")]
    assert requests == [Path("page.html").resolve().as_uri()]
    assert browser.value("document.documentElement.scrollWidth <= innerWidth")
    assert not re.search("undefined|NaN|null|object", browser.each("main", "e.innerText")[0])


def pixels_of(browser, section, colour):
    return browser.value(f"""(() => {{
        const canvas = document.querySelector('#{section} canvas');
        const context = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d');
        context.drawImage(canvas, 0, 0);
        const {{data}} = context.getImageData(0, 0, canvas.width, canvas.height);
        const hex = getComputedStyle(canvas).getPropertyValue('--{colour}').trim().slice(1);
        const wanted = new DataView(data.buffer);
        let count = 0;
        for (let at = 0; at < data.length; at += 4)
            count += wanted.getUint32(at) === parseInt(hex + 'ff', 16);
        return count;
    }})()""")


def test_four_ranks(browser):
    write_page(steps_with_straggler(4, 2))
    browser.open("page.html")
    assert "rank 2" in browser.each("h1")[0].lower()
    assert browser.each("#ranks .culprit td:first-child") == ["2"]
    assert browser.each("#causes td") == ["2", "gemm", "7.20 ms", "0"]
    assert all(pixels_of(browser, "overview", c) > 500 for c in ("wait", "compute", "blame"))

    browser.hover("#overview canvas", 0.12, 0.45)
    assert re.fullmatch("rank 0.*waits 100% of .*", browser.each("#tooltip")[0])
    browser.hover("#overview canvas", 0.12, 0.72)
    assert re.fullmatch("rank 2.*waits 0% of .*", browser.each("#tooltip")[0])
    assert_clean(browser)


def test_a_thousand_ranks_in_the_dark(browser):
    write_page(steps_with_straggler(1024, 701, steps=3))
    ring = [{"from": r, "to": (r + 1) % 1024, "messages": 2, "bytes": 500} for r in range(1024)]
    change_report(matrix=ring)
    browser.open("page.html", scheme="dark")
    assert browser.each("body", "getComputedStyle(e).backgroundColor") == ["rgb(17, 21, 28)"]
    assert browser.each("#overview canvas", "e.height")[0] < 600
    assert pixels_of(browser, "overview", "blame") > 100
    browser.hover("#matrix canvas", 45.5 / browser.each("#matrix canvas", "e.width")[0], 23.5 / 406)
    assert browser.each("#tooltip div") == [
        "ranks 0\u20137 to ranks 0\u20137",
        "14 messages, 3.50 kB",
    ]

    ranks = "#ranks td:first-child"
    assert browser.each(ranks)[0] == "701"
    browser.press_enter_on("#ranks th button")
    assert browser.each(ranks) == [str(rank) for rank in range(12)]
    browser.press_enter_on("#ranks th button")
    browser.press_enter_on("#ranks .more")
    browser.press_enter_on("#ranks .more")
    assert browser.each(ranks) == [str(rank) for rank in reversed(range(1024))]
    assert browser.each("#ranks [aria-sort=descending]") == ["Rank"]
    assert_clean(browser)


def test_names_stay_text(browser):
    names = [
        "</script><script>document.title='ran'</script>",
        "<!--<script>",
        "<img src=x onerror=\"document.title='ran'\">",
        "\"'`${1}\\ &amp; {{report}} \u2028",
        "\u202e\u05e9\u05dc\u05d5\u05dd",
        "W" * 20_000,
    ]
    job = steps_with_straggler(4, 1, kernel=names[2], steps=len(names))
    for events in job:
        for kernel, name in zip(events[::2], names, strict=True):
            kernel["name"] = name
    write_page(job)
    change_report(program=names[0], id=names[5])
    browser.open("page.html", width=420)
    shown = {*names[:4], "\ufffd" + names[4][1:], names[5]}
    assert shown < set(browser.each("#gpu-kernels td:first-child"))
    assert browser.each("img, main script") == []
    assert browser.value("document.title").startswith("rankweave report")
    assert_clean(browser)

    # The policy is the second line of defence.
    browser.value("try { document.body.innerHTML = '<img>' } catch {}")
    assert browser.each("img") == []


LONG_REGION = (
    "between MPI_Allreduce in solve_pressure (pressure.c:120) and " + "deep::" * 60 + "end"
)


def open_page_with_findings(browser, **how):
    """Of a piece from 600 s to 604 s, whose first second is the set-up."""
    write_page(steps_with_straggler(4, 2))
    second = 10**9
    setup = {"from_ns": 600 * second, "to_ns": 601 * second, "region": "read mesh"}
    steady = {"from_ns": 601 * second, "to_ns": 604 * second, "region": LONG_REGION}
    found = {"kind": "rank", "function": None}
    account = {"compute_ns": 4, "transfer_ns": 1, "wait_ns": 2, "io_ns": 2, "unmatched_ns": 1}
    account = {key: value * second for key, value in account.items()}
    account |= {"starved_ns": None, "caused_wait_ns": None}
    change_report(
        **account,
        verdict={"kind": "ranks", "culprit_ranks": [0, 2], "text": f"two in `{LONG_REGION}`"}
        | {"saving": 0.5, "rebalanced_saving": None},
        start_ns=setup["from_ns"],
        end_ns=steady["to_ns"],
        elapsed_ns=4 * second,
        findings=[
            found | steady | {"culprit_ranks": [2], "saving": 0.3, "text": "rank 2 is slow"},
            found | setup | {"culprit_ranks": [0], "saving": 0.2, "text": "rank 0 reads alone"},
        ],
        phases=[setup | {"iterations": 1}, steady | {"iterations": 30}],
        what_if=[{"change": "solve=2", "elapsed_ns": 5 * second, "saving": -0.25}],
        efficiency={"parallel": 0.4, "load_balance": 0.5, "communication": 0.8}
        | {"serialisation": 0.9, "transfer": 0.89, "openmp": None},
        heat={"from_ns": setup["from_ns"], "column_ns": second, "waiting": [[0, 500, 0, 0]] * 4},
        ranks=[{"rank": rank, "label": "", "host": "node"} | account for rank in range(4)],
        gpu=None,
    )
    browser.open("page.html", **how)


def figures_in(browser, selector):
    return dict(zip(browser.each(f"{selector} dt"), browser.each(f"{selector} dd"), strict=True))


def test_findings_and_phases_lie_on_the_time_axis_of_the_trace(browser):
    open_page_with_findings(browser)
    assert browser.each("#findings li p") == ["rank 2 is slow", "rank 0 reads alone"]
    assert figures_in(browser, "#findings li:first-child") == {
        "Saving": "30%",
        "When": "601.00 s to 604.00 s",
        "Ranks": "2",
        "Region": LONG_REGION,
    }
    assert browser.each("#phases tr:first-child td") == [
        *("600.00 s", "601.00 s", "1.00 s", "1", "read mesh", "2")
    ]
    height = browser.each("#overview canvas", "e.height")[0]

    def tooltip_at(across, y):
        browser.hover("#overview canvas", across, y / height)
        return browser.each("#tooltip:not([hidden]) div")

    early, late = 0.1, 0.25
    assert tooltip_at(early, 34) == ["phase read mesh", "600.00 s to 601.00 s, once"]
    assert tooltip_at(late, 34) == [f"phase {LONG_REGION}", "601.00 s to 604.00 s, 30 iterations"]
    assert tooltip_at(early, 54) == tooltip_at(late, 74) == []
    assert tooltip_at(late, 54)[0] == f"finding 1: rank 2 in {LONG_REGION}"
    assert tooltip_at(early, 74)[0] == "finding 2: rank 0 in read mesh"
    assert tooltip_at(late, 100) == ["rank 0 on node", "waits 50% of 601 s to 602 s"]
    assert_clean(browser)


def test_what_was_not_measured_is_a_dash_and_names_are_whole(browser):
    open_page_with_findings(browser, width=420)
    dash = "\u2013"
    figures = figures_in(browser, "#verdict")
    assert figures | {"Median step": None} == {
        "Elapsed": "4.00 s",
        "Median step": None,
        "Transfer": "10%",
        "I/O": "20%",
        "Unmatched": "10%",
        "Waiting": "20%",
        "Without a core": dash,
        "Saving if mended": "50%",
        "Saving if rebalanced": dash,
        "Parallel efficiency": "40%",
        "Load balance": "50%",
        "Communication efficiency": "80%",
        "Serialisation efficiency": "90%",
        "Transfer efficiency": "89%",
        "OpenMP efficiency": dash,
    }
    assert browser.each("#what-if td") == ["solve=2", "5.00 s", "-25%"]
    row = dict(
        zip(browser.each("#ranks th"), browser.each("#ranks tr:first-child td"), strict=True)
    )
    assert (row["I/O"], row["Without a core"], row["Waiting caused"]) == ("2.00 s", dash, dash)
    assert LONG_REGION in browser.each("#phases td") and browser.each("h1 code") == [LONG_REGION]
    assert_clean(browser)
    browser.open("page.html")
    assert not any(browser.each(".scroll", "e.scrollWidth > e.clientWidth"))


def test_a_run_without_gpus_or_messages(browser):
    Path("one.json").write_text('[{"ph":"X","name":"a","pid":1,"tid":1,"ts":1,"dur":5}]')
    rankweave("report", "one.json", "--html", "page.html")
    browser.open("page.html")
    assert browser.each("#verdict h2") == ["No verdict"]
    assert browser.each("#gpu, #matrix") == []
    assert_clean(browser)


def test_a_page_that_cannot_be_written_is_an_error():
    folder = write_job(steps_with_straggler(2, 1))
    result = rankweave("report", folder, "--html", folder, status=None)
    assert result.returncode and "cannot write traces: Is a directory" in result.stderr
