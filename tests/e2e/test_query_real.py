"""Queries of real runs: every kind of event, every format, Perfetto's figures, and Python."""

import contextlib
import json
import os
import re
from collections import Counter

import pytest

from support import perfetto
from support.build import BUILD, MPIEXEC, RANKWEAVE, SOURCE, need_mpi
from support.foreign import kineto_trace, real_traces, span, write
from support.jobs import mpirun, rankweave, run, under_rankweave
from support.python import run_script
from support.queries import table

RANKS, STEPS = 2, 3
STORED = SOURCE / "tests" / "stored" / "0.1.0"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The spools of the example, with a trace of each format beside them."""
    folder = tmp_path_factory.mktemp("example")
    options = ("--no-gather", "--spool", folder / "spool")
    with contextlib.chdir(folder):
        mpirun(RANKS, *under_rankweave(BUILD / "examples" / "annotations", options=options))
    profile = write(folder / "profile.json", kineto_trace())
    for extension in ("json", "pftrace", "rwv"):
        rankweave("merge", folder / "spool", "-o", folder / f"t.{extension}")
        rankweave("merge", profile, "-o", folder / f"torch.{extension}")
    return folder


def test_every_kind_of_event(example):
    def rows(columns, topic, *options):
        return table(columns, topic, example / "t.rwv", "--where", "dp=1", *options)

    assert rows("name count", "frames") == [("epoch", 2), ("frame", STEPS)]
    assert rows("level text", "logs") == [("info", f"step {i} done") for i in range(STEPS)]
    assert rows("name allocations frees usage_bytes leaks", "memory") == [("batches", 3, 3, 0, 0)]
    assert rows("waits contended holds shared_holds", "locks", "--name", "weights") == [
        (2 * STEPS, 0, 2 * STEPS, STEPS)
    ]
    assert rows("series min max last", "counters", "--name", "tokens") == [
        ("output", 0, 128, 128),
        ("prompt", 512, 512, 512),
    ]
    assert rows("name sender tag bytes comm", "messages") == [
        ("MPI_Sendrecv", 0, 0, 8, "world")
    ] * STEPS  # fmt: skip
    sends = table("start_ns duration_ns", "occurrences", example / "t.rwv", "--name", "MPI_Sendr*")
    for (sent_ns,), (start_ns, length) in zip(rows("sent_ns", "messages"), sends, strict=False):
        assert start_ns <= sent_ns <= start_ns + length
    assert rows("parent args", "occurrences", "--name", "MPI_Sendrecv")[0] == (
        "update",
        {"comm": "world", "peer": 0, "tag": 0, "bytes": 8},
    )
    assert rows("function count", "locations", "--name", "step") == [("train", STEPS)]
    assert rows("thread zones", "gpu-contexts") == [("simulated device", 2 * STEPS)]
    assert rows("name", "instants", "--category", "io") == [("saved",)]
    assert {("loader", "trainer"), ("main #2", "checkpoint writer")} <= set(
        rows("thread process", "threads")
    )
    ((program, metadata, logs),) = rows("program metadata logs", "capture")
    assert (program, metadata["batch_bytes"], logs) == ("annotations", 65536, STEPS)
    assert {name for (name,) in rows("name", "zones", "--parent", "step")} == {
        "take_batch",
        "weights",
        "layer 0",
        "layer 1",
        "update",
    }


def test_every_format_gives_the_same_answer(example):
    topics = re.findall(r"(?m)^  (\S+)", rankweave("query", status=2).stderr)
    manual = (SOURCE / "docs" / "query.md").read_text()
    assert len(topics) > 15
    for topic in topics:
        inputs = [example / name for name in ("spool", "t.json", "t.pftrace", "t.rwv")]
        if re.match("sample|folded|scheduling|switches|collectives", topic):
            stored = STORED / ("simulated_nccl" if topic == "collectives" else "samples")
            inputs = [f"{stored}.{extension}" for extension in ("json.gz", "pftrace", "rwv")]
        if re.match("operators|.*-idle|launches", topic):
            inputs = [example / f"torch.{extension}" for extension in ("json", "pftrace", "rwv")]
        # Events of one moment on two threads have no order.
        first, *others = (
            Counter(rankweave("query", topic, path, "--csv").stdout.splitlines()) for path in inputs
        )
        assert all(other == first for other in others), topic
        assert len(first) > 1 or topic in (
            "leaks",
            "io",
            "openmp",
        )  # Those have tests of their own.
        columns = next(iter(first)).split(",")
        assert [word for word in (topic, *columns) if f"`{word}`" not in manual] == []


ZONES = """
with children as (select parent_id as id, sum(dur) as dur from slice
                  where category not in ('flow', 'message') group by 1)
select name, category, count(*), sum(s.dur), sum(s.dur - ifnull(c.dur, 0)), min(s.dur), max(s.dur),
  cast(round(avg(s.dur)) as int)
from slice s left join children c using (id) where category in ({}) group by 1, 2
"""


def assert_zones_are_perfettos(path, least, categories=None):
    columns = "name category count total_ns self_ns min_ns max_ns mean_ns"
    options = ("--category", categories) if categories else ()
    ours = table(columns, "zones", path, *options) + table(columns, "gpu-zones", path, *options)
    names = ", ".join({f"'{row[1]}'" for row in ours})
    (theirs,) = perfetto.tables(path, [ZONES.format(names) + " having max(s.dur) > 0"])
    assert sorted([str(value) for value in row] for row in ours if row[6]) == sorted(theirs)
    assert len(theirs) >= least


def test_zones_of_our_trace_agree_with_perfetto(example):
    assert_zones_are_perfettos(example / "t.pftrace", 15)


def test_zones_of_a_pytorch_trace_agree_with_perfetto():
    (path,) = (real_traces() / "param" / "dlrm-8rank").glob("worker7_*")
    assert_zones_are_perfettos(path, 100, "cpu_op,cuda_runtime,kernel,gpu_memcpy,user_annotation")


def test_python_reads_a_live_spool_and_saves_it(example):
    source = """
        import pathlib, warnings
        from rankweave.analysis import CommandError, CommandWarning

        def error_of(call, *arguments, **options):
            try: call(*arguments, **options)
            except (CommandError, CommandWarning, OSError, ValueError) as error: return error

        rw.enable("t.json")
        rw.begin("outer")
        with rw.span("-a,b", text="one"): pass
        live = rw.open("t.json.spool")
        first = live.save(pathlib.Path("first.rwv"))
        for _ in range(2):
            with rw.span("-a,b"): pass
        rw.instant("now")
        rows = live.query("occurrences", name=["-a,b", "outer"], ranks=range(4), sort="start_ns")
        assert [(row["name"], row["text"], row["unfinished"]) for row in rows] == [
            ("outer", None, True), ("-a,b", "one", False), *[("-a,b", None, False)] * 2]
        assert live.query("zones", from_ns=rows[2]["start_ns"], root=False)[0]["count"] == 2
        (row,) = first.diff(live, parent="outer")
        assert (row["a_count"], row["b_count"]) == (1, 3)
        warning = error_of(first.diff, live, max_increase={"-a*": 0, None: 10**9}, noise_ns=0)
        assert type(warning) is CommandWarning and "'-a,b' rose" in str(warning)

        job = rw.open(sys.argv[1], layout="pp=2")
        assert [row["pp"] for row in job.query("frames", by=["pp"], where={"pp": [1]})] == [1, 1]
        assert job.diff(a_ranks=0, b_ranks=[1], name="step")[0]["b_count"] == 3
        assert str(error_of(job.query, "zones", ranks=[])).startswith("--ranks '': use ranks")
        assert type(error_of(job.query, "zones", colour=1)) is CommandError
        assert type(error_of(job.diff, live)) is ValueError
        assert type(error_of(rw.open, "absent")) is FileNotFoundError
        print(json.dumps(job.report()))
    """
    result = run_script(source, example / "t.rwv")
    report = rankweave("report", example / "t.rwv", "--layout", "pp=2", "--json")
    assert json.loads(result.stdout) == json.loads(report.stdout)


def test_the_benchmark_script():
    need_mpi()
    command = [SOURCE / "examples" / "benchmark.sh", "base.rwv", RANKS]
    command += [BUILD / "examples" / "training_step", "--steps", 2]
    settings = {"PATH": f"{RANKWEAVE.parent}:{os.environ['PATH']}", "MPIRUN": MPIEXEC}
    settings |= {"MAX_WAIT": 100, "MAX_SAVING": 100, "NOISE": 0}
    assert "saved the baseline" in run(command, settings).stdout
    assert table("count", "zones", "base.rwv", "--name", "step") == [(2 * RANKS,)]

    write("fast.json", [span("step", 0, 0.01, cat="span")])
    rankweave("merge", "fast.json", "-o", "base.rwv")
    assert "'step' rose by" in run(command, settings, status=1).stderr
    assert table("count", "zones", "base.rwv") == [(1,)]
