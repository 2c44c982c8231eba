// Compiling this file is the test: it compares our declarations with those of HIP's own header.
#include <hip/hip_runtime_api.h>

#include "node/devices/rocm/hip_api.h"
#include "signatures.h"

namespace allclear {

EXPECT_SIGNATURE(kHipInit, hipInit);
EXPECT_SIGNATURE(kHipGetErrorString, hipGetErrorString);
EXPECT_SIGNATURE(kHipGetDeviceCount, hipGetDeviceCount);
EXPECT_SIGNATURE(kHipSetDevice, hipSetDevice);
EXPECT_SIGNATURE(kHipDeviceGetName, hipDeviceGetName);
EXPECT_SIGNATURE(kHipDeviceGetPCIBusId, hipDeviceGetPCIBusId);
EXPECT_SIGNATURE(kHipDeviceGetAttribute, hipDeviceGetAttribute);
EXPECT_SIGNATURE(kHipDeviceTotalMem, hipDeviceTotalMem);
EXPECT_SIGNATURE(kHipDeviceSynchronize, hipDeviceSynchronize);
EXPECT_SIGNATURE(kHipDeviceCanAccessPeer, hipDeviceCanAccessPeer);
EXPECT_SIGNATURE(kHipDeviceEnablePeerAccess, hipDeviceEnablePeerAccess);
EXPECT_SIGNATURE(kHipMemcpyHtoD, hipMemcpyHtoD);
EXPECT_SIGNATURE(kHipMemcpyDtoH, hipMemcpyDtoH);
EXPECT_SIGNATURE(kHipMemcpyDtoD, hipMemcpyDtoD);
EXPECT_SIGNATURE(kHipMemcpyPeer, hipMemcpyPeer);
EXPECT_SIGNATURE(kHipStreamCreateWithFlags, hipStreamCreateWithFlags);
EXPECT_SIGNATURE(kHipStreamQuery, hipStreamQuery);
EXPECT_SIGNATURE(kHipStreamSynchronize, hipStreamSynchronize);
// C++ has a template of that name too.
static_assert(matches(kHipMalloc, "hipMalloc", static_cast<hipError_t (*)(void**, size_t)>(hipMalloc)));

static_assert(kHipNotReady == hipErrorNotReady);
static_assert(kHipStreamNonBlocking == hipStreamNonBlocking);
static_assert(kHipIntegrated == hipDeviceAttributeIntegrated);

}  // namespace allclear
