"""Real traces of PyTorch, SGLang, vLLM and others. They are not part of this repository.
Only with RANKWEAVE_TEST_ALL_TRACES=1 are the large ones taken whole."""

import gzip
import json
import os
import random
import re
from collections import Counter
from decimal import Decimal

from support import perfetto
from support.before_and_after import assert_merges_keep_everything
from support.foreign import Merged, read, real_traces, write
from support.jobs import rankweave

ALL = os.environ.get("RANKWEAVE_TEST_ALL_TRACES")
LARGE = 500_000
EXCERPT_EVENTS = 4000
NAMING = re.compile("(process|thread)_(name|labels|sort_index)")


def events_of(path):
    if "partial" in path.name:
        path = write("closed.json", path.read_text().rstrip(", \n") + "]")
    trace = read(path)
    return trace if isinstance(trace, list) else trace["traceEvents"]


def census(events):
    """What has to survive. Begins and ends become slices, and an end alone becomes one too."""

    def identity(event):
        # An async slice has all its arguments on its end afterwards.
        arguments = {} if event["ph"] in "be" else dict(event.get("args", {}))
        given_ns = arguments.pop("given_duration_ns", None)
        duration = event.get("dur") if given_ns is None else Decimal(given_ns) / 1000
        names = (
            event["ph"].replace("I", "i"),
            event.get("name") or "(unnamed)",
            event.get("cat", ""),
        )
        return *names, duration, str(sorted(arguments.items()))

    return Counter(
        identity(e)
        for e in events
        if e["ph"] not in "BE" and not (e["ph"] == "M" and NAMING.fullmatch(e["name"]))
    )


def assert_good_in_perfetto(merged):
    """Returns how many arrows it shows."""
    view = perfetto.View("out.json")
    # A profiler leaves many arrows without a start, and we keep those too.
    assert set(view.problems) <= {"flow_end_without_start"}
    assert view.slices.total() >= merged.phases()["X"]
    assert all(source.pid % 1000 == target.pid % 1000 for source, target, *_ in view.flows)
    return view.flows.total()


def test_no_event_is_lost():
    paths = sorted(real_traces().rglob("*.json*"))
    assert len(paths) > 30
    for path in paths:
        if path.stat().st_size > LARGE and not ALL:
            continue
        events, merged = events_of(path), Merged(path)
        assert merged.summary["total_events"] == len(events), path
        given = census({"dur": 0} | e if e["ph"] == "X" else e for e in events)
        kept = census(merged.events)
        assert not list(given - kept)[:3], path
        begins, ends = (sum(e["ph"] == phase for e in events) for phase in "BE")
        assert max(begins, ends) <= (kept - given).total() <= begins + ends, path
        if ALL:
            assert_good_in_perfetto(merged)


def excerpt_of(path):
    """A stretch of time from the middle."""
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    times = sorted(event["ts"] for event in events if event["ph"] != "M")
    low, high = times[len(times) // 2], times[len(times) // 2 + EXCERPT_EVENTS]
    return write(path.stem, [e for e in events if e["ph"] == "M" or low <= e["ts"] < high])


def comparable(path):
    if path.parent.name == "ibm-aiu":
        # Perfetto makes one thread of all tids above 32 bits, and then pairs the wrong ends.
        return write(path.name, re.sub(r'(?<="tid": )\d+(\d{8})', r"1\1", path.read_text()))
    return path if ALL or path.stat().st_size <= LARGE else excerpt_of(path)


def test_perfetto_shows_after_a_merge_what_it_showed_before():
    paths = sorted(real_traces().rglob("*.json*"))
    # Perfetto cuts a begin short at the end of a slice that it overlaps.
    misread = {
        "bex-interaction.json": "F",
        "allreduce_tp4.json": "AllReduce.* Prep|SenRdmaSend_82233 (- Xseg|Data).*",
    }
    shown = assert_merges_keep_everything(list(map(comparable, paths)), misread)
    assert sum(len(each.slices) for each in shown) > 40_000
    assert sum(len(each.flows) for each in shown) > 3_000


def test_shifted_ranks_come_back_and_no_arrow_crosses_ranks():
    folder = real_traces() / "param" / "dlrm-8rank"
    chance = random.Random(1)
    shifts_us = [
        chance.choice([-1, 1]) * chance.randrange(5 * 10**digits)
        for digits in (6, 6, 6, 5, 4, 3, 2, 1)
    ]
    for path, shift in zip(sorted(folder.iterdir()), shifts_us, strict=True):
        text = gzip.decompress(path.read_bytes()).decode()
        write(
            f"in/{path.stem}",
            re.sub(r'(?<="ts": )\d+', lambda ts, by=shift: str(int(ts[0]) + by), text),
        )
    truth = Merged(folder, "--align", "none")
    merged = Merged("in")
    assert merged.summary["clock_error_ns"] <= 10_000
    for rank in range(8):
        (was,), (now,) = (trace.named("PyTorch Profiler (0)", rank) for trace in (truth, merged))
        assert abs(merged.unix_ns(now) - truth.unix_ns(was) - 1000 * shifts_us[0]) <= 10_000
    assert assert_good_in_perfetto(merged) > 2000


def test_ranks_whose_collectives_disagree_are_left_alone():
    folder = real_traces() / "hta" / "sampled-2rank"
    result = rankweave("merge", folder)
    assert "alignment declined for rank 1: the collectives conflict" in result.stdout
    assert "missing ranks 2-127 of 128" in result.stderr
    merged = Merged(folder)
    assert merged.events == Merged(folder, "--align", "none").events
    if ALL:
        assert_good_in_perfetto(merged)
