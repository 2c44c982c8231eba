#include "libraries/plan.h"

#include "base/lists.h"
#include "libraries/profiles.h"

namespace allclear {

const PlannedSetting* NodePlan::find(std::string_view name) const {
  return first(settings, [&](const PlannedSetting& setting) { return setting.name == name; });
}

std::vector<PlannedSetting> NodePlan::those(bool shared) const {
  return filtered(settings, [&](const PlannedSetting& setting) { return setting.shared == shared; });
}

std::vector<Variable> NodePlan::changes() const {
  return mapped(settings, [](const PlannedSetting& setting) {
    return Variable{setting.name, setting.value};
  });
}

Plan make_plan(const Snapshot& snapshot, const Fabric& fabric) {
  Planner planner(snapshot, fabric);
  if (!fabric.common.empty()) {
    for (const LibraryProfile& library : all_libraries()) library.plan(planner);
  }
  for (const Variable& tuned : snapshot.request.tuned) {
    if (!is_variable_name(tuned.name)) continue;
    for (auto& entry : planner.plan) {
      std::erase_if(entry.second.settings,
                    [&](const PlannedSetting& setting) { return setting.name == tuned.name; });
      entry.second.settings.push_back({tuned.name, tuned.value, "found by allclear bench --tune"});
    }
  }
  std::map<std::pair<std::string, std::optional<std::string>>, size_t> uses;
  for (const auto& entry : planner.plan) {
    for (const PlannedSetting& setting : entry.second.settings) ++uses[{setting.name, setting.value}];
  }
  for (auto& entry : planner.plan) {
    for (PlannedSetting& setting : entry.second.settings)
      setting.shared = uses[{setting.name, setting.value}] == planner.plan.size();
  }
  return planner.plan;
}

IpAddress launch_address(const Fabric& fabric, const Plan& plan, NodeId node) {
  if (!plan.at(node).address.is_v6()) return plan.at(node).address;
  const Rail* rail = first(fabric.rails, [&](const Rail& each) {
    return !each.is_v6() && fabric.spans(each) && each.state != RailState::failing;
  });
  if (rail != nullptr) return rail->on(node)->address;
  if (node == fabric.nodes[0]) return IpAddress::loopback();
  // From the range that is reserved for benchmarks, so that it is nobody's.
  return *IpAddress::parse(fmt::format("198.18.{}.{}", node / 256 % 256, node % 256));
}

Strings plan_notices(const Snapshot& snapshot, const Fabric& fabric) {
  Strings notices = snapshot.request.tuning_notices;
  if (fabric.layout == Layout::management && !fabric.uses_rdma())
    notices.emplace_back(
        "falling back to the management network, as no fabric reaches all nodes; allclear check says why");
  if (fabric.layout == Layout::shared && !fabric.serves_all_libraries())
    notices.emplace_back(
        "falling back to the management network for the libraries that can't use this fabric; allclear check "
        "says which");
  if (fabric.layout == Layout::mesh && !fabric.common.empty())
    notices.push_back(
        fmt::format("falling back to the management network for {}, as no one fabric subnet reaches all "
                    "nodes; allclear fix adds the routes",
                    fabric.uses_rdma() ? "all but NCCL's data" : "TCP"));
  return notices;
}

std::vector<Lane> plan_lanes(const Snapshot& snapshot, const Fabric& fabric, NodeId node) {
  if (fabric.layout == Layout::single) return {Lane{{IpAddress::loopback()}}};
  if (fabric.layout != Layout::mesh) {
    return mapped(fabric.for_addresses, [&](const Rail& rail) { return Lane{{rail.on(node)->address}}; });
  }
  std::map<std::pair<NodeId, NodeId>, std::vector<const Rail*>> between;
  size_t count = 1;
  for (const Rail& rail : fabric.chosen) {
    for (const Endpoint& a : rail.members) {
      for (const Endpoint& b : rail.members) {
        if (a.port.node == b.port.node) continue;
        auto& rails = between[{a.port.node, b.port.node}];
        rails.push_back(&rail);
        count = std::max(count, rails.size());
      }
    }
  }
  std::vector<Lane> lanes(count, Lane{std::vector<IpAddress>(snapshot.nodes.size(), IpAddress::loopback())});
  for (const NodeId peer : fabric.nodes) {
    const auto& rails = between[{node, peer}];
    for (size_t lane = 0; lane < count && !rails.empty(); ++lane) {
      lanes[lane].toward[peer] = rails[lane % rails.size()]->on(node)->address;
    }
  }
  return lanes;
}

}  // namespace allclear
