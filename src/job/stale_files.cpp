#include "job/stale_files.h"

#include "base/fingerprint.h"
#include "cluster/fingerprints.h"

namespace allclear {
namespace {

constexpr size_t kMaxNamedFiles = 100;
constexpr size_t kLongestNamedPath = 1024;

// Any other file that a node lacks may be an output, or data that only one node needs.
bool is_code_or_configuration(const std::string& path) {
  return any(std::array{".py", ".sh", ".yaml", ".yml", ".toml"},
             [&](const char* suffix) { return path.ends_with(suffix); });
}

}  // namespace

Strings named_files(const Strings& command, std::string_view scripts) {
  Strings paths;
  const auto consider = [&](const std::string& path) {
    const bool may_be_path = !path.empty() && !path.starts_with('-') && path.size() <= kLongestNamedPath;
    if (may_be_path && !is_system_path(path) && paths.size() < kMaxNamedFiles) add_once(paths, path);
  };
  if (contains(command[0], "/") && !contains(command[0], "/bin/python")) consider(command[0]);
  for (size_t i = 1; i < command.size(); ++i) {
    const std::string& word = command[i];
    if (command[i - 1] == "-m") consider(replaced(word, ".", "/") + ".py");
    consider(contains(word, "=") ? std::string(after(word, "=")) : word);
  }
  for (const std::string& word : split(join(command, " ").append(" ").append(scripts), " \t\n=\"';&|")) {
    if (is_code_or_configuration(word) || word.ends_with(".json")) consider(word);
  }
  return paths;
}

Strings describe_stale_file(const std::string& path, const std::string& own_fingerprint,
                            const std::vector<FileCopy>& copies) {
  const FileCopy* first_copy = first(copies, [](const FileCopy& copy) { return !copy.fingerprint.empty(); });
  if (first_copy == nullptr && own_fingerprint.empty()) return {};
  const FileCopy right = own_fingerprint.empty() ? *first_copy : FileCopy{"this machine", own_fingerprint};
  Strings differing;
  Strings lacking;
  for (const FileCopy& copy : copies) {
    if (copy.fingerprint.empty()) {
      lacking.push_back(copy.node);
    } else if (copy.fingerprint != right.fingerprint) {
      differing.push_back(copy.node);
    }
  }
  const std::string advice = own_fingerprint.empty() ? "" : "; --sync DIR copies a directory first";
  Strings warnings;
  if (!differing.empty())
    warnings.push_back(fmt::format("warning: {} on {} differs from the one on {}{}", path, listed(differing),
                                   right.node, advice));
  if (!lacking.empty() && is_code_or_configuration(path))
    warnings.push_back(fmt::format("warning: {} is missing on {}{}", path, listed(lacking), advice));
  return warnings;
}

Strings find_stale_files(Cluster& cluster, const Snapshot& snapshot, const JobRequest& job) {
  const Strings paths = named_files(job.command, job.scripts);
  if (paths.empty() || (cluster.size() == 1 && cluster.node(0).is_local())) return {};
  std::map<NodeId, FileQuery> queries;
  for (const NodeId node : snapshot.live_nodes())
    queries[node] = {.directory = snapshot.facts(node).program->directory, .paths = paths};
  const std::map<NodeId, Strings> answers = fingerprint_files(cluster, queries);

  Strings warnings;
  for (size_t i = 0; i < paths.size(); ++i) {
    std::vector<FileCopy> copies;
    copies.reserve(answers.size());
    for (const auto& [node, fingerprints] : answers) copies.push_back({snapshot.name(node), fingerprints[i]});
    append(warnings, describe_stale_file(paths[i], quick_fingerprint(paths[i]), copies));
  }
  return warnings;
}

}  // namespace allclear
