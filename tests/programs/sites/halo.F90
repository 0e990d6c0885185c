! Calls MPI through the binding that -DMPIF_H, -DUSE_MPI or -DUSE_MPI_F08 picks.
module halo
#if defined(USE_MPI_F08)
    use mpi_f08
#elif defined(USE_MPI)
    use mpi
#else
    include 'mpif.h'
#endif
contains
    subroutine swap(total)
        integer :: total(1), error
        logical :: found
#if defined(USE_MPI_F08)
        type(MPI_Status) :: status
#else
        integer :: status(MPI_STATUS_SIZE)
#endif

        call MPI_Barrier(MPI_COMM_WORLD, error) ! first
        call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, error) ! sum
        call MPI_Iprobe(MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, found, status, error) ! poll
        call MPI_Barrier(MPI_COMM_WORLD, error) ! second
    end subroutine
end module

program waves
    use halo
    integer :: total(1), step, error

    call MPI_Init(error)
    total = 1
    do step = 1, 5
        call swap(total)
    end do
    call MPI_Finalize(error)
end program
