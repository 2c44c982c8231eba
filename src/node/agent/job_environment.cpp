#include "node/agent/job_environment.h"

#include "base/files.h"
#include "base/lists.h"

namespace allclear {
namespace {

std::string overlay_path(const std::string& name, const std::string& exported, const std::string& own) {
  const auto is_here = [](const std::string& directory) {
    return directory.starts_with('/') && is_directory(directory);
  };
  if (!name.ends_with("PATH")) return is_here(exported) ? exported : own;
  Strings directories = filtered(split(exported, ":"), is_here);
  for (const std::string& directory : split(own, ":")) add_once(directories, directory);
  return join(directories, ":");
}

// A path of the user's machine means nothing in a container that lacks it, or that has its own.
bool fits_container(const Variable& variable, const Environment& container) {
  if (!variable.value || !variable.value->starts_with('/')) return true;
  const std::string first_path = variable.value->substr(0, variable.value->find(':'));
  return !container.contains(variable.name) && exists(directory_of(first_path));
}

}  // namespace

JobEnvironment make_job_environment(const Environment& node, const Setup& setup) {
  const std::vector<Variable>& exported = setup.exported;
  JobEnvironment job{.variables = node};
  for (const Variable& variable : setup.inherited) {
    if (!setup.contained || fits_container(variable, node)) apply_changes({variable}, job.variables);
  }
  for (const Variable& variable : exported) {
    const std::string own = value_in(node, variable.name);
    if (!is_search_path(variable.name)) {
      apply_changes({variable}, job.variables);
    } else if (variable.value && *variable.value != own) {
      const std::string path = overlay_path(variable.name, *variable.value, own);
      if (!path.empty()) job.variables[variable.name] = path;
    }
  }
  for (const auto& entry : job.variables) {
    if (!is_communication_variable(entry.first)) continue;
    const bool carried =
        any(exported, [&](const Variable& variable) { return variable.name == entry.first; });
    job.settings.push_back({entry.first, entry.second, carried ? kFromController : kFromNode});
  }
  return job;
}

}  // namespace allclear
