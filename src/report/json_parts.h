#pragma once

#include <nlohmann/json.hpp>

#include "model/finding.h"

namespace allclear {

// What all JSON reports share. It is heavy, and for their source files only.

using Json = nlohmann::ordered_json;

template <typename List, typename Describe>
Json list_of(const List& list, Describe describe) {
  Json result = Json::array();
  for (const auto& element : list) result.push_back(describe(element));
  return result;
}

inline Json gaps_json(const std::vector<NotChecked>& gaps) {
  return list_of(gaps, [](const NotChecked& gap) { return Json{{"what", gap.what}, {"why", gap.why}}; });
}

inline Json finding_json(const Finding& finding, const Strings& nodes) {
  return {{"cause", finding.cause},
          {"severity", name_of(finding.severity)},
          {"confidence", name_of(finding.confidence)},
          {"nodes", nodes},
          {"summary", finding.summary},
          {"evidence", finding.evidence},
          {"fix", finding.fix}};
}

inline Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

// Every field that docs/json.md promises of all commands, with nothing in it yet.
inline Json empty_report(const std::string& verdict) {
  Json json = {{"schema", 1}, {"verdict", verdict}, {"date", Json()}, {"passive", false}};
  for (const char* list : {"nodes", "segments", "links", "rdma_links", "measurements", "pairs", "findings",
                           "healthy", "not_checked", "processes", "repairs", "changes"})
    json[list] = Json::array();
  json["ceiling"] = {{"busbw", Json()}, {"share", Json()}, {"basis", "nothing was measured"}};
  json["baseline"] = Json();
  json["seconds"] = Json();
  return json;
}

// ASCII only, so that nothing a node or a log said can steer a terminal that shows it.
inline std::string json_text(const Json& json) {
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace allclear
