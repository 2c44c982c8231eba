#include "node/agent/store.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/lists.h"
#include "base/process.h"
#include "model/tasks.h"

namespace allclear {
namespace {

bool is_stored(const std::string& directory, const StoredFile& file) {
  struct stat status {};
  return stat((directory + "/" + file.name).c_str(), &status) == 0 && status.st_size == file.bytes;
}

Status receive_files(const std::string& directory, const std::vector<StoredFile>& files) {
  mkdir(directory.c_str(), 0700);
  for (const StoredFile& file : files) {
    const auto size = static_cast<size_t>(file.bytes);
    std::string content;
    while (content.size() < size) {
      if (read_some(STDIN_FILENO, content, size - content.size()) == ReadOutcome::closed) {
        return Error{file.name + " arrived only in part"};
      }
    }
    // On a shared home, another node may have stored it by now, and be using it.
    if (is_stored(directory, file)) continue;
    if (Status written = replace_file(directory + "/" + file.name, content, 0700); !written) return written;
  }
  return Done{};
}

}  // namespace

Status run_store_task(Control& control) {
  const auto request = control.receive<StoreRequest>();
  if (!request) return request.error();
  StoreReport report{.directory = directory_of(link_target(kThisProgram)) + "/" + request->bundle};
  report.complete =
      all(request->files, [&](const StoredFile& file) { return is_stored(report.directory, file); });
  if (Status sent = control.send(report); !sent || report.complete) return sent;
  const Status received = receive_files(report.directory, request->files);
  report.complete = static_cast<bool>(received);
  if (!received) report.error = received.error().message;
  return control.send(report);
}

}  // namespace allclear
