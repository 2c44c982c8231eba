#include "model/sweep.h"

#include <algorithm>

namespace allclear {

size_t width_of(DataType type) {
  return std::array<size_t, 10>{1, 1, 4, 4, 8, 8, 2, 4, 8, 2}.at(static_cast<size_t>(type));
}

bool reduces(Collective collective) {
  return collective == Collective::all_reduce || collective == Collective::reduce_scatter ||
         collective == Collective::reduce;
}

bool has_root(Collective collective) {
  return collective == Collective::broadcast || collective == Collective::reduce ||
         collective == Collective::gather || collective == Collective::scatter;
}

bool sends_chunks(Collective collective) {
  return collective == Collective::reduce_scatter || collective == Collective::alltoall ||
         collective == Collective::scatter;
}

bool receives_chunks(Collective collective) {
  return collective == Collective::all_gather || collective == Collective::alltoall ||
         collective == Collective::gather;
}

double bus_factor(Collective collective, int ranks) {
  const double share = ranks > 0 ? (ranks - 1.0) / ranks : 0;
  if (collective == Collective::all_reduce) return 2 * share;
  return sends_chunks(collective) || receives_chunks(collective) ? share : 1;
}

size_t largest_buffer(int64_t proof_bytes, const Sweep* sweep, int ranks) {
  auto bytes = static_cast<size_t>(proof_bytes);
  if (sweep == nullptr) return bytes;
  for (const Case& row : sweep->cases) bytes = std::max(bytes, row.bytes(ranks));
  return bytes;
}

size_t Case::bytes(int ranks) const {
  return count * width_of(type) *
         (sends_chunks(collective) || receives_chunks(collective) ? static_cast<size_t>(ranks) : 1);
}

}  // namespace allclear
