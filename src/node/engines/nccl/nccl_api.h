#pragma once

#include <array>

#include "base/shared_library.h"

// What we use of nccl.h. Handles are `void*`. Types and operators are `int`, numbered as our own enums are.
namespace allclear {

constexpr int kNcclInProgress = 7;
constexpr int kNcclScalarOnHost = 1;

struct NcclUniqueId {
  std::array<char, 128> bytes;
};

inline constexpr Symbol<const char*(int code)> kNcclGetErrorString{"ncclGetErrorString"};
inline constexpr Symbol<const char*(void* communicator)> kNcclGetLastError{"ncclGetLastError"};
inline constexpr Symbol<int(NcclUniqueId* id)> kNcclGetUniqueId{"ncclGetUniqueId"};
inline constexpr Symbol<int(void** communicator, int ranks, NcclUniqueId id, int rank)> kNcclCommInitRank{
    "ncclCommInitRank"};
inline constexpr Symbol<int(void* communicator, int* code)> kNcclCommGetAsyncError{"ncclCommGetAsyncError"};
inline constexpr Symbol<int(void* communicator)> kNcclCommDestroy{"ncclCommDestroy"};
inline constexpr Symbol<int()> kNcclGroupStart{"ncclGroupStart"};
inline constexpr Symbol<int()> kNcclGroupEnd{"ncclGroupEnd"};
inline constexpr Symbol<int(int* reduction, void* scalar, int type, int residence, void* communicator)>
    kNcclRedOpCreatePreMulSum{"ncclRedOpCreatePreMulSum"};

inline constexpr Symbol<int(const void* input, void* output, size_t count, int type, int reduction,
                            void* communicator, void* stream)>
    kNcclAllReduce{"ncclAllReduce"};
inline constexpr Symbol<int(const void* input, void* output, size_t count, int type, void* communicator,
                            void* stream)>
    kNcclAllGather{"ncclAllGather"};
inline constexpr Symbol<int(const void* input, void* output, size_t count, int type, int reduction,
                            void* communicator, void* stream)>
    kNcclReduceScatter{"ncclReduceScatter"};
inline constexpr Symbol<int(const void* input, void* output, size_t count, int type, int root,
                            void* communicator, void* stream)>
    kNcclBroadcast{"ncclBroadcast"};
inline constexpr Symbol<int(const void* input, void* output, size_t count, int type, int reduction, int root,
                            void* communicator, void* stream)>
    kNcclReduce{"ncclReduce"};
inline constexpr Symbol<int(const void* input, size_t count, int type, int peer, void* communicator,
                            void* stream)>
    kNcclSend{"ncclSend"};
inline constexpr Symbol<int(void* output, size_t count, int type, int peer, void* communicator, void* stream)>
    kNcclRecv{"ncclRecv"};

}  // namespace allclear
