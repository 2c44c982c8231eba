#include "report/server_picture.h"

#include "base/lists.h"
#include "base/units.h"
#include "libraries/nodes_alone.h"
#include "topology/gpu_links.h"
#include "topology/rdma_cards.h"

namespace allclear {
namespace {

constexpr size_t kMaxKindsOfNode = 3;

// "rail 2", or why the job doesn't use the port.
std::string use_of_port(const Situation& situation, NodeId node, const RdmaPort& port) {
  if (!port.active()) return "down";
  if (is_efa(port)) return "EFA";
  if (manages_nvswitches(port)) return "for the NVSwitches";
  const std::vector<RdmaRail>& rails = situation.fabric.rdma.rails;
  for (size_t i = 0; i < rails.size(); ++i) {
    const RdmaMember* member = rails[i].on(node);
    if (member == nullptr || member->port != &port) continue;
    return fmt::format("rail {}{}", i, rails[i].state == RailState::failing ? " FAILS" : "");
  }
  if (is_outclassed(situation.snapshot.facts(node), port)) return "slower, so left to storage";
  return situation.fabric.nodes.size() > 1 ? "on no rail" : "untried";
}

// "mlx5_1 and mlx5_7 (200 Gb/s, on no rail)", for each kind.
Strings describe_ports(const Situation& situation, NodeId node, const std::vector<const RdmaPort*>& ports) {
  std::map<std::string, Strings> by_kind;
  for (const RdmaPort* port : ports) {
    const std::string rate =
        port->active() && port->rate_gbps ? fmt::format("{:g} Gb/s, ", *port->rate_gbps) : "";
    add_once(by_kind[rate + use_of_port(situation, node, *port)], port->device);
  }
  return mapped(by_kind, [](const auto& kind) {
    const Strings& names = kind.second;
    return fmt::format("{} ({})", names.size() > 2 ? counted(names.size(), "port") : listed(names),
                       kind.first);
  });
}

Strings rows_of_server(const Situation& situation, NodeId node, const char* wire) {
  const Facts& facts = situation.snapshot.facts(node);
  const std::vector<PciDevice> places = gpu_places(facts);
  std::map<std::string, std::vector<const RdmaPort*>> beside;
  std::vector<const RdmaPort*> others;
  for (const RdmaPort& port : facts.rdma) {
    const auto gpu = gpu_beside(places, port);
    const bool is_for_jobs = gpu && !is_outclassed(facts, port) && !manages_nvswitches(port);
    if (is_for_jobs) {
      beside[places[*gpu].address].push_back(&port);
    } else {
      others.push_back(&port);
    }
  }
  Strings rows;
  for (const Gpu& gpu : facts.gpus.devices) {
    std::string row = fmt::format("GPU {} {}", rows.size(), gpu.bus_id);
    if (most_links(facts, gpu.name) > 0) row += fmt::format(" {:2} links", gpu.nvlinks.value_or(0));
    const Strings cards = describe_ports(situation, node, beside[gpu.bus_id]);
    rows.push_back(cards.empty() ? row : fmt::format("{} {} {}", row, wire, join(cards, ", ")));
  }
  append(rows, describe_ports(situation, node, others));
  return rows;
}

bool is_worth_drawing(const Facts& facts) {
  const std::vector<PciDevice> places = gpu_places(facts);
  const bool has_links = any(facts.gpus.devices, [](const Gpu& gpu) { return gpu.nvlinks > 0; });
  const bool has_near_card =
      any(facts.rdma, [&](const RdmaPort& port) { return gpu_beside(places, port).has_value(); });
  return facts.gpus.devices.size() > 1 && (has_links || has_near_card);
}

std::string speed_within_nodes(const Situation& situation) {
  std::vector<double> speeds;
  for (const NodeAlone& alone : nodes_alone(situation.snapshot, situation.fabric)) {
    if (alone.measured) speeds.push_back(alone.measured->bus_bandwidth());
  }
  if (speeds.empty()) return "";
  const std::string least = format_figure(*std::min_element(speeds.begin(), speeds.end()));
  const std::string most = format_figure(*std::max_element(speeds.begin(), speeds.end()));
  return fmt::format("within each node: {} GB/s bus bandwidth",
                     least == most ? least : least + " to " + most);
}

}  // namespace

void draw_servers(const Situation& situation, Page& page) {
  std::map<Strings, NodeIds> by_picture;
  for (const NodeId node : situation.nodes_where(is_worth_drawing))
    by_picture[rows_of_server(situation, node, page.look().unicode ? "══" : "==")].push_back(node);
  if (by_picture.empty()) return;
  auto kinds = mapped(by_picture, [](const auto& entry) { return std::pair(entry.second, entry.first); });
  std::sort(kinds.begin(), kinds.end(), [](const auto& a, const auto& b) {
    return a.first.size() != b.first.size() ? a.first.size() > b.first.size() : a.first < b.first;
  });

  page.column(2).add("gpus", Ink::bold);
  const Strings& usual = kinds[0].second;
  for (size_t i = 0; i < std::min(kinds.size(), kMaxKindsOfNode); ++i) {
    page.column(kReportIndent)
        .paragraph(situation.names(kinds[i].first) + (i == 0 ? ":" : ", where it differs:"))
        .end_line();
    for (const std::string& row : kinds[i].second) {
      if (i == 0 || !has(usual, row)) page.column(kReportIndent + 1).paragraph(row).end_line();
    }
  }
  if (kinds.size() > kMaxKindsOfNode)
    page.column(kReportIndent)
        .add("... and " + counted(kinds.size() - kMaxKindsOfNode, "more kind"))
        .end_line();
  if (const std::string speed = speed_within_nodes(situation); !speed.empty())
    page.column(kReportIndent).add(speed).end_line();
  page.gap();
}

}  // namespace allclear
