#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/environment.h"
#include "model/codec.h"

namespace allclear {

// A change to an environment.
struct Variable {
  std::string name;
  std::optional<std::string> value;  // None: remove it.
  bool operator==(const Variable&) const = default;
  ALLCLEAR_FIELDS(name, value)
};
void apply_changes(const std::vector<Variable>& changes, Environment& environment);

inline constexpr const char* kFromController = "controller";
inline constexpr const char* kFromNode = "node";

// A communication variable as a job on some node would see it.
struct Setting {
  std::string name;
  std::string value;
  std::string origin;  // One of the two above, or the path of a configuration file.
  ALLCLEAR_FIELDS(name, value, origin)

  [[nodiscard]] bool is_from_file() const { return origin != kFromController && origin != kFromNode; }
  // The environment outranks a file, so a value from a file is cancelled by an empty one.
  [[nodiscard]] Variable cancellation() const {
    return {name, is_from_file() ? std::optional<std::string>("") : std::nullopt};
  }
};

// The only variables that are collected, and that every command carries to the nodes. One whose name suggests
// a secret is never among them.
bool is_communication_variable(const std::string& name);
// Such as HOME, DISPLAY or SLURM_PROCID, whose value would be wrong anywhere else.
bool belongs_to_one_login(const std::string& name);
// Whether it can stand unquoted in a shell's `export`.
bool is_variable_name(std::string_view name);
// Variables that say where programs and libraries are. They are carried to the nodes that have those
// directories.
bool is_search_path(const std::string& name);

}  // namespace allclear
