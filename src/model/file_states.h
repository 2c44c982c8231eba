#pragma once

#include <cstdint>

#include "base/text.h"
#include "model/codec.h"

// The messages of the task `files`, which compares the user's files and receives those that differ.
namespace allclear {

// Whether it belongs to the operating system, such as /usr/bin/python3, and so may differ by node.
bool is_system_path(std::string_view path);

// First in. The answer is a FileFingerprints.
struct FileQuery {
  std::string directory;  // What relative paths start from.
  Strings paths;
  bool for_copying = false;  // Read each file to its end, and don't follow links.
  ALLCLEAR_FIELDS(directory, paths, for_copying)
};

struct FileFingerprints {
  Strings fingerprints;  // One for each path; empty where there is no such file.
  ALLCLEAR_FIELDS(fingerprints)
};

struct FileToCopy {
  std::string path;  // Below the directory.
  std::string fingerprint;
  int64_t bytes = 0;
  int mode = 0;
  std::string link_target;  // Empty for a regular file.
  ALLCLEAR_FIELDS(path, fingerprint, bytes, mode, link_target)
};

// Second in, if any. The files' contents follow on stdin, and the task exits with 0 once all are in place.
struct FileDelivery {
  std::vector<FileToCopy> files;
  ALLCLEAR_FIELDS(files)
};

}  // namespace allclear
