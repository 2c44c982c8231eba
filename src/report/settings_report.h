#pragma once

#include "rules/situation.h"

namespace allclear {

enum class SettingsFormat { shell, docker, env_file, nccl_conf, mpirun };
constexpr auto names_of(SettingsFormat) {
  return std::array{"shell", "docker", "env-file", "nccl-conf", "mpirun"};
}

struct SettingsText {
  std::string text;
  Strings remarks;  // For stderr: what the format has no room for.
};

// The planned settings of `nodes`, in any format but mpirun.
SettingsText settings_report(const Situation& situation, const NodeIds& nodes, SettingsFormat format);

// For a text that picks each node's settings by `uname -n`: a line for each name that several nodes have.
Strings namesake_warnings(const Situation& situation, const NodeIds& nodes);

// The word NAME=value, for a shell.
std::string assignment(const PlannedSetting& setting);

}  // namespace allclear
