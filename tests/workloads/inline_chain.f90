! The chain of inline_chain.c in Fortran.
module chain
  implicit none
  private
  public :: outer
contains
  subroutine inner(x, steps)
    real(8), intent(inout) :: x
    integer, intent(in) :: steps
    integer :: i
    do i = 1, steps; x = 1 / (x + 1); end do ! hot line
  end subroutine

  subroutine middle(x, steps)
    real(8), intent(inout) :: x
    integer, intent(in) :: steps
    call inner(x, steps) ! calls inner
  end subroutine

  subroutine outer(x, steps)
    real(8), intent(inout) :: x
    integer, intent(in) :: steps
    call middle(x, steps) ! calls middle
  end subroutine
end module

program spin
  use chain
  implicit none
  real(8) :: x = 1
  call outer(x, 30000000 + command_argument_count())
  print *, x
end program
