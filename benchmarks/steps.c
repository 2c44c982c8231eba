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
  unsigned long state = 1;
  for (;;) {
    for (int turn = 0; turn < 1000000; ++turn) state = state * 6364136223846793005UL + 1;
    unsigned long sum = state;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UNSIGNED_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (sum != (unsigned long)size * state) MPI_Abort(MPI_COMM_WORLD, 1);
    if (rank == 0 && write(log, "", 1) != 1) MPI_Abort(MPI_COMM_WORLD, 1);
  }
}
