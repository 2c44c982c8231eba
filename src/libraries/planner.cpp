#include "libraries/planner.h"

#include <set>

#include "base/lists.h"
#include "libraries/engines.h"

namespace allclear {
namespace {

// The union of the lists on every node, if no node has anything else by one of those names that would be
// taken.
template <typename WouldTake>
Lists shared_if_harmless(Lists lists, WouldTake would_take) {
  const Strings names = union_of(lists);
  const bool harmless = names.size() <= kLongestSharedList && all(lists, [&](const auto& entry) {
                          return all(names, [&](const std::string& name) {
                            return has(entry.second, name) || !would_take(entry.first, name);
                          });
                        });
  if (!harmless) return lists;
  for (auto& entry : lists) entry.second = names;
  return lists;
}

}  // namespace

Strings union_of(const Lists& lists) {
  Strings names;
  for (const auto& entry : lists) {
    for (const std::string& name : entry.second) add_once(names, name);
    if (names.size() > kLongestSharedList) break;
  }
  return names;
}

Planner::Planner(const Snapshot& observed, const Fabric& surveyed)
    : snapshot(observed), fabric(surveyed), rdma(surveyed.rdma.chosen) {
  for (const NodeId node : fabric.nodes) {
    plan[node].address = fabric.common.empty() ? IpAddress::loopback() : fabric.common[0].on(node)->address;
    for (const Rail& rail : fabric.common) add_once(ports[node], rail.on(node)->port.interface);
  }
  if (!fabric.common.empty()) where = in_words(fabric.common);
}

std::string in_words(const std::vector<Rail>& rails) {
  return rails[0].network == Network::fabric
             ? "the fabric ports that reach all nodes"
             : "the management port, as no fabric rail that it can use reaches all nodes";
}

bool Planner::has_untried_rdma() const {
  std::set<const RdmaPort*> judged;
  for (const RdmaRail& rail : fabric.rdma.rails) {
    for (const RdmaMember& member : rail.members) judged.insert(member.port);
  }
  // One node without it is enough to rule RDMA out for all.
  return all(fabric.nodes, [&](NodeId node) {
    return any(facts(node).rdma, [&](const RdmaPort& port) {
      const bool has_address =
          port.link_layer != "Ethernet" || any(port.interfaces, [&](const std::string& name) {
            const Interface* interface = facts(node).interface(name);
            return interface != nullptr && !interface->job_addresses().empty();
          });
      return port.active() && has_address && can_open(facts(node), port) && !judged.contains(&port);
    });
  });
}

Lists Planner::first_port_of_each() const {
  Lists lists = ports;
  for (auto& entry : lists) entry.second.resize(1);
  return lists;
}

// Before 2.28, NCCL takes a port that has an address even if it has no carrier.
Lists Planner::shared_ports(const Lists& lists) const {
  return shared_if_harmless(lists, [&](NodeId node, const std::string& name) {
    const Interface* port = facts(node).interface(name);
    return port != nullptr && !port->addresses.empty();
  });
}

Lists Planner::rdma_lists(bool always_with_port) const {
  Lists lists;
  for (const auto& [node, devices] : rdma) {
    for (const RdmaMember& member : devices) {
      const RdmaPort* port = member.port;
      const bool has_sibling = any(facts(node).rdma, [&](const RdmaPort& other) {
        return other.device == port->device && other.port != port->port;
      });
      lists[node].push_back(port->device +
                            (always_with_port || has_sibling ? fmt::format(":{}", port->port) : ""));
    }
  }
  return shared_if_harmless(lists, [&](NodeId node, const std::string& name) {
    return any(facts(node).rdma, [&](const RdmaPort& port) {
      return port.active() && port.device == name.substr(0, name.find(':'));
    });
  });
}

void Planner::set_lists(const char* name, const char* prefix, const Lists& lists, const std::string& reason) {
  for (const auto& [node, list] : lists)
    plan[node].settings.push_back({name, prefix + join(list, ","), reason});
}

void Planner::set_all(const char* name, const std::string& value, const std::string& reason) {
  for (auto& entry : plan) entry.second.settings.push_back({name, value, reason});
}

void Planner::cancel(const char* name, const char* reason) {
  for (auto& [node, own] : plan) {
    const Setting* setting = facts(node).setting(name);
    if (setting == nullptr) continue;
    own.settings.push_back({name, setting->cancellation().value, reason});
  }
}

}  // namespace allclear
