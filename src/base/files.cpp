#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>

#include "base/descriptor.h"
#include "base/random.h"
#include "base/utf16.h"

namespace allclear {
namespace {

bool has_type(const std::string& path, unsigned type) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && (status.st_mode & S_IFMT) == type;
}

bool is_special(const std::string& path) {
  const bool is_stream = path.starts_with("/dev/std") || path.starts_with("/dev/fd/");
  return exists(path) && (is_stream || !has_type(path, S_IFREG));
}

}  // namespace

Result<std::string> read_file(const std::string& path, size_t most_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return system_error(path);
  std::string content;
  for (errno = 0; read_some(file.get(), content) != ReadOutcome::closed; errno = 0) {
    if (content.size() > most_bytes) {
      return Error{fmt::format("{}: larger than the limit of {} MiB", path, most_bytes >> 20)};
    }
  }
  if (errno != 0) return system_error(path);
  return content;
}

Result<std::string> read_value(const std::string& path) {
  auto content = read_file(path);
  if (!content) return content;
  return std::string(trim(*content));
}

Result<int64_t> read_integer(const std::string& path) {
  const auto value = read_value(path);
  if (!value) return value.error();
  if (const auto number = parse_integer(*value)) return *number;
  return Error{path + " holds no number"};
}

Result<std::string> read_user_text(const std::string& path, size_t most_bytes) {
  auto content = read_file(path, most_bytes);
  if (!content) return content;
  std::string& bytes = *content;
  if (bytes.starts_with("\xFF\xFE")) bytes = take_utf16(bytes, ByteOrder::little_endian);
  if (bytes.starts_with("\xFE\xFF")) bytes = take_utf16(bytes, ByteOrder::big_endian);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return content;
}

Status replace_file(const std::string& path, std::string_view content, unsigned mode) {
  const bool in_place = is_special(path);
  const std::string target = exists(path) && !in_place ? real_path(path) : path;
  const std::string draft = in_place ? path : target + "." + random_hex(4);
  const Descriptor file(
      open(draft.c_str(), O_WRONLY | O_CLOEXEC | (in_place ? O_APPEND : O_CREAT | O_EXCL), mode));
  if (!file) return system_error(path);
  if (struct stat old{}; !in_place && stat(target.c_str(), &old) == 0) {
    // If the group can't be kept, its rights must not pass to ours.
    const bool keeps_owner = fchown(file.get(), old.st_uid, old.st_gid) == 0 ||
                             fchown(file.get(), static_cast<uid_t>(-1), old.st_gid) == 0;
    fchmod(file.get(), old.st_mode & (keeps_owner ? 0777U : 0707U));
  }
  Status status = write_all(file.get(), content);
  if (status && !in_place && rename(draft.c_str(), target.c_str()) != 0) status = system_error("renaming");
  if (status) return status;
  if (!in_place) unlink(draft.c_str());
  return status.error().within(path);
}

Status check_writable(const std::string& path) {
  if (is_directory(path)) return Error{path + ": Is a directory"};
  const std::string gate = is_special(path) ? path : directory_of(exists(path) ? real_path(path) : path);
  if (access(gate.c_str(), W_OK) != 0) return system_error(path);
  return Done{};
}

void remove_tree(const std::string& path) {
  const auto remove_entry = [](const char* entry, const struct stat*, int, FTW*) {
    std::remove(entry);
    return 0;
  };
  nftw(path.c_str(), remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

Strings list_directory(const std::string& path) {
  Strings names;
  DIR* directory = opendir(path.c_str());
  if (directory == nullptr) return names;
  while (const dirent* entry = readdir(directory)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  closedir(directory);
  std::sort(names.begin(), names.end());
  return names;
}

Strings glob_paths(const std::string& pattern) {
  glob_t found{};
  Strings paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

std::string glob_escape(std::string_view path) {
  std::string escaped;
  for (const char& c : path) {
    if (contains("*?[]\\", {&c, 1})) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

bool is_same_file(const std::string& a, const std::string& b) {
  if (is_special(a) || is_special(b)) return false;
  if (exists(a) || exists(b)) return real_path(a) == real_path(b);
  return base_name(a) == base_name(b) && real_path(directory_of(a)) == real_path(directory_of(b));
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }
bool is_regular_file(const std::string& path) { return has_type(path, S_IFREG); }
bool is_directory(const std::string& path) { return has_type(path, S_IFDIR); }
bool is_executable(const std::string& path) {
  return has_type(path, S_IFREG) && access(path.c_str(), X_OK) == 0;
}

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : "";
}

std::string link_target(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  return readlink(path.c_str(), target.data(), target.size() - 1) > 0 ? target.data() : "";
}

std::string base_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::string directory_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "." : std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

}  // namespace allclear
