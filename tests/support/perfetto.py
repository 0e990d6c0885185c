"""Asks the real Perfetto trace processor."""

import re
import shutil
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from support.build import SOURCE, lacking
from support.jobs import run

PROBLEMS = """
select name from stats where value > 0 and (severity in ('error', 'data_loss')
  or name in ('flow_end_without_start', 'flow_step_without_start', 'flow_no_enclosing_slice'))
union all select 'unclosed or unnamed slice' from slice where dur < 0 or ts < 0 or name is null
union all select 'overlap' from slice c join slice p on p.id = c.parent_id
  where c.ts + c.dur > p.ts + p.dur + 1
union all select 'backward flow' from flow
  join slice o on o.id = slice_out join slice i on i.id = slice_in where i.ts < o.ts
"""


def tables(path, statements):
    """Of a list of paths, those of the first come first."""
    if not shutil.which("node") or not shutil.which("micromamba"):
        lacking("Node.js and micromamba, to run Perfetto")
    tool = SOURCE / "tests" / "support" / "perfetto-sql"
    paths = path if isinstance(path, list) else [path]
    output = run([tool, *paths, "--", *statements], timeout=600).stdout
    return [
        [line.split("\t") for line in table.split("\n")[1:] if line]
        for table in output.split("\n\n")
    ]


def query(path, *statements):
    """One list of rows per statement. Also insists that Perfetto found nothing wrong."""
    problems, *results = tables(path, [PROBLEMS, *statements])
    assert problems == []
    return results


VIEW = [
    """select s.id, coalesce(t.upid, p.upid, -1), ifnull(t.tid, 0), s.ts, s.depth, s.name,
         ifnull(s.category, ''), s.dur, s.arg_set_id
       from slice s left join thread_track tt on tt.id = s.track_id left join thread t using (utid)
       left join process_track p on p.id = s.track_id
       where not (s.name is 'time 0' and s.category is 'rankweave')""",
    """select arg_set_id, key, replace(value_type, 'uint', 'int'),
         coalesce(int_value, real_value, string_value)
       from args where key glob 'args.*' or key glob 'debug.*'""",
    """select upid, name, ts, value
       from counter join process_counter_track t on t.id = track_id""",
    """select slice_out, slice_in, extract_arg(arg_set_id, 'name'), extract_arg(arg_set_id, 'cat')
       from flow""",
    "select upid, pid, name from process",
    "select upid, tid, name from thread where name is not null and tid != 0",
    "select clock_value - ts from clock_snapshot where clock_name = 'REALTIME'",
]


class Slice(NamedTuple):
    """`tid` is 0 on a track of a whole process, and `pid` is 0 on a global one."""

    pid: int
    tid: int
    start: int
    depth: int
    name: str
    category: str
    arguments: tuple


class View:
    """What Perfetto shows of a trace. The parts that are compared are multisets."""

    def __init__(self, path):
        problems, slices, values, counters, flows, processes, threads, clocks = tables(
            path, [PROBLEMS, *VIEW]
        )
        pid = {"-1": 0} | {upid: int(number) for upid, number, _ in processes}
        arguments = defaultdict(list)
        for group, key, kind, value in values:
            # Of a protobuf, Perfetto replaces these characters in a key.
            arguments[group].append((re.sub(r"[][.]", "_", key.split(".", 1)[1]), kind, value))
        by_id, self.durations = {}, defaultdict(list)
        for number, upid, tid, start, depth, name, category, duration, group in slices:
            shown = tuple(sorted(arguments[group]))
            by_id[number] = Slice(
                pid[upid], int(tid), int(start), int(depth), name, category, shown
            )
            self.durations[by_id[number]].append(int(duration))
        self.unix_times_ns = [int(time) for (time,) in clocks]
        self.problems = Counter(name for (name,) in problems)
        self.slices = Counter(by_id.values())
        self.counters = Counter((pid[upid], *rest) for upid, *rest in counters)
        self.flows = Counter((by_id[out], by_id[to], *label) for out, to, *label in flows)
        self.processes = Counter((pid[upid], name) for upid, _, name in processes if pid[upid])
        self.threads = Counter((pid[upid], *rest) for upid, *rest in threads)


def assert_same_in_perfetto(json_path, pftrace_path, problems=()):
    """Perfetto must show the same of both, and find nothing wrong but the named `problems`.
    Returns the `View` of the protobuf."""
    with ThreadPoolExecutor() as pool:
        expected, actual = pool.map(View, (json_path, pftrace_path))
    assert set(expected.problems) | set(actual.problems) <= set(problems)
    for part in ("processes", "threads", "slices", "counters", "flows"):
        missing = sorted(getattr(expected, part) - getattr(actual, part))
        extra = sorted(getattr(actual, part) - getattr(expected, part))
        assert not missing and not extra, (
            f"{part}: the protobuf lacks {len(missing)}, such as {missing[:3]}, "
            f"and adds {len(extra)}, such as {extra[:3]}"
        )
    for shown, durations in actual.durations.items():
        # This Perfetto rounds the durations of JSON down.
        for exact, rounded in zip(
            sorted(durations), sorted(expected.durations[shown]), strict=True
        ):
            assert 0 <= exact - rounded <= 1, shown
    return actual
