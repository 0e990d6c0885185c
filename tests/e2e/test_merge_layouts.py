"""The folders in which profilers leave their files, and the time bases that they state."""

from pathlib import Path

import pytest

from support.foreign import BASE_NS, Merged, kineto_trace, span, write
from support.jobs import rankweave
from support.protobuf import packet


def fill(*paths):
    """Each file has one slice, which is named for the file."""
    for path in paths:
        proto = packet(8, 1000, 11, (9, 3, 23, path))
        is_proto = path.endswith((".proto", ".pftrace"))
        write(f"in/{path}", proto if is_proto else [span(path, 1_700_000_000_000_000, 5)])


def ranks_of(merged):
    return {e["name"]: e["rank"] for e in merged.events if e["ph"] in "Xi"}


@pytest.mark.parametrize(
    ("pattern", "ranks"),
    [
        ("plugins/profile/run1/host{}.trace.json.gz", (0, 1)),
        ("logs/plugins/profile/10_00_0{0}/host{0}.trace.json.gz", (0, 1)),
        ("perfetto-trace-{}.proto", (0, 1)),
        ("rocprofsys-output/10.00/perfetto-trace-{}.proto", (0, 1)),
        ("rocprof/node/771{}_results.pftrace", (0, 1)),
        ("rank_{}/events.json", (8, 10)),
        ("compile/rank_{}/-_0_0_0/chromium_events.json", (8, 10)),
        ("1/rank.{}/trace.json", (2, 3)),
        ("node0_RANK{}/trace.json", (2, 3)),
        ("rank_9/rank{}.json", (2, 3)),
        ("outputs/profile_trace/iteration_10/rank{}_trace.json", (2, 3)),
        ("results/torch_profiler/device/rank-{}.json", (2, 3)),
        ("lora_rank8/{}.json", (0, 1)),
        ("rank8_lr3/{}.json", (0, 1)),
    ],
)
def test_files_are_found_and_get_their_ranks(pattern, ranks):
    expected = {pattern.format(rank): rank for rank in ranks}
    fill(*expected)
    assert ranks_of(Merged("in")) == expected


def test_what_is_no_trace_hides_none_and_copies_are_left_out():
    write("in/config.json", {"hidden_size": 8})
    write("in/logs/schema.proto", '\nsyntax = "proto3";\n')
    wanted = ["logs/a/host.trace.json.gz", "logs/b/perfetto-trace-0.proto"]
    fill(*wanted, "logs/a/perfetto_trace.json.gz", "logs/b/merged.proto", "logs/a/old/x.json")
    Path("in/logs/circle").symlink_to("..")
    assert sorted(ranks_of(Merged("in"))) == wanted


def test_a_broken_trace_is_not_passed_over_for_deeper_ones():
    write("in/rank0.json", "")
    fill("old/rank0.json")
    assert "in/rank0.json: it is empty" in rankweave("merge", "in", status=1).stderr


def test_the_search_ends_five_folders_down():
    fill("1/2/3/4/5/6/t.json")
    assert "up to 5 folders below" in rankweave("merge", "in", status=1).stderr
    assert len(Merged("in/1").ranks) == 1


def test_the_files_of_a_ranks_folder_are_one_rank():
    fill("rank_3/cpu.json", "rank_3/io.json", "rank_4/cpu.json")
    write("in/rank_4/torch.json", kineto_trace(4, 5))
    ranks = ranks_of(Merged("in"))
    assert [ranks[f"rank_{name}.json"] for name in ("3/cpu", "3/io", "4/cpu")] == [3, 3, 4]
    assert ranks["cudaLaunchKernel"] == 4


@pytest.mark.parametrize(
    "pattern",
    [
        "plugins/profile/{}/host0.trace.json.gz",
        "{}/replica_0/trace.json",
        "run_{}/rank_0/trace.json",
    ],
)
def test_folders_of_different_captures_are_not_mixed(pattern):
    first, second = (pattern.format(f"iteration_{number}") for number in (5, 6))
    fill(first, second)
    assert "different captures" in rankweave("merge", "in", status=1).stderr
    assert list(ranks_of(Merged("in", "--capture", "iteration_6"))) == [second]


@pytest.mark.parametrize("holder", ["viztracer_metadata", "metadata", "otherData"])
def test_a_time_base_among_the_metadata_places_its_file(holder):
    for host, earlier_us in enumerate((0, 9_000_000_000)):
        stated = {"version": "1", "baseTimeNanoseconds": BASE_NS - 1000 * earlier_us, "z": 1}
        write(f"in/{host}.json", {"traceEvents": [span("work", 7 + earlier_us, 5)], holder: stated})
    merged = Merged("in")
    assert [merged.unix_ns(event) for event in merged.named("work")] == 2 * [BASE_NS + 7000]
    rebased = {"version": "1", "baseTimeNanoseconds": BASE_NS + 7000, "z": 1}
    assert rebased.items() <= merged.document[holder].items()


def test_a_protobuf_is_placed_by_its_snapshot_of_the_wall_clock():
    for host, since_boot_ns in enumerate((10**9, 10**13)):
        snapshot = packet(6, (1, (1, 6, 2, since_boot_ns), 1, (1, 1, 2, BASE_NS)))
        write(f"in/{host}.pftrace", snapshot + packet(8, since_boot_ns + 7, 11, (9, 3, 23, "now")))
    merged = Merged("in")
    assert [merged.unix_ns(event) for event in merged.named("now")] == 2 * [BASE_NS + 7]
