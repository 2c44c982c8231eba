#pragma once

#include <cstddef>

#include "base/shared_library.h"

// What we use of hip_runtime_api.h. A device is its index, other handles are `void*`, and enums are `int`.
namespace allclear {

constexpr int kHipNotReady = 600;
constexpr unsigned kHipStreamNonBlocking = 1;
constexpr int kHipIntegrated = 16;  // Of hipDeviceAttribute_t, from ROCm 5 on.

inline constexpr Symbol<int(unsigned flags)> kHipInit{"hipInit"};
inline constexpr Symbol<const char*(int code)> kHipGetErrorString{"hipGetErrorString"};
inline constexpr Symbol<int(int* count)> kHipGetDeviceCount{"hipGetDeviceCount"};
inline constexpr Symbol<int(int device)> kHipSetDevice{"hipSetDevice"};
inline constexpr Symbol<int(char* text, int size, int device)> kHipDeviceGetName{"hipDeviceGetName"};
inline constexpr Symbol<int(char* text, int size, int device)> kHipDeviceGetPCIBusId{"hipDeviceGetPCIBusId"};
inline constexpr Symbol<int(int* value, int attribute, int device)> kHipDeviceGetAttribute{
    "hipDeviceGetAttribute"};
inline constexpr Symbol<int(size_t* bytes, int device)> kHipDeviceTotalMem{"hipDeviceTotalMem"};
inline constexpr Symbol<int()> kHipDeviceSynchronize{"hipDeviceSynchronize"};
inline constexpr Symbol<int(int* can, int device, int peer)> kHipDeviceCanAccessPeer{
    "hipDeviceCanAccessPeer"};
inline constexpr Symbol<int(int peer, unsigned flags)> kHipDeviceEnablePeerAccess{
    "hipDeviceEnablePeerAccess"};
inline constexpr Symbol<int(void** buffer, size_t bytes)> kHipMalloc{"hipMalloc"};
inline constexpr Symbol<int(void* to, const void* from, size_t bytes)> kHipMemcpyHtoD{"hipMemcpyHtoD"};
inline constexpr Symbol<int(void* to, const void* from, size_t bytes)> kHipMemcpyDtoH{"hipMemcpyDtoH"};
inline constexpr Symbol<int(void* to, const void* from, size_t bytes)> kHipMemcpyDtoD{"hipMemcpyDtoD"};
inline constexpr Symbol<int(void* to, int to_device, const void* from, int from_device, size_t bytes)>
    kHipMemcpyPeer{"hipMemcpyPeer"};
inline constexpr Symbol<int(void** stream, unsigned flags)> kHipStreamCreateWithFlags{
    "hipStreamCreateWithFlags"};
inline constexpr Symbol<int(void* stream)> kHipStreamQuery{"hipStreamQuery"};
inline constexpr Symbol<int(void* stream)> kHipStreamSynchronize{"hipStreamSynchronize"};

}  // namespace allclear
