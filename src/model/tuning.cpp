#include "model/tuning.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/lists.h"

namespace allclear {
namespace {

constexpr size_t kMaxBytes = size_t{16} << 20;

Engine engine_that_reads(const std::vector<Variable>& settings) {
  const std::string name = settings.empty() ? "" : settings[0].name;
  if (name.starts_with("OMPI_")) return Engine::mpi;
  return name.starts_with("HCCL_") ? Engine::hccl : Engine::nccl;
}

Result<TuningFile> read_tuning(const std::string& path) {
  if (!exists(path)) return TuningFile{};
  const auto text = read_user_text(path, kMaxBytes);
  if (!text) return text.error();
  auto file = decode<TuningFile>(*text);
  if (!file) return file.error().within(path);
  if (file->allclear_tuning != kTuningFormat) return Error{path + " is from a newer release"};
  for (TunedCluster& cluster : file->clusters) {
    if (!cluster.engine) cluster.engine = engine_that_reads(cluster.settings);
  }
  return file;
}

}  // namespace

std::string tuning_path() {
  const std::string home = get_variable("XDG_CONFIG_HOME");
  return (home.empty() ? get_variable("HOME") + "/.config" : home) + "/allclear/tuned.json";
}

Result<std::vector<TunedCluster>> load_tuning(const std::string& path, const Strings& nodes) {
  const auto file = read_tuning(path);
  if (!file) return file.error();
  auto found = filtered(file->clusters, [&](const TunedCluster& each) { return each.nodes == nodes; });
  for (TunedCluster& each : found)
    std::erase_if(each.settings,
                  [](const Variable& setting) { return !is_communication_variable(setting.name); });
  return found;
}

Status save_tuning(const std::string& path, const TunedCluster& cluster) {
  auto file = read_tuning(path);
  if (!file) return file.error();
  std::erase_if(file->clusters, [&](const TunedCluster& each) {
    return each.nodes == cluster.nodes && each.engine == cluster.engine;
  });
  if (!cluster.settings.empty()) file->clusters.push_back(cluster);
  if (file->clusters.empty() && !exists(path)) return Done{};
  for (const std::string& directory : {directory_of(directory_of(path)), directory_of(path)})
    mkdir(directory.c_str(), 0700);
  return replace_file(path, encode(*file) + "\n");
}

}  // namespace allclear
