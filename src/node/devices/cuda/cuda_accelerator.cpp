#include "node/devices/cuda/cuda_accelerator.h"

#include <array>

#include "node/devices/cuda/cuda_driver.h"

namespace allclear {
namespace {

constexpr unsigned kBlocks = 1024;
constexpr unsigned kThreads = 256;
constexpr size_t kMinScratchBytes = size_t{256} << 10;

// count_differences() of pattern.cpp, for any GPU from Maxwell on. The counter stands before the period.
constexpr const char* kKernel = R"(
.version 6.0
.target sm_50
.address_size 64
.entry count_wrong(.param .u64 p_buffer, .param .u64 p_count, .param .u64 p_scratch, .param .u64 p_period,
                   .param .u64 p_width, .param .u64 p_tolerance) {
  .reg .u64 buffer, count, scratch, period, width, tolerance, i, step, at, ours, theirs, found, expected, byte, n;
  .reg .u32 block, size, thread, blocks;
  .reg .pred more;
  ld.param.u64 buffer, [p_buffer];
  ld.param.u64 count, [p_count];
  ld.param.u64 scratch, [p_scratch];
  ld.param.u64 period, [p_period];
  ld.param.u64 width, [p_width];
  ld.param.u64 tolerance, [p_tolerance];
  mov.u32 block, %ctaid.x;
  mov.u32 size, %ntid.x;
  mov.u32 thread, %tid.x;
  mov.u32 blocks, %nctaid.x;
  mad.lo.u32 thread, block, size, thread;
  cvt.u64.u32 i, thread;
  mul.wide.u32 step, blocks, size;
ELEMENT:
  setp.lt.u64 more, i, count;
  @!more ret;
  rem.u64 at, i, period;
  mad.lo.u64 ours, i, width, buffer;
  mad.lo.u64 theirs, at, width, scratch;
  mov.u64 found, 0;
  mov.u64 expected, 0;
  mov.u64 n, width;
BYTE:
  sub.u64 n, n, 1;
  add.u64 at, ours, n;
  ld.global.u8 byte, [at];
  mad.lo.u64 found, found, 256, byte;
  add.u64 at, theirs, n;
  ld.global.u8 byte, [at+8];
  mad.lo.u64 expected, expected, 256, byte;
  setp.ne.u64 more, n, 0;
  @more bra BYTE;
  max.u64 at, found, expected;
  min.u64 n, found, expected;
  sub.u64 at, at, n;
  setp.gt.u64 more, at, tolerance;
  @more red.global.add.u64 [scratch], 1;
  add.u64 i, i, step;
  bra ELEMENT;
})";

class CudaAccelerator final : public Accelerator {
 public:
  explicit CudaAccelerator(CudaDriver cuda) : cuda_(cuda) {}

  Status take_device(int index) override {
    Status status = call(kCuInit, 0);
    if (status) status = call(kCuDeviceGet, &device_, index);
    if (status) status = call(kCuDevicePrimaryCtxRetain, &context_, device_);
    if (status) status = call(kCuCtxSetCurrent, context_);
    if (status) status = call(kCuStreamCreate, &stream_, kCudaStreamNonBlocking);
    return status;
  }

  [[nodiscard]] bool has_failed() const override { return has_failed_; }
  [[nodiscard]] void* stream() const override { return stream_; }

  Status synchronize() override { return call(kCuStreamSynchronize, stream_); }

  Result<bool> is_idle() override {
    const int code = cuda_.library().call(kCuStreamQuery, stream_);
    if (code == kCudaNotReady) return false;
    if (code == 0) return true;
    return cuda_.check("the collective", code).error();
  }

  Result<Work> capture(const Work& work) override {
    drop_capture();
    void* graph = nullptr;
    Status status = call(kCuStreamBeginCapture, stream_, kCudaCaptureThreadLocal);
    if (status) status = work();
    if (status) status = call(kCuStreamEndCapture, stream_, &graph);
    if (status) status = call(kCuGraphInstantiateWithFlags, &launchable_, graph, 0);
    if (!status) return status.error();
    (void)cuda_.call(kCuGraphDestroy, graph);
    return Work([this] { return call(kCuGraphLaunch, launchable_, stream_); });
  }

  void drop_capture() override {
    if (launchable_ != nullptr) (void)cuda_.call(kCuGraphExecDestroy, launchable_);
    launchable_ = nullptr;
  }

  Result<char*> allocate(size_t bytes) override {
    void* buffer = nullptr;
    if (const Status status = call(kCuMemAlloc, &buffer, bytes); !status) return status.error();
    return static_cast<char*>(buffer);
  }

  // The driver's copies to a device may return while their last part is still on the way.
  Status copy_in(char* buffer, const void* host, size_t bytes) override {
    const Status status = call(kCuMemcpyHtoD, buffer, host, bytes);
    return status ? call(kCuCtxSynchronize) : status;
  }

  Status copy_within(char* to, const char* from, size_t bytes) override {
    const Status status = call(kCuMemcpyDtoD, to, from, bytes);
    return status ? call(kCuCtxSynchronize) : status;
  }

  Status copy_out(void* host, const char* buffer, size_t bytes) override {
    return call(kCuMemcpyDtoH, host, buffer, bytes);
  }

  Result<bool> copy_from_peer(char* to, int peer, const char* from, size_t bytes) override {
    int peer_device = 0;
    int is_direct = 0;
    void* peer_context = nullptr;
    Status status = call(kCuDeviceGet, &peer_device, peer);
    if (status) (void)cuda_.call(kCuDeviceCanAccessPeer, &is_direct, device_, peer_device);
    if (is_direct == 0) return false;
    status = call(kCuDevicePrimaryCtxRetain, &peer_context, peer_device);
    if (status) status = call(kCuCtxEnablePeerAccess, peer_context, 0);
    if (status) status = call(kCuMemcpyPeer, to, context_, from, peer_context, bytes);
    if (status) status = call(kCuCtxSynchronize);
    if (!status) return status.error();
    return true;
  }

  Result<std::optional<int64_t>> count_wrong(const char* buffer, size_t bytes, std::string_view period,
                                             size_t width, unsigned tolerance) override {
    const std::string staged = std::string(sizeof(uint64_t), '\0').append(period);
    if (!load_kernel() || !reserve_scratch(staged.size())) return std::optional<int64_t>();
    std::array<uint64_t, 6> values = {reinterpret_cast<uint64_t>(buffer),
                                      bytes / width,
                                      reinterpret_cast<uint64_t>(scratch_),
                                      period.size() / width,
                                      width,
                                      tolerance};
    std::array<void*, 6> parameters{};
    for (size_t i = 0; i < values.size(); ++i) parameters[i] = &values[i];
    void* const default_stream = nullptr;  // The copies wait for it.
    int64_t wrong = 0;
    Status status = call(kCuMemcpyHtoD, scratch_, staged.data(), staged.size());
    if (status) {
      status = call(kCuLaunchKernel, *kernel_, kBlocks, 1, 1, kThreads, 1, 1, 0, default_stream,
                    parameters.data(), nullptr);
    }
    if (status) status = copy_out(&wrong, scratch_, sizeof wrong);
    if (!status) return status.error();
    return std::optional(wrong);
  }

 private:
  template <typename... Parameters>
  Status call(Symbol<int(Parameters...)> function, std::type_identity_t<Parameters>... arguments) {
    Status status = cuda_.call(function, arguments...);
    if (!status) has_failed_ = true;
    return status;
  }

  // False where the driver can't compile it. That is tried once.
  bool load_kernel() {
    if (!kernel_) {
      void* module = nullptr;
      kernel_ = nullptr;
      if (cuda_.call(kCuModuleLoadData, &module, kKernel)) {
        (void)cuda_.call(kCuModuleGetFunction, &*kernel_, module, "count_wrong");
      }
    }
    return *kernel_ != nullptr;
  }

  bool reserve_scratch(size_t bytes) {
    if (bytes <= scratch_bytes_) return true;
    const size_t rounded = std::max(2 * bytes, kMinScratchBytes);
    scratch_ = allocate(rounded).value_or(nullptr);
    scratch_bytes_ = scratch_ != nullptr ? rounded : 0;
    return scratch_ != nullptr;
  }

  CudaDriver cuda_;
  bool has_failed_ = false;
  int device_ = 0;
  void* context_ = nullptr;
  void* stream_ = nullptr;
  void* launchable_ = nullptr;
  std::optional<void*> kernel_;
  char* scratch_ = nullptr;  // The kernel's counter, and then the period.
  size_t scratch_bytes_ = 0;
};

}  // namespace

Result<std::unique_ptr<Accelerator>> open_cuda() {
  const auto cuda = CudaDriver::open();
  if (!cuda) return cuda.error();
  return {std::make_unique<CudaAccelerator>(*cuda)};
}

}  // namespace allclear
