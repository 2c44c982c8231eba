#include "node/trials/queue_pair.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>

#include <span>

#include "base/bytes.h"
#include "model/tasks.h"
#include "node/survey/verbs.h"

namespace allclear {
namespace {

constexpr int kDepth = 8;
constexpr size_t kSmallWords = 8;
// 4 us * 2^16 for each of 6 retries, about 2 s. Soft-RoCE takes 7 retries as "for ever".
constexpr uint8_t kAckTimeout = 16;
constexpr uint8_t kRetries = 6;
constexpr double kCompletionSeconds = 10;

// What one end must know of the other.
struct Address {
  ibv_gid gid;
  uint64_t buffer;
  uint32_t key;
  uint32_t queue_pair;
  uint32_t mtu;
  uint32_t lid;
};

uint64_t pattern(size_t position) { return (position + 1) * 0x9E3779B97F4A7C15ULL; }

class QueuePair {
 public:
  QueuePair(VerbsLibrary verbs, const RdmaRequest& request)
      : verbs_(std::move(verbs)), trial_(request.trial), end_(request.sends ? trial_.from : trial_.to) {}

  Result<Address> set_up() {
    const auto device = verbs_.open_device(end_.device);
    if (!device) return device.error();
    ibv_port_attr port{};
    Address own{};
    Status status = verbs_.call(kIbvQueryPort, *device, port_number(), &port);
    if (status)
      status = verbs_.call(kIbvQueryGid, *device, port_number(), end_.gid_index.value_or(0), &own.gid);
    if (status) status = create(*device);
    if (!status) return status.error();
    mtu_ = port.active_mtu;
    // Virtual functions on InfiniBand may demand the header that RoCE always has.
    is_global_ = end_.gid_index || (port.flags & IBV_QPF_GRH_REQUIRED) != 0;
    return Address{own.gid, reinterpret_cast<uint64_t>(buffer_.data()), region_->rkey, pair_->qp_num, mtu_,
                   port.lid};
  }

  Status connect(const Address& peer) {
    peer_ = peer;
    mtu_ = std::min(mtu_, static_cast<ibv_mtu>(peer.mtu));
    while (trial_.path_mtu > 0 && mtu_ > IBV_MTU_256 && mtu_bytes() > trial_.path_mtu)
      mtu_ = static_cast<ibv_mtu>(mtu_ - 1);
    ibv_qp_attr receiving{.qp_state = IBV_QPS_RTR,
                          .path_mtu = mtu_,
                          .dest_qp_num = peer.queue_pair,
                          .max_dest_rd_atomic = 1,
                          .min_rnr_timer = 12};
    receiving.ah_attr = {.dlid = static_cast<uint16_t>(peer.lid),
                         .sl = static_cast<uint8_t>(trial_.path.service_level),
                         .port_num = port_number()};
    if (is_global_) {
      receiving.ah_attr.is_global = 1;
      receiving.ah_attr.grh = {.dgid = peer.gid,
                               .sgid_index = static_cast<uint8_t>(end_.gid_index.value_or(0)),
                               .hop_limit = 64,
                               .traffic_class = static_cast<uint8_t>(trial_.path.traffic_class)};
    }
    Status status = modify(receiving, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                          IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    if (!status) return status;
    return modify(
        {.qp_state = IBV_QPS_RTS,
         .max_rd_atomic = 1,
         .timeout = kAckTimeout,
         .retry_cnt = kRetries,
         .rnr_retry = kRetries},
        IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
  }

  // A small write first, because one that fits any MTU tells a blocked path from a narrow one.
  RdmaTrial send() {
    RdmaTrial outcome{.stage = RdmaStage::small_write, .used_mtu = mtu_bytes()};
    for (size_t i = 0; i < buffer_.size(); ++i) buffer_[i] = pattern(i);
    Status status = post(kSmallWords);
    if (status) status = complete();
    if (status) {
      outcome.stage = RdmaStage::large_write;
      status = stream(outcome);
    }
    if (status) outcome.stage = RdmaStage::done;
    outcome.error = status ? "" : status.error().message;
    return outcome;
  }

  [[nodiscard]] RdmaTrial verify(RdmaTrial outcome) const {
    outcome.arrived = buffer_[0] == pattern(0);
    for (size_t i = 0; outcome.error.empty() && i < buffer_.size(); ++i)
      outcome.wrong += buffer_[i] != pattern(i) ? 1 : 0;
    return outcome;
  }

 private:
  [[nodiscard]] uint8_t port_number() const { return static_cast<uint8_t>(end_.port); }
  [[nodiscard]] int mtu_bytes() const { return 128 << mtu_; }

  Status modify(ibv_qp_attr attributes, int mask) const {
    return verbs_.call(kIbvModifyQp, pair_, &attributes, mask | IBV_QP_STATE);
  }

  Status create(ibv_context* device) {
    const auto bytes = static_cast<size_t>(trial_.buffer_bytes);
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return system_error("allocating the buffer");
    buffer_ = {static_cast<uint64_t*>(memory), bytes / sizeof(uint64_t)};
    const auto domain = verbs_.make(kIbvAllocPd, device);
    if (!domain) return domain.error();
    const auto region =
        verbs_.make(kIbvRegMr, *domain, memory, bytes, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
    if (!region) return region.error();
    const auto completions = verbs_.make(kIbvCreateCq, device, 2 * kDepth, nullptr, nullptr, 0);
    if (!completions) return completions.error();
    ibv_qp_init_attr shape{.send_cq = *completions,
                           .recv_cq = *completions,
                           .cap = {kDepth, 1, 1, 1, 0},
                           .qp_type = IBV_QPT_RC,
                           .sq_sig_all = 1};
    const auto pair = verbs_.make(kIbvCreateQp, *domain, &shape);
    if (!pair) return pair.error();
    region_ = *region;
    pair_ = *pair;
    return modify({.qp_state = IBV_QPS_INIT,
                   .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
                   .pkey_index = static_cast<uint16_t>(trial_.path.partition_index),
                   .port_num = port_number()},
                  IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
  }

  Status post(size_t count) {
    ibv_sge piece{reinterpret_cast<uint64_t>(buffer_.data()), static_cast<uint32_t>(count * sizeof(uint64_t)),
                  region_->lkey};
    ibv_send_wr work{.sg_list = &piece, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE};
    work.wr.rdma.remote_addr = peer_.buffer;
    work.wr.rdma.rkey = peer_.key;
    ibv_send_wr* refused = nullptr;
    errno = ibv_post_send(pair_, &work, &refused);
    return errno == 0 ? Status(Done{}) : system_error("ibv_post_send");
  }

  Status complete() {
    ibv_wc completion{};
    int count = 0;
    for (const Deadline end = Deadline::in(kCompletionSeconds);
         (count = ibv_poll_cq(pair_->send_cq, 1, &completion)) == 0; sched_yield()) {
      if (end.passed()) return Error{fmt::format("a write didn't complete within {} s", kCompletionSeconds)};
    }
    if (count > 0 && completion.status == IBV_WC_SUCCESS) return Done{};
    const auto text = verbs_.make(kIbvWcStatusStr, completion.status);
    return Error{fmt::format("a write failed: {} ({})", text.value_or("unknown"),
                             static_cast<int>(completion.status))};
  }

  // The queue deepens only as writes complete, so that a slow device isn't given seconds of work at once.
  Status stream(RdmaTrial& outcome) {
    const double start = now();
    Status status = post(buffer_.size());
    for (int under_way = 1; status && under_way > 0;) {
      status = complete();
      --under_way;
      outcome.bytes += static_cast<int64_t>(buffer_.size_bytes());
      outcome.seconds = now() - start;
      for (int more = 0; status && more < 2 && under_way < kDepth && outcome.seconds < trial_.stream_seconds;
           ++more, ++under_way) {
        status = post(buffer_.size());
      }
    }
    return status;
  }

  VerbsLibrary verbs_;
  const RdmaTrial& trial_;
  const RdmaEnd& end_;
  std::span<uint64_t> buffer_;
  ibv_mr* region_ = nullptr;
  ibv_qp* pair_ = nullptr;
  ibv_mtu mtu_ = IBV_MTU_256;
  bool is_global_ = false;
  Address peer_{};
};

}  // namespace

Status run_rdma_task(Control& control) {
  const auto request = control.receive<RdmaRequest>();
  if (!request) return request.error();
  const auto exchange = [&](const RdmaMessage& message) -> Result<RdmaMessage> {
    const Status sent = control.send(message);
    return sent ? control.receive<RdmaMessage>() : sent.error();
  };
  const auto verbs = VerbsLibrary::open();
  if (!verbs) return control.send(RdmaMessage{.error = verbs.error().message});
  QueuePair pair(*verbs, *request);
  const auto own = pair.set_up();
  if (!own) return control.send(RdmaMessage{.error = own.error().message});
  const auto peer = exchange({.address = to_hex(to_raw(*own))});
  if (!peer) return peer.error();
  const Status connected = pair.connect(from_raw<Address>(from_hex(peer->address).value_or("")));
  const auto go = exchange({.error = connected ? "" : connected.error().message});
  if (!go) return go.error();
  return control.send(RdmaMessage{.outcome = request->sends ? pair.send() : pair.verify(go->outcome)});
}

}  // namespace allclear
