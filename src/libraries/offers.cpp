#include "libraries/offers.h"

#include "base/lists.h"

namespace allclear {
namespace {

bool has_collective(Engine engine, Collective collective) {
  if (engine == Engine::nvshmem && collective == Collective::reduce) return false;
  return (engine != Engine::hccl && engine != Engine::nvshmem) ||
         (collective != Collective::gather && collective != Collective::scatter);
}

bool reduces_type(Engine engine, DataType type) {
  if (engine == Engine::nvshmem) return type == DataType::float32;
  if (engine == Engine::hccl)
    return !has(std::array{DataType::uint8, DataType::uint32, DataType::uint64, DataType::float64}, type);
  if (engine == Engine::gloo) return type != DataType::bfloat16;
  return engine == Engine::nccl || (type != DataType::half && type != DataType::bfloat16);
}

}  // namespace

std::string missing_for(Engine engine, const Case& row) {
  if (!has_collective(engine, row.collective)) return name_of(row.collective);
  if (!reduces(row.collective)) return "";
  if (!reduces_type(engine, row.type)) return "reduction of " + name_of(row.type);
  const Reduction last = engine == Engine::nccl      ? Reduction::mulsum
                         : engine == Engine::nvshmem ? Reduction::sum
                                                     : Reduction::min;
  return row.reduction > last ? name_of(row.reduction) : "";
}

}  // namespace allclear
