"""Calls on windows and files, and among neighbours, say whom they depend on, in every format."""

import json
import os

import pytest

from support.build import program
from support.jobs import mpirun, rankweave, traced, under_rankweave
from support.spools import SPOOL, merged

JOB = program("partners")
RANKS = range(3)


@pytest.fixture(scope="module")
def spool(tmp_path_factory):
    folder = tmp_path_factory.mktemp("partners")
    os.chdir(folder)
    traced(len(RANKS), JOB, "all", options=["--keep-spool"])
    return folder / SPOOL


@pytest.fixture(params=["json.gz", "pftrace", "rwv"])
def trace(request, spool):
    rankweave("merge", spool, "-o", f"converted.{request.param}")
    return merged(f"converted.{request.param}")[1]


def calls(trace, rank, start):
    pid = trace.ranks[rank]["pid"]
    found = (e for e in trace.events if e.get("pid") == pid and e["name"].startswith(start))
    return sorted((e for e in found if "failed_calls" not in e["args"]), key=lambda e: e["ts"])


def listed(call, key):
    return sorted(json.loads(f"[{call.get(key, '')}]"))


def described(trace, kind):
    return [comm for comm in trace.description["communicators"] if comm.get("kind") == kind]


def numbered(found):
    places = ((call["name"], call["args"]) for call in found)
    return [(name, a["comm"], a["collective"]) for name, a in places if "collective" in a]


def test_members_agree_on_windows_and_on_the_numbers_of_their_collectives(trace):
    first, second = described(trace, "window")
    assert first["members"] == [{"first": 2, "stride": -1, "count": 3}]
    for rank in RANKS:
        found = calls(trace, rank, "MPI_Win_")
        assert [call["args"]["comm_name"] for call in found[:2]] == ["reversed"] * 2
        assert {call["args"]["comm"] for call in found[2:]} == {first["id"], second["id"]}
        assert numbered(found)[2:] == [
            ("MPI_Win_fence", second["id"], 0),
            ("MPI_Win_fence", second["id"], 1),
            ("MPI_Win_free", second["id"], 2),
            ("MPI_Win_free", first["id"], 0),
        ]
        assert first["name"] == "tp" and trace.ranks[rank]["coordinates"] == {}


def test_each_opening_of_a_file_counts_its_own_collectives(trace):
    names = ["set_size", "write_at_all_begin", "write_at_all_end", "iread_at_all", "sync", "close"]
    expected = [
        (f"MPI_File_{name}", file["id"], number)
        for file in described(trace, "file")
        for number, name in enumerate(names)
    ]
    assert len(expected) == 2 * len(names)
    for rank in RANKS:
        found = numbered(calls(trace, rank, "MPI_File_"))
        assert [call for call in found if call[0] != "MPI_File_open"] == expected
        assert len(found) == len(expected) + 2


def test_an_epoch_has_the_members_of_its_group(trace):
    for rank in RANKS:
        after, before = [(rank + 1) % 3], [(rank + 2) % 3]
        posts, starts = calls(trace, rank, "MPI_Win_post"), calls(trace, rank, "MPI_Win_start")
        assert [listed(call, "partners") for call in posts] == [after, before, []]
        assert [listed(call, "partners") for call in starts] == [before, after]


def test_a_neighbourhood_collective_has_its_sources(trace):
    line, star, ring = [[1], [0, 2], [1]], [[2], [2], [0, 1]], [[2], [0], [1]]
    for rank in RANKS:
        found = calls(trace, rank, ("MPI_Neighbor", "MPI_Ineighbor"))
        partners = [listed(call, "partners") for call in found]
        assert partners[:3] == [line[rank], star[rank], ring[rank]]
        assert partners[3:] in ([], [line[rank]])


def test_accesses_that_do_not_block_start_requests(trace):
    starting = calls(trace, 0, ("MPI_Rput", "MPI_File_i", "MPI_Ineighbor"))
    started = [listed(call, "starts") for call in starting]
    assert list(map(len, started)) == [1] * 6
    assert [listed(call, "completes") for call in calls(trace, 0, "MPI_Wait")] == started


def test_locks_and_pauses_name_their_arguments(trace):
    (lock,) = (call["args"] for call in calls(trace, 0, "MPI_Win_lock"))
    assert (lock["peer"], lock["exclusive"], lock.get("tag")) == (2, True, None)
    controls = [call["args"] for call in calls(trace, 0, "MPI_Pcontrol")]
    assert [(args["level"], args.get("tag")) for args in controls] == [(0, None), (1, None)]


@pytest.mark.parametrize("options", [[], ["--keep-last=128K"]])
def test_a_call_that_never_returned_has_its_number_and_partners(options):
    mpirun(len(RANKS), *under_rankweave(JOB, "stuck", options=options), status=None)
    call = calls(merged(SPOOL)[1], 0, "MPI_Neighbor")[-1]
    assert call["args"]["unfinished"] and call["args"]["collective"] == 1
    assert listed(call, "partners") == [1, 2]
