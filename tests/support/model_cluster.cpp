#include "support/model_cluster.h"

#include "base/deadline.h"
#include "base/lists.h"
#include "support/model_libraries.h"

namespace allclear {
namespace {

constexpr int kMaxSteps = 200;

// The word after `key`, or "".
std::string word_after(const Strings& command, const std::string& key) {
  const auto found = std::find(command.begin(), command.end(), key);
  return found != command.end() && found + 1 != command.end() ? *(found + 1) : "";
}

void change_address(Facts& facts, Interface& port, bool add, const Cidr& address) {
  if (add) {
    // IPv4 comes before IPv6.
    const auto place = std::find_if(port.addresses.begin(), port.addresses.end(),
                                    [](const Cidr& each) { return each.ip.is_v6(); });
    port.addresses.insert(place, address);
    facts.routes.push_back({address.subnet(), std::nullopt, port.name});
    return;
  }
  std::erase(port.addresses, address);
  std::erase_if(facts.routes, [&](const Route& route) {
    return route.interface == port.name && route.destination == address.subnet();
  });
}

void run_command(Facts& facts, const RepairStep& step) {
  const Strings command = words(step.command);
  Interface& port = *first(facts.interfaces, [&](const Interface& each) { return each.name == step.port; });
  const int64_t table = parse_integer(word_after(command, "table")).value_or(kMainTable);
  if (command[0] == "sysctl") {
    if (contains(step.command, "arp_ignore")) port.arp_ignore = 1;
  } else if (command[0] != "ip") {
    return;
  } else if (command[1] == "address") {
    change_address(facts, port, command[2] == "add", *Cidr::parse(command[3]));
  } else if (command[1] == "route") {
    const auto destination = Cidr::parse(contains(command[3], "/") ? command[3] : command[3] + "/32");
    (table == kMainTable ? facts.routes : facts.policy_routes)
        .push_back({*destination, IpAddress::parse(word_after(command, "via")), port.name, 0, table});
  } else if (command[1] == "rule") {
    facts.routing_rules.push_back({.from = Cidr::parse(word_after(command, "from")), .table = table});
  } else if (const auto mtu = parse_integer(word_after(command, "mtu"))) {
    port.mtu = static_cast<int>(*mtu);
  } else {
    port.up = true;
  }
}

}  // namespace

ModelCluster::ModelCluster(size_t nodes) {
  for (NodeId node = 0; node < nodes; ++node) {
    const std::string name = fmt::format("node{}", node + 1);
    snapshot.nodes.push_back(
        {.host = {.name = name}, .facts = Facts{.identity = {.host_name = name, .boot_id = name}}});
    plug(node, "eno1", "management", fmt::format("10.0.{}.{}/16", node / 200, node % 200 + 1));
    facts(node).routes.push_back({*Cidr::parse("0.0.0.0/0"), IpAddress::parse("10.0.255.254"), "eno1"});
  }
}

Interface& ModelCluster::plug(NodeId node, const std::string& name, const std::string& wire,
                              const std::string& address) {
  std::vector<Interface>& ports = facts(node).interfaces;
  const std::string serial = fmt::format("{:x}:{:x}", node + 1, ports.size() + 1);
  Interface port{.name = name,
                 .index = static_cast<int>(ports.size()) + 1,
                 .mac = serial,
                 .up = true,
                 .carrier = true,
                 .mtu = 1500};
  if (const auto parsed = Cidr::parse(address)) {
    port.addresses.push_back(*parsed);
    facts(node).routes.push_back({parsed->subnet(), std::nullopt, name});
  }
  port.addresses.push_back(*Cidr::parse("fe80::" + serial + "/64"));
  network.wires[{node, name}] = wire;
  return ports.emplace_back(port);
}

void ModelCluster::plug_all(const std::string& name, int subnet) {
  const size_t count = snapshot.nodes.size();
  for (NodeId node = 0; node < count; ++node) {
    plug(node, name, name,
         count < 200 ? fmt::format("192.168.{}.{}/24", subnet, node + 1)
                     : fmt::format("10.{}.{}.{}/16", subnet, node / 200, node % 200 + 1));
  }
}

void ModelCluster::route(NodeId node, const std::string& name, int subnet, int64_t table) {
  const auto address = [&](size_t host) {
    return fmt::format("172.{}.{}.{}", subnet, node / 100, node % 100 * 2 + host);
  };
  const std::string wire = fmt::format("{} of {}", subnet, node);
  const IpAddress gateway = *IpAddress::parse(address(0));
  plug(node, name, wire, address(1) + "/31");
  network.routers[std::to_string(subnet)][wire] = gateway;
  const Route route{*Cidr::parse(fmt::format("172.{}.0.0/16", subnet)), gateway, name, 0, table};
  if (table == kMainTable) {
    facts(node).routes.push_back(route);
    return;
  }
  facts(node).policy_routes.push_back(route);
  facts(node).routing_rules.push_back({table, Cidr::parse(address(1) + "/32"), "", table});
}

void ModelCluster::route_all(const std::string& name, int subnet, int64_t table) {
  for (NodeId node = 0; node < snapshot.nodes.size(); ++node) route(node, name, subnet, table);
}

void ModelCluster::add_rdma(NodeId node, const std::string& interface, const std::string& device) {
  const Gid gid{.index = 3, .address = facts(node).interface(interface)->ipv4()->ip, .type = "RoCE v2"};
  facts(node).rdma.push_back({.device = device,
                              .state = "ACTIVE",
                              .link_layer = "Ethernet",
                              .interfaces = {interface},
                              .gids = {gid}});
  if (!facts(node).verbs) facts(node).verbs.emplace();
  facts(node).verbs->opened.push_back(device);
}

void ModelCluster::add_gpus(size_t count) {
  for (Node& node : snapshot.nodes) {
    node.facts->gpus = {.driver_installed = true,
                        .devices = {count, Gpu{.name = "GB10", .processes = std::vector<GpuProcess>{}}}};
    node.facts->libraries.push_back({.name = "nccl", .path = "/lib/libnccl.so.2", .version = "2.28.9"});
  }
}

void ModelCluster::add_open_mpi() {
  for (Node& node : snapshot.nodes) node.facts->mpi = Mpi{.launcher = "/bin/mpirun", .version = "4.1.4"};
}

void ModelCluster::export_everywhere(const std::string& name, const std::string& value) {
  for (Node& node : snapshot.nodes) node.facts->settings.push_back({name, value, kFromController});
}

void ModelCluster::run(ProbeRound& round) const {
  for (Probe& probe : round.probes) {
    const Delivery packet = network.send_on(snapshot.nodes, {probe.from, {}}, probe.to.node, probe.address);
    if (!packet.arrival) continue;
    probe.answered_by = snapshot.interface(*packet.arrival).mac;
    if (!packet.filtered) probe.arrived_on = packet.arrival->interface;
  }
  for (RouteLookup& lookup : round.lookups) {
    const Facts& own = snapshot.facts(lookup.from.node);
    if (const Route* bound = ModelNetwork::route(own, lookup.source, lookup.destination)) {
      lookup.exit = bound->interface;
      lookup.gateway = bound->gateway;
    }
    if (const Route* unbound = ModelNetwork::route(own, std::nullopt, lookup.destination))
      lookup.unbound_exit = unbound->interface;
  }
  for (PairSweep& sweep : round.sweeps) run(sweep);
}

void ModelCluster::run(PairSweep& sweep) const {
  for (size_t place = 0; place < sweep.members.size(); ++place) {
    for (const size_t offset : sweep.offsets) {
      const Endpoint& from = sweep.members[place];
      const Endpoint& to = sweep.members[(place + offset) % sweep.members.size()];
      if (!network.connects(snapshot.nodes, from.port.node, from.address, to.port.node, to.address))
        sweep.unconnected.push_back({from, to});
    }
  }
}

void ModelCluster::run(LinkTrial& link) const {
  const auto send = [&](const Endpoint& from, const Endpoint& to, bool pinned) {
    if (pinned || to.address.needs_scope())
      return network.send_on(snapshot.nodes, from, to.port.node, to.address);
    return network.send(snapshot.nodes, from.port.node, from.address, to.port.node, to.address);
  };
  const Delivery request = send(link.from, link.to, link.pinned);
  const Delivery answer = send(link.to, link.from, false);
  link.left_by = request.exit;
  link.replied_by = answer.exit;
  link.busy_share = 0;
  const bool answered = answer.arrival && !answer.banned;
  if (!request.arrival || request.filtered || !answered) {
    link.error = "no answer";
    link.failed_connect = FailedConnect{.login_answers = request.arrival && !request.banned && answered,
                                        .request_arrived = request.arrival && !request.filtered};
  } else {
    const int mtu = std::min(snapshot.interface(*request.arrival).mtu,
                             snapshot.interface({link.from.port.node, request.exit}).mtu);
    link.stalled = (link.packet_bytes > 0 ? link.packet_bytes : mtu) > request.largest_packet;
    if (link.stalled) link.error = "the stream stalled";
    link.bytes = static_cast<int64_t>(request.bits_per_second / 8);
    link.seconds = 1;
  }
  if (tamper_with_link) tamper_with_link(link);
}

void ModelCluster::run(RdmaTrial& trial) const {
  trial.stage = RdmaStage::done;
  trial.used_mtu = trial.path_mtu > 0 ? trial.path_mtu : 4096;
  trial.bytes = 13'000'000'000;
  trial.seconds = 1;
  if (tamper_with_rdma) tamper_with_rdma(trial);
}

void ModelCluster::run(CollectiveTrial& trial) const {
  run_model_collective(network, snapshot.nodes, trial);
  if (tamper) tamper(trial);
}

void ModelCluster::run(Step& step) {
  if (auto* round = std::get_if<ProbeRound>(&step)) {
    run(*round);
    snapshot.probe_rounds.push_back(std::move(*round));
  } else if (auto* links = std::get_if<std::vector<LinkTrial>>(&step)) {
    ++link_rounds;
    for (LinkTrial& link : *links) run(link);
    append(snapshot.links, *links);
  } else if (auto* writes = std::get_if<std::vector<RdmaTrial>>(&step)) {
    for (RdmaTrial& trial : *writes) run(trial);
    append(snapshot.rdma_links, *writes);
  } else if (auto* devices = std::get_if<std::vector<DeviceTrial>>(&step)) {
    if (tamper_with_devices) std::for_each(devices->begin(), devices->end(), tamper_with_devices);
    append(snapshot.device_trials, *devices);
  } else {
    run(std::get<CollectiveTrial>(step));
    snapshot.collectives.push_back(std::get<CollectiveTrial>(step));
  }
}

Assessment ModelCluster::check(Depth depth) {
  Scheduler scheduler(depth);
  for (int steps = 0;; ++steps) {
    if (steps > kMaxSteps) throw std::logic_error("the schedule doesn't end");
    const double start = now();
    std::optional<Step> step = scheduler.next(snapshot);
    scheduling_seconds += now() - start;
    if (!step) return Assessment(snapshot, depth);
    run(*step);
  }
}

void ModelCluster::apply(const Repairs& repairs) {
  for (const auto& [node, steps] : repairs.steps) {
    for (const RepairStep& step : steps) run_command(facts(node), step);
  }
  snapshot = Snapshot{.request = snapshot.request, .nodes = snapshot.nodes};
}

std::set<std::set<Port>> ModelCluster::true_segments() const {
  std::map<std::string, std::set<Port>> by_wire;
  for (const auto& [port, wire] : network.wires) by_wire[wire].insert(port);
  std::set<std::set<Port>> segments;
  for (const auto& entry : by_wire) {
    if (entry.second.begin()->node != entry.second.rbegin()->node) segments.insert(entry.second);
  }
  return segments;
}

size_t ModelCluster::probes_sent() const {
  size_t count = 0;
  for (const ProbeRound& round : snapshot.probe_rounds) count += round.probes.size();
  return count;
}

ModelCluster large_cluster(size_t nodes) {
  ModelCluster cluster(nodes);
  for (int rail = 0; rail < 8; ++rail) {
    cluster.plug_all(fmt::format("p{}", rail), 100 + rail);
    for (NodeId node = 0; node < nodes; ++node)
      cluster.add_rdma(node, fmt::format("p{}", rail), fmt::format("mlx5_{}", rail));
  }
  cluster.add_gpus(8);
  for (NodeId node = 0; node < nodes; ++node)
    cluster.facts(node).gpus.driver_version = node % 50 == 9 ? "570.1" : "580.2";
  cluster.tamper_with_link = [](LinkTrial& link) {
    for (const Port& port : {link.from.port, link.to.port}) {
      if (port.node % 100 == 5 && port.interface == "p3") link.bytes /= 10;
    }
  };
  return cluster;
}

Strings faults_of(const Assessment& assessment) {
  const auto faults = filtered(assessment.diagnosis.findings,
                               [](const Finding& each) { return each.severity != Severity::note; });
  return mapped(faults, [&](const Finding& finding) {
    return finding.cause + ": " + join(assessment.situation.snapshot.names(finding.nodes), " ");
  });
}

std::string planned(const Assessment& assessment, NodeId node, const std::string& name) {
  const PlannedSetting* setting = assessment.situation.plan.at(node).find(name);
  return setting != nullptr ? setting->value.value_or("(unset)") : "(none)";
}

}  // namespace allclear
