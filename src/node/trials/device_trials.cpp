#include "node/trials/device_trials.h"

#include <fmt/core.h>

#include <numeric>

#include "base/isolated.h"
#include "base/lists.h"
#include "model/trials.h"
#include "node/devices/cuda/cuda_driver.h"
#include "node/survey/npus.h"

namespace allclear {
namespace {

constexpr size_t kWords = size_t{1} << 20;
constexpr size_t kBytes = kWords * sizeof(uint32_t);
constexpr double kTakeSeconds = 60;
constexpr double kCopySeconds = 20;

struct Device {
  int handle = 0;
  void* context = nullptr;
  void* buffer = nullptr;
};

// With a buffer that has kept what the host wrote to it.
Result<Device> take(const CudaDriver& cuda, int index, const std::vector<uint32_t>& content) {
  Device device;
  std::vector<uint32_t> back(kWords);
  Status status = cuda.call(kCuInit, 0);
  if (status) status = cuda.call(kCuDeviceGet, &device.handle, index);
  if (status) status = cuda.call(kCuDevicePrimaryCtxRetain, &device.context, device.handle);
  if (status) status = cuda.call(kCuCtxSetCurrent, device.context);
  if (status) status = cuda.call(kCuMemAlloc, &device.buffer, kBytes);
  if (status) status = cuda.call(kCuMemcpyHtoD, device.buffer, content.data(), kBytes);
  if (status) status = cuda.call(kCuMemcpyDtoH, back.data(), device.buffer, kBytes);
  if (status && back != content) status = Error{"its memory changed the data"};
  if (!status) return status.error().within(fmt::format("GPU {}", index));
  return device;
}

// The number of GPUs.
Result<std::string> take_all() {
  const auto cuda = CudaDriver::open();
  int count = 0;
  Status status = cuda ? cuda->call(kCuInit, 0) : cuda.error();
  if (status) status = cuda->call(kCuDeviceGetCount, &count);
  for (int index = 0; status && index < count; ++index) {
    if (const auto device = take(*cuda, index, std::vector<uint32_t>(kWords, 1)); !device)
      status = device.error();
  }
  if (!status) return status.error();
  return std::to_string(count);
}

// What went wrong, or "". Where the driver offers no direct way, nothing has.
Result<std::string> copy_directly(int from, int to) {
  const auto cuda = CudaDriver::open();
  if (!cuda) return std::string();
  std::vector<uint32_t> sent(kWords);
  std::iota(sent.begin(), sent.end(), 1U);
  std::vector<uint32_t> received(kWords);
  const auto source = take(*cuda, from, sent);
  const auto target = take(*cuda, to, received);
  int direct = 0;
  if (source && target) (void)cuda->call(kCuDeviceCanAccessPeer, &direct, target->handle, source->handle);
  if (direct == 0) return std::string();
  Status status = cuda->call(kCuCtxEnablePeerAccess, source->context, 0);
  if (status)
    status =
        cuda->call(kCuMemcpyPeer, target->buffer, target->context, source->buffer, source->context, kBytes);
  if (status) status = cuda->call(kCuCtxSynchronize);
  if (status) status = cuda->call(kCuMemcpyDtoH, received.data(), target->buffer, kBytes);
  if (!status) return status.error();
  return std::string(received == sent ? "" : "the data arrived changed");
}

void try_gpus(DeviceTrial& trial) {
  const auto taken = Isolated(take_all, kTakeSeconds).finish();
  if (!taken) trial.error = taken.error().message;
  const auto count = static_cast<int>(parse_integer(taken.value_or("")).value_or(0));
  // One fault is enough, and a hang may have left the GPUs in no state for more.
  for (int from = 0; count > 1 && from < count && trial.peer_faults.empty(); ++from) {
    const int to = (from + 1) % count;
    const auto outcome = Isolated([&] { return copy_directly(from, to); }, kCopySeconds).finish();
    const std::string fault = outcome.value_or(outcome.error().message);
    if (!fault.empty()) trial.peer_faults.push_back(fmt::format("GPU {} to GPU {}: {}", from, to, fault));
  }
}

}  // namespace

Status run_devices_task(Control& control) {
  auto trial = control.receive<DeviceTrial>();
  if (!trial) return trial.error();
  if (trial->test == DeviceTest::gpus) try_gpus(*trial);
  if (trial->test == DeviceTest::npu_ping) ping_from_npus(trial->pings);
  return control.send(*trial);
}

}  // namespace allclear
