// steps LOG: computes and all-reduces for ever, checks each sum, and appends a byte to LOG at each step.
#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int log = open(argv[1], O_WRONLY | O_CREAT | O_APPEND, 0600);
  const long terms = 1000000;
  for (;;) {
    volatile long own = 0;
    for (long term = 0; term < terms; ++term) own += term;
    long sum = own;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (sum != size * terms * (terms - 1) / 2) MPI_Abort(MPI_COMM_WORLD, 1);
    if (rank == 0 && write(log, "", 1) != 1) MPI_Abort(MPI_COMM_WORLD, 1);
  }
}
