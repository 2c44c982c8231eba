#include "report/summary.h"

#include "base/lists.h"
#include "base/units.h"
#include "libraries/engines.h"
#include "libraries/gpu_code.h"
#include "model/dates.h"
#include "report/change_rows.h"
#include "report/settings_report.h"
#include "rules/bandwidth.h"
#include "rules/passive.h"
#include "schedule/link_schedule.h"

namespace allclear {
namespace {

constexpr size_t kMaxGroups = 6;
constexpr size_t kMaxGapRows = 12;

using Groups = std::vector<std::pair<std::string, NodeIds>>;

// The nodes for which `describe` gives the same text, in order. Those with an empty text are left out.
template <typename Describe>
Groups group_nodes(const NodeIds& nodes, Describe describe) {
  Groups groups;
  std::map<std::string, size_t> places;
  for (const NodeId node : nodes) {
    const std::string text = describe(node);
    if (text.empty()) continue;
    const size_t place = places.emplace(text, groups.size()).first->second;
    if (place == groups.size()) groups.emplace_back(text, NodeIds{});
    groups[place].second.push_back(node);
  }
  return groups;
}

Strings rows_of_groups(const Situation& situation, const Groups& groups) {
  const auto row_of = [&](const auto& group) { return situation.names(group.second) + ": " + group.first; };
  return first_few(mapped(groups, row_of), kMaxGroups);
}

std::string describe_node(const Snapshot& snapshot, NodeId node) {
  const Facts& facts = snapshot.facts(node);
  const std::vector<Gpu>& gpus = facts.gpus.devices;
  Strings parts = {std::string(trim(facts.system.os + " " + facts.system.architecture))};
  std::erase(parts, "");
  if (facts.npus && !facts.npus->chips.empty()) {
    parts.push_back(fmt::format("{} x Ascend {}", facts.npus->chips.size(), facts.npus->chips[0].name));
  } else {
    parts.push_back(gpus.empty() ? "no GPU" : fmt::format("{} x {}", gpus.size(), gpus[0].name));
  }
  if (!facts.gpus.driver_version.empty()) parts.push_back("driver " + facts.gpus.driver_version);
  if (has_nccl(facts)) parts.push_back(engine_title(snapshot, Engine::nccl, node));
  if (has_mpi(facts)) parts.push_back(facts.mpi->title());
  return join(parts, ", ");
}

Strings node_rows(const Situation& situation) {
  const Snapshot& snapshot = situation.snapshot;
  const Groups groups =
      group_nodes(situation.fabric.nodes, [&](NodeId node) { return describe_node(snapshot, node); });
  Strings rows = rows_of_groups(situation, groups);
  Strings aliases;
  for (const Node& node : snapshot.nodes) {
    for (const Alias& alias : node.aliases)
      aliases.push_back(fmt::format("{} is {}", host_argument(alias.host), node.host.name));
  }
  if (!aliases.empty()) rows.push_back("counted once: " + listed(aliases));
  return rows;
}

Strings program_rows(const Situation& situation) {
  const Groups groups = group_nodes(situation.fabric.nodes, [&](NodeId node) {
    const auto& program = situation.snapshot.facts(node).program;
    if (!program || !program->error.empty()) return std::string();
    Strings parts = {program->executable.empty() ? program->path : program->executable};
    for (const CodeFile& file : program->code_files) {
      if (file.path == program->executable) parts.push_back("built for " + describe_code(file.code));
    }
    for (const char* start : {"libmpi.so", "libmpich.so", "libnccl", "libhccl", "libnvshmem_host"}) {
      if (!program->library(start).empty()) parts.push_back("uses " + program->library(start));
    }
    return join(parts, "; ");
  });
  return rows_of_groups(situation, groups);
}

// Many rails are summed up by the slowest and the fastest.
std::string rates_in_words(const std::vector<double>& rates) {
  if (rates.empty()) return "";
  if (rates.size() <= 4) return ", at " + listed(mapped(rates, format_bit_rate));
  const std::string least = format_bit_rate(*std::min_element(rates.begin(), rates.end()));
  const std::string most = format_bit_rate(*std::max_element(rates.begin(), rates.end()));
  return least == most ? ", each at " + least : fmt::format(", at {} to {}", least, most);
}

double slowest_stream(const Rail& rail) {
  const auto rates = mapped(rail.streams, [](const LinkTrial* link) { return link->bits_per_second(); });
  return *std::min_element(rates.begin(), rates.end());
}

Strings link_rows(const Situation& situation) {
  const Fabric& fabric = situation.fabric;
  const auto rails = filtered(fabric.rails, [](const Rail& rail) { return rail.network == Network::fabric; });
  Strings rows;
  if (!rails.empty()) {
    const auto working = filtered(rails, [](const Rail& rail) { return rail.state == RailState::working; });
    rows.push_back(fmt::format("{} of {} {} a TCP stream{}", working.size(), counted(rails.size(), "rail"),
                               working.size() == 1 ? "carries" : "carry",
                               rates_in_words(mapped(working, slowest_stream))));
  }
  std::vector<double> rdma_rates;
  for (const RdmaRail& rail : fabric.rdma.rails) {
    const auto rates =
        mapped(fabric.rdma.results_of(rail), [](const RdmaTrial* trial) { return trial->bits_per_second(); });
    if (rail.state == RailState::working) rdma_rates.push_back(*std::min_element(rates.begin(), rates.end()));
  }
  if (!fabric.rdma.trials.empty()) {
    rows.push_back(fmt::format("{} of {} {} verified RDMA writes{}", rdma_rates.size(),
                               counted(fabric.rdma.rails.size(), "rail"),
                               rdma_rates.size() == 1 ? "carries" : "carry", rates_in_words(rdma_rates)));
  }
  for (const Segment& segment : fabric.cabling.segments) {
    const auto wanted = bare_wire_links(situation.snapshot, fabric, segment);
    const LinkTrial* link = wanted.empty() ? nullptr : fabric.links.find(wanted[0]);
    if (link == nullptr || !link->passed()) continue;
    rows.push_back(fmt::format("the wire at {} is unused, but carries {}", situation.name(link->from.port),
                               format_bit_rate(link->bits_per_second())));
  }
  return first_few(rows);
}

// `env` has the others too, for a job that brings its libraries along. PyTorch always brings Gloo.
bool is_for_a_library_here(const Situation& situation, const std::string& variable) {
  const auto any_node = [&](const auto& test) { return !situation.nodes_where(test).empty(); };
  const auto is_installed_somewhere = [&](const char* library) {
    return any_node([&](const Facts& facts) { return facts.library(library) != nullptr; });
  };
  if (variable.starts_with("NCCL_"))
    return any_node([](const Facts& facts) { return !facts.gpus.devices.empty(); });
  if (variable.starts_with("HCCL_")) return is_installed_somewhere("hccl");
  if (variable.starts_with("UCX_")) return is_installed_somewhere("ucx");
  if (variable.starts_with("OMPI_"))
    return any_node(
        [](const Facts& facts) { return has_mpi(facts) && facts.mpi->flavour == MpiFlavour::open_mpi; });
  return variable.starts_with("GLOO_");
}

// What all nodes share comes first, and then what differs.
Strings setting_rows(const Situation& situation) {
  const NodeIds& nodes = situation.fabric.nodes;
  if (situation.fabric.common.empty() || nodes.size() < 2) return {};
  std::map<std::string, bool> is_shown;
  const auto lines_of = [&](NodeId node, bool shared) {
    const auto shown = filtered(situation.plan.at(node).those(shared), [&](const PlannedSetting& setting) {
      if (!is_shown.contains(setting.name))
        is_shown[setting.name] = is_for_a_library_here(situation, setting.name);
      return is_shown[setting.name];
    });
    return mapped(shown, [](const PlannedSetting& setting) {
      return setting.value ? assignment(setting) : "unset " + setting.name;
    });
  };
  Strings rows = lines_of(nodes[0], true);
  const Groups groups = group_nodes(nodes, [&](NodeId node) { return join(lines_of(node, false), " "); });
  append(rows, rows_of_groups(situation, groups));
  rows.push_back("for all libraries, to paste: allclear env " + situation.host_arguments(nodes));
  return rows;
}

std::string meaning_of(const Assessment& assessment, const History* history) {
  const Situation& situation = assessment.situation;
  const Diagnosis& diagnosis = assessment.diagnosis;
  if (assessment.verdict >= Verdict::degraded) {
    const auto faults =
        filtered(diagnosis.findings, [](const Finding& each) { return each.severity != Severity::note; });
    // Of several warnings, any may be the one that costs the speed.
    if (faults.empty() || (assessment.verdict == Verdict::degraded && faults.size() > 1))
      return ": a job gets far less than the hardware should give";
    return ": " + faults[0].cause +
           (faults[0].nodes.empty() ? "" : " on " + situation.names(faults[0].nodes));
  }
  const std::string worse = history != nullptr && history->is_worse() ? ", but worse than the baseline" : "";
  if (situation.snapshot.request.passive) {
    const bool warns = diagnosis.has(Severity::warning);
    return (warns ? ": see the warnings; nothing was tested" : ": no fault seen, and nothing tested") + worse;
  }
  if (situation.fabric.layout == Layout::single) return " on this one node" + worse;
  return (assessment.verdict == Verdict::usable ? " with these settings" : "") + worse;
}

// A trial that passed without the other nodes must not read as a proof of the cluster.
Strings measurement_rows(const Situation& situation, Collective collective) {
  const NodeIds& nodes = situation.fabric.nodes;
  const bool is_partial = nodes.size() < situation.snapshot.nodes.size();
  Strings rows;
  for (const Measurement& measured : situation.measurements) {
    if (measured.collective != collective) continue;
    rows.push_back((is_partial ? "only on " + situation.names(nodes) + ": " : "") +
                   describe_measurement(measured));
  }
  return rows;
}

Strings date_rows(const Snapshot& snapshot) {
  const std::string date = date_in_words(snapshot.date);
  return date.empty() ? Strings{} : Strings{date};
}

}  // namespace

std::string describe_measurement(const Measurement& measured, bool verified) {
  const std::map<std::string, std::string> ways = {{"tcp", " over TCP"},
                                                   {"rdma", " over RDMA"},
                                                   {"shm", " over shared memory"},
                                                   {"p2p", " from GPU to GPU"},
                                                   {"none", ""},
                                                   {"npu", " from NPU to NPU"},
                                                   {"unknown", ""}};
  const std::string way =
      ways.contains(measured.transport) ? ways.at(measured.transport) : " over " + measured.transport;
  const char* where = measured.network == Network::fabric       ? " on the fabric"
                      : measured.network == Network::management ? " on the MANAGEMENT network"
                                                                : "";
  const std::string rate =
      measured.ranks > 1 ? format_figure(measured.bus_bandwidth()) + " GB/s bus bandwidth, " : "";
  return fmt::format("{}{}{}: {}{}, {}, {}",
                     measured.library + (measured.device_buffers ? " with device buffers" : ""), way, where,
                     rate, counted(static_cast<size_t>(measured.ranks), "rank"), format_bytes(measured.bytes),
                     !verified             ? "values not checked"
                     : measured.wrong == 0 ? "values correct"
                                           : fmt::format("{} values WRONG", measured.wrong));
}

std::string describe_ceiling(const Situation& situation, const Measurement& measured) {
  const Ceiling ceiling = find_ceiling(situation.snapshot, situation.fabric, measured);
  if (!ceiling.gigabytes) return "Speed not judged: " + ceiling.basis + ".";
  const char* judgement =
      !ceiling.least_share
          ? "At this size, for this collective or on this hardware, that is no measure of health."
      : ceiling.is_missed_by(measured) ? "That is too little."
                                       : "That is healthy.";
  return fmt::format("{:.0f}% of the {} GB/s of {}. {}", ceiling.share_of(measured) * 100,
                     format_figure(*ceiling.gigabytes), ceiling.basis, judgement);
}

Summary summarise(const Assessment& assessment, const History* history) {
  const Situation& situation = assessment.situation;
  const Snapshot& snapshot = situation.snapshot;
  Summary summary{
      .nodes = {{"checked", date_rows(snapshot)},
                {"nodes", node_rows(situation)},
                {"program", program_rows(situation)}},
      .verdict = upper(verdict_name(snapshot, assessment.verdict)),
      .after_verdict = fmt::format("{} ({:.1f} s)", meaning_of(assessment, history), snapshot.seconds)};
  if (history != nullptr) summary.changes = change_sections(*history);
  if (!snapshot.request.passive) {
    summary.figures = {{"links", link_rows(situation)}};
    summary.settings = {{"settings", setting_rows(situation), true}};
  }
  for (const Collective collective : {Collective::all_reduce, Collective::sendrecv})
    summary.figures.push_back({name_of(collective), measurement_rows(situation, collective)});
  if (!situation.measurements.empty() && situation.measurements[0].ranks > 1)
    summary.figures.push_back({"ceiling", {describe_ceiling(situation, situation.measurements[0])}});
  if (const NodeIds healthy = healthy_nodes(situation, assessment.diagnosis);
      healthy.size() > 1 && !snapshot.request.passive)
    summary.remarks.push_back(
        {"healthy", {situation.names(healthy), "--healthy FILE writes them as a hostfile"}});
  summary.remarks.push_back(
      {"not checked", first_few(mapped(assessment.diagnosis.not_checked,
                                       [](const NotChecked& gap) { return gap.what + ": " + gap.why; }),
                                kMaxGapRows)});
  return summary;
}

}  // namespace allclear
