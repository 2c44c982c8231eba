// Compiling this file is the test: it compares our declarations with those of NVIDIA's own headers. It is
// built wherever they are installed.
#include <cuda.h>
#include <nccl.h>

#if __has_include(<nvml.h>)
#include <nvml.h>
#endif

#include "model/sweep.h"
#include "node/devices/cuda/cuda_api.h"
#include "node/devices/cuda/nvml_api.h"
#include "node/engines/nccl/nccl_api.h"
#include "signatures.h"

namespace allclear {
namespace {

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

#if __has_include(<nvml.h>)
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // Older drivers have only those.
EXPECT_SIGNATURE(kNvmlInit, nvmlInit_v2);
EXPECT_SIGNATURE(kNvmlErrorString, nvmlErrorString);
EXPECT_SIGNATURE(kNvmlSystemGetDriverVersion, nvmlSystemGetDriverVersion);
EXPECT_SIGNATURE(kNvmlDeviceGetCount, nvmlDeviceGetCount_v2);
EXPECT_SIGNATURE(kNvmlDeviceGetHandleByIndex, nvmlDeviceGetHandleByIndex_v2);
EXPECT_SIGNATURE(kNvmlDeviceGetHandleByPciBusId, nvmlDeviceGetHandleByPciBusId_v2);
EXPECT_SIGNATURE(kNvmlDeviceGetMemoryInfo, nvmlDeviceGetMemoryInfo);
EXPECT_SIGNATURE(kNvmlDeviceGetMigMode, nvmlDeviceGetMigMode);
EXPECT_SIGNATURE(kNvmlDeviceGetNvLinkState, nvmlDeviceGetNvLinkState);
EXPECT_SIGNATURE(kNvmlDeviceGetComputeRunningProcesses, nvmlDeviceGetComputeRunningProcesses_v3);
EXPECT_SIGNATURE(kNvmlDeviceGetGraphicsRunningProcesses, nvmlDeviceGetGraphicsRunningProcesses_v3);
EXPECT_SIGNATURE(kNvmlDeviceGetTotalEccErrors, nvmlDeviceGetTotalEccErrors);
EXPECT_SIGNATURE(kNvmlDeviceGetCurrentClocksThrottleReasons, nvmlDeviceGetCurrentClocksThrottleReasons);
EXPECT_SIGNATURE(kNvmlDeviceGetClockInfo, nvmlDeviceGetClockInfo);
EXPECT_SIGNATURE(kNvmlDeviceGetMaxClockInfo, nvmlDeviceGetMaxClockInfo);
EXPECT_SIGNATURE(kNvmlDeviceGetTemperature, nvmlDeviceGetTemperature);
EXPECT_SIGNATURE(kNvmlDeviceGetEnforcedPowerLimit, nvmlDeviceGetEnforcedPowerLimit);
EXPECT_SIGNATURE(kNvmlDeviceGetPowerManagementDefaultLimit, nvmlDeviceGetPowerManagementDefaultLimit);
EXPECT_SIGNATURE(kNvmlDeviceGetRemappedRows, nvmlDeviceGetRemappedRows);
EXPECT_SIGNATURE(kNvmlDeviceGetGpuFabricInfo, nvmlDeviceGetGpuFabricInfo);
static_assert(kNvmlUncorrectedErrors == NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
static_assert(kNvmlSinceDriverLoad == NVML_VOLATILE_ECC);
static_assert(kNvmlCoreSensor == NVML_TEMPERATURE_GPU);
static_assert(kNvmlSmClock == NVML_CLOCK_SM);
static_assert(kNvmlSlowedAsIdle == nvmlClocksThrottleReasonGpuIdle);
static_assert(offsetof(NvmlFabric, clique) == offsetof(nvmlGpuFabricInfo_t, cliqueId));
static_assert(offsetof(NvmlFabric, state) == offsetof(nvmlGpuFabricInfo_t, state));
#endif

}  // namespace
}  // namespace allclear
