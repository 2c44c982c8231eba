#include "job/sync_list.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/fingerprint.h"
#include "base/lists.h"
#include "job/ignore_rules.h"

namespace allclear {
namespace {

constexpr size_t kMaxIgnoreFileBytes = size_t{1} << 20;

// Links are kept, as they may lead elsewhere on the nodes.
std::string absolute_path(const std::string& path, const std::string& working_directory) {
  Strings parts;
  for (const std::string& part : split(path.starts_with('/') ? path : working_directory + "/" + path, "/")) {
    if (part == ".." && !parts.empty()) parts.pop_back();
    if (part != "." && part != "..") parts.push_back(part);
  }
  return "/" + join(parts, "/");
}

// One that can't be read stops the copy, as it may list secrets.
Status add_ignore_files(const std::string& directory, IgnoreRules& rules) {
  for (const char* name : {"/.git/info/exclude", "/.gitignore"}) {
    if (!is_regular_file(directory + name)) continue;
    const auto text = read_user_text(directory + name, kMaxIgnoreFileBytes);
    if (!text) return text.error();
    rules.add(directory, *text);
  }
  return Done{};
}

// Those of the directories above it, if it lies inside a repository.
Result<IgnoreRules> inherited_rules(std::string directory) {
  Strings parents;
  while (!exists(directory + "/.git")) {
    if (directory == "/") return IgnoreRules{};
    directory = absolute_path("..", directory);
    parents.insert(parents.begin(), directory);
  }
  IgnoreRules rules;
  for (const std::string& parent : parents) {
    if (const Status added = add_ignore_files(parent, rules); !added) return added.error();
  }
  return rules;
}

Status add_files_below(const std::string& directory, IgnoreRules& rules, SyncList& list) {
  if (access(directory.c_str(), R_OK | X_OK) != 0) return system_error(directory);
  if (Status added = add_ignore_files(directory, rules); !added) return added;
  for (const std::string& name : list_directory(directory)) {
    const std::string path = fmt::format("{}/{}", directory, name);
    struct stat status {};
    if (name == ".git" || lstat(path.c_str(), &status) != 0 || rules.ignores(path, S_ISDIR(status.st_mode)))
      continue;
    if (S_ISDIR(status.st_mode)) {
      if (Status added = add_files_below(path, rules, list); !added) return added;
    }
    if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) continue;
    if (list.files.size() == kMaxSyncedFiles)
      return Error{fmt::format("it has more than {} files; list data and environments in .gitignore",
                               kMaxSyncedFiles)};
    list.files.push_back({.path = path.substr(list.directory.size() + 1),
                          .bytes = S_ISREG(status.st_mode) ? status.st_size : 0,
                          .mode = static_cast<int>(status.st_mode & 0777U),
                          .link_target = S_ISLNK(status.st_mode) ? link_target(path) : ""});
  }
  return Done{};
}

}  // namespace

Result<SyncList> list_for_sync(const std::string& directory, const std::string& working_directory) {
  SyncList list{.directory = absolute_path(directory, working_directory)};
  if (directory.empty() || !is_directory(list.directory)) return Error{"there is no such directory"};
  // It would replace the nodes' own keys and start-up files.
  const std::string real = real_path(list.directory);
  const bool holds_home = real == "/" || (real_path(get_variable("HOME")) + "/").starts_with(real + "/");
  if (holds_home) return Error{"that holds your whole home directory; name your project's own"};
  const bool is_shared_memory = real.starts_with("/dev/shm/");
  if (is_system_path(real) && !real.starts_with("/usr/src/") && !is_shared_memory)
    return Error{"that belongs to the operating system; name your project's own directory"};

  auto rules = inherited_rules(list.directory);
  if (!rules) return rules.error();
  if (const Status added = add_files_below(list.directory, *rules, list); !added) return added.error();
  for (FileToCopy& file : list.files) {
    file.fingerprint = full_fingerprint(list.directory + "/" + file.path);
    if (file.fingerprint.empty())
      return Error{file.path + " can't be read; list it in .gitignore to leave it out"};
  }
  return list;
}

}  // namespace allclear
