#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "model/codec.h"
#include "model/names.h"

namespace allclear {

// What `bench` asks of its ranks, and what they answer. Names and formulas are those of nccl-tests.

enum class Collective {
  all_reduce,
  all_gather,
  reduce_scatter,
  broadcast,
  reduce,
  alltoall,
  sendrecv,
  gather,
  scatter
};
constexpr auto names_of(Collective) {
  return std::array{"all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce",
                    "alltoall",   "sendrecv",   "gather",         "scatter"};
}

// These two are in NCCL's order.
enum class DataType { int8, uint8, int32, uint32, int64, uint64, half, float32, float64, bfloat16 };
constexpr auto names_of(DataType) {
  return std::array{"int8",   "uint8", "int32", "uint32", "int64",
                    "uint64", "half",  "float", "double", "bfloat16"};
}
enum class Reduction { sum, prod, max, min, avg, mulsum };
constexpr auto names_of(Reduction) { return std::array{"sum", "prod", "max", "min", "avg", "mulsum"}; }

// In bytes.
size_t width_of(DataType type);
bool reduces(Collective collective);
bool has_root(Collective collective);
// Whether a rank's input, or its output, has a chunk for every rank.
bool sends_chunks(Collective collective);
bool receives_chunks(Collective collective);
// Bus bandwidth over algorithm bandwidth.
double bus_factor(Collective collective, int ranks);

// One row of the table.
struct Case {
  Collective collective = Collective::all_reduce;
  DataType type = DataType::float32;
  Reduction reduction = Reduction::sum;
  int root = 0;
  size_t count = 0;  // Of a chunk, where there are chunks.
  ALLCLEAR_FIELDS(collective, type, reduction, root, count)

  // The larger of a rank's input and output.
  [[nodiscard]] size_t bytes(int ranks) const;
};

struct Sweep {
  std::vector<Case> cases;
  std::optional<int> iterations;  // None: until the estimate is stable.
  int warm_ups = 1;
  int aggregated = 1;
  int checks = 1;
  int cycles = 1;  // 0 is for ever.
  int blocking = 0;
  int graph_launches = 0;
  bool distribution = false;           // Also time single operations.
  std::optional<double> soak_seconds;  // Repeat the cases for so long, in place of `cycles`.
  ALLCLEAR_FIELDS(cases, iterations, warm_ups, aggregated, checks, cycles, blocking, graph_launches,
                  distribution, soak_seconds)
};

// What a rank's buffers must hold, for a proof of `proof_bytes` and for the sweep, which may be null.
size_t largest_buffer(int64_t proof_bytes, const Sweep* sweep, int ranks);

// Of one operation, on one rank.
struct Timing {
  double seconds = 0;
  std::optional<double> spread;  // The standard error, as a share of `seconds`.
  std::optional<double> median;
  std::optional<double> p99;
  std::optional<int64_t> wrong;
  ALLCLEAR_FIELDS(seconds, spread, median, p99, wrong)
};

struct RowTimings {
  Timing out_of_place;
  Timing in_place;
  ALLCLEAR_FIELDS(out_of_place, in_place)
};

}  // namespace allclear
