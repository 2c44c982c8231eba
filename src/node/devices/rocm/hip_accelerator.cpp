#include "node/devices/rocm/hip_accelerator.h"

#include <fmt/core.h>

#include "node/devices/rocm/hip_api.h"

namespace allclear {
namespace {

class HipAccelerator final : public Accelerator {
 public:
  explicit HipAccelerator(SharedLibrary hip) : hip_(hip) {}

  Status take_device(int index) override {
    device_ = index;
    Status status = call(kHipInit, 0);
    if (status) status = call(kHipSetDevice, index);
    if (status) status = call(kHipStreamCreateWithFlags, &stream_, kHipStreamNonBlocking);
    return status;
  }

  [[nodiscard]] bool has_failed() const override { return has_failed_; }
  [[nodiscard]] void* stream() const override { return stream_; }
  Status synchronize() override { return call(kHipStreamSynchronize, stream_); }

  Result<bool> is_idle() override {
    const int code = hip_.call(kHipStreamQuery, stream_);
    if (code == kHipNotReady) return false;
    if (code == 0) return true;
    return check_hip(hip_, "the collective", code).error();
  }

  Result<char*> allocate(size_t bytes) override {
    void* buffer = nullptr;
    if (const Status status = call(kHipMalloc, &buffer, bytes); !status) return status.error();
    return static_cast<char*>(buffer);
  }

  // Copies to a device may return while they are still on the way.
  Status copy_in(char* buffer, const void* host, size_t bytes) override {
    const Status status = call(kHipMemcpyHtoD, buffer, host, bytes);
    return status ? call(kHipDeviceSynchronize) : status;
  }

  Status copy_within(char* to, const char* from, size_t bytes) override {
    const Status status = call(kHipMemcpyDtoD, to, from, bytes);
    return status ? call(kHipDeviceSynchronize) : status;
  }

  Status copy_out(void* host, const char* buffer, size_t bytes) override {
    return call(kHipMemcpyDtoH, host, buffer, bytes);
  }

  Result<bool> copy_from_peer(char* to, int peer, const char* from, size_t bytes) override {
    int is_direct = 0;
    (void)hip_.call(kHipDeviceCanAccessPeer, &is_direct, device_, peer);
    if (is_direct == 0) return false;
    Status status = call(kHipDeviceEnablePeerAccess, peer, 0);
    if (status) status = call(kHipMemcpyPeer, to, device_, from, peer, bytes);
    if (status) status = call(kHipDeviceSynchronize);
    if (!status) return status.error();
    return true;
  }

 private:
  template <typename... Parameters>
  Status call(Symbol<int(Parameters...)> function, std::type_identity_t<Parameters>... arguments) {
    Status status = check_hip(hip_, function.name, hip_.call(function, arguments...));
    if (!status) has_failed_ = true;
    return status;
  }

  SharedLibrary hip_;
  bool has_failed_ = false;
  int device_ = 0;
  void* stream_ = nullptr;
};

}  // namespace

std::unique_ptr<Accelerator> open_hip(SharedLibrary hip) { return std::make_unique<HipAccelerator>(hip); }

Status check_hip(const SharedLibrary& hip, const char* function, int code) {
  if (code == 0) return Done{};
  if (code == SharedLibrary::kNoSuchFunction) return Error{fmt::format("HIP has no function {}", function)};
  auto* describe = hip.find(kHipGetErrorString);
  return Error{fmt::format("{} failed with HIP error {} ({})", function, code,
                           describe != nullptr ? describe(code) : "unknown")};
}

}  // namespace allclear
