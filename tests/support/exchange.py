"""What tests/programs/languages/exchange.* do, in each language."""

ONCE = "Comm_split Comm_set_name Irecv Isend Waitall Allreduce Allgather Finalize"


def calls(trace, name, rank):
    """mpi4py takes the large-count form where there is one."""
    return trace.named(f"MPI_{name}", rank) + trace.named(f"MPI_{name}_c", rank)


def assert_shows_exchange(result, trace):
    assert result.stdout == "11 3 11 10\n"
    trace.assert_complete()
    for rank in (0, 1):
        for name in ONCE.split():
            assert len(calls(trace, name, rank)) == 1, name
        assert trace.counts(rank)["MPI_Init"] + trace.counts(rank)["MPI_Init_thread"] == 1
        assert calls(trace, "Allreduce", rank)[0].args["bytes"] == 16
        assert calls(trace, "Allgather", rank)[0].args["bytes"] == 4
        assert trace.ranks[rank]["coordinates"] == {"dp": 1 - rank}
    assert sorted(
        (arrow.source.rank, arrow.target.rank, arrow.target.args["tag"], arrow.target.args["bytes"])
        for arrow in trace.arrows
        if arrow.source.name.startswith("MPI_Isend")
    ) == [(0, 1, 7, 12), (1, 0, 7, 12)]
