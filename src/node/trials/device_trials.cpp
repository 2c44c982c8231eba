#include "node/trials/device_trials.h"

#include <fmt/core.h>

#include <numeric>

#include "base/isolated.h"
#include "model/trials.h"
#include "node/devices/cuda/cuda_accelerator.h"
#include "node/devices/rocm/hip_accelerator.h"
#include "node/survey/npus.h"

namespace allclear {
namespace {

constexpr size_t kWords = size_t{1} << 20;
constexpr size_t kBytes = kWords * sizeof(uint32_t);
constexpr double kTakeSeconds = 60;
constexpr double kCopySeconds = 20;

struct TakenGpu {
  std::shared_ptr<Accelerator> accelerator;
  char* buffer = nullptr;
};

Result<std::unique_ptr<Accelerator>> open_gpu(const DeviceTrial& trial) {
  if (trial.runtime.empty()) return open_cuda();
  const auto hip = SharedLibrary::open(trial.runtime);
  if (!hip) return hip.error();
  return open_hip(*hip);
}

// With a buffer that has kept what the host wrote to it.
Result<TakenGpu> take_gpu(const DeviceTrial& trial, int index, const std::vector<uint32_t>& content) {
  auto opened = open_gpu(trial);
  if (!opened) return opened.error();
  const std::shared_ptr<Accelerator> gpu = std::move(*opened);
  std::vector<uint32_t> back(kWords);
  Status status = gpu->take_device(index);
  const auto buffer = status ? gpu->allocate(kBytes) : status.error();
  status = buffer ? gpu->copy_in(*buffer, content.data(), kBytes) : buffer.error();
  if (status) status = gpu->copy_out(back.data(), *buffer, kBytes);
  if (status && back != content) status = Error{"its memory changed the data"};
  if (!status) return status.error().within(fmt::format("GPU {}", index));
  return TakenGpu{gpu, *buffer};
}

Result<std::string> take_all(const DeviceTrial& trial) {
  for (int index = 0; index < trial.gpus; ++index) {
    const auto gpu = take_gpu(trial, index, std::vector<uint32_t>(kWords, 1));
    if (!gpu) return gpu.error();
  }
  return std::string();
}

// What went wrong, or "". Where the driver offers no direct way, nothing has.
Result<std::string> copy_directly(const DeviceTrial& trial, int from, int to) {
  std::vector<uint32_t> sent(kWords);
  std::iota(sent.begin(), sent.end(), 1U);
  std::vector<uint32_t> received(kWords);
  const auto source = take_gpu(trial, from, sent);
  const auto target = take_gpu(trial, to, received);
  if (!source || !target) return std::string();
  const auto is_direct = target->accelerator->copy_from_peer(target->buffer, from, source->buffer, kBytes);
  if (!is_direct) return is_direct.error();
  if (!*is_direct) return std::string();
  const Status fetched = target->accelerator->copy_out(received.data(), target->buffer, kBytes);
  if (!fetched) return fetched.error();
  return std::string(received == sent ? "" : "the data arrived changed");
}

void try_gpus(DeviceTrial& trial) {
  const auto taken = Isolated([&] { return take_all(trial); }, kTakeSeconds).finish();
  if (!taken) trial.error = taken.error().message;
  if (!taken || trial.gpus < 2) return;
  // One fault is enough, and a hang may have left the GPUs in no state for more.
  for (int from = 0; from < trial.gpus && trial.peer_faults.empty(); ++from) {
    const int to = (from + 1) % trial.gpus;
    const auto outcome = Isolated([&] { return copy_directly(trial, from, to); }, kCopySeconds).finish();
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
