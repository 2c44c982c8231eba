#include "cli/explain.h"

#include <unistd.h>

#include <map>
#include <set>

#include "base/files.h"
#include "base/lists.h"
#include "cli/log_files.h"
#include "cli/output.h"
#include "explain/log_reader.h"
#include "report/explanation_report.h"

namespace allclear {
namespace {

using explain::Knowledge;

constexpr size_t kMaxCauseFileBytes = size_t{1} << 20;

// "200", "200G", "25Gb/s", "100GbE", or in bytes "12.5GB/s". A lone "GB" could be either, and is refused.
Result<double> parse_gigabits(const std::string& text) {
  const std::map<std::string, double> prefixes = {{"m", 1e-3}, {"g", 1}, {"t", 1e3}};
  const Strings bit_units = {"", "b", "b/s", "bps", "bit", "bit/s", "be", "e"};
  char* end = nullptr;
  double rate = std::strtod(text.c_str(), &end);
  std::string unit(trim(end));
  if (const auto prefix = prefixes.find(lower(unit.substr(0, 1))); prefix != prefixes.end()) {
    rate *= prefix->second;
    unit.erase(0, 1);
  }
  if (unit == "B/s") rate *= 8;
  const bool is_known_unit = has(bit_units, lower(unit)) && unit != "B";
  const bool is_plausible = rate >= 1e-3 && rate <= 1e6;
  if (is_known_unit && is_plausible) return rate;
  return Error{fmt::format("--link-speed {}: that needs a rate in bits, such as 200G or 25Gb/s", text)};
}

Status add_own_causes(const std::string& directory, std::vector<Cause>& files) {
  const Strings paths = glob_paths(glob_escape(directory) + "/*.toml");
  if (paths.empty())
    return Error{fmt::format("--causes {}: that is no directory with .toml files", directory)};
  for (const std::string& path : paths) {
    const auto text = read_user_text(path, kMaxCauseFileBytes);
    if (!text) return text.error();
    const std::string name = base_name(path);
    const auto file = parse_cause(name.substr(0, name.rfind('.')), *text);
    if (!file) return file.error().within(path);
    if (const Status checked = explain::check_signatures(*file); !checked)
      return checked.error().within(path);
    const bool known = any(files, [&](const Cause& each) { return each.id == file->id; });
    if (!known && file->meaning.empty() &&
        any(file->signatures, [](const Signature& each) { return each.kind == SignKind::signature; }))
      return Error{path + ": a new cause needs a meaning"};
    files.push_back(*file);
  }
  return Done{};
}

int print_cause(const std::string& id, const Knowledge& knowledge) {
  if (id == "all") return print(all_cause_pages(knowledge.files()), 0);
  if (const Cause* cause = knowledge.cause(id)) return print(cause_page(*cause), 0);
  if (id == "literals") {
    std::set<std::string> literals(Knowledge::kTracebackLiterals.begin(),
                                   Knowledge::kTracebackLiterals.end());
    for (const auto& matcher : knowledge.matchers())
      literals.insert(matcher.literals.begin(), matcher.literals.end());
    return print(join(mapped(literals, [](const std::string& each) { return printable(each); }), "\n") + "\n",
                 0);
  }
  Strings near;
  for (const Cause& cause : all_causes()) {
    if (any(split(lower(id), "-_ "), [&](const std::string& word) { return contains(cause.id, word); }))
      near.push_back(cause.id);
  }
  return complain({fmt::format("there is no cause {}; {}", id,
                               near.empty() ? "--cause all lists them" : "the nearest are " + listed(near))});
}

}  // namespace

int run_explain(const ExplainOptions& options) {
  explain::Circumstances circumstances;
  if (options.link_speed) {
    const auto gigabits = parse_gigabits(*options.link_speed);
    if (!gigabits) return complain(gigabits.error());
    circumstances.gigabits = *gigabits;
  }
  std::vector<Cause> files = explain::built_in_files();
  for (const std::string& directory : options.cause_directories) {
    if (const Status added = add_own_causes(directory, files); !added) return complain(added.error());
  }
  const Knowledge knowledge(files);
  if (options.cause && options.json) return complain({"--cause prints a page, which has no --json"});
  if (options.cause) return print_cause(*options.cause, knowledge);

  std::vector<NotChecked> skipped;
  const auto sightings = read_logs(options.files, knowledge, skipped);
  if (!sightings) return complain(sightings.error());
  explain::Explanation explanation = explain_log(*sightings, knowledge, circumstances);
  append(explanation.not_checked, skipped);
  return print(
      options.json ? explanation_json(explanation) : explanation_report(explanation, Look::of(STDOUT_FILENO)),
      0);
}

}  // namespace allclear
