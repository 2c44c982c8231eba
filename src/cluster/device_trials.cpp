#include "cluster/device_trials.h"

#include "base/lists.h"
#include "model/tasks.h"

namespace allclear {
namespace {

constexpr double kRdmaSeconds = 40;
constexpr double kDeviceSeconds = 240;  // The task keeps deadlines of its own.

// Carries the messages between the two ends of a queue pair.
class QueuePairLink {
 public:
  QueuePairLink(Cluster& cluster, RdmaTrial& trial)
      : trial_(trial),
        sender_(start_task(cluster.node(trial.from.node), "rdma")),
        receiver_(start_task(cluster.node(trial.to.node), "rdma")) {
    sender_->send(RdmaRequest{trial, true});
    receiver_->send(RdmaRequest{trial, false});
  }

  // True once it is over.
  bool advance() {
    if (over_) return true;
    if (trial_.stage <= RdmaStage::connect) {
      if (sender_->answered() && receiver_->answered()) introduce();
    } else if (!written_ && sender_->answered()) {
      receiver_->send(take(*sender_, trial_.from.node));
      written_ = true;
    } else if (written_ && receiver_->answered()) {
      record(take(*receiver_, trial_.to.node).outcome);
    }
    return over_;
  }

  void give_up() {
    if (!over_) trial_.error = "it didn't end in time";
  }

 private:
  RdmaMessage take(RemoteProcess& task, NodeId node) {
    const auto received = task.receive<RdmaMessage>();
    RdmaMessage message = received.value_or({.error = received.error().message});
    if (!message.error.empty() && !std::exchange(over_, true)) {
      trial_.error = message.error;
      trial_.failed_on = node;
    }
    return message;
  }

  void introduce() {
    const RdmaMessage from_sender = take(*sender_, trial_.from.node);
    const RdmaMessage from_receiver = take(*receiver_, trial_.to.node);
    if (over_) return;
    sender_->send(from_receiver);
    if (trial_.stage == RdmaStage::set_up) receiver_->send(from_sender);
    trial_.stage = trial_.stage == RdmaStage::set_up ? RdmaStage::connect : RdmaStage::small_write;
  }

  void record(const RdmaTrial& outcome) {
    if (std::exchange(over_, true)) return;
    trial_.stage = outcome.stage;
    trial_.error = outcome.error;
    trial_.arrived = outcome.arrived;
    trial_.used_mtu = outcome.used_mtu;
    trial_.bytes = outcome.bytes;
    trial_.seconds = outcome.seconds;
    trial_.wrong = outcome.wrong;
  }

  RdmaTrial& trial_;
  Process sender_;
  Process receiver_;
  bool written_ = false;
  bool over_ = false;
};

}  // namespace

void run_rdma_links(Cluster& cluster, std::vector<RdmaTrial>& trials) {
  cluster.set_activity("writing over " + counted(trials.size(), "queue pair"));
  std::deque<QueuePairLink> running;
  for (RdmaTrial& trial : trials) running.emplace_back(cluster, trial);
  cluster.wait(
      [&] {
        bool over = true;
        for (QueuePairLink& link : running) over &= link.advance();
        return over;
      },
      Deadline::in(kRdmaSeconds));
  for (QueuePairLink& link : running) link.give_up();
}

void run_device_trials(Cluster& cluster, std::vector<DeviceTrial>& trials) {
  cluster.set_activity("trying the accelerators of " + counted(trials.size(), "node"));
  const auto tasks = mapped(trials, [&](const DeviceTrial& trial) {
    Process task = start_task(cluster.node(trial.node), "devices");
    task->send(trial);
    return task;
  });
  cluster.wait_for_answers(tasks, kDeviceSeconds);
  for (size_t i = 0; i < trials.size(); ++i) {
    const auto received = tasks[i]->receive<DeviceTrial>();
    DeviceTrial result = received.value_or({.error = received.error().message});
    result.node = trials[i].node;
    result.test = trials[i].test;
    trials[i] = result;
  }
}

}  // namespace allclear
