#include "node/engines/communicator.h"

#include <cstring>

#include "node/engines/gloo/gloo_engine.h"
#include "node/engines/hccl/hccl_engine.h"
#include "node/engines/mpi/mpi_engine.h"
#include "node/engines/nccl/nccl_engine.h"
#include "node/engines/nvshmem/nvshmem_engine.h"

namespace allclear {

Status share_from_first(const RankRequest& request, const Exchange& exchange, void* bytes, size_t size) {
  std::vector<PeerMessage> messages;
  for (int peer = 0; request.rank == 0 && peer < request.ranks; ++peer)
    messages.push_back({peer, to_hex({static_cast<const char*>(bytes), size})});
  const auto received = exchange(messages);
  if (!received) return received.error();
  const std::string shared = from_hex(received->empty() ? "" : received->front().text).value_or("");
  if (shared.size() != size) return Error{"rank 0 sent no id"};
  std::memcpy(bytes, shared.data(), size);
  return Done{};
}

Result<std::unique_ptr<Communicator>> load_engine(const RankRequest& request) {
  const Engine engine = request.engine;
  // Open MPI's plug-ins look for its symbols in the global scope.
  const auto loaded =
      SharedLibrary::open(request.library, engine == Engine::mpi ? SharedLibrary::Symbols::global
                                                                 : SharedLibrary::Symbols::local);
  if (!loaded) return loaded.error();
  switch (engine) {
    case Engine::nccl:
      return make_nccl_engine(*loaded);
    case Engine::mpi:
      return make_mpi_engine(*loaded, request.device_buffers);
    case Engine::hccl:
      return make_hccl_engine(*loaded, request.runtime);
    case Engine::nvshmem:
      return make_nvshmem_engine(*loaded);
    case Engine::gloo:
      return make_gloo_engine(*loaded);
  }
  return Error{"no such engine"};
}

}  // namespace allclear
