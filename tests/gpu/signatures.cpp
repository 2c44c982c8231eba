// Compiling this file is the test: it compares our declarations with those of NVIDIA's own headers. It is
// built wherever they are installed.
#include <cuda.h>
#include <nccl.h>

#include <string_view>

#include "model/sweep.h"
#include "node/devices/cuda/cuda_api.h"
#include "node/engines/nccl/nccl_api.h"

namespace allclear {
namespace {

template <typename Type>
constexpr size_t size_of() {
  if constexpr (std::is_pointer_v<Type>) {
    return sizeof(void*);
  } else {
    return sizeof(Type);
  }
}

// Numbers, enums and pointers all travel in integer registers, and structs don't.
template <typename Ours, typename Theirs>
constexpr bool passed_alike() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using OurTarget = std::remove_pointer_t<Ours>;
    using TheirTarget = std::remove_pointer_t<Theirs>;
    if constexpr (!std::is_void_v<OurTarget>) return size_of<OurTarget>() == size_of<TheirTarget>();
  }
  return size_of<Ours>() == size_of<Theirs>() && std::is_class_v<Ours> == std::is_class_v<Theirs>;
}

template <typename OurResult, typename... Ours, typename TheirResult, typename... Theirs>
constexpr bool matches(Symbol<OurResult(Ours...)> ours, std::string_view name,
                       TheirResult (* /*theirs*/)(Theirs...)) {
  return ours.name == name && passed_alike<OurResult, TheirResult>() && (passed_alike<Ours, Theirs>() && ...);
}

#define EXPECT_SIGNATURE(ours, theirs) static_assert(matches(ours, #theirs, theirs))

EXPECT_SIGNATURE(kCuInit, cuInit);
EXPECT_SIGNATURE(kCuDriverGetVersion, cuDriverGetVersion);
EXPECT_SIGNATURE(kCuGetErrorString, cuGetErrorString);
EXPECT_SIGNATURE(kCuDeviceGetCount, cuDeviceGetCount);
EXPECT_SIGNATURE(kCuDeviceGet, cuDeviceGet);
EXPECT_SIGNATURE(kCuDeviceGetAttribute, cuDeviceGetAttribute);
EXPECT_SIGNATURE(kCuDeviceGetName, cuDeviceGetName);
EXPECT_SIGNATURE(kCuDeviceGetPCIBusId, cuDeviceGetPCIBusId);
EXPECT_SIGNATURE(kCuDeviceTotalMem, cuDeviceTotalMem_v2);
EXPECT_SIGNATURE(kCuDeviceCanAccessPeer, cuDeviceCanAccessPeer);
EXPECT_SIGNATURE(kCuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain);
EXPECT_SIGNATURE(kCuCtxSetCurrent, cuCtxSetCurrent);
EXPECT_SIGNATURE(kCuCtxSynchronize, cuCtxSynchronize);
EXPECT_SIGNATURE(kCuCtxEnablePeerAccess, cuCtxEnablePeerAccess);
EXPECT_SIGNATURE(kCuMemAlloc, cuMemAlloc_v2);
EXPECT_SIGNATURE(kCuMemcpyHtoD, cuMemcpyHtoD_v2);
EXPECT_SIGNATURE(kCuMemcpyDtoH, cuMemcpyDtoH_v2);
EXPECT_SIGNATURE(kCuMemcpyDtoD, cuMemcpyDtoD_v2);
EXPECT_SIGNATURE(kCuMemcpyPeer, cuMemcpyPeer);
EXPECT_SIGNATURE(kCuStreamCreate, cuStreamCreate);
EXPECT_SIGNATURE(kCuStreamQuery, cuStreamQuery);
EXPECT_SIGNATURE(kCuStreamSynchronize, cuStreamSynchronize);
EXPECT_SIGNATURE(kCuStreamBeginCapture, cuStreamBeginCapture_v2);
EXPECT_SIGNATURE(kCuStreamEndCapture, cuStreamEndCapture);
EXPECT_SIGNATURE(kCuGraphInstantiateWithFlags, cuGraphInstantiateWithFlags);
EXPECT_SIGNATURE(kCuGraphLaunch, cuGraphLaunch);
EXPECT_SIGNATURE(kCuGraphDestroy, cuGraphDestroy);
EXPECT_SIGNATURE(kCuGraphExecDestroy, cuGraphExecDestroy);
EXPECT_SIGNATURE(kCuModuleLoadData, cuModuleLoadData);
EXPECT_SIGNATURE(kCuModuleGetFunction, cuModuleGetFunction);
EXPECT_SIGNATURE(kCuLaunchKernel, cuLaunchKernel);

EXPECT_SIGNATURE(kNcclGetErrorString, ncclGetErrorString);
EXPECT_SIGNATURE(kNcclGetLastError, ncclGetLastError);
EXPECT_SIGNATURE(kNcclGetUniqueId, ncclGetUniqueId);
EXPECT_SIGNATURE(kNcclCommInitRank, ncclCommInitRank);
EXPECT_SIGNATURE(kNcclCommGetAsyncError, ncclCommGetAsyncError);
EXPECT_SIGNATURE(kNcclCommDestroy, ncclCommDestroy);
EXPECT_SIGNATURE(kNcclGroupStart, ncclGroupStart);
EXPECT_SIGNATURE(kNcclGroupEnd, ncclGroupEnd);
EXPECT_SIGNATURE(kNcclRedOpCreatePreMulSum, ncclRedOpCreatePreMulSum);
EXPECT_SIGNATURE(kNcclAllReduce, ncclAllReduce);
EXPECT_SIGNATURE(kNcclAllGather, ncclAllGather);
EXPECT_SIGNATURE(kNcclReduceScatter, ncclReduceScatter);
EXPECT_SIGNATURE(kNcclBroadcast, ncclBroadcast);
EXPECT_SIGNATURE(kNcclReduce, ncclReduce);
EXPECT_SIGNATURE(kNcclSend, ncclSend);
EXPECT_SIGNATURE(kNcclRecv, ncclRecv);

static_assert(kCudaNotReady == CUDA_ERROR_NOT_READY);
static_assert(kCudaStreamNonBlocking == CU_STREAM_NON_BLOCKING);
static_assert(kCudaCaptureThreadLocal == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
static_assert(kCudaIntegrated == CU_DEVICE_ATTRIBUTE_INTEGRATED);
static_assert(kCudaComputeMode == CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
static_assert(kCudaCapabilityMajor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(kCudaCapabilityMinor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(kCudaVirtualMemory == CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED);
static_assert(kCudaGpuDirectRdma == CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED);
static_assert(kCudaDmaBuf == CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED);
static_assert(kNcclInProgress == ncclInProgress);
static_assert(kNcclScalarOnHost == ncclScalarHostImmediate);
static_assert(static_cast<int>(DataType::int8) == ncclInt8);
static_assert(static_cast<int>(DataType::half) == ncclHalf);
static_assert(static_cast<int>(DataType::bfloat16) == ncclBfloat16);
static_assert(static_cast<int>(Reduction::sum) == ncclSum);
static_assert(static_cast<int>(Reduction::min) == ncclMin);
static_assert(static_cast<int>(Reduction::avg) == ncclAvg);

}  // namespace
}  // namespace allclear
