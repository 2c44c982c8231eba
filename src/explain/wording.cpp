#include "explain/wording.h"

#include <cctype>

#include "base/lists.h"

namespace allclear::explain {
namespace {

constexpr size_t kMaxQuoted = 3;
constexpr size_t kMaxHostArguments = 8;

// Fixes are pasted into shells, and a log is anybody's text.
bool is_plain_word(std::string_view word) {
  return !word.empty() && word[0] != '-' && all(word, [](unsigned char c) {
    return std::isalnum(c) != 0 || contains("._-:@/,+", std::string(1, static_cast<char>(c)));
  });
}

// One node alone would leave the network unexamined.
std::string host_arguments(const Strings& nodes) {
  return nodes.size() < 2 || nodes.size() > kMaxHostArguments ? "" : join(nodes, " ");
}

// Lines that differ only in their numbers say the same.
Strings quotes_of(const Suspect& suspect, const Evidence& evidence) {
  Strings quotes;
  Strings shapes;
  for (const Sighting* line : suspect.lines) {
    std::string shape = line->text;
    std::erase_if(shape, [](unsigned char c) { return std::isxdigit(c) != 0; });
    if (has(shapes, shape) || shapes.size() == kMaxQuoted) continue;
    shapes.push_back(shape);
    add_once(quotes, quote(*line, evidence));
  }
  for (const Sighting* line : suspect.support) {
    if (quotes.size() < kMaxQuoted + 2) add_once(quotes, quote(*line, evidence));
  }
  return quotes;
}

Strings fixes_of(const Suspect& suspect, const Cause& cause, Placeholders values, const Strings& culprits) {
  if (!culprits.empty())
    values.insert({{"node", culprits[0]}, {"ssh", culprits[0]}, {"known_host", culprits[0]}});
  std::erase_if(values,
                [](const auto& entry) { return entry.first != "hosts" && !is_plain_word(entry.second); });
  const Strings named = filtered(culprits, [](const std::string& node) { return is_plain_word(node); });
  values["nodes"] = named.empty() ? "the node that failed" : listed(named);
  Strings fixes = advice(cause, suspect.where, values);
  if (!suspect.where.empty() && !fixes.empty()) return fixes;
  // A log seldom says whether it comes from a container or from Slurm.
  fixes = advice(cause, "", values);
  if (suspect.lines.empty()) return fixes;
  for (const char* where : {"run", "docker", "slurm"}) append(fixes, advice(cause, where, values));
  return fixes;
}

}  // namespace

std::string place_of(const Sighting& line, const Evidence& evidence) {
  const auto& sources = evidence.sightings().sources;
  const Source& source = sources[line.source];
  if (!source.whole || line.line == 0) return source.name;
  return fmt::format("{}{}", sources.size() > 1 ? source.name + ":" : "line ", line.line);
}

std::string quote(const Sighting& line, const Evidence& evidence) {
  return fmt::format("{}: {}{}{}", place_of(line, evidence), line.text, line.sequel.empty() ? "" : " ... ",
                     line.sequel);
}

std::vector<Origin> culprits_of(const Suspect& suspect, const Evidence& evidence) {
  const auto origins =
      suspect.blamed.value_or(mapped(suspect.lines, [](const Sighting* line) { return line->origin; }));
  return filtered(mapped(origins, [&](const Origin& origin) { return evidence.completed(origin); }),
                  [](const Origin& origin) { return origin.rank || !origin.node.empty(); });
}

Strings nodes_in(const Evidence& evidence) {
  Strings nodes;
  if (const Lines lists = evidence.lines("host-list"); !lists.empty()) {
    for (const std::string& host : split(lists.back()->value("list"), ","))
      add_once(nodes, host.substr(0, host.find(':')));
  }
  return filtered(nodes.empty() ? evidence.nodes() : nodes,
                  [](const std::string& node) { return is_plain_word(node); });
}

LogFinding put_in_words(const Suspect& suspect, const Cause& cause, const Evidence& evidence,
                        const Strings& nodes) {
  LogFinding result{.finding = {.cause = cause.id,
                                .severity = suspect.severity,
                                .confidence = suspect.confidence,
                                .evidence = quotes_of(suspect, evidence)}};
  std::set<std::string> named;
  std::set<int64_t> ranks;
  for (const auto& [node, rank] : culprits_of(suspect, evidence)) {
    if (!node.empty() && named.insert(node).second) result.nodes.push_back(node);
    if (rank && ranks.insert(*rank).second) result.ranks.push_back(*rank);
  }
  Placeholders values = suspect.values;
  if (!suspect.lines.empty()) values.insert(suspect.lines[0]->values.begin(), suspect.lines[0]->values.end());
  if (const std::string hosts = host_arguments(nodes); !hosts.empty()) values["hosts"] = hosts;
  result.finding.summary = suspect.says.empty() ? cause.meaning : fill_placeholders(suspect.says, values);
  result.finding.fix = fixes_of(suspect, cause, values, result.nodes);
  return result;
}

std::string settling_command(const std::vector<const Cause*>& candidates, const Evidence& evidence,
                             const Strings& nodes) {
  const bool timed_out = evidence.shows("collective-timeout") || evidence.shows("gloo-timeout");
  const bool of_the_job = !candidates.empty() && candidates[0]->scope == CauseScope::job;
  if (of_the_job && (candidates[0]->id == "rank-stuck" || timed_out)) return kLookAtStacks;
  if (of_the_job && all(candidates, [](const Cause* cause) { return cause->scope == CauseScope::job; }))
    return "";
  const std::string hosts = host_arguments(nodes);
  Strings parts = {hosts.empty() ? "allclear check" : "allclear check " + hosts};
  if (evidence.shows("mpi-connect")) parts.emplace_back("--engine mpi");
  for (const Cause* cause : candidates) {
    if (!cause->check.empty()) add_once(parts, cause->check);
  }
  return join(parts, " ") + (hosts.empty() ? kWithTheNodes : "");
}

}  // namespace allclear::explain
