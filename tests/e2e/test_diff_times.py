"""`diff` on a run's times, its regions and its samples, and the limits on those times."""

import csv
import json
import re
from pathlib import Path

import pytest

from support.compared_runs import STEPS, US, at, job, loop, scaling, whole_diff
from support.foreign import span, write
from support.gpu_runs import collective, on_cpu, on_gpu, write_job
from support.jobs import rankweave
from support.python import run_script
from support.synthetic import report_on


def sides_of(rows):
    def in_us(ns):
        return ns if ns is None else round(ns / US)

    return {row["name"]: (in_us(row["a_ns"]), in_us(row["b_ns"])) for row in rows}


def slower():
    return job("a.json", [100, 200]), job("b.json", [500, 500], io=60)


def test_it_opens_with_the_times_of_the_report():
    sides = slower()
    whole = whole_diff(*sides)
    assert sides_of(whole["times"]) == {
        "elapsed": (840, 2100),
        "compute": (600, 2000),
        "waiting": (200, 0),
        "transfer": (40, 40),
        "io": (0, 60),
        "unmatched": (0, 0),
        "busy": (640, 2100),
        "step": (None, None),
    }
    assert whole["a"]["efficiency"] == pytest.approx(report_on(sides[0])["efficiency"])
    assert whole["functions"] is None and whole["breaches"] is None
    lines = rankweave("diff", *sides).stdout.splitlines()
    assert lines[0].startswith("B takes 2.50 times as long as A") and "Compute grew" in lines[0]
    names = [line.partition(" ")[0] for line in lines[3:9]]
    assert names == ["elapsed", "compute", "waiting", "transfer", "io", ""]


def test_scripts_still_get_only_zones():
    sides = slower()
    rows = json.loads(rankweave("diff", *sides, "--json").stdout)
    assert rows == whole_diff(*sides)["zones"] and rows[0]["name"] == "MPI_Allreduce"
    heading = rankweave("diff", *sides, "--csv").stdout.splitlines()[0]
    assert heading == (
        "name,category,a_count,b_count,a_ns,b_ns,change_ns,change_percent,only_in,over_limit"
    )
    options = ["--table", "times", "--csv", "--sort", "-change", "--limit", 2]
    rows = csv.DictReader(rankweave("diff", *sides, *options).stdout.splitlines())
    assert [row["name"] for row in rows] == ["busy", "compute"]


@pytest.mark.parametrize(
    ("work", "transfer", "options", "over"),
    [
        ([500, 500], 10, "10", ["elapsed", "compute"]),
        ([500, 500], 10, "10 --noise 2ms", []),
        ([100, 200], 40, "10", ["elapsed", "transfer"]),
        ([100, 200], 25, "10", []),  # a small part has more than doubled
        ([190, 190], 10, "10", []),  # waiting has become compute
        ([10, 150], 50, "0", []),  # quicker, with more waiting and more transfer
        ([190, 190], 10, "time:compute=10", ["compute"]),
        ([100, 200], 25, "time:transfer=100", ["transfer"]),
        ([100, 200], 40, "10 --max-increase time:elapsed=20", []),
    ],
)
def test_limits(work, transfer, options, over):
    sides = job("a.json", [100, 200]), job("b.json", work, transfer=transfer)
    whole = whole_diff(*sides, "--max-increase", *options.split(), status=int(bool(over)))
    assert [time["name"] for time in whole["times"] if time["over_limit"]] == over
    assert len(whole["breaches"]) == bool(over)


@pytest.mark.parametrize(
    "options", ["--table zones", "--category mpi", "--measure mean", "--by rank", "--to 1s"]
)
def test_a_question_about_zones_has_its_limit_on_zones(options):
    sides = job("a.json", [100, 200]), job("b.json", [10, 150], transfer=50)
    result = rankweave("diff", *sides, "--max-increase", 10, *options.split(), status=1)
    assert "'MPI_Allreduce'" in result.stderr and "elapsed" not in result.stderr


@pytest.mark.parametrize(
    ("main", "small", "broken"),
    [(100, 2, "'small'"), (90, 2, None), (250, 1, "elapsed"), (100, 1, None)],
)
def test_without_communication_zones_are_the_parts(main, small, broken):
    a = write("a.json", [span("small", 0, 1), span("last", 100, 1)])
    b = write("b.json", [span("small", 0, small), span("last", main, 1)])
    result = rankweave("diff", a, b, "--max-increase", 10, status=int(bool(broken)))
    assert (broken or "") in result.stderr


def test_what_was_not_measured_fails_a_limit():
    a, b = job("a.json", [100, 200]), job("b.json", [100, 200], steps=2, finished=False)
    whole = whole_diff(a, b, "--max-increase", 10, status=1)
    assert whole["decided_by"] is None and "B had not finished" in whole["breaches"][0]
    silent = write_job([[on_cpu("work", 0, 100)]] * 2)
    whole = whole_diff(silent, silent, "--max-increase", "time:waiting=10", status=1)
    assert sides_of(whole["times"])["waiting"] == (None, None)
    assert "waiting time was not measured" in whole["breaches"][0]
    assert re.search("^waiting( +-){4}$", rankweave("diff", silent, silent).stdout, re.M)


def test_two_ranks_of_one_run():
    trace = job("t.json", [100, 200, 400])
    whole = whole_diff(trace, "--a-ranks", "0-1", "--b-ranks", 2, "--max-increase", 10, status=1)
    times = sides_of(whole["times"])
    assert (whole["decided_by"], times["busy"], times["waiting"]) == (
        "busy",
        (640, 1640),
        (1000, 0),
    )
    assert sides_of(whole["regions"])["MPI_Allreduce"] == (1040, 40)
    assert sum(row["a_ns"] for row in whole["regions"]) == times["elapsed"][0] * US
    assert {row["a_path_ns"] for row in whole["regions"]} == {None}
    assert whole["a"]["selection"] == "ranks 0-1"
    rankweave("diff", trace, "--a-ranks", 2, "--b-ranks", 0, "--max-increase", 10)


def gaps_of(*sides):
    rows = json.loads(rankweave("diff", *sides, "--table", "regions", "--json").stdout)
    return [row for row in rows if row["kind"] == "unannotated"]


def between(start, end):
    return f"between MPI_Allreduce ({start}) and MPI_Allreduce ({end})"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([at(8), at(9), at(10)], [at(9, "/new/a.c"), at(10, "/new/a.c"), at(11, "/new/a.c")]),
        ([at(8), at(9), at(10)], [at(98), at(120), at(1000)]),
        tuple(
            [{"function": f"app+{offset:#x}"} for offset in offsets]
            for offsets in ((0x9F, 0xA0, 0x100), (0xFF0, 0xFFA, 0x1010))
        ),
        tuple(
            [{"function": name + clone} for name in "fgh"] for clone in ("", ".constprop.0.isra.1")
        ),
    ],
)
def test_regions_pair_up_after_an_edit(old, new):
    a = loop("a.json", *zip(old, ([100] * 2, [200] * 2, [300] * 2), strict=True))
    b = loop("b.json", *zip(new, ([100] * 2, [250] * 2, [300] * 2), strict=True))
    changed, *others = gaps_of(a, b)
    assert (changed["a_ns"], changed["b_ns"]) == (STEPS * 200 * US, STEPS * 250 * US)
    assert changed["a_name"] not in (None, changed["name"])
    assert {(row["change_ns"], row["only_in"]) for row in others} == {(0, None)}


def test_regions_that_cannot_be_told_apart_are_one_row():
    a = loop("a.json", (at(10), [100] * 2), (at(20), [100] * 2))
    b = loop("b.json", (at(11), [100] * 2), (at(15), [100] * 2), (at(21), [100] * 2))
    assert sides_of(gaps_of(a, b)) == {between("a.c", "a.c") + " in solve": (800, 1200)}


def test_better_balance_shows_on_the_critical_path():
    (row,) = gaps_of(job("a.json", [100, 300]), job("b.json", [200, 200]))
    assert (row["change_ns"], row["a_path_ns"], row["b_path_ns"]) == (0, 1200 * US, 800 * US)


def test_sampled_functions():
    def sampled(path, in_solve):
        def add_samples(trace):
            for rank in range(2):
                trace.samples(rank, 0, in_solve * (1 + 2 * rank), "main;solve;solve")
                trace.samples(rank, 300, 10, "main;sin@libm.so.6")
                trace.samples(rank, 400, in_solve, "main;MPI_Allreduce@libmpi.so;spin@libmpi.so")

        return job(path, [200, 200], also=add_samples)

    rows = whole_diff(sampled("a.json", 10), sampled("b.json", 30))["functions"]
    assert sides_of(rows) == {"solve": (20, 60), "main": (0, 0), "sin": (10, 10)}
    assert [(row["a_total_ns"], row["b_count"]) for row in rows[:2]] == [(20_000, 120), (30_000, 0)]
    whole = whole_diff("a.json", job("c.json", [200, 200]))
    assert whole["functions"] is None and "Only A was sampled" in whole["notes"][0]


def profile(folder, kernel_us, steps):
    def step(number, work_us):
        start, length = number * (kernel_us + 50), kernel_us + 50
        return [
            on_cpu(f"ProfilerStep#{number}", start, start + length),
            on_gpu("gemm", start, start + work_us),
            collective(start + work_us, start + length),
        ]

    return write_job([[e for n in steps for e in step(n, us)] for us in (100, kernel_us)], folder)


def test_profiles_are_compared_by_the_same_steps():
    a, b = profile("a", 200, range(1, 7)), profile("b", 300, range(1, 3))
    whole = whole_diff(a, b, "--max-increase", 10, status=1)
    assert (whole["decided_by"], sides_of(whole["times"])["step"]) == ("step", (250, 350))
    rankweave("diff", b, a, "--max-increase", 10)
    assert scaling(a, b)["runs"][1]["speedup"] is None
    whole = whole_diff(a, b, "--frame", "1-2")
    times = sides_of(whole["times"])
    assert (times["elapsed"], times["waiting"], times["io"]) == (
        (500, 700),
        (100, 200),
        (None,) * 2,
    )
    assert sides_of(whole["regions"])["gemm"] == (300, 400)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--table spans", "use times, regions, functions, zones or all"),
        ("--table all --csv", "one table for --csv"),
        ("--table all --json --sort name", "one table for --sort"),
        ("--table times --by rank", "the table of zones"),
        ("--table times --sort a_count", "the columns are name, a_ns"),
        ("--max-increase time:wait=5", "use elapsed, compute, waiting"),
    ],
)
def test_mistakes_are_named(options, message):
    result = rankweave("diff", "a", "b", *options.split(), status=2)
    assert message in result.stderr and not result.stdout


@pytest.mark.parametrize("command", ["diff", "scaling"])
def test_a_page_never_replaces_a_trace(command):
    Path("folder").mkdir()
    paths = [job(path, [1, 2]) for path in ("a.json", "b.json", "c.json", "folder/t.json")]
    contents = [Path(path).read_bytes() for path in paths]
    for page, b in (("b.json",) * 2, ("c.json", "b.json"), ("folder/t.json", "folder")):
        assert "would replace" in rankweave(command, "a.json", b, "--html", page, status=1).stderr
    assert [Path(path).read_bytes() for path in paths] == contents


def test_python():
    source = """
        a, b = sys.argv[1:]
        a = rw.open(a, layout="dp=2")
        print(json.dumps([a.compare(b), a.diff(b, table="times"), a.scaling(b, weak=True)]))
    """
    sides = [Path(path).resolve() for path in slower()]
    whole, times, scaled = json.loads(run_script(source, *sides).stdout)
    assert whole["text"] == whole_diff(*sides)["text"] and times[0]["change_percent"] == 150
    assert scaled == scaling(*sides, "--weak")
