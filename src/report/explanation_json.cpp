#include "report/explanation_report.h"
#include "report/json_parts.h"

namespace allclear {
namespace {

// A program that prints a field as it is must not pass a log's control characters on.
void make_printable(Json& json) {
  if (json.is_string()) json = printable(json.get<std::string>());
  if (!json.is_structured()) return;
  for (Json& part : json) make_printable(part);
}

Json log_finding_json(const explain::LogFinding& found) {
  Json json = finding_json(found.finding, found.nodes);
  json["ranks"] = found.ranks;
  return json;
}

Json table_json(const explain::TableResult& table) {
  return {{"engine", table.engine},
          {"collective", table.collective},
          {"transport", table.transport},
          {"ranks", table.ranks > 0 ? Json(table.ranks) : Json()},
          {"bytes", table.bytes},
          {"time_us", table.microseconds},
          {"algbw", table.algorithm_bandwidth},
          {"busbw", table.bus_bandwidth ? Json(*table.bus_bandwidth) : Json()},
          {"wrong", table.wrong}};
}

Json origin_json(const explain::Origin& origin) {
  if (!origin.rank && origin.node.empty()) return {};
  return {{"rank", origin.rank ? Json(*origin.rank) : Json()},
          {"node", origin.node.empty() ? Json() : Json(origin.node)}};
}

Json run_json(const explain::RunSummary& run) {
  return {{"start", run.start},
          {"outcome", name_of(run.outcome)},
          {"end", text_or_null(run.end)},
          {"judged", run.judged}};
}

Json life_json(const explain::RankLife& life) {
  Json json = origin_json(life.origin);
  json["last_progress"] = text_or_null(life.last_progress);
  json["end"] = text_or_null(life.end);
  return json;
}

Json stop_json(const std::optional<explain::Stop>& stop) {
  if (!stop) return {};
  return {{"phase", stop->phase}, {"line", stop->line}};
}

}  // namespace

std::string explanation_json(const explain::Explanation& explanation) {
  const auto unreached = [](const std::string& name) {
    return Json{{"name", name}, {"reached", false}, {"env", Json::object()}};
  };
  const auto harmless = [](const explain::Harmless& each) {
    return Json{{"line", each.line}, {"why", each.why}};
  };
  Json json = empty_report(name_of(explanation.verdict));
  json.update({{"nodes", list_of(explanation.nodes, unreached)},
               {"measurements", list_of(explanation.tables, table_json)},
               {"findings", list_of(explanation.findings, log_finding_json)},
               {"not_checked", gaps_json(explanation.not_checked)},
               {"first_failure", origin_json(explanation.first_failure)},
               {"settle", text_or_null(explanation.settle)},
               {"stopped", stop_json(explanation.stopped)},
               {"runs", list_of(explanation.runs, run_json)},
               {"ranks", list_of(explanation.ranks, life_json)},
               {"symptoms", explanation.symptoms},
               {"harmless", list_of(explanation.harmless, harmless)}});
  make_printable(json);
  return json_text(json);
}

}  // namespace allclear
