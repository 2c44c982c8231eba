#include "explain/origin.h"

#include "base/lists.h"

namespace allclear::explain {
namespace {

constexpr size_t kLongestPrefix = 320;

std::optional<int64_t> integer_in(const Placeholders& values, const std::string& name) {
  return values.contains(name) ? parse_integer(values.at(name)) : std::nullopt;
}

}  // namespace

Origin origin_of(std::string_view line, const Placeholders& values, const Source& source,
                 const Knowledge& knowledge) {
  Placeholders found;
  if (!source.origin.node.empty()) found["node"] = source.origin.node;
  for (const char* name : {"node", "rank"}) {
    if (values.contains(name)) found[name] = values.at(name);
  }
  line = line.substr(0, kLongestPrefix);
  for (const Matcher& prefix : knowledge.origins()) {
    const auto adds = [&](const std::string& name) {
      return !found.contains(name) && contains(prefix.signature->pattern, "<" + name + ">");
    };
    const auto occurs = [&](const std::string& literal) { return contains(line, literal); };
    if ((adds("node") || adds("rank")) && (prefix.literals.empty() || any(prefix.literals, occurs)) &&
        (prefix.signature->unless.empty() || !prefix.unless.fits(line)))
      prefix.pattern.capture(line, found);
  }
  return {found["node"], found.contains("rank") ? integer_in(found, "rank") : source.origin.rank};
}

std::optional<int64_t> rank_in_path(std::string_view path) {
  static const Regex named(R"((^|[/._-])rank[._-]?(?P<rank>\d{1,7})(\D|$))");
  Placeholders values;
  named.capture(path, values);
  return integer_in(values, "rank");
}

int64_t time_in(std::string_view line) {
  static const Regex stamp(
      R"((\d{4}[-/](?P<month>\d\d)[-/]|\b[IWEF](?P<month_>\d\d?)|\b(?P<month__>\d\d)[-/])(?P<day>\d\d)[ T_-])"
      R"((?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)([.,](?P<milli>\d{3}))?)");
  Placeholders values;
  stamp.capture(line.substr(0, kLongestPrefix), values);
  const auto part = [&](const char* name) { return integer_in(values, name).value_or(0); };
  constexpr std::array kDaysBefore = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
  if (part("month") < 1 || part("month") > 12) return 0;
  const int64_t days = kDaysBefore[static_cast<size_t>(part("month") - 1)] + part("day");
  const int64_t minutes = (days * 24 + part("hour")) * 60 + part("minute");
  return (minutes * 60 + part("second")) * 1000 + part("milli");
}

}  // namespace allclear::explain
