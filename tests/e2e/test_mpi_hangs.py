"""`rankweave status` on jobs that hang on windows, files, neighbours, requests and polls."""

import re

import pytest

from support.build import IS_OPEN_MPI, MPIEXEC, program
from support.jobs import rankweave, run, under_rankweave
from support.spools import SPOOL, eventually, running, status_of

CULPRIT = [2]
COLLECTIVE = "Rank 2 never entered the collective"
# By rank, the calls in which libraries get stuck and whom that waits on; and part of the text.
HANGS = {
    "create": ({0: ("Win_create", CULPRIT)}, COLLECTIVE),
    "fence": ({0: ("Win_fence", CULPRIT), 3: ("Win_fence", CULPRIT)}, COLLECTIVE),
    "free": ({0: ("Win_free", CULPRIT)}, COLLECTIVE),
    "start": ({0: ("Win_start Put Win_complete", CULPRIT)}, ""),
    "win_wait": ({0: ("Win_wait", CULPRIT), 1: ("Barrier", [0, 2])}, ""),
    "win_test": ({0: ("Win_test", CULPRIT)}, ""),
    "lock": (
        {0: ("Win_lock Put Win_flush", CULPRIT), 1: ("Win_lock_all Put Win_flush_all", CULPRIT)},
        "for a lock held by rank 2",
    ),
    "flush": ({0: ("Put Win_flush", CULPRIT), 1: ("Rget Wait", CULPRIT)}, ""),
    "neighbours": (
        {rank: ("Neighbor_allgather", [source]) for rank, source in ((0, 1), (1, 2), (3, 2))},
        COLLECTIVE,
    ),
    "nonblocking_neighbours": ({0: ("Wait", [1]), 1: ("Wait", CULPRIT)}, COLLECTIVE),
    "persistent": ({0: ("Wait", CULPRIT)}, COLLECTIVE),
    "open": ({0: ("File_open", CULPRIT)}, COLLECTIVE),
    "write": ({3: ("File_write_ordered", CULPRIT)}, COLLECTIVE),
    "few_requests": ({0: ("Waitall", CULPRIT)}, ""),
    "row_of_requests": ({0: ("Waitall", CULPRIT)}, ""),
    "polls": ({0: ("Test", CULPRIT), 1: ("Iprobe", CULPRIT)}, ""),
}


def open_mpi_major():
    return IS_OPEN_MPI and int(re.search(r"\d+", run([MPIEXEC, "--version"]).stdout)[0])


def hung(kind):
    # Only this component of Open MPI needs the target's help; the others reach its memory directly.
    env = {"OMPI_MCA_osc": "pt2pt"} if kind == "flush" else {}
    return running([MPIEXEC, "-n", 4, *under_rankweave(program("hang_on_partner"), kind)], env)


def settled_status(source=SPOOL):
    status = status_of(source)
    assert all(rank["for_ns"] > 400_000_000 for rank in status["ranks"])
    assert "MPI_Init" not in [rank["call"] for rank in status["ranks"]]
    return status


def assert_waits(status, waits):
    for rank, (calls, targets) in waits.items():
        assert str(status["ranks"][rank]["call"]).removeprefix("MPI_") in calls.split()
        assert status["ranks"][rank]["waits_on"] == targets
    assert status["culprit_ranks"] == CULPRIT
    assert not any(
        word in status["diagnosis"]["text"] for word in ("probably", "Deadlock", "taken")
    )


@pytest.mark.parametrize("kind", HANGS)
def test_a_rank_names_whom_it_waits_for_alive_and_from_its_trace(kind):
    if (kind, open_mpi_major()) == ("flush", 5):
        pytest.skip("this MPI cannot hang there")
    waits, words = HANGS[kind]

    def probe():
        status = settled_status()
        assert_waits(status, waits)
        assert words in status["diagnosis"]["text"]

    def has_ended():
        assert not status_of(SPOOL)["running"]

    with hung(kind):
        eventually(probe)
    eventually(has_ended)
    rankweave("merge", SPOOL, "-o", "dead.rwv")
    assert_waits(status_of("dead.rwv"), waits)


def test_locks_that_are_taken_in_different_orders():
    def probe():
        status = settled_status()
        assert [rank["waits_on"] for rank in status["ranks"][:2]] == [[1], [0]]
        assert (status["diagnosis"]["kind"], status["culprit_ranks"]) == ("deadlock", [0, 1])

    with hung("crossed_locks"):
        eventually(probe)


def test_a_guess_at_the_requests_of_a_wait_is_admitted():
    def probe():
        status = settled_status()
        assert "Rank 0 is taken to wait for ranks 2-3" in status["diagnosis"]["text"]
        assert status["losses"]["uncertain_calls"] == 0

    with hung("mixed_requests"):
        eventually(probe)


def test_ranks_that_look_out_for_messages_are_not_stuck():
    def polling_status():
        status = settled_status()
        assert {rank["state"] for rank in status["ranks"]} == {"polling"}
        return status

    with hung("lookouts"):
        assert eventually(polling_status)["diagnosis"]["kind"] == "none"
