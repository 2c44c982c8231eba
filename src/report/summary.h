#pragma once

#include "rules/changes.h"

namespace allclear {

// The words of a check's report, for every format. Equal nodes are folded, and long lists cut short.

struct Section {
  std::string title;
  Strings rows;  // With none, the section isn't shown.
  bool is_code = false;
};

struct Summary {
  std::vector<Section> changes;
  std::vector<Section> nodes;
  std::vector<Section> figures;
  std::vector<Section> settings;
  std::vector<Section> remarks;
  std::string verdict;        // "USABLE"
  std::string after_verdict;  // " with these settings (6.2 s)"
};

// `history` is null without a baseline.
Summary summarise(const Assessment& assessment, const History* history);

// "NCCL 2.28.9 over RDMA on the fabric: 22.1 GB/s bus bandwidth, 2 ranks, 64 MiB, values correct"
std::string describe_measurement(const Measurement& measured, bool verified = true);
// The share that it reaches, or why that is unknown.
std::string describe_ceiling(const Situation& situation, const Measurement& measured);

}  // namespace allclear
