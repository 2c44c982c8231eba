#include "node/agent/files_task.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "base/files.h"
#include "base/fingerprint.h"
#include "base/lists.h"
#include "base/random.h"
#include "base/signals.h"
#include "model/file_states.h"

namespace allclear {
namespace {

constexpr int64_t kFilePieceBytes = int64_t{256} << 10;

std::string path_below(const std::string& directory, const std::string& path) {
  return directory.empty() || path.starts_with('/') ? path : directory + "/" + path;
}

Status make_parents(const std::string& path) {
  const std::string parent = directory_of(path);
  if (is_directory(parent)) return Done{};
  if (Status made = make_parents(parent); !made) return made;
  // On a shared file system, another node may be quicker.
  if (mkdir(parent.c_str(), 0777) != 0 && errno != EEXIST) return system_error("making " + parent);
  return Done{};
}

Status write_draft(const FileToCopy& file, const std::string& draft) {
  if (!file.link_target.empty())
    return symlink(file.link_target.c_str(), draft.c_str()) == 0 ? Status(Done{}) : system_error("linking");
  const Descriptor output(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file.mode | S_IRUSR));
  if (!output) return system_error("writing");
  for (int64_t left = file.bytes; left > 0;) {
    std::string piece;
    const auto wanted = static_cast<size_t>(std::min(left, kFilePieceBytes));
    if (read_some(STDIN_FILENO, piece, wanted) == ReadOutcome::closed)
      return Error{"it arrived only in part"};
    if (Status written = write_all(output.get(), piece); !written) return written;
    left -= static_cast<int64_t>(piece.size());
  }
  return Done{};
}

Status receive_file(const FileToCopy& file, const std::string& path) {
  if (Status made = make_parents(path); !made) return made;
  const std::string draft = directory_of(path) + "/.allclear-" + random_hex(8);
  Status status = write_draft(file, draft);
  // The source may be this very file, on a shared file system, and an edit since then must not be undone.
  if (status && full_fingerprint(draft) != file.fingerprint)
    status = Error{"the copy differs; it was changed meanwhile, or this file system keeps no permissions"};
  if (status && rename(draft.c_str(), path.c_str()) != 0) status = system_error("replacing it");
  if (!status) unlink(draft.c_str());
  return status;
}

}  // namespace

Status run_files_task(Control& control) {
  const auto query = control.receive<FileQuery>();
  if (!query) return query.error();
  const auto fingerprint = [&](const std::string& path) {
    const std::string place = path_below(query->directory, path);
    return query->for_copying ? full_fingerprint(place) : quick_fingerprint(place);
  };
  Status sent = control.send(FileFingerprints{mapped(query->paths, fingerprint)});
  if (!sent || !query->for_copying) return sent;

  const auto delivery = control.receive<FileDelivery>();
  if (!delivery) return delivery.error();
  // When the agent goes, stdin closes, and that ends this task with its draft removed.
  const SignalQueue held_back({SIGTERM});
  for (const FileToCopy& file : delivery->files) {
    const Status received = receive_file(file, path_below(query->directory, file.path));
    if (!received) return received.error().within(file.path);
  }
  return Done{};
}

}  // namespace allclear
