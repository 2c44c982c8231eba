#include "base/lists.h"
#include "libraries/engines.h"
#include "libraries/profiles.h"

namespace allclear {
namespace {

constexpr const char* kExclusive = "Open MPI refuses an include list together with an exclude list";

// The rails' subnets, if Open MPI finds exactly the rails' ports by them, in the kernel's order.
std::optional<std::string> subnets_for(const Planner& planner, const std::vector<Rail>& rails) {
  Strings subnets;
  for (const Rail& rail : rails) {
    if (rail.is_v6()) return std::nullopt;
    for (const Endpoint& member : rail.members) {
      const Cidr subnet = subnet_of(planner.snapshot, member);
      add_once(subnets, subnet.text());
      if (subnet.prefix == 32 || subnets.size() > kLongestSharedList)
        return std::nullopt;  // /32 matches all.
    }
  }
  const std::string value = join(subnets, ",");
  const bool exact = all(planner.fabric.nodes, [&](NodeId node) {
    const auto taken = select_interfaces(Reader::open_mpi, value, planner.facts(node)).interfaces;
    const auto is_on_a_rail = [&](const Interface* port) {
      return any(rails, [&](const Rail& rail) { return rail.has_port({node, port->name}); });
    };
    return taken.size() >= rails.size() && all(taken, is_on_a_rail) &&
           std::is_sorted(taken.begin(), taken.end());
  });
  // Open MPI warns about each subnet that a node lacks.
  return exact && subnets.size() <= rails.size() ? std::optional(value) : std::nullopt;
}

// In the order of the first node's interfaces.
std::vector<Rail> rails_for_open_mpi(const Planner& planner) {
  std::vector<Rail> rails = rails_that_open_mpi_pairs(planner.fabric.for_bound_sockets);
  const NodeId head = planner.fabric.nodes[0];
  const auto index = [&](const Rail& rail) { return planner.snapshot.interface(rail.on(head)->port).index; };
  std::stable_sort(rails.begin(), rails.end(),
                   [&](const Rail& a, const Rail& b) { return index(a) < index(b); });
  return rails;
}

// Version 4 opens the ports in the order of the list, and pairs them in the kernel's. If those differ, it
// hangs.
Lists ports_in_kernel_order(const Planner& planner, const std::vector<Rail>& rails) {
  Lists lists;
  for (const NodeId node : planner.fabric.nodes) {
    for (const Interface& port : planner.facts(node).interfaces) {
      if (any(rails, [&](const Rail& rail) { return rail.on(node)->port.interface == port.name; }))
        lists[node].push_back(port.name);
    }
  }
  return lists;
}

bool set_by_a_file(const Planner& planner, const char* name) {
  return any(planner.fabric.nodes, [&](NodeId node) {
    const Setting* setting = planner.facts(node).setting(name);
    return setting != nullptr && setting->is_from_file();
  });
}

// Open MPI refuses an include list beside an exclude list, and one from a file can be replaced but not
// removed.
void plan_open_mpi_ranks(Planner& planner) {
  const std::vector<Rail> rails = rails_for_open_mpi(planner);
  const Lists taken = ports_in_kernel_order(planner, rails);
  const std::string where = in_words(rails);
  if (set_by_a_file(planner, "OMPI_MCA_btl_tcp_if_exclude")) {
    Lists others;
    for (const auto& [node, ports] : taken) {
      for (const Interface& port : planner.facts(node).interfaces) {
        if (!port.job_addresses().empty() && !has(ports, port.name)) others[node].push_back(port.name);
      }
    }
    planner.set_lists("OMPI_MCA_btl_tcp_if_exclude", "", others, "all but " + where);
    planner.cancel("OMPI_MCA_btl_tcp_if_include", kExclusive);
    return;
  }
  if (const auto subnets = subnets_for(planner, rails)) {
    planner.set_all("OMPI_MCA_btl_tcp_if_include", *subnets,
                    where + ", by subnet, so that one value fits all nodes");
  } else {
    planner.set_lists("OMPI_MCA_btl_tcp_if_include", "", taken,
                      where + ", by name, as no list of subnets fits all nodes");
  }
  planner.cancel("OMPI_MCA_btl_tcp_if_exclude", kExclusive);
}

void plan_open_mpi_daemons(Planner& planner) {
  if (set_by_a_file(planner, "OMPI_MCA_oob_tcp_if_exclude")) return;
  planner.cancel("OMPI_MCA_oob_tcp_if_exclude", kExclusive);

  // mpirun hands its own value to all daemons, and version 5 crashes on a name that its node lacks.
  auto daemons = subnets_for(planner, {planner.fabric.common[0]});
  const Strings first_ports = union_of(planner.first_port_of_each());
  if (!daemons && first_ports.size() == 1) daemons = first_ports[0];
  for (const Rail& rail : planner.fabric.rails) {
    const bool spare = rail.network == Network::management && rail.state != RailState::failing;
    if (!daemons && spare && planner.fabric.spans(rail) && !rail.is_v6())
      daemons = subnets_for(planner, {rail});
  }
  if (daemons) {
    planner.set_all("OMPI_MCA_oob_tcp_if_include", *daemons, "where Open MPI's daemons reach each other");
  } else {
    planner.cancel("OMPI_MCA_oob_tcp_if_include",
                   "no one value fits all nodes, and the daemons try every port by default");
  }
}

void plan_open_mpi(Planner& planner) {
  // It is seldom built with IPv6, so it is left on any IPv4 network that there is.
  const bool has_ipv4 = any(planner.fabric.rails,
                            [&](const Rail& rail) { return !rail.is_v6() && planner.fabric.spans(rail); });
  if (planner.fabric.common[0].is_v6() && has_ipv4) return;
  plan_open_mpi_ranks(planner);
  plan_open_mpi_daemons(planner);
}

bool mpi_can_run_on(const Snapshot& snapshot, const NodeIds& nodes, NodeId node) {
  return mpi_is_uniform(snapshot, {nodes[0], node});
}

// Open MPI spins, and would starve the other ranks of a machine with few cores. Yielding would show in a
// sweep.
std::vector<Variable> mpi_variables(const EngineRun& run) {
  const bool crowded = run.ranks > static_cast<size_t>(run.head.system.cpus.value_or(1));
  if (run.is_sweep && !crowded) return {};
  return {{"OMPI_MCA_mpi_yield_when_idle", "1"}};
}

std::string mpi_lacks(const Case& row) {
  return missing_reduction(row, {DataType::half, DataType::bfloat16}, Reduction::min);
}

}  // namespace

LibraryProfile open_mpi_profile() {
  return {
      .plan = plan_open_mpi,
      .choices = {{{"OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_btl_tcp_if_exclude"}, Reader::open_mpi, true},
                  {{"OMPI_MCA_oob_tcp_if_include"}, Reader::open_mpi, false}},
      .engine = EngineProfile{.engine = Engine::mpi,
                              .hardware = Hardware::host,
                              .can_run_on = mpi_can_run_on,
                              .limit_seconds = kHostEngineSeconds,
                              .ample_bytes = bytes_for_hosts,
                              .trial_variables = mpi_variables,
                              .lacks = mpi_lacks,
                              .stopped_by = {"shm-too-small", "disk-full"}}};
}

}  // namespace allclear
