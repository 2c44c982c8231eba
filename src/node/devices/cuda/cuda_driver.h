#pragma once

#include "base/text.h"
#include "node/devices/cuda/cuda_api.h"

namespace allclear {

// libcuda, which comes with the driver; no toolkit is needed.
class CudaDriver {
 public:
  static Result<CudaDriver> open();

  template <typename... Parameters>
  Status call(Symbol<int(Parameters...)> function, std::type_identity_t<Parameters>... arguments) const {
    return check(function.name, library_.call(function, arguments...));
  }
  [[nodiscard]] const SharedLibrary& library() const { return library_; }
  Status check(const char* function, int code) const;

 private:
  explicit CudaDriver(SharedLibrary library) : library_(library) {}
  SharedLibrary library_;
};

}  // namespace allclear
