#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "base/result.h"

namespace allclear {

// A vendor's runtime, as one rank uses it: one device, one stream on it, and its memory. The members are
// HostMemory and one for each vendor's folder. A process holds one for its whole life, and frees
// nothing.
class Accelerator {
 public:
  // Puts operations on the stream.
  using Work = std::function<Status()>;

  Accelerator() = default;
  Accelerator(const Accelerator&) = delete;
  Accelerator& operator=(const Accelerator&) = delete;
  virtual ~Accelerator() = default;

  // Makes the device this thread's own, which is how libraries learn of it. It comes before all else.
  virtual Status take_device(int index) = 0;

  // Whether a call of the runtime has failed that the rank can't do without.
  [[nodiscard]] virtual bool has_failed() const { return false; }

  // The handle that a library's collectives take. Null where there is no device.
  [[nodiscard]] virtual void* stream() const = 0;
  // Waits until the stream has done all that it was given.
  virtual Status synchronize() = 0;
  // Whether it has, without waiting. A runtime that can't tell waits.
  virtual Result<bool> is_idle();
  // Records `work` without running it, and returns what runs the recording. Only the newest one is valid.
  virtual Result<Work> capture(const Work& work);
  virtual void drop_capture() {}

  // Each copy is complete when it returns.
  virtual Result<char*> allocate(size_t bytes) = 0;
  virtual Status copy_in(char* buffer, const void* host, size_t bytes) = 0;
  virtual Status copy_out(void* host, const char* buffer, size_t bytes) = 0;
  virtual Status copy_within(char* to, const char* from, size_t bytes) = 0;

  // Straight from the memory of the device with that index. False if the driver offers no such way.
  virtual Result<bool> copy_from_peer(char* to, int peer, const char* from, size_t bytes);

  // How many elements of `width` bytes differ from the repeated `period` by more than `tolerance`. Nothing if
  // the device can't count them itself.
  virtual Result<std::optional<int64_t>> count_wrong(const char* buffer, size_t bytes,
                                                     std::string_view period, size_t width,
                                                     unsigned tolerance);
};

// For engines that work without a device.
class HostMemory final : public Accelerator {
 public:
  Status take_device(int /*index*/) override { return Done{}; }
  [[nodiscard]] void* stream() const override { return nullptr; }
  Status synchronize() override { return Done{}; }

  Result<char*> allocate(size_t bytes) override;
  Status copy_in(char* buffer, const void* host, size_t bytes) override;
  Status copy_out(void* host, const char* buffer, size_t bytes) override;
  Status copy_within(char* to, const char* from, size_t bytes) override;
};

}  // namespace allclear
