#pragma once

#include <array>

#include "base/shared_library.h"

// What we use of NVSHMEM's host library, from nvshmem_types.h and nvshmemx_api.h.
namespace allclear {

constexpr unsigned kNvshmemWithUniqueId = 8;
constexpr int kNvshmemReady = 2;
constexpr int kNvshmemWorld = 0;

// Each struct starts with its version and size, and later libraries still take version 1.
constexpr int nvshmem_version_1(int bytes) { return (1 << 16) + bytes; }

struct NvshmemId {
  int version = nvshmem_version_1(128);
  std::array<char, 124> bytes{};
};

struct NvshmemAttributes {
  int version = nvshmem_version_1(144);
  void* mpi_communicator = nullptr;
  int arguments_version = nvshmem_version_1(128);
  alignas(8) int id_version = nvshmem_version_1(24);
  NvshmemId* id = nullptr;
  int rank = 0;
  int ranks = 0;
  std::array<char, 96> reserved{};
};
static_assert(sizeof(NvshmemAttributes) == 144);

inline constexpr Symbol<int(NvshmemId* id)> kNvshmemxGetUniqueid{"nvshmemx_get_uniqueid"};
inline constexpr Symbol<int(unsigned flags, NvshmemAttributes* attributes)> kNvshmemxHostlibInitAttr{
    "nvshmemx_hostlib_init_attr"};
inline constexpr Symbol<int()> kNvshmemxInitStatus{"nvshmemx_init_status"};
inline constexpr Symbol<void*(size_t bytes)> kNvshmemMalloc{"nvshmem_malloc"};
inline constexpr Symbol<void(void* stream)> kNvshmemxBarrierAllOnStream{"nvshmemx_barrier_all_on_stream"};
inline constexpr Symbol<void(void* output, const void* input, size_t bytes, int peer, void* stream)>
    kNvshmemxPutmemOnStream{"nvshmemx_putmem_on_stream"};
inline constexpr Symbol<int(int team, void* output, const void* input, size_t count, void* stream)>
    kNvshmemxFloatSumReduceOnStream{"nvshmemx_float_sum_reduce_on_stream"};
inline constexpr Symbol<int(int team, void* output, const void* input, size_t count, void* stream)>
    kNvshmemxFloatSumReducescatterOnStream{"nvshmemx_float_sum_reducescatter_on_stream"};
inline constexpr Symbol<int(int team, void* output, const void* input, size_t bytes, void* stream)>
    kNvshmemxFcollectmemOnStream{"nvshmemx_fcollectmem_on_stream"};
inline constexpr Symbol<int(int team, void* output, const void* input, size_t bytes, void* stream)>
    kNvshmemxAlltoallmemOnStream{"nvshmemx_alltoallmem_on_stream"};
inline constexpr Symbol<int(int team, void* output, const void* input, size_t bytes, int root, void* stream)>
    kNvshmemxBroadcastmemOnStream{"nvshmemx_broadcastmem_on_stream"};

}  // namespace allclear
