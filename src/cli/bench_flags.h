#pragma once

#include "cli/bench.h"
#include "schedule/bench_plan.h"

namespace allclear {

struct BenchFlag {
  char letter;
  const char* name;
  const char* help;  // Null for one that we refuse, unless it is 0.
};

inline constexpr std::array<BenchFlag, 30> kBenchFlags = {
    {{'b', "minbytes", "The first size, such as 8, 4K or 1.5G (default 32M)"},
     {'e', "maxbytes", "The last size (default 32M)"},
     {'i', "stepbytes", "Added at each step (default 1M)"},
     {'f', "stepfactor", "Multiplies at each step, instead"},
     {'g', "ngpus", "GPUs on each node; 1 means one for each process, and so all of them (default)"},
     {'p', "npus", "NPUs on each node, as in hccl_test; the 0 or 1 of nccl-tests' -p changes nothing"},
     {'n', "iters", "Timed iterations (default: until the time is stable)"},
     {'w', "warmup_iters", "Untimed ones (default 1)"},
     {'m', "agg_iters", "Operations in each iteration (default 1)"},
     {'c', "check", "Verified runs of each size (default 1)"},
     {'d', "datatype",
      "int8, uint8, int32, uint32, int64, uint64, half, float (default), double, bfloat16 or all"},
     {'o', "op", "sum (default), prod, max, min, avg, mulsum or all"},
     {'r', "root", "The root rank, or all (default 0)"},
     {'z', "blocking", "1: wait and meet after each operation; 2: only wait"},
     {'a', "average", "The time of: 0 rank 0, 1 the mean (default), 2 the fastest, 3 the slowest"},
     {'G', "cudagraph", "Capture the iterations, and launch them this often"},
     {'N', "run_cycles", "Repeats of the sweep; 0 is for ever (default 1)"},
     {'t', "nthreads", "Only 1: each rank is a process"},
     {'S', "report_timestamps", "1: end each row with its time"},
     {'y', "stream_null"},
     {'C', "report_cputime"},
     {'R', "local_register"},
     {'x', "cta_policy"},
     {'D', "device_implementation"},
     {'V', "device_cta_count"},
     {'J', "output_file"},
     {'M', "memory"},
     {'u', "unalign"},
     {'I', "per_iter_timing"},
     {'K', "per_iter_skip"}}};

Result<BenchRequest> parse_bench_request(const BenchOptions& options);

}  // namespace allclear
