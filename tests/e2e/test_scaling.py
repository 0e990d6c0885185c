"""`rankweave scaling` on runs whose figures can be worked out by hand."""

import re

import pytest

from support.compared_runs import STEPS, US, at, job, loop, scaling
from support.gpu_runs import on_cpu, write_job
from support.jobs import rankweave
from support.synthetic import report_on


def column(answer, key):
    return [(run | run["efficiency"])[key] for run in answer["runs"]]


def sizes(*counts):
    """The work before line 1 scales, that before line 2 is repeated on each rank, and that before
    line 3 is all rank 0's."""
    return [
        loop(
            f"{n}.json",
            (at(1), [800 / n] * n),
            (at(2), [100] * n),
            (at(3), [48] + [0] * (n - 1)),
            transfer=n,
        )
        for n in counts
    ]


def test_strong_scaling():
    answer = scaling(*sizes(8, 2, 4))
    assert (answer["assumed"], column(answer, "world_size")) == ("strong", [2, 4, 8])
    assert column(answer, "elapsed_ns") == [STEPS * us * US for us in (554, 360, 272)]
    expected = {
        "speedup": [1, 554 / 360, 554 / 272],
        "ideal_speedup": [1, 2, 4],
        "scaling": [1, 554 / 720, 554 / 1088],
        "computation_scalability": [1, 1048 / 1248, 1048 / 1648],
        "load_balance": [524 / 548, 312 / 348, 206 / 248],
        "transfer": [548 / 554, 348 / 360, 248 / 272],
        "serialisation": [1, 1, 1],
        "global": [1048 / (2 * 554), 1048 / (4 * 360), 1048 / (8 * 272)],
    }
    for key, values in expected.items():
        assert column(answer, key) == pytest.approx(values, rel=1e-4), key
    assert answer["runs"][2]["efficiency"].items() >= report_on("8.json")["efficiency"].items()
    assert "2.04 of an ideal 4. Computation scalability falls most" in answer["text"]

    repeated, serial, call = sorted(answer["regions"], key=lambda row: row["name"].lower())
    assert answer["regions"] == [repeated, call, serial] and call["name"] == "MPI_Allreduce"
    assert (repeated["times_ns"], repeated["lost_ns"]) == ([400 * US] * 3, 300 * US)
    assert (serial["lost_ns"], serial["lost_on_path_ns"]) == (0, STEPS * 36 * US)
    lost_ns = sum(row["lost_ns"] for row in answer["regions"])
    assert lost_ns == STEPS * (272 - 554 / 4) * US


def test_the_text():
    text = rankweave("scaling", *sizes(2, 8), "--limit", 1).stdout
    assert "Strong scaling is assumed" in text and "OpenMP" not in text and "I/O" not in text
    assert re.search(r"^speed-up +1\.00 +2\.04$", text, re.M)
    assert re.search(r"call\n +400.0 us +400.0 us +\+300.0 us .*\(a.c:2\) in solve\n$", text)
    assert re.search(r"I/O +50.0 us", rankweave("scaling", job("io.json", [9], io=50)).stdout)


def test_weak_scaling():
    runs = job("a.json", [100] * 2), job("b.json", [100] * 8, transfer=120)
    answer = scaling(*runs, "--weak")
    assert (answer["assumed"], answer["notes"]) == ("weak", [])
    assert [column(answer, key)[1] for key in ("speedup", "computation_scalability")] == [2, 1]
    assert [(row["name"], row["lost_share"]) for row in answer["regions"]] == [
        ("MPI_Allreduce", 0.5)
    ]
    assert "add --weak" in scaling(*runs)["notes"][0]
    assert "leave out --weak" in scaling(runs[0], job("c.json", [25] * 8), "--weak")["notes"][0]


def test_work_between_other_calls_is_not_lost():
    one = loop("1.json", (at(1, "serial.c"), [400]))
    two, four = job("2.json", [200] * 2), job("4.json", [110] * 4)
    pooled = scaling(one, four)["regions"][0]
    assert "only one of the two sizes" in pooled["name"] and pooled["lost_ns"] == 40 * US
    answer = scaling(one, two, four)
    assert (answer["base"], answer["region_base"]) == (0, 1)
    assert "a.c:9" in answer["regions"][0]["name"] and answer["regions"][0]["lost_ns"] == 40 * US


def test_runs_that_show_no_scaling():
    a, b = job("a.json", [90, 90], program="x"), job("b.json", [40, 40], program="y")
    alone = scaling(a)
    assert "One run" in alone["text"] and alone["regions"] is None
    assert column(alone, "parallel") == [0.9]
    equal = scaling(b, a)
    assert "all have 2 ranks" in equal["text"] and column(equal, "speedup") == [1, 0.5]
    assert "a.json ran x, but b.json ran y" in equal["notes"][0]


def test_a_run_that_was_cut_short_has_no_speedup():
    short = job("1.json", [400], finished=False)
    answer = scaling(short, *sizes(2, 4))
    assert answer["base"] == 1 and column(answer, "speedup")[:2] == [None, 1]
    assert column(answer, "global")[0] is None and "had not finished" in answer["notes"][0]
    assert "Fewer than two" in scaling(short, "2.json")["text"]
    assert scaling(short)["base"] is None
    assert re.search("^speed-up +- +1.00$", rankweave("scaling", short, "2.json").stdout, re.M)


def test_without_communication_only_the_speedup_is_known():
    answer = scaling(*(write_job([[on_cpu("work", 0, 120 / n)]] * n, str(n)) for n in (2, 4)))
    assert column(answer, "speedup") == [1, 2]
    for key in ("wait_ns", "global", "load_balance", "computation_scalability"):
        assert column(answer, key) == [None, None]


def test_mistakes_are_named():
    assert "an input for each run" in rankweave("scaling", status=2).stderr
    (run,) = sizes(2)
    assert "such as 3-7" in rankweave("scaling", run, "--frame", "epoch:1", status=2).stderr
    for words, message in ((["absent"], "absent"), (["--from", "1s"], "2.json could not be")):
        result = rankweave("scaling", run, *words, status=1)
        assert message in result.stderr and not result.stdout
