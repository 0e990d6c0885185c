! The same calls as exchange.py, through the binding that -DMPIF_H, -DUSE_MPI or -DUSE_MPI_F08 picks.
program exchange
#if defined(USE_MPI_F08)
    use mpi_f08
    implicit none
    type(MPI_Comm) :: reversed
    type(MPI_Request) :: requests(2)
#else
#if defined(USE_MPI)
    use mpi
    implicit none
#else
    implicit none
    include 'mpif.h'
#endif
    integer :: reversed, requests(2)
#endif
    integer :: rank, error
    integer, asynchronous :: outgoing(3), incoming(8)
    double precision :: total(2)

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed, error)
    call MPI_Comm_set_name(reversed, 'dp  ', error)
    outgoing = 10 + rank
    call MPI_Irecv(incoming, 8, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, requests(1), error)
    call MPI_Isend(outgoing, 3, MPI_INTEGER, rank, 7, reversed, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
    total = 1 + rank
    call MPI_Allreduce(MPI_IN_PLACE, total, 2, MPI_DOUBLE_PRECISION, MPI_SUM, reversed, error)
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, outgoing, 1, MPI_INTEGER, reversed, error)
    if (rank == 0) print '(i0, 3(1x, i0))', incoming(3), int(total(2)), outgoing(1:2)
    call MPI_Finalize(error)
end program
