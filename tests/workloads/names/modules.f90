! A module procedure, a procedure inside it, and OpenMP regions in it and in the main program.
module mesh
contains
  subroutine refine(x)
    real(8) :: x
    integer :: i
    !$omp parallel do num_threads(2) firstprivate(x) lastprivate(x)
    do i = 1, 8000000
      x = sqrt(x + i)
    end do
    call polish()
  contains
    subroutine polish()
      do i = 1, 8000000
        x = sqrt(x + i)
      end do
    end subroutine
  end subroutine
end module

program weather
  use mesh
  real(8) :: x = 1
  call refine(x)
  !$omp parallel do num_threads(2) firstprivate(x) lastprivate(x)
  do i = 1, 8000000
    x = sqrt(x + i)
  end do
  print *, x
end program
