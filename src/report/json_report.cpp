#include "report/json_report.h"

#include <cmath>

#include "base/lists.h"
#include "report/json_parts.h"
#include "report/soak_report.h"
#include "rules/bandwidth.h"
#include "rules/passive.h"
#include "topology/pairs.h"

namespace allclear {
namespace {

double rounded(double value) { return std::round(value * 1e6) / 1e6; }

Json port_json(const Snapshot& snapshot, const Port& port) {
  return {{"node", snapshot.name(port.node)}, {"interface", port.interface}};
}

Json node_json(const Situation& situation, NodeId id) {
  const Node& node = situation.snapshot.nodes[id];
  Json json = {{"name", node.host.name},
               {"reached", situation.snapshot.is_live(id)},
               {"env", Json::object()},
               {"unset", Json::array()},
               {"reasons", Json::object()}};
  if (situation.plan.contains(id)) {
    for (const PlannedSetting& setting : situation.plan.at(id).settings) {
      if (setting.value) {
        json["env"][setting.name] = *setting.value;
      } else {
        json["unset"].push_back(setting.name);
      }
      json["reasons"][setting.name] = setting.reason;
    }
  }
  json["aliases"] = list_of(node.aliases, [](const Alias& alias) { return alias.host.name; });
  if (node.facts) json["survey"] = Json::parse(encode(*node.facts));
  return json;
}

Json measurement_json(const Measurement& measured) {
  return {{"engine", name_of(measured.engine)},
          {"collective", name_of(measured.collective)},
          {"transport", measured.transport},
          {"ranks", measured.ranks},
          {"bytes", measured.bytes},
          {"time_us", std::round(measured.seconds * 1e7) / 10},
          {"algbw", rounded(measured.algorithm_bandwidth())},
          {"busbw", rounded(measured.bus_bandwidth())},
          {"wrong", measured.wrong},
          {"library", measured.library},
          {"network", measured.network ? name_of(*measured.network) : "unknown"},
          {"devices", measured.devices}};
}

Json figure_json(Measurement measured, const Figure& figure) {
  const Timing& timing = figure.timing;
  const auto micro = [](const std::optional<double>& seconds) {
    return seconds ? Json(std::round(*seconds * 1e9) / 1000) : Json();
  };
  measured.collective = figure.row.collective;
  measured.bytes = static_cast<int64_t>(figure.bytes());
  measured.seconds = timing.seconds;
  Json json = measurement_json(measured);
  json.update({{"time_us", micro(timing.seconds)},
               {"wrong", timing.wrong ? Json(*timing.wrong) : Json()},
               {"count", figure.row.count},
               {"type", name_of(figure.row.type)},
               {"op", figure.operator_name()},
               {"root", figure.root()},
               {"in_place", figure.in_place},
               {"spread", timing.spread ? Json(rounded(*timing.spread)) : Json()},
               {"median_us", micro(timing.median)},
               {"p99_us", micro(timing.p99)},
               {"rank_times_us", list_of(figure.rank_seconds, micro)}});
  return json;
}

void add_figures(const Situation& situation, const std::vector<Figure>& figures, Json& json) {
  const Measurement way = situation.measurements.empty()
                              ? Measurement{.engine = situation.engine,
                                            .transport = "unknown",
                                            .ranks = figures.empty() ? 0 : figures[0].ranks}
                              : situation.measurements[0];
  json["measurements"] =
      figures.empty() ? list_of(situation.measurements, measurement_json)
                      : list_of(figures, [&](const Figure& figure) { return figure_json(way, figure); });
  const Measurement judged = headline_of(situation, figures).value_or(way);
  const Ceiling ceiling = situation.measurements.empty()
                              ? Ceiling{.basis = "nothing was measured"}
                              : find_ceiling(situation.snapshot, situation.fabric, judged);
  json["ceiling"] = {{"busbw", ceiling.gigabytes ? Json(rounded(*ceiling.gigabytes)) : Json()},
                     {"share", ceiling.gigabytes ? Json(rounded(ceiling.share_of(judged))) : Json()},
                     {"basis", ceiling.basis}};
  add_soak(situation, figures, json);
}

Json pairs_json(const Situation& situation) {
  return list_of(pair_rates(situation.fabric), [&](const auto& pair) {
    return Json{{"from", situation.snapshot.name(pair.first.first)},
                {"to", situation.snapshot.name(pair.first.second)},
                {"bandwidth", rounded(pair.second / 8e9)}};
  });
}

Json link_json(const Snapshot& snapshot, const LinkTrial& link) {
  Json json = {{"from", port_json(snapshot, link.from.port)},
               {"to", port_json(snapshot, link.to.port)},
               {"passed", link.passed()}};
  json["bandwidth"] =
      link.passed() && link.stream_seconds > 0 ? Json(rounded(link.bits_per_second() / 8e9)) : Json();
  json["left_by"] = link.left_by;
  json["error"] = link.error;
  return json;
}

Json rdma_link_json(const Snapshot& snapshot, const RdmaTrial& trial) {
  const auto end_json = [&](const RdmaEnd& end) {
    return Json{{"node", snapshot.name(end.node)},
                {"device", end.device},
                {"port", end.port},
                {"gid_index", end.gid_index ? Json(*end.gid_index) : Json()}};
  };
  return {
      {"from", end_json(trial.from)},
      {"to", end_json(trial.to)},
      {"passed", trial.passed()},
      {"bandwidth",
       trial.passed() && trial.stream_seconds > 0 ? Json(rounded(trial.bits_per_second() / 8e9)) : Json()},
      {"bytes", trial.bytes},
      {"wrong", trial.wrong},
      {"error", trial.error}};
}

Json process_json(const Snapshot& snapshot, const FoundProcess& found) {
  Json json = {{"node", snapshot.name(found.node)},
               {"left_over", found.standing.left_over},
               {"why", found.standing.why},
               {"ended", found.ended}};
  json.update(Json::parse(encode(found.process)));
  return json;
}

void add_history(const History& history, Json& json) {
  json["baseline"] = {{"date", text_or_null(history.date)}, {"worse", history.is_worse()}};
  json["changes"] = list_of(history.changes, [](const Change& change) {
    return Json{{"node", change.node},
                {"what", change.what},
                {"before", change.before},
                {"after", change.after},
                {"worse", change.is_worse()}};
  });
}

}  // namespace

std::string json_error(const std::string& verdict, const std::string& error) {
  Json json = empty_report(verdict);
  json["error"] = join(mapped(lines(error), printable), "\n");
  json["seconds"] = 0;
  return json_text(json);
}

std::string json_report(const Situation& situation, const Diagnosis& diagnosis, Verdict verdict,
                        const JsonExtras& extras) {
  const Snapshot& snapshot = situation.snapshot;
  Json json = empty_report(verdict_name(snapshot, verdict));
  json["date"] = text_or_null(snapshot.date);
  json["passive"] = snapshot.request.passive;
  for (NodeId node = 0; node < snapshot.nodes.size(); ++node)
    json["nodes"].push_back(node_json(situation, node));
  json["segments"] = list_of(situation.fabric.cabling.segments, [&](const Segment& segment) {
    return Json{
        {"role", name_of(segment.role)},
        {"ports", list_of(segment.ports, [&](const Port& port) { return port_json(snapshot, port); })}};
  });
  const auto own_links = filtered(snapshot.links, [](const LinkTrial& link) {
    return !link.pinned && link.packet_bytes == 0 && link.attempt == 0;
  });
  json["links"] = list_of(own_links, [&](const LinkTrial& link) { return link_json(snapshot, link); });
  for (const RdmaRail& rail : situation.fabric.rdma.rails) {
    for (const RdmaTrial* trial : situation.fabric.rdma.results_of(rail))
      json["rdma_links"].push_back(rdma_link_json(snapshot, *trial));
  }
  add_figures(situation, extras.figures, json);
  if (snapshot.request.all_pairs) json["pairs"] = pairs_json(situation);
  json["findings"] = list_of(diagnosis.findings, [&](const Finding& finding) {
    return finding_json(finding, snapshot.names(finding.nodes));
  });
  json["healthy"] = snapshot.names(healthy_nodes(situation, diagnosis));
  json["not_checked"] = gaps_json(diagnosis.not_checked);
  json["processes"] =
      list_of(extras.processes, [&](const FoundProcess& found) { return process_json(snapshot, found); });
  for (const auto& [node, steps] : extras.repairs) {
    for (const RepairStep& step : steps)
      json["repairs"].push_back({{"node", snapshot.name(node)},
                                 {"cause", step.cause},
                                 {"command", with_sudo(step)},
                                 {"applied", extras.applied}});
  }
  if (extras.history != nullptr) add_history(*extras.history, json);
  json["seconds"] = std::round(snapshot.seconds * 1000) / 1000;
  return json_text(json);
}

}  // namespace allclear
