#include "node/devices/ascend/plog.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"

namespace allclear {
namespace {

constexpr size_t kMaxPlogErrors = 3;
constexpr size_t kMaxPlogLine = 400;

std::string plog_directory() {
  std::string chosen = get_variable("ASCEND_PROCESS_LOG_PATH");
  if (!chosen.empty()) return chosen;
  const std::string work = get_variable("ASCEND_WORK_PATH");
  return work.empty() ? get_variable("HOME") + "/ascend/log" : work + "/log";
}

}  // namespace

Strings first_plog_errors() {
  // The name goes on with a time, so that of an earlier process with this pid comes first.
  const Strings files =
      glob_paths(fmt::format("{}/debug/plog/plog-{}_*.log", glob_escape(plog_directory()), getpid()));
  Strings errors;
  if (files.empty()) return errors;
  for (const std::string& line : lines(read_file(files.back()).value_or(""))) {
    if (line.starts_with("[ERROR]") && errors.size() < kMaxPlogErrors)
      errors.push_back(line.substr(0, kMaxPlogLine));
  }
  return errors;
}

}  // namespace allclear
