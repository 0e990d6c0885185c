! Counts its own calls, and prints "RANK FUNCTION LINE COUNT" for each line that made any.
#define COUNTED(name) names(__LINE__) = name; counts(__LINE__) = counts(__LINE__) + 1
module tally
    use mpi_f08
    character(16) :: names(100)
    integer :: counts(100) = 0, rank, ranks
contains
    subroutine step()
        type(MPI_Request) :: request
        integer :: total, i
        integer, asynchronous :: token
        logical :: done

        do i = 1, 100 * rank
            COUNTED('MPI_Iprobe'); call MPI_Iprobe(MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, done, MPI_STATUS_IGNORE)
        end do
        COUNTED('MPI_Allreduce'); call MPI_Allreduce(rank, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
        COUNTED('MPI_Irecv'); call MPI_Irecv(token, 1, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, request)
        COUNTED('MPI_Send'); call MPI_Send(rank, 1, MPI_INTEGER, mod(rank + 1, ranks), 0, MPI_COMM_WORLD)
        done = .false.
        ! On one line, since gfortran 12 may give a call the line of its loop.
        do while (.not. done); COUNTED('MPI_Test'); call MPI_Test(request, done, MPI_STATUS_IGNORE); end do
        COUNTED('MPI_Allreduce'); call MPI_Allreduce(token, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    end subroutine
end module

program counting
    use tally
    integer :: i

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    do i = 1, 5
        call step()
    end do
    call MPI_Finalize()
    do i = 1, size(counts)
        if (counts(i) > 0) print *, rank, names(i), i, counts(i)
    end do
end program
