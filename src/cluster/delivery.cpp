#include "cluster/delivery.h"

#include "model/tasks.h"

namespace allclear {
namespace {

constexpr double kDeliverySeconds = 120;

struct Delivery {
  const Payload* module = nullptr;
  Process task;
  bool sent = false;
  std::optional<Result<std::string>> outcome;
};

bool advance(Delivery& delivery, const Bundle& bundle) {
  if (delivery.outcome || !delivery.task->answered()) return delivery.outcome.has_value();
  const auto report = delivery.task->receive<StoreReport>();
  if (report && report->complete) {
    delivery.outcome = report->directory;
  } else if (!report || std::exchange(delivery.sent, true)) {
    delivery.outcome =
        (report ? Error{report->error} : report.error()).within(fmt::format("storing {}", bundle.title));
  } else {
    for (const Payload::File& file : delivery.module->files) delivery.task->write_input(file.content);
  }
  return delivery.outcome.has_value();
}

}  // namespace

std::vector<Result<std::string>> deliver(const Bundle& bundle, Cluster& cluster, const Snapshot& snapshot,
                                         const NodeIds& nodes) {
  std::map<std::string, Result<Payload>> modules;
  auto deliveries = mapped(nodes, [&](NodeId node) {
    const std::string& machine = snapshot.facts(node).system.architecture;
    if (!modules.contains(machine)) modules.emplace(machine, load_bundle(bundle, machine));
    const Result<Payload>& module = modules.at(machine);
    if (!module) return Delivery{.outcome = module.error()};
    if (cluster.node(node).is_local()) return Delivery{.outcome = module->directory};
    Delivery delivery{.module = &*module, .task = start_task(cluster.node(node), "store")};
    delivery.task->send(
        StoreRequest{.bundle = module->cache_name,
                     .files = mapped(module->files, [](const Payload::File& file) {
                       return StoredFile{file.name, static_cast<int64_t>(file.content.size())};
                     })});
    return delivery;
  });
  cluster.wait(
      [&] {
        bool done = true;
        for (Delivery& delivery : deliveries) done &= advance(delivery, bundle);
        return done;
      },
      Deadline::in(kDeliverySeconds));
  return mapped(deliveries, [&](const Delivery& delivery) {
    return delivery.outcome.value_or(Error{fmt::format("{} didn't arrive in time", bundle.title)});
  });
}

}  // namespace allclear
