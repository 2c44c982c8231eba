// solver FAULT CULPRIT DIRECTORY: as train.py, with MPI.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double field[1 << 18];
static volatile int converged;

static void relax(double seconds) {
  const clock_t end = clock() + (clock_t)(seconds * CLOCKS_PER_SEC);
  while (clock() < end) field[0] += 1;  // slow-compute
}

static void misbehave(const char* fault) {
  if (strcmp(fault, "sleep") == 0) usleep(600000000);              // sleep
  while (strcmp(fault, "loop") == 0 && !converged) field[0] += 1;  // loop
  if (strcmp(fault, "extra") == 0) MPI_Barrier(MPI_COMM_WORLD);    // extra
  if (strcmp(fault, "slow") == 0) usleep(40000);                   // slow
  if (strcmp(fault, "slow-compute") == 0) relax(0.05);
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const char* fault = argv[1];
  const char* own = rank == atoi(argv[2]) ? fault : "";
  char ready[4096];
  snprintf(ready, sizeof ready, "%s/ready-%d", argv[3], rank);
  fclose(fopen(ready, "w"));

  while (strcmp(fault, "chatty") == 0)
    MPI_Allreduce(MPI_IN_PLACE, field, 1 << 18, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  for (int step = 0; step < 5 || strcmp(own, "uneven") != 0; ++step) {
    if (step >= 5) misbehave(own);
    if (step >= 5 && strcmp(fault, "sends") == 0)
      MPI_Send(field, 1 << 18, MPI_DOUBLE, rank ^ 1, 0, MPI_COMM_WORLD);  // sends
    relax(0.01);
    MPI_Allreduce(MPI_IN_PLACE, field, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  MPI_Finalize();  // uneven
  return 0;
}
