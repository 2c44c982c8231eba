#include "node/devices/ascend/ascend_accelerator.h"

#include "base/text.h"
#include "node/devices/ascend/acl_api.h"
#include "node/devices/ascend/plog.h"

namespace allclear {

Status AscendAccelerator::take_device(int index) {
  Status status = call(kAclInit, nullptr);
  if (status) status = call(kAclrtSetDevice, index);
  if (status) status = call(kAclrtCreateStream, &stream_);
  return status;
}

Status AscendAccelerator::synchronize() { return call(kAclrtSynchronizeStream, stream_); }

Result<char*> AscendAccelerator::allocate(size_t bytes) {
  void* buffer = nullptr;
  if (const Status status = call(kAclrtMalloc, &buffer, bytes, kAclHugePagesFirst); !status)
    return status.error();
  return static_cast<char*>(buffer);
}

Status AscendAccelerator::copy_in(char* buffer, const void* host, size_t bytes) {
  return call(kAclrtMemcpy, buffer, bytes, host, bytes, kAclToDevice);
}

Status AscendAccelerator::copy_out(void* host, const char* buffer, size_t bytes) {
  return call(kAclrtMemcpy, host, bytes, buffer, bytes, kAclToHost);
}

Status AscendAccelerator::copy_within(char* to, const char* from, size_t bytes) {
  return call(kAclrtMemcpy, to, bytes, from, bytes, kAclWithinDevice);
}

// Only aclGetRecentErrMsg gives the error's own code, such as EI0006, and only the plog names the peer.
Status AscendAccelerator::check(const char* function, const char* library, int code) const {
  constexpr size_t max_details = 600;
  if (code == 0) return Done{};
  std::string message = fmt::format("{} failed with {} error {}", function, library, code);
  auto* recent = acl_.find(kAclGetRecentErrMsg);
  const char* text = recent != nullptr ? recent() : nullptr;
  const std::string details = join(words(text != nullptr ? text : ""), " ").substr(0, max_details);
  if (!details.empty()) message += ": " + details;
  const Strings logged = first_plog_errors();
  if (!logged.empty()) message += "; its plog has " + join(logged, " ");
  return Error{message};
}

}  // namespace allclear
