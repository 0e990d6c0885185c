"""Names and fields that only some versions or modes of SGLang and Kineto write."""

import pytest

from support.foreign import Merged, kineto_trace, write
from support.jobs import rankweave


def test_sglangs_stages_in_small_letters_are_captures():
    for stage, steps in ("prefill", 3), ("decode", 4):
        write(f"in/a-TP-0-{stage}.trace.json.gz", kineto_trace(steps=steps))
    refusal = rankweave("merge", "in", status=1).stderr
    assert "a-prefill" in refusal and "a-decode" in refusal
    assert len(Merged("in", "--capture", "decode").named("cudaLaunchKernel")) == 4


@pytest.mark.parametrize(
    ("ranks", "size", "label"),
    [
        ("[1, 9, 41]", 3, "[DP02]"),
        ("[1, 9, 17, ..., 57]", 8, "[DP05]"),
        ("[1, 2, 17, ..., 41]", 8, "[DP07]"),
        ("[1, 2, 17, ..., 57]", 8, ""),
        ("[1, 9, 17, ..., 99]", 8, ""),
        ("[1, 1, ..., 1]", 8, ""),
        ("[9223372036854775807, -5, ...", 8, ""),
        ("", 8, ""),
    ],
)
def test_a_group_may_list_its_ranks_in_a_text(ranks, size, label):
    trace = kineto_trace(41, 100)
    group = {"pg_desc": "mesh_dp", "pg_size": size, "ranks": ranks}
    trace["distributedInfo"]["pg_config"] = [group]
    assert Merged(write("t.json", trace)).labels == {41: label}


@pytest.mark.parametrize(
    ("operation", "method"),
    [(None, "collectives"), ("all_to_allv", "collectives"), ("gather", "wall")],
)
def test_the_kernel_of_messages_aligns_clocks_unless_it_has_a_root(operation, method):
    for rank in range(2):
        trace = kineto_trace(rank, 2, steps=20, clock=lambda time, rank=rank: time + 300 * rank)
        for kernel in (e for e in trace["traceEvents"] if e.get("cat") == "kernel"):
            kernel["name"] = "ncclDevKernel_SendRecv(ncclDevKernelArgsStorage<4096ul>)"
            kernel["args"] |= {"Collective name": operation} if operation else {}
        write(f"in/rank{rank}.json", trace)
    assert Merged("in").ranks[1]["clock"]["method"] == method
