#include "base/lists.h"
#include "fabric/engines.h"
#include "fabric/interface_lists.h"
#include "fabric/planner.h"

namespace allclear {
namespace {

constexpr const char* kExclusive = "Open MPI refuses an include list together with an exclude list";

// The rails' subnets, if Open MPI finds exactly the rails' ports by them.
std::optional<std::string> subnets_for(const Planner& planner, const std::vector<Rail>& rails) {
  Strings subnets;
  for (const Rail& rail : rails) {
    for (const Endpoint& member : rail.members) {
      const Cidr subnet = subnet_of(planner.snapshot, member);
      add_once(subnets, subnet.text());
      if (subnet.prefix == 32 || subnets.size() > kLongestSharedList)
        return std::nullopt;  // /32 matches all.
    }
  }
  const std::string value = join(subnets, ",");
  const bool exact = all(planner.fabric.nodes, [&](NodeId node) {
    return all(select_interfaces(Reader::open_mpi, value, planner.facts(node)).interfaces,
               [&](const Interface* port) {
                 return any(rails,
                            [&](const Rail& rail) { return rail.on(node)->port.interface == port->name; });
               });
  });
  // Open MPI warns about each subnet that a node lacks.
  return exact && subnets.size() <= rails.size() ? std::optional(value) : std::nullopt;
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
  // Given several ports in subnets that its peers lack, version 4 pairs them differently at each end, and
  // hangs.
  const bool routed = planner.fabric.common[0].routed;
  const Lists taken = routed ? planner.first_port_of_each() : planner.ports;
  if (set_by_a_file(planner, "OMPI_MCA_btl_tcp_if_exclude")) {
    Lists others;
    for (const auto& [node, ports] : taken) {
      for (const Interface& port : planner.facts(node).interfaces) {
        if (port.ipv4() && !has(ports, port.name)) others[node].push_back(port.name);
      }
    }
    planner.set_lists("OMPI_MCA_btl_tcp_if_exclude", "", others, "all but " + planner.where);
    return planner.cancel("OMPI_MCA_btl_tcp_if_include", kExclusive);
  }
  if (const auto subnets = routed ? std::nullopt : subnets_for(planner, planner.fabric.common)) {
    planner.set_all("OMPI_MCA_btl_tcp_if_include", *subnets,
                    planner.where + ", by subnet, so that one value fits all nodes");
  } else {
    planner.set_lists("OMPI_MCA_btl_tcp_if_include", "", taken,
                      planner.where + ", by name, as no subnet singles them out");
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

// UCX can't route by subnet, so on a mesh it stays on the common network.
void plan_ucx(Planner& planner) {
  // A list of interfaces means TCP.
  if (planner.rdma.empty() && planner.has_untried_rdma()) return;
  if (planner.rdma.empty() || planner.fabric.rdma.mesh) {
    const Lists shared = planner.shared_ports(planner.ports);
    planner.set_lists("UCX_NET_DEVICES", "", shared, planner.where);
    if (shared != planner.ports)
      planner.set_all("UCX_WARN_INVALID_CONFIG", "n", "that list also names the other nodes' ports");
  } else {
    planner.set_lists("UCX_NET_DEVICES", "", planner.rdma_lists(true),
                      "the RDMA devices of the working rails; an interface name would mean TCP");
  }
}

}  // namespace

void plan_mpi(Planner& planner) {
  if (!planner.fabric.common[0].is_v6()) {
    plan_open_mpi_ranks(planner);
    plan_open_mpi_daemons(planner);
  }
  plan_ucx(planner);
  // MPICH's ch3 gets nothing: Hydra gives it the address that the node is launched by, and it aborts on a
  // second.
  planner.set_lists("FI_TCP_IFACE", "", planner.first_port_of_each(),
                    "libfabric's TCP, as under Intel MPI or MPICH, takes one port");
}

}  // namespace allclear
