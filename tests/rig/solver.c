// solver FAULT RANK: an MPI program in which that rank commits that fault at step 3.
#include <assert.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 0; step < 6; ++step) {
    const char* fault = step == 3 && rank == atoi(argv[2]) ? argv[1] : "";
    if (strcmp(fault, "segv") == 0) raise(SIGSEGV);
    if (strcmp(fault, "kill") == 0) raise(SIGKILL);
    if (strcmp(fault, "exit") == 0) exit(3);
    assert(strcmp(fault, "assertion") != 0);
    if (strcmp(fault, "abort") == 0) {
      fprintf(stderr, "ERROR: cannot open mesh.dat\n");
      MPI_Abort(MPI_COMM_WORLD, 2);
    }
    double values[8] = {0};
    MPI_Bcast(values, strcmp(fault, "size") == 0 ? 4 : 8, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) printf("step %d residual %g\n", step, 1.0 / (step + 1));
    fflush(stdout);
  }
  if (rank == 0) printf("Total wall time: 0:00:01\n");
  MPI_Finalize();
}
