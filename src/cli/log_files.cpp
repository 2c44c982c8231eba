#include "cli/log_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/descriptor.h"
#include "base/files.h"
#include "cli/output.h"

namespace allclear {
namespace {

constexpr size_t kReadBytes = size_t{128} << 10;
constexpr size_t kMaxFiles = 100000;
constexpr size_t kMaxNamedSkips = 5;

bool is_other_binary(std::string_view start) {
  return explain::looks_binary(start) && explain::unpacker_for(start).empty() &&
         !explain::is_recorder_pickle(start);
}

class Inputs {
 public:
  explicit Inputs(const explain::Knowledge& knowledge) : reader_(knowledge), buffer_(kReadBytes, '\0') {}

  Status read_argument(const std::string& path) {
    if (path == "-") {
      if (isatty(STDIN_FILENO) == 1) remark("paste the log, and end it with Ctrl-D");
      return read_from(STDIN_FILENO, "stdin", false);
    }
    if (!is_directory(path)) return read_path(path, false);
    if (access(path.c_str(), R_OK | X_OK) != 0) return system_error(path);
    const size_t before = files_;
    Status walked = read_directory(path.ends_with('/') ? path : path + "/");
    if (walked && files_ == before) return Error{path + ": there is no file in it"};
    return walked;
  }

  explain::Sightings finish(std::vector<NotChecked>& skipped) {
    if (!skipped_.empty())
      skipped.push_back({counted(skipped_.size(), "file"), listed(skipped_, kMaxNamedSkips)});
    explain::Sightings sightings = reader_.finish();
    // These may hold the failure, so the rest can't be called clear.
    if (!unread_.empty())
      sightings.unread.push_back({counted(unread_.size(), "file"), listed(unread_, kMaxNamedSkips)});
    return sightings;
  }

 private:
  // Links to directories aren't followed, and pipes and devices aren't opened: either could take for ever.
  Status read_directory(const std::string& directory) {
    for (const std::string& name : list_directory(directory)) {
      const std::string path = directory + name;
      struct stat status {};
      if (name.starts_with('.')) continue;
      if (stat(path.c_str(), &status) != 0 ||
          (S_ISDIR(status.st_mode) && access(path.c_str(), R_OK | X_OK) != 0)) {
        unread_.push_back(system_error(path).message);
      } else if (S_ISDIR(status.st_mode) && link_target(path).empty()) {
        if (Status walked = read_directory(path + "/"); !walked) return walked;
      } else if (S_ISREG(status.st_mode)) {
        if (++files_ > kMaxFiles)
          return Error{fmt::format("{}: more than {} files; name the logs themselves", directory, kMaxFiles)};
        if (const Status read = read_path(path, true); !read) unread_.push_back(read.error().message);
      }
    }
    return Done{};
  }

  Status read_path(const std::string& path, bool only_text) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    return file ? read_from(file.get(), path, only_text) : system_error(path);
  }

  Status read_from(int fd, const std::string& name, bool only_text) {
    for (bool begun = false;;) {
      const ssize_t count = read(fd, buffer_.data(), buffer_.size());
      if (count < 0 && (errno == EINTR || (errno == EAGAIN && wait_readable(fd, Deadline::never()))))
        continue;
      if (count < 0) return system_error(name);
      if (count == 0) return Done{};
      const std::string_view bytes(buffer_.data(), static_cast<size_t>(count));
      if (!std::exchange(begun, true)) {
        // PyTorch's checkpoints are zip files.
        const bool checkpoint = bytes.starts_with("PK") && !name.ends_with(".zip");
        if (only_text && (checkpoint || is_other_binary(bytes))) {
          skipped_.push_back(name + ": it is no text");
          return Done{};
        }
        if (const std::string tool = explain::unpacker_for(bytes); !tool.empty())
          return Error{fmt::format("{}: only gzip is unpacked; try {} FILE | allclear explain", name, tool)};
        reader_.begin({name});
      }
      reader_.add(bytes);
    }
  }

  explain::LogReader reader_;
  std::string buffer_;
  size_t files_ = 0;
  Strings skipped_;  // No logs.
  Strings unread_;
};

}  // namespace

Result<explain::Sightings> read_logs(const Strings& paths, const explain::Knowledge& knowledge,
                                     std::vector<NotChecked>& skipped) {
  // Before a long read, not after it.
  for (const std::string& path : paths) {
    if (path != "-" && access(path.c_str(), R_OK) != 0) return system_error(path);
  }
  Inputs inputs(knowledge);
  for (const std::string& path : paths.empty() ? Strings{"-"} : paths) {
    if (const Status read = inputs.read_argument(path); !read) return read.error();
  }
  return inputs.finish(skipped);
}

}  // namespace allclear
