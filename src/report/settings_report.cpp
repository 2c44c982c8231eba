#include "report/settings_report.h"

#include "base/lists.h"

namespace allclear {
namespace {

using PlannedSettings = std::vector<PlannedSetting>;

// A line break in a value or a name that came from a node must not start a line of its own.
std::string comment(const std::string& text) { return "# " + printable(text) + "\n"; }

std::string shell_line(const PlannedSetting& setting) {
  return setting.value ? "export " + assignment(setting) : "unset " + setting.name;
}

std::string reason_line(const PlannedSetting& setting) { return setting.name + ": " + setting.reason; }

// The reasons come last, so that even an `eval $(...)` without quotes sets the variables.
std::string shell_for_one(PlannedSettings settings) {
  std::stable_partition(settings.begin(), settings.end(),
                        [](const PlannedSetting& setting) { return setting.value.has_value(); });
  std::string text;
  for (const PlannedSetting& setting : settings) text += shell_line(setting) + "\n";
  for (const PlannedSetting& setting : settings) text += comment(reason_line(setting));
  return text;
}

// One script that is right on each of the nodes.
std::string shell_for_all(const Situation& situation, const NodeIds& nodes) {
  const auto block = [](const PlannedSettings& settings, const std::string& indent) {
    std::string text;
    for (const PlannedSetting& setting : settings)
      text += indent + comment(setting.reason) + indent + shell_line(setting) + "\n";
    return text;
  };
  std::string text = block(situation.plan.at(nodes[0]).those(true), "") + "\ncase $(uname -n) in\n";
  for (const NodeId node : nodes) {
    const std::string& host_name = situation.snapshot.facts(node).identity.host_name;
    text += fmt::format(
        "  {}){}", shell_quote(printable(host_name)),
        host_name == situation.snapshot.name(node) ? "\n" : "  " + comment(situation.snapshot.name(node)));
    text += block(situation.plan.at(node).those(false), "    ") + "    ;;\n";
  }
  return text + "esac\n";
}

// Neither Docker nor NCCL knows quotes: the value is the rest of the line.
std::string file_for(const PlannedSettings& settings) {
  std::string text;
  for (const PlannedSetting& setting : settings) {
    text += comment(setting.reason);
    text += setting.value ? fmt::format("{}={}\n", setting.name, printable(*setting.value))
                          : comment("Remove " + setting.name + ".");
  }
  return text;
}

std::string docker_for(const PlannedSettings& settings) {
  Strings words;
  for (const PlannedSetting& setting : settings) {
    if (setting.value) words.push_back("-e " + shell_quote(printable(setting.name + "=" + *setting.value)));
  }
  return join(words, " ") + "\n";
}

}  // namespace

std::string assignment(const PlannedSetting& setting) {
  return setting.name + "=" + shell_quote(printable(setting.value.value_or("")));
}

Strings namesake_warnings(const Situation& situation, const NodeIds& nodes) {
  std::map<std::string, NodeIds> by_host_name;
  for (const NodeId node : nodes)
    by_host_name[situation.snapshot.facts(node).identity.host_name].push_back(node);
  Strings warnings;
  for (const auto& [host_name, namesakes] : by_host_name) {
    if (namesakes.size() < 2) continue;
    warnings.push_back(
        fmt::format("{} have the same host name, {}, so this gives them all the first one's settings; use "
                    "allclear run, or "
                    "env --node NAME on each",
                    situation.names(namesakes), host_name));
  }
  return warnings;
}

SettingsText settings_report(const Situation& situation, const NodeIds& nodes, SettingsFormat format) {
  SettingsText result;
  if (format == SettingsFormat::shell) {
    result.text = nodes.size() == 1 ? shell_for_one(situation.plan.at(nodes[0]).settings)
                                    : shell_for_all(situation, nodes);
    result.remarks = namesake_warnings(situation, nodes);
    return result;
  }
  const Strings texts = mapped(nodes, [&](NodeId node) {
    const PlannedSettings own =
        filtered(situation.plan.at(node).settings, [&](const PlannedSetting& setting) {
          return format != SettingsFormat::nccl_conf || setting.name.starts_with("NCCL_");
        });
    return format == SettingsFormat::docker ? docker_for(own) : file_for(own);
  });
  if (format == SettingsFormat::docker)
    result.remarks = mapped(situation.plan.at(nodes[0]).settings, reason_line);
  if (all(texts, [&](const std::string& text) { return text == texts[0]; })) {
    result.text = texts[0];
    return result;
  }
  for (size_t i = 0; i < nodes.size(); ++i)
    result.text += (i > 0 ? "\n" : "") + comment("==== " + situation.snapshot.name(nodes[i])) + texts[i];
  result.remarks.emplace_back("each node needs its own part; --node NAME prints just that");
  return result;
}

}  // namespace allclear
