#pragma once

#include "base/shared_library.h"
#include "node/devices/accelerator.h"

namespace allclear {

// An Ascend NPU, through CANN's runtime library, ACL.
class AscendAccelerator final : public Accelerator {
 public:
  explicit AscendAccelerator(SharedLibrary acl) : acl_(acl) {}

  Status take_device(int index) override;
  [[nodiscard]] void* stream() const override { return stream_; }
  Status synchronize() override;

  Result<char*> allocate(size_t bytes) override;
  Status copy_in(char* buffer, const void* host, size_t bytes) override;
  Status copy_out(void* host, const char* buffer, size_t bytes) override;
  Status copy_within(char* to, const char* from, size_t bytes) override;

  // The outcome of a call to one of CANN's libraries, which all leave their reason with ACL.
  [[nodiscard]] Status check(const char* function, const char* library, int code) const;

 private:
  template <typename... Parameters>
  Status call(Symbol<int(Parameters...)> function, std::type_identity_t<Parameters>... arguments) const {
    return check(function.name, "ACL", acl_.call(function, arguments...));
  }

  SharedLibrary acl_;
  void* stream_ = nullptr;
};

}  // namespace allclear
