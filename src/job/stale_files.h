#pragma once

#include "cluster/cluster.h"
#include "job/layout.h"

namespace allclear {

// The words of the command and of its shell scripts that may name a file of the user's.
Strings named_files(const Strings& command, std::string_view scripts);

struct FileCopy {
  std::string node;
  std::string fingerprint;  // Empty if the node lacks the file.
};

// Warnings about one file. The copy on this machine is the right one; without it, the first node's is.
Strings describe_stale_file(const std::string& path, const std::string& own_fingerprint,
                            const std::vector<FileCopy>& copies);

// Compares those files on all nodes, and returns the warnings.
Strings find_stale_files(Cluster& cluster, const Snapshot& snapshot, const JobRequest& job);

}  // namespace allclear
