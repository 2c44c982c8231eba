#pragma once

#include <array>

#include "base/shared_library.h"

// What we use of hccl.h and hccl_types.h. Handles are `void*`, and enums are `int`.
namespace allclear {

using HcclRootInfo = std::array<char, 4108>;

// HcclDataType, by DataType. The operators are numbered as our own are.
inline constexpr std::array kHcclTypes = {0, 7, 2, 9, 5, 6, 3, 4, 10, 11};

// Since CANN 8.5 some of these live in libhcomm.so, where dlsym finds them through libhccl.so.
inline constexpr Symbol<int(HcclRootInfo* root)> kHcclGetRootInfo{"HcclGetRootInfo"};
inline constexpr Symbol<int(uint32_t ranks, const HcclRootInfo* root, uint32_t rank, void** communicator)>
    kHcclCommInitRootInfo{"HcclCommInitRootInfo"};
inline constexpr Symbol<int(void* communicator)> kHcclCommDestroy{"HcclCommDestroy"};

inline constexpr Symbol<int(void* input, void* output, uint64_t count, int type, int reduction,
                            void* communicator, void* stream)>
    kHcclAllReduce{"HcclAllReduce"};
inline constexpr Symbol<int(void* input, void* output, uint64_t count, int type, void* communicator,
                            void* stream)>
    kHcclAllGather{"HcclAllGather"};
inline constexpr Symbol<int(void* input, void* output, uint64_t count, int type, int reduction,
                            void* communicator, void* stream)>
    kHcclReduceScatter{"HcclReduceScatter"};
inline constexpr Symbol<int(void* input, void* output, uint64_t count, int type, int reduction, uint32_t root,
                            void* communicator, void* stream)>
    kHcclReduce{"HcclReduce"};
inline constexpr Symbol<int(const void* input, uint64_t input_count, int input_type, const void* output,
                            uint64_t output_count, int output_type, void* communicator, void* stream)>
    kHcclAlltoAll{"HcclAlltoAll"};
inline constexpr Symbol<int(void* buffer, uint64_t count, int type, uint32_t root, void* communicator,
                            void* stream)>
    kHcclBroadcast{"HcclBroadcast"};
inline constexpr Symbol<int(void* input, uint64_t count, int type, uint32_t peer, void* communicator,
                            void* stream)>
    kHcclSend{"HcclSend"};
inline constexpr Symbol<int(void* output, uint64_t count, int type, uint32_t peer, void* communicator,
                            void* stream)>
    kHcclRecv{"HcclRecv"};

}  // namespace allclear
