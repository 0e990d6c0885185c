"""What a merge keeps of its sources in every format, beside their slices."""

import pytest

from support.foreign import START_US, Merged, kineto_trace, read, write
from support.jobs import rankweave

FORMS = [["t.json"], ["t.json", "--array"], ["t.pftrace"], ["t.rwv"]]


@pytest.mark.parametrize("form", FORMS, ids=" ".join)
@pytest.mark.parametrize("metadata", [{}, {"metadata": {"by": "me"}}], ids=len)
def test_top_level_keys(form, metadata):
    odd = {'k"\u00e9y': [2**70, "}", {"rankweave": None}]}
    for rank in range(2):
        write(f"in/{rank}.json", kineto_trace(rank, 2) | odd | metadata)
    direct = Merged("in").document
    assert not rankweave("merge", "in", "-o", *form).stderr
    rankweave("merge", form[0], "-o", "again.pftrace")
    back = Merged("again.pftrace").document
    for document in (direct, back):
        del document["traceEvents"]
        assert "source_keys" not in document["metadata"].pop("rankweave")
    assert back == direct and len(back["deviceProperties"]) == 2 and odd.items() <= back.items()


@pytest.mark.parametrize(("name", "megabytes"), [("t.rwv", 5), ("t.pftrace", 34)])
def test_keys_that_do_not_fit_are_mentioned(name, megabytes):
    write("in.json", kineto_trace() | {"systemTraceEvents": "x" * megabytes * 10**6})
    assert "left out top-level keys" in rankweave("merge", "in.json", "-o", name).stderr
    assert Merged(name).named("cudaLaunchKernel")


@pytest.mark.parametrize("form", FORMS, ids=" ".join)
def test_legacy_async_events_pair_within_their_file(form):
    ids = [{"id": 1}, {"id": "0x2"}, {"id": "text"}, {"id2": {"global": 3}}]
    for rank in range(2):
        events = [
            {"ph": phase, "name": "load", "cat": "io", "pid": pid, "tid": 1, "ts": START_US + pid}
            | {"args": {"id": 10 * rank + number}, **id}
            for number, id in enumerate(ids)
            for pid, phase in enumerate("STpF")
        ]
        write(f"in/rank{rank}.json", events)
    rankweave("merge", "in", "-o", *form)
    rankweave("merge", form[0], "-o", "back.json")
    operations = {}
    for event in read("back.json")["traceEvents"]:
        if event["name"] == "load":
            operations.setdefault(event["id"], []).append((event["ph"], event["args"]["id"]))
    assert sorted(map(sorted, operations.values())) == [
        [(phase, number) for phase in "FSTp"] for number in (0, 1, 2, 3, 10, 11, 12, 13)
    ]
