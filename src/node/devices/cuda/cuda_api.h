#pragma once

#include "base/shared_library.h"

// What we use of cuda.h. Handles and device addresses are `void*`, and enums are `int`.
namespace allclear {

constexpr int kCudaNotReady = 600;
constexpr unsigned kCudaStreamNonBlocking = 1;
constexpr int kCudaCaptureThreadLocal = 1;

// CUdevice_attribute.
constexpr int kCudaIntegrated = 18;
constexpr int kCudaComputeMode = 20;
constexpr int kCudaCapabilityMajor = 75;
constexpr int kCudaCapabilityMinor = 76;
constexpr int kCudaVirtualMemory = 102;
constexpr int kCudaGpuDirectRdma = 116;
constexpr int kCudaDmaBuf = 124;

// The header's macros hide the _v2 in a name, but the library must be asked for it.
inline constexpr Symbol<int(unsigned flags)> kCuInit{"cuInit"};
inline constexpr Symbol<int(int* version)> kCuDriverGetVersion{"cuDriverGetVersion"};
inline constexpr Symbol<int(int code, const char** text)> kCuGetErrorString{"cuGetErrorString"};

inline constexpr Symbol<int(int* count)> kCuDeviceGetCount{"cuDeviceGetCount"};
inline constexpr Symbol<int(int* device, int index)> kCuDeviceGet{"cuDeviceGet"};
inline constexpr Symbol<int(int* value, int attribute, int device)> kCuDeviceGetAttribute{
    "cuDeviceGetAttribute"};
inline constexpr Symbol<int(char* text, int size, int device)> kCuDeviceGetName{"cuDeviceGetName"};
inline constexpr Symbol<int(char* text, int size, int device)> kCuDeviceGetPCIBusId{"cuDeviceGetPCIBusId"};
inline constexpr Symbol<int(size_t* bytes, int device)> kCuDeviceTotalMem{"cuDeviceTotalMem_v2"};
inline constexpr Symbol<int(int* can, int device, int peer)> kCuDeviceCanAccessPeer{"cuDeviceCanAccessPeer"};

inline constexpr Symbol<int(void** context, int device)> kCuDevicePrimaryCtxRetain{
    "cuDevicePrimaryCtxRetain"};
inline constexpr Symbol<int(void* context)> kCuCtxSetCurrent{"cuCtxSetCurrent"};
inline constexpr Symbol<int()> kCuCtxSynchronize{"cuCtxSynchronize"};
inline constexpr Symbol<int(void* peer_context, unsigned flags)> kCuCtxEnablePeerAccess{
    "cuCtxEnablePeerAccess"};

inline constexpr Symbol<int(void** buffer, size_t bytes)> kCuMemAlloc{"cuMemAlloc_v2"};
inline constexpr Symbol<int(void* to, const void* from, size_t bytes)> kCuMemcpyHtoD{"cuMemcpyHtoD_v2"};
inline constexpr Symbol<int(void* to, const void* from, size_t bytes)> kCuMemcpyDtoH{"cuMemcpyDtoH_v2"};
inline constexpr Symbol<int(void* to, const void* from, size_t bytes)> kCuMemcpyDtoD{"cuMemcpyDtoD_v2"};
inline constexpr Symbol<int(void* to, void* to_context, const void* from, void* from_context, size_t bytes)>
    kCuMemcpyPeer{"cuMemcpyPeer"};

inline constexpr Symbol<int(void** stream, unsigned flags)> kCuStreamCreate{"cuStreamCreate"};
inline constexpr Symbol<int(void* stream)> kCuStreamQuery{"cuStreamQuery"};
inline constexpr Symbol<int(void* stream)> kCuStreamSynchronize{"cuStreamSynchronize"};
inline constexpr Symbol<int(void* stream, int mode)> kCuStreamBeginCapture{"cuStreamBeginCapture_v2"};
inline constexpr Symbol<int(void* stream, void** graph)> kCuStreamEndCapture{"cuStreamEndCapture"};
inline constexpr Symbol<int(void** launchable, void* graph, unsigned long long flags)>
    kCuGraphInstantiateWithFlags{"cuGraphInstantiateWithFlags"};
inline constexpr Symbol<int(void* launchable, void* stream)> kCuGraphLaunch{"cuGraphLaunch"};
inline constexpr Symbol<int(void* graph)> kCuGraphDestroy{"cuGraphDestroy"};
inline constexpr Symbol<int(void* launchable)> kCuGraphExecDestroy{"cuGraphExecDestroy"};

inline constexpr Symbol<int(void** module, const void* image)> kCuModuleLoadData{"cuModuleLoadData"};
inline constexpr Symbol<int(void** function, void* module, const char* name)> kCuModuleGetFunction{
    "cuModuleGetFunction"};
inline constexpr Symbol<int(void* function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                            unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                            void* stream, void** parameters, void** extra)>
    kCuLaunchKernel{"cuLaunchKernel"};

}  // namespace allclear
