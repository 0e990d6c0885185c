"""Every function is wrapped, and shows the right arguments."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase

import pytest

from support.build import IS_OPEN_MPI, SOURCE, program
from support.expectations import assert_calls_are_as_expected
from support.jobs import traced
from support.ledger import assert_arrows_are_true
from support.toolchain import WRAPPERS, exported_functions, mpi_has, mpi_library, persistent_form

TABLE = (SOURCE / "mpi" / "wrappers" / "functions.h").read_text()


def test_every_function_is_wrapped_under_both_names_or_excluded():
    exclusions = " ".join(re.findall(r"exclude: (\S+(?: \S+)*)", TABLE)).split()
    theirs = {name[5:] for name in exported_functions(mpi_library()) if name.startswith("PMPI_")}
    wanted = {name for name in theirs if not any(fnmatchcase(name, glob) for glob in exclusions)}
    assert len(wanted) > 340
    names = {f"MPI_{name}" for name in wanted}
    names.update(filter(None, map(persistent_form, collective_rows())))
    ours = {name for name in exported_functions(WRAPPERS) if re.match("P?MPIX?_", name)}
    assert sorted({prefix + name for name in names for prefix in ("", "P")} - ours) == []
    assert not [name for name in ours for glob in exclusions if fnmatchcase(name, f"MPI_{glob}")]


def collective_rows():
    section = TABLE.split("/* class: collective")[1].split("/* class:")[0]
    return re.findall(r"#define ROW_(\w+)", section)


def test_collectives():
    _, trace = traced(3, program("collectives"))
    names = assert_calls_are_as_expected(trace)
    for row in collective_rows():
        assert {f"MPI_{row}", f"MPI_I{row.lower()}"} <= names
        assert persistent_form(row) in {*names, None}
    trace.assert_complete()
    assert trace.arrows == []


def test_large_count_collectives():
    if not mpi_has("MPI_Bcast_c"):
        pytest.skip("this MPI has no large counts")
    _, trace = traced(3, program("large_counts"))
    names = assert_calls_are_as_expected(trace)
    assert {f"MPI_{row}_c" for row in collective_rows() if row != "Barrier"} <= names


# Of Open MPI's two implementations of MPI-IO, ROMIO is the one that calls MPI's public functions.
@pytest.mark.parametrize("io", ["ompio", "^ompio"] if IS_OPEN_MPI else [""])
def test_messages_windows_and_files(io):
    _, trace = traced(2, program("transfers"), env={"OMPI_MCA_io": io})
    names = assert_calls_are_as_expected(trace)
    for newer in ("MPI_Send_c", "MPI_Isendrecv", "MPI_Psend_init"):
        assert (newer in names) == mpi_has(newer)
    assert assert_arrows_are_true(trace) >= 24
    assert trace.description["losses"]["unseen_messages"] == 0


def members(runs):
    return [run["first"] + i * run["stride"] for run in runs for i in range(run["count"])]


def test_communicators_have_one_identity_a_name_and_members():
    _, trace = traced(4, program("communicators"))
    described = {comm["id"]: comm for comm in trace.description["communicators"]}
    assert len(described) == len(trace.description["communicators"])
    callers = defaultdict(list)
    for barrier in trace.named("MPI_Barrier"):
        assert barrier.args["comm_name"] == described[barrier.args["comm"]]["name"]
        callers[barrier.args["comm"]].append(barrier.rank)

    found = []
    for comm, ranks in callers.items():
        local = members(described[comm]["members"])
        remote = members(described[comm].get("remote_members", []))
        assert sorted(local + remote) == ranks
        found.append((described[comm]["name"], local, remote))
    assert sorted(found) == [
        ("DATA_PARALLEL_GROUP", [0, 2], []),
        ("DATA_PARALLEL_GROUP", [1, 3], []),
        ("across", [0, 1, 2], [3]),
        ("across again", [0, 1, 2], [3]),
        ("all but 0", [1, 2, 3], []),
        ("copy of a copy", [0, 1, 2, 3], []),
        ("created", [3, 0, 1], []),
        ("first copy", [0, 1, 2, 3], []),
        ("grid", [0, 1, 2, 3], []),
        ("host", [3, 2, 1, 0], []),
        ("merged", [3, 0, 1, 2], []),
        ("odd", [3, 1], []),
        ("odd again", [3, 1], []),
        ("second copy", [0, 1, 2, 3], []),
        ("tp", [0, 1], []),
        ("tp", [2, 3], []),
    ]
    assert [trace.ranks[rank]["label"] for rank in range(4)] == [
        "[TP00-DP00]",
        "[TP01-DP00]",
        "[TP00-DP01]",
        "[TP01-DP01]",
    ]
