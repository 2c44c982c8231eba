! solver FAULT CULPRIT DIRECTORY: as train.py, with MPI.
program solver
  use mpi
  implicit none
  character(len=4096) :: fault, culprit, directory, own
  integer :: rank, step, error
  double precision, save :: field(262144) = 0

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call get_command_argument(1, fault)
  call get_command_argument(2, culprit)
  call get_command_argument(3, directory)
  write (own, '(i0)') rank
  open (10, file=trim(directory)//'/ready-'//trim(own))
  close (10)
  do step = 1, huge(step) - 1
    if (step > 5 .and. own == culprit .and. fault == 'sleep') call sleep(600)  ! sleep
    if (step > 5 .and. own == culprit .and. fault == 'extra') call MPI_Barrier(MPI_COMM_WORLD, error)  ! extra
    if (step > 5 .and. fault == 'sends') call MPI_Send(field, size(field), MPI_DOUBLE_PRECISION, ieor(rank, 1), 0, MPI_COMM_WORLD, error)  ! sends
    call MPI_Allreduce(MPI_IN_PLACE, field, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD, error)
  end do
  call MPI_Finalize(error)
end program solver
