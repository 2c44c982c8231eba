#pragma once

#include "topology/fabric.h"

namespace allclear {

// The search for the part that makes NCCL hang, spoil values or crawl although every link has passed: each
// node alone, then halves of the nodes, then halves of the GPUs. A part is blamed only beside a like one that
// is sound. All of it follows from the snapshot, so the schedule and the rules see the same.
struct Bisection {
  std::optional<CollectiveTrial> next;  // What it still needs.
  NodeIds nodes;                        // The suspects that are left.
  std::vector<size_t> gpus;             // Theirs. Empty if they weren't narrowed down.
  bool is_within_node = false;          // The fault shows on the node alone.
  // The last pair of trials that told them from the rest. Null if none did.
  const CollectiveTrial* with_them = nullptr;
  const CollectiveTrial* without_them = nullptr;
};

// Where that search stands. It is empty where there is nothing to search for.
Bisection bisect(const Snapshot& snapshot, const Fabric& fabric);

// Whether retrials have proved a TCP link to be slow.
bool has_slow_link(const Snapshot& snapshot, const Fabric& fabric);

}  // namespace allclear
