#pragma once

#include "base/result.h"
#include "model/file_states.h"

namespace allclear {

inline constexpr size_t kMaxSyncedFiles = 100'000;

struct SyncList {
  std::string directory;  // Absolute; the same on all nodes.
  std::vector<FileToCopy> files;
};

// Reads the files and links below `directory`, less .git and what .gitignore leaves out. A relative one
// starts from `working_directory`. The home directory and the system's are refused.
Result<SyncList> list_for_sync(const std::string& directory, const std::string& working_directory);

}  // namespace allclear
