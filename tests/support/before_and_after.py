"""Compares what the real Perfetto shows of a file with what it shows after a merge."""

import re
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from support import perfetto
from support.foreign import read
from support.jobs import rankweave

QUERIES = [
    """select s.id, ts, dur, ifnull(s.name, '[No name]'), ifnull(category, ''), t.type, track_id,
         thread_ts, thread_dur, arg_set_id
       from slice s join track t on t.id = track_id
       where not (s.name is 'time 0' and category is 'rankweave')""",
    """select arg_set_id, key, coalesce(int_value, real_value, string_value) from args
       where value_type != 'null' and key not glob 'legacy_event.*' and key not glob '*_iid'
         and arg_set_id in (select arg_set_id from slice)""",
    "select slice_out, slice_in from flow",
    """select ts, value from counter join counter_track t on t.id = track_id
       where name is not 'thread_time'""",
]
NULL = "[NULL]"
UNFINISHED = -1


class Slice(NamedTuple):
    start: int
    name: str
    category: str
    arguments: tuple
    thread_start: str


class Extent(NamedTuple):
    duration: int
    thread_duration: int
    track: str
    is_on_thread: bool


def _key(key):
    """Without the prefix and the characters by which JSON and protobuf differ."""
    return re.sub(r"[][.]", "_", re.sub(r"^((args|debug|task|track_event)\.)*", "", key))


class Shown:
    def __init__(self, slices, values, flows, counters):
        arguments = defaultdict(dict)
        for group, key, value in values:
            arguments[group][_key(key)] = value
        self.slices, self.flows = {}, flows
        for number, start, length, name, category, kind, track, cpu, cpu_length, group in slices:
            own = dict(arguments[group])
            length = own.pop("given_duration_ns", length)
            length = UNFINISHED if own.pop("unfinished", None) else int(length)
            name = name.replace("(unnamed)", "[No name]")
            is_on_thread = kind == "thread_track"
            # A thread time without a length, as an async slice has, says nothing.
            cpu = NULL if cpu_length == NULL else cpu
            cpu_length = -1 if cpu_length == NULL else int(cpu_length)
            self.slices[number] = (
                Slice(int(start), name, category, tuple(sorted(own.items())), cpu),
                Extent(length, cpu_length, track, is_on_thread),
            )
        self.samples = [(int(time), float(value)) for time, value in counters]

    def start_of(self, name):
        return min(shown.start for shown, _ in self.slices.values() if shown.name == name)

    def counted_from(self, origin):
        """Returns the extents of each slice, the arrows and the samples of counters."""
        placed = {n: s._replace(start=s.start - origin) for n, (s, _) in self.slices.items()}
        extents = defaultdict(list)
        for number, (_, extent) in self.slices.items():
            extents[placed[number]].append(extent)
        arrows = Counter((placed[source], placed[target]) for source, target in self.flows)
        return extents, arrows, Counter((time - origin, value) for time, value in self.samples)


def _is_close(given, kept):
    """This Perfetto rounds the times of JSON down, and may lose a nanosecond by that."""
    return abs(given.duration - kept.duration) <= 1 and (
        abs(given.thread_duration - kept.thread_duration) <= 1
    )


def _is_stray(arrow):
    """This Perfetto binds a flow that is written before its kernel to the kernel before that."""
    numbers = {dict(end.arguments).get("correlation") for end in arrow}
    return len(numbers - {None}) > 1


def losses(before, after, misread):
    """What `before` has and `after` lacks. A merge may add what Perfetto had dropped."""
    if not before.slices:
        return []
    first = min(shown for shown, _ in before.slices.values())
    slices, arrows, samples = before.counted_from(first.start)
    kept_slices, kept_arrows, kept_samples = after.counted_from(after.start_of(first.name))
    lost, sources = [], defaultdict(set)
    for shown, extents in slices.items():
        if misread and re.fullmatch(misread, shown.name):
            continue
        candidates = kept_slices[shown]
        is_unique = len(candidates) == 1
        for extent in extents:
            match = next((kept for kept in candidates if _is_close(extent, kept)), None)
            if not match:
                lost.append(("slice", shown, extent, list(candidates)))
                continue
            candidates.remove(match)
            if is_unique and extent.is_on_thread:
                sources[match.track].add(extent.track)
    lost += [("threads in one", tracks) for tracks in sources.values() if len(tracks) > 1]
    lost += [("arrow", *arrow) for arrow in arrows - kept_arrows if not _is_stray(arrow)]
    lost += [("stray arrow", *arrow) for arrow in kept_arrows if _is_stray(arrow)]
    if kept_arrows.total() < arrows.total():
        lost.append(("arrows", arrows.total(), kept_arrows.total()))
    return lost + [("sample", *sample) for sample in samples - kept_samples]


def _load(paths):
    tables, size = perfetto.tables(paths, QUERIES), len(QUERIES)
    return [Shown(*tables[at : at + size]) for at in range(0, len(tables), size)]


def _events(path):
    return Counter(map(repr, read(path)["traceEvents"]))


def assert_merges_keep_everything(paths, misread=None):
    """Merges each file by itself, into each format. Returns what Perfetto shows of the files.
    `misread` has, by the name of a file, a pattern for the slices that Perfetto gets wrong."""
    Path("merges").mkdir()
    loaded = []
    for number, path in enumerate(paths):
        json, pftrace, rwv = (f"merges/{number}.{end}" for end in ("json", "pftrace", "rwv"))
        for output in (json, pftrace, rwv):
            rankweave("merge", path, "-o", output)
        # Perfetto cannot open the last.
        rankweave("merge", rwv, "-o", "merges/back.json")
        assert _events("merges/back.json") == _events(json), path
        loaded += [path, json, pftrace]
    # Starting Perfetto costs more than loading a small trace.
    shown = [None] * len(loaded)
    with ThreadPoolExecutor() as pool:
        shown[::2], shown[1::2] = pool.map(_load, (loaded[::2], loaded[1::2]))
    found = {
        (str(loaded[at]), loaded[output]): (len(lost), lost[:2])
        for at in range(0, len(loaded), 3)
        for output in (at + 1, at + 2)
        if (lost := losses(shown[at], shown[output], (misread or {}).get(Path(loaded[at]).name)))
    }
    assert not found, "\n".join(map(str, found.items()))
    return shown[::3]
