// inspecting_benchmark RANKS: judges and reports on a modelled job with one stuck rank, and prints the
// seconds of CPU that took.
#include <cstdio>
#include <ctime>

#include "report/inspection_report.h"
#include "support/model_job.h"

int main(int argc, char** argv) {
  using namespace allclear;
  const int ranks = static_cast<int>(parse_integer(argc > 1 ? argv[1] : "").value_or(32768));
  ModelJob job(ranks, 8, {.gloo = true}, {kInAllReduce});
  job.stand(ranks / 2, {kAsleep});
  for (int rank = 0; rank < ranks; ++rank) {
    job.connect(rank, (rank + 1) % ranks, 600);
    for (int step = 64; step > 1; --step) job.record(rank, "all_reduce", 600 + step, true);
    if (rank != ranks / 2) job.record(rank, "all_reduce", 600, false);
  }
  const clock_t start = clock();
  const std::string report = inspection_report(inspect::Judgement(job.inspection), {}, {.width = 80});
  std::printf("%s%.3f\n", report.c_str(), static_cast<double>(clock() - start) / CLOCKS_PER_SEC);
  return 0;
}
