#include "base/units.h"
#include "libraries/ceiling.h"
#include "rules/changes.h"
#include "topology/slow_links.h"

namespace allclear {
namespace {

// A library on the host shares its CPUs with whatever else runs there.
constexpr double kSlowShareOnHosts = 0.5;

struct PortSpeed {
  double bits_per_second = 0;
  bool limited_by_cpu = false;  // Then the port can do more, and nobody knows how much.
};

// The best that each port has sent or received. A slow port slows a neighbour's stream too, but only one of
// that neighbour's two.
std::map<Port, PortSpeed> best_speeds(const Snapshot& snapshot, bool rdma) {
  std::map<Port, PortSpeed> speeds;
  const auto record = [&](const Port& port, PortSpeed speed) {
    if (speed.bits_per_second > speeds[port].bits_per_second) speeds[port] = speed;
  };
  if (rdma) {
    for (const RdmaTrial& trial : snapshot.rdma_links) {
      if (!trial.passed() || trial.stream_seconds <= 0 || trial.path_mtu != 0) continue;
      // A software device has no ceiling, and is as fast as its CPU.
      const PortSpeed speed{trial.bits_per_second(), !rdma_ceiling(snapshot, trial)};
      for (const RdmaEnd& end : {trial.from, trial.to}) record({end.node, end.device}, speed);
    }
    return speeds;
  }
  for (const LinkTrial& link : snapshot.links) {
    const bool is_full_stream =
        link.stream_seconds > 0 && link.packet_bytes == 0 && link.purpose() != LinkPurpose::gauge;
    if (!link.passed() || !is_full_stream) continue;
    const PortSpeed speed{link.bits_per_second(), limited_by_processor(link)};
    for (const Port& port : {link.from.port, link.to.port}) record(port, speed);
  }
  return speeds;
}

// Returns the nodes where a CPU hid whether a port has become slower.
NodeIds add_port_speeds(const Snapshot& before, const Snapshot& after, const std::vector<SameNode>& nodes,
                        bool rdma, std::vector<Change>& changes) {
  const auto old_speeds = best_speeds(before, rdma);
  const auto new_speeds = best_speeds(after, rdma);
  NodeIds undecided;
  for (const SameNode& node : nodes) {
    for (auto entry = new_speeds.lower_bound({node.after, ""});
         entry != new_speeds.end() && entry->first.node == node.after; ++entry) {
      const auto& [port, now] = *entry;
      const auto old = old_speeds.find({node.before, port.interface});
      if (old == old_speeds.end()) continue;
      const PortSpeed& then = old->second;
      const bool slower = now.bits_per_second < kSlowShare * then.bits_per_second;
      const bool faster = then.bits_per_second < kSlowShare * now.bits_per_second;
      if (slower && now.limited_by_cpu) {
        undecided.push_back(node.after);
      } else if (slower || (faster && !then.limited_by_cpu)) {
        changes.push_back({after.name(node.after),
                           fmt::format("{} speed of {}", rdma ? "RDMA" : "TCP", port.interface),
                           format_bit_rate(then.bits_per_second), format_bit_rate(now.bits_per_second),
                           slower ? Loss::hardware : Loss::none});
      }
    }
  }
  return undecided;
}

std::string path_in_words(const Measurement& measured) {
  return measured.transport + (measured.network == Network::management ? " on the management network" : "");
}

bool took_a_slower_path(const Measurement& then, const Measurement& now) {
  const bool left_the_fabric = then.network == Network::fabric && now.network == Network::management;
  const bool fell_back_to_tcp =
      now.transport == "tcp" && then.transport != "tcp" && then.transport != "unknown";
  return left_the_fabric || fell_back_to_tcp;
}

void add_collective(const Situation& after, const Measurement& then, const Measurement& now,
                    std::vector<Change>& changes, std::vector<NotChecked>& not_compared) {
  const std::string name = name_of(now.engine) + " " + name_of(now.collective);
  if (path_in_words(then) != path_in_words(now)) {
    changes.push_back({"", "path of " + name, path_in_words(then), path_in_words(now),
                       took_a_slower_path(then, now) ? Loss::hardware : Loss::none});
  }
  const bool on_hosts = now.engine == Engine::mpi || now.engine == Engine::gloo;
  const double share = on_hosts ? kSlowShareOnHosts : kSlowShare;
  const bool slower = now.bus_bandwidth() < share * then.bus_bandwidth();
  const bool faster = then.bus_bandwidth() < share * now.bus_bandwidth();
  if (!slower && !faster) return;
  const bool is_bound_by_wires = find_ceiling(after.snapshot, after.fabric, now).gigabytes.has_value();
  if (then.bytes != now.bytes || (on_hosts && !is_bound_by_wires)) {
    const char* why = then.bytes != now.bytes ? "ran at another size" : "was limited by the CPUs";
    if (slower) not_compared.push_back({"baseline", fmt::format("{} is slower, but {}", name, why)});
    return;
  }
  changes.push_back({"", "bus bandwidth of " + name, format_figure(then.bus_bandwidth()) + " GB/s",
                     format_figure(now.bus_bandwidth()) + " GB/s", slower ? Loss::hardware : Loss::none});
}

}  // namespace

std::vector<Change> speed_changes(const Situation& before, const Situation& after,
                                  const std::vector<SameNode>& nodes, std::vector<NotChecked>& not_compared) {
  std::vector<Change> changes;
  NodeIds undecided = add_port_speeds(before.snapshot, after.snapshot, nodes, false, changes);
  append(undecided, add_port_speeds(before.snapshot, after.snapshot, nodes, true, changes));
  if (!undecided.empty()) {
    not_compared.push_back({"baseline", fmt::format("a link of {} is slower, but a CPU was its limit",
                                                    after.names(distinct(undecided)))});
  }
  if (nodes.size() != before.fabric.nodes.size() || nodes.size() != after.fabric.nodes.size()) {
    not_compared.push_back({"baseline", "collectives are compared only on the same set of nodes"});
    return changes;
  }
  for (const Measurement& now : after.measurements) {
    const Measurement* then = first(before.measurements, [&](const Measurement& each) {
      return each.engine == now.engine && each.collective == now.collective && each.ranks == now.ranks;
    });
    if (then != nullptr && now.ranks > 1) add_collective(after, *then, now, changes, not_compared);
  }
  return changes;
}

}  // namespace allclear
