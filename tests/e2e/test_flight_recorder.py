"""`rankweave status` on the dumps of PyTorch's flight recorder."""

import json
import pickle
import shlex
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.build import SOURCE, TOOLS, lacking
from support.foreign import kineto_trace, write
from support.jobs import finish, messages_of, rankweave, run, start

GROUPS = {"0": [0, 1, 2, 3], "1": [0, 1], "2": [2, 3], "3": [1, 3]}


def op(name="all_reduce", state="scheduled", group="0", size=8, dtype="Float", backend="nccl"):
    return {
        "process_group": [group, "default_pg" if group == "0" else "undefined"],
        "profiling_name": f"{backend}:{name}",
        "state": "scheduled" if backend == "gloo" else state,
        "retired": state == "completed",
        "input_sizes": [[size]],
        "input_dtypes": [dtype],
        "is_p2p": name.startswith(("send", "recv")),
    }


def done(*arguments, **options):
    return op(*arguments, state="completed", **options)


def dump_of(rank, operations):
    """A batch of sends and receives ends in an entry of its own, which gets no new number."""
    numbers, entries = dict.fromkeys(GROUPS, 0), []
    for index, entry in enumerate(operations):
        group = entry["process_group"][0]
        numbers[group] += not entry["is_p2p"] and "coalesced" not in entry["profiling_name"]
        entries.append(entry | {"record_id": index, "collective_seq_id": numbers[group]})
    own = {name: {"ranks": str(ranks)} for name, ranks in GROUPS.items() if rank in ranks}
    return {"version": "2.10", "pg_config": own, "entries": entries}


def write_dumps(*ranks):
    for rank, operations in enumerate(ranks):
        if operations is not None:
            write(f"dumps/job7_rank_{rank}.v2.json", dump_of(rank, operations))
    return "dumps"


def status(*paths):
    return json.loads(rankweave("status", *paths, "--json").stdout)


SEND, RECEIVE = op("send 0->1", group="3"), op("recv 1<-0", group="3")
GLOO = done(backend="gloo")
CASES = {
    "healthy": ([[done()]] * 4, "none", [], "No dump shows"),
    "dumped at different moments": ([[done(), done()], *[[done()]] * 3], "none", [], "No dump"),
    "absent": (
        [[done(), op()], [done(), op(), op()], [done()], [done(), op()]],
        "not_entered",
        [2],
        "Rank 2 never entered nccl:all_reduce number 2 on default_pg, unlike ranks 0-1, 3.",
    ),
    "absent from the first": ([[op()], [], [op()], [op()]], "not_entered", [1], "number 1"),
    "behind": ([[op()], *[[done(), op()]] * 3], "not_entered", [0], "number 2"),
    "at the end of a chain": (
        [[op()], [op()], [op(group="2"), op()], []],
        "not_entered",
        [3],
        "Rank 3 never",
    ),
    "another operation": (
        [[op()], [op("broadcast")], [op()], [op()]],
        "mismatch",
        [1],
        "rank 1 called nccl:broadcast",
    ),
    "another size": ([[op(size=9)], *[[op()]] * 3], "mismatch", [0], "on 9 elements of Float"),
    "another type": ([*[[op()]] * 3, [op(dtype="Half")]], "mismatch", [3], "8 elements of Half"),
    "no majority": (
        [[op(group="1")], [op(group="1", size=1)], [], []],
        "mismatch",
        [0, 1],
        "group 1",
    ),
    "sizes that may differ": (
        [[op("all_to_all", size=rank)] for rank in range(4)],
        "unknown",
        [],
        "No known rank is missing",
    ),
    "two spellings": (
        [[op("_all_gather_base")], [op("all_gather")], [op("all_gather")], []],
        "not_entered",
        [3],
        "Rank 3 never",
    ),
    "groups in different orders": (
        [[op()], [op(group="3"), op()], [op()], [op(), op(group="3")]],
        "deadlock",
        [1],
        "rank 1 in nccl:all_reduce number 1 on group 3",
    ),
    "no receive": ([[], [SEND], [], []], "waiting", [3], "the other end of nccl:send 0->1"),
    "a message under way": ([[], [SEND], [], [RECEIVE]], "unknown", [], "did not finish"),
    "both receive": ([[], [op("recv 0<-1", group="3")], [], [RECEIVE]], "deadlock", [1, 3], "recv"),
    "a finished batch": ([[], [SEND, done("coalesced", group="3")], [], []], "none", [], "No dump"),
    "no dump": ([*[[op()]] * 3, None], "unknown", [], "Rank 3 left no dump"),
    "gloo after its timeout": (
        [[GLOO] * 3, [GLOO], [GLOO] * 3, [GLOO] * 3],
        "not_entered",
        [1],
        "gloo:all_reduce number 2",
    ),
    "switched off": ([[]] * 4, "unknown", [], "hold no operations"),
}


@pytest.mark.parametrize("case", CASES)
def test_diagnosis(case):
    ranks, kind, culprits, words = CASES[case]
    found = status(write_dumps(*ranks))
    assert (found["diagnosis"]["kind"], found["culprit_ranks"]) == (kind, culprits)
    assert words in found["diagnosis"]["text"]
    assert rankweave("status", "dumps").stdout.endswith(found["diagnosis"]["text"] + "\n")


def test_each_rank():
    ranks = status(write_dumps([op()], None, [op(group="2"), op()], []))["ranks"]
    assert [(r["state"], r["comm"], r["number"], r["waits_on"], r["for_ns"]) for r in ranks] == [
        ("waiting", "default_pg", 1, [1, 2, 3], None),
        ("missing", None, None, [], None),
        ("waiting", "group 2", 1, [3], None),
        ("running", None, None, [], None),
    ]


def test_the_groups_of_a_split_share_their_name():
    for rank in range(4):
        dump = dump_of(rank, [op(group="1", size=rank // 2)] if rank != 3 else [])
        dump["pg_config"]["1"] = {"ranks": str(GROUPS["1" if rank < 2 else "2"])}
        write(f"node/{rank}/dump.json", dump)
    assert status(*(f"node/{rank}" for rank in range(4)))["culprit_ranks"] == [3]


def convert_as_told(folder):
    *_, advice = messages_of(rankweave("status", folder, status=1))
    _, *words, _ = shlex.split(advice)
    run([sys.executable, *words, *Path(folder).iterdir()])
    return folder


def test_a_pickle_is_not_loaded_and_the_advice_works():
    Path("dumps").mkdir()
    frames = [
        {"name": "all_reduce", "filename": "/lib/torch/distributed/c10d.py", "line": 1},
        {"name": "log\x1b[2J", "filename": "/app/train.py", "line": 31},
    ]
    for rank in range(4):
        dump = dump_of(rank, [op() | {"frames": frames}] * (rank != 2))
        Path(f"dumps/nccl_trace_rank_{rank}").write_bytes(pickle.dumps(dump, 2))
    text = rankweave("status", convert_as_told("dumps")).stdout
    assert "called from: log?[2J (train.py:31)" in text and "Rank 2 never entered" in text


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("dump.json", dump_of(0, []), "does not state its rank"),
        ("again_0.json", dump_of(0, []), "both named as dumps of rank 0"),
        ("rank1.json", json.dumps(dump_of(1, [op()]))[:-9], "no valid JSON"),
        ("rank1.json", {"pg_config": {}, "entries": [{"state": 1}]}, "its entries lack"),
        ("rank1.json", kineto_trace(), "is no dump"),
    ],
)
def test_bad_input(name, content, words):
    paths = write("rank0.json", dump_of(0, [])), write(name, content)
    result = rankweave("status", *paths, status=1)
    assert words in result.stderr and not result.stdout


def test_a_real_gloo_job():
    pytorch = TOOLS / "pytorch"
    if not (pytorch / "ready").exists():
        lacking(f"conda-forge's pytorch-cpu in {pytorch}")
    command = [pytorch / "bin" / "python", SOURCE / "tests/programs/flight_recorder/hang.py"]
    env = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": 1}
    with ExitStack() as ranks:
        for rank in range(3):
            ranks.callback(finish, start([*command, rank], env))
    for folder in ("hung", convert_as_told("pickled_hung")):
        found = status(folder)
        assert (found["diagnosis"]["kind"], found["culprit_ranks"]) == ("not_entered", [1])
        assert [rank["waits_on"] for rank in found["ranks"]] == [[1], [], [1]]
    assert found["ranks"][0]["function"] == "log_loss"
