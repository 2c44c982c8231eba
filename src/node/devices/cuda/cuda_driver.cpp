#include "node/devices/cuda/cuda_driver.h"

namespace allclear {

Result<CudaDriver> CudaDriver::open() {
  const auto library = SharedLibrary::open("libcuda.so.1");
  if (!library) return library.error();
  return CudaDriver(*library);
}

Status CudaDriver::check(const char* function, int code) const {
  if (code == 0) return Done{};
  if (code == SharedLibrary::kNoSuchFunction)
    return Error{fmt::format("libcuda has no function {}", function)};
  const char* text = nullptr;
  (void)library_.call(kCuGetErrorString, code, &text);
  return Error{
      fmt::format("{} failed with CUDA error {} ({})", function, code, text != nullptr ? text : "unknown")};
}

}  // namespace allclear
