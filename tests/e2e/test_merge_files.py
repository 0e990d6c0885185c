"""Which files a merge takes, and what ranks, labels and times it gives them."""

import json
import os
from pathlib import Path

import pytest

from support.build import RANKWEAVE
from support.foreign import BASE_NS, CPU_PID, START_US, Merged, kineto_trace, read, span, write
from support.jobs import rankweave
from support.terminal import on_terminal

ID = "1769071195.6634595"
KERNEL = "ncclDevKernel_AllReduce"


def without_rank(trace):
    return {key: value for key, value in trace.items() if key != "distributedInfo"}


def later(trace, seconds):
    return trace | {"baseTimeNanoseconds": BASE_NS + seconds * 10**9}


@pytest.fixture
def sglang():
    """Two DP replicas, each a world of two, among other files."""
    for dp in range(2):
        for tp in range(2):
            trace = kineto_trace(tp, 2) | {"traceName": f"{dp}{tp}", f"only{dp}{tp}": [1.5]}
            trace["deviceProperties"] = [{"id": 10 * dp + tp}]
            write(f"in/{ID}-TP-{tp}-DP-{dp}.trace.json.gz", trace)
    write(f"in/{ID}7-TP-0.trace.json.gz", kineto_trace())
    write(f"in/merged-{ID}.trace.json.gz", kineto_trace())
    write(f"in/{ID}-TP-0-memory.pickle", b"\x80\x04")
    write(f"in/._{ID}-TP-0.trace.json.gz", b"\0\5\x16\7")


def test_a_profile_is_merged_as_sglangs_users_expect(sglang):
    result = rankweave("merge", "in", "--profile-id", ID, "--json")
    summary = json.loads(result.stdout)
    assert result.stderr == ""
    expected = {
        "merged_file": f"in/merged-{ID}-2.trace.json.gz",
        "profile_id": ID,
        "source_files": [f"{ID}-TP-{tp}-DP-{dp}.trace.json.gz" for dp in (0, 1) for tp in (0, 1)],
        "total_files": 4,
        "total_events": 4 * len(kineto_trace()["traceEvents"]),
        "device_properties_count": 4,
    }
    assert {key: summary[key] for key in expected} == expected
    trace = read(summary["merged_file"])
    assert [device["id"] for device in trace["deviceProperties"]] == [0, 1, 10, 11]
    assert (trace["traceName"], trace["only11"], trace["schemaVersion"]) == ("00", [1.5], 1)
    assert trace["baseTimeNanoseconds"] == BASE_NS + START_US * 1000
    text = rankweave("merge", "in", "--profile-id", ID).stdout
    assert f"profile {ID}: read 4 files, 88 events, the properties of 4 devices" in text


def test_sglang_pids_and_sort_indexes():
    write("a-TP-3-DP-31-PP-2-EP-1.trace.json.gz", kineto_trace())
    write("a-TP-0-DP-0-PP-0-EP-0.trace.json.gz", [span("x", 1, 1, pid=""), span("y", 1, 1, pid=0)])
    merged = Merged(".", "--sglang-pids")
    indexes = {e["pid"]: e["args"]["sort_index"] for e in merged.named("process_sort_index")}
    assert indexes["[TP03-DP31-PP02-EP01] 0"] == 300 + 20_000 + 1_000_000 + 3_100_000_000
    assert indexes[f"[TP03-DP31-PP02-EP01] {CPU_PID}"] == CPU_PID
    assert {e["pid"] for e in merged.named(KERNEL)} == {"[TP03-DP31-PP02-EP01] 0"}
    assert merged.named("x")[0]["pid"] == "[TP00-DP00-PP00-EP00] "
    os.rename("out.json", "first.json")
    assert Merged("first.json").labels == merged.labels


def test_the_unused_gpus_that_a_profile_lists_are_not_shown():
    trace = kineto_trace()
    trace["traceEvents"] += [
        {"ph": "M", "name": name, "pid": gpu, "tid": 0, "args": args}
        for gpu in range(1, 8)
        for name, args in (
            ("process_name", {"name": "python3"}),
            ("process_labels", {"labels": f"GPU {gpu}"}),
        )
    ]
    for source in (write("in.json", trace), "first.json"):
        shown = [event["args"]["name"] for event in Merged(source).named("process_name")]
        assert sorted(shown) == ["rank 00 python3 CPU", "rank 00 python3 GPU 0"]
        os.rename("out.json", "first.json")


def test_ranks_are_shown_by_dp_ep_pp_tp():
    places = [(0, 0, 0, 1), (0, 0, 1, 0), (0, 1, 0, 0), (1, 0, 0, 0), (1, 0, 0, 10)]
    for dp, ep, pp, tp in places:
        write(f"in/a-TP-{tp}-DP-{dp}-PP-{pp}-EP-{ep}.trace.json.gz", without_rank(kineto_trace()))
    merged = Merged("in")
    order = sorted(
        {(e["args"]["sort_index"], e["rank"]) for e in merged.named("process_sort_index")}
    )
    assert [merged.labels[rank] for _, rank in order] == [
        f"[TP{tp:02}-DP{dp:02}-PP{pp:02}-EP{ep:02}]" for dp, ep, pp, tp in places
    ]


@pytest.mark.parametrize(
    ("name", "rank", "label"),
    [
        ("llama-TP-8-77-TP-1-EP-0-DECODE.trace.json.gz", 1, "[TP01-EP00]"),
        ("dp1_pp0_tp1_dcp0_ep3_rank3.17690.pt.trace.json.gz", 3, "[TP01-DP01-PP00-EP03]"),
        ("run_tp8_rank2.17690.pt.trace.json.gz", 2, ""),
        ("iteration_10/rank12_trace.json", 12, ""),
        ("rank-5.json.gz", 5, ""),
        ("frank7 (\u00e9).json", 0, ""),
    ],
)
def test_what_a_name_says(name, rank, label):
    assert Merged(write(name, without_rank(kineto_trace()))).labels == {rank: label}


def test_labels_from_process_groups_and_from_a_layout():
    for rank in (0, 1, 3):
        trace = kineto_trace(rank, 4)
        trace["distributedInfo"]["pg_config"] = [
            {"pg_desc": "TENSOR_MODEL_PARALLEL_GROUP", "ranks": [rank & 2, rank | 1]},
            {"pg_desc": "DATA_PARALLEL_GROUP", "ranks": [rank & 1, rank | 2]},
            {"pg_desc": "DATA_PARALLEL_GROUP_WITH_CP", "ranks": [9, 9, rank]},
        ]
        write(f"in/node{rank // 2}/{rank}.pt.trace.json", trace)
    write("in/node0/host.async_llm.1.pt.trace.json.gz", without_rank(kineto_trace()))
    write("in/node0/config.json", {"hidden_size": 8})
    write("in/node0/errors.json", [])
    merged = Merged("in")
    assert merged.labels == {0: "[TP00-DP00]", 1: "[TP01-DP00]", 3: "[TP01-DP01]", 4: ""}
    assert merged.summary["missing_ranks"] == [2]
    for remark in ("missing rank 2", "async_llm.1.pt.trace.json.gz has no rank", "config.json"):
        assert remark in merged.stderr
    assert Merged("in", "--layout", "pp=4").labels == {0: "[PP00]", 1: "[PP01]", 3: "[PP03]", 4: ""}


@pytest.mark.parametrize(
    ("pattern", "captures"),
    [
        ("in/a-TP-{rank}-{capture}.trace.json.gz", ("EXTEND", "DECODE")),
        ("in/{capture}/rank{rank}_trace.json.gz", ("iteration_1", "iteration_10")),
        ("in/worker{rank}_{capture}.pt.trace.json", ("step_3", "step_4")),
    ],
)
def test_captures_are_mixed_only_on_request(pattern, captures):
    for number, capture in enumerate(captures):
        for rank in range(2):
            trace = later(kineto_trace(rank, 2, steps=3 + number), number)
            write(pattern.format(rank=rank, capture=capture), trace)
    refusal = rankweave("merge", "in", status=1).stderr
    assert all(word in refusal for word in (*captures, "different captures", "--capture"))
    assert not list(Path().glob("merged-*"))
    for number, capture in enumerate(captures):
        assert len(Merged("in", "--capture", capture).named(KERNEL)) == 2 * (3 + number)
    both = Merged("in", "--all-captures")
    assert [len(both.named(KERNEL, rank)) for rank in both.ranks] == [7, 7]
    assert len({e["id"] for e in both.events if e["ph"] == "s"}) == 14


def test_finding_nothing_says_what_was_looked_for(sglang):
    for arguments, status, words in [
        (["--profile-id", "1769"], 1, ["'1769'", ".trace.json.gz", "in in"]),
        (["--profile-id", ID, "--capture", "DECODE"], 1, ["'DECODE'", ID]),
        (["--align", "best"], 2, ["collectives"]),
        (["--array", "-o", "t.rwv"], 2, ["--array"]),
    ]:
        result = rankweave("merge", "in", *arguments, status=status)
        assert all(word in result.stderr for word in words) and not result.stdout


def test_no_input_is_replaced_or_taken_twice():
    write("in/a.json", kineto_trace())
    before = Path("in/a.json").read_bytes()
    assert "would replace" in rankweave("merge", "in/a.json", "-o", "in/a.json", status=1).stderr
    assert "would replace" in rankweave("merge", "in", "-o", "in/a.json", status=1).stderr
    assert Path("in/a.json").read_bytes() == before
    for _ in range(2):
        rankweave("merge", "in", "-o", "in/earlier.pftrace")
    merged = Merged("in", "./in/a.json")
    assert merged.summary["source_files"] == ["a.json"] and "earlier merge" in merged.stderr


def test_each_file_has_its_own_time_base():
    for name, time, base in [
        ("0.json", "1767189312000005.001", {}),
        ("1.json", "5.002", {"baseTimeNanoseconds": BASE_NS}),
        ("2.json", "10000000000006", {"baseTimeNanoseconds": BASE_NS - 10**16}),
    ]:
        trace = {"traceEvents": [span("x", "TIME", 9000.001)], **base}
        write(name, json.dumps(trace).replace('"TIME"', time))
    merged = Merged(".")
    assert [merged.unix_ns(event) - BASE_NS for event in merged.named("x")] == [5001, 5002, 6000]
    assert {str(event["dur"]) for event in merged.named("x")} == {"9000.001"}
    assert merged.named("x")[0]["ts"] == 0


def test_ids_stay_within_their_rank_and_the_unknown_passes_through():
    for rank in range(2):
        trace = kineto_trace(rank, 2)
        place = {"pid": 1, "tid": 1, "ts": START_US, "cat": "c"}
        trace["traceEvents"] += [
            {"ph": "b", "name": "async", "id": 1, **place},
            {"ph": "e", "name": "async", "id": 1, **place, "ts": START_US + 1 + rank},
            {"ph": "O", "name": "object", "id": "0x1", "args": {"snapshot": {"a": [1]}}, **place},
            span("coloured", START_US, 1) | {"cname": "good", "tts": 2.5},
        ]
        write(f"{rank}.json", trace)
    merged = Merged(".")
    flows = {(e["id"], e["rank"]) for e in merged.events if e["ph"] in "sf"}
    assert len(flows) == len({number for number, _ in flows}) == 8
    assert all("local" in event["id2"] for event in merged.named("async"))
    assert [merged.named("async", rank)[1]["ts"] for rank in range(2)] == [1, 2]
    assert [(e["id"], e["args"]) for e in merged.named("object")] == 2 * [
        ("0x1", {"snapshot": {"a": [1]}})
    ]
    assert {(e["cname"], float(e["tts"])) for e in merged.named("coloured")} == {("good", 2.5)}


@pytest.mark.parametrize(
    "options", [["t.json.gz"], ["t.json", "--array"], ["t.pftrace"], ["t.rwv"]]
)
def test_every_format_holds_the_merge(sglang, options):
    def contents(merged):
        slices = [
            (e["rank"], e["name"], e["ts"], e["dur"], e["args"])
            for e in merged.events
            if e["ph"] == "X"
        ]
        return (
            sorted(slices, key=str),
            merged.labels,
            merged.phases()["f"],
            merged.unix_ns({"ts": 0}),
        )

    direct = Merged("in", "--profile-id", ID)
    rankweave("merge", "in", "--profile-id", ID, "-o", *options)
    os.rename(options[0], "no-ending")
    again = Merged("no-ending")
    assert contents(again) == contents(direct)
    if options[0] in ("t.json.gz", "t.rwv"):
        assert again.document["deviceProperties"] == direct.document["deviceProperties"]
    info = json.loads(rankweave("info", "no-ending", "--json").stdout)
    assert (info["ranks"], info["events"], info["id"]) == (4, 32, ID)


def test_filters_apply(sglang):
    options = ["--ranks", "1-2", "--category", "kernel", "--from", "1ms", "--to", "3ms"]
    merged = Merged("in", "--profile-id", ID, *options)
    assert sorted((e["rank"], e["name"]) for e in merged.events if e["ph"] != "M") == [
        (rank, KERNEL) for rank in (1, 1, 2, 2)
    ]


def test_an_event_is_in_each_of_its_categories():
    write("in.json", [span(cat, 1, 1, cat=cat) for cat in ("a,b", "b", "ab", "c,a", "")])
    merged = Merged("in.json", "--category", "a")
    assert {e["name"] for e in merged.events if e["ph"] == "X"} == {"a,b", "c,a"}


def test_a_terminal_gets_a_progress_bar(sglang):
    shown = on_terminal([RANKWEAVE, "merge", "in", "--profile-id", ID])
    assert "reading [" in shown and "%\x1b[K\r\x1b[K" in shown
