module field
contains
  subroutine smooth(values, total)
    use omp_lib
    integer :: values(:), total, i
    integer(omp_lock_kind) :: lock

    call omp_init_lock(lock)
    !$omp parallel num_threads(4)
    !$omp workshare
    values = 2
    !$omp end workshare
    !$omp do schedule(dynamic)
    do i = 1, size(values)
      call omp_set_lock(lock)
      total = total + i * values(i)
      call omp_unset_lock(lock)
    end do
    !$omp end do
    !$omp barrier
    !$omp end parallel
  end subroutine
end module

program workshare
  use field
  integer :: values(100), total = 0

  call smooth(values, total)
  print '(i0)', total
end program
