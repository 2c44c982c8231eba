#include "report/change_rows.h"

#include "inventory/ranges.h"
#include "model/dates.h"

namespace allclear {
namespace {

constexpr size_t kMaxChangeRows = 20;

Strings rows_of_changes(const History& history, bool worse) {
  Strings texts;
  std::map<std::string, Strings> nodes_by_text;
  for (const Change& change : history.changes) {
    if (change.is_worse() != worse) continue;
    const std::string text = fmt::format("{}: {} -> {}", change.what, change.before, change.after);
    if (!nodes_by_text.contains(text)) texts.push_back(text);
    Strings& nodes = nodes_by_text[text];
    if (!change.node.empty()) nodes.push_back(change.node);
  }
  Strings rows = mapped(texts, [&](const std::string& text) {
    const Strings& nodes = nodes_by_text[text];
    return nodes.empty() ? text : listed(fold_ranges(nodes)) + ", " + text;
  });
  rows = first_few(rows, kMaxChangeRows);
  if (rows.size() < texts.size()) rows.back() += "; --json has them all";
  return rows;
}

}  // namespace

std::vector<Section> change_sections(const History& history) {
  const std::string date = date_in_words(history.date);
  const std::string count = history.changes.empty() ? "no change" : counted(history.changes.size(), "change");
  return {{"baseline",
           {fmt::format("{} since {}", count, date.empty() ? "the snapshot, which has no date" : date)}},
          {"worse", rows_of_changes(history, true)},
          {"changed", rows_of_changes(history, false)}};
}

}  // namespace allclear
