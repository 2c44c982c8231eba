#pragma once

#include "model/facts.h"

namespace allclear {

// How NVLink, or AMD's XGMI, joins the GPUs of one node.

// GH200, GB200 and GB300, whose CPU feeds the GPU by C2C instead of PCIe.
bool is_on_grace(const Gpu& gpu);
// By the GPUs' fabric state. An A100 has none, but only its boards of eight have a switch.
bool has_nvswitch(const Facts& facts);
// Several GPUs on a board that is built for direct traffic, among them and with the cards.
bool is_gpu_server(const Facts& facts);
// No ring through all of its GPUs needs PCIe. That isn't so where cards are bridged in pairs.
bool links_join_all_gpus(const Facts& facts);
// Whether a collective of so many of the node's GPUs can use all links of each.
bool uses_all_links(const Facts& facts, int ranks);

// The most that a GPU of that model has on this node. The full number differs from one product to the next.
int most_links(const Facts& facts, const std::string& model);
// Those that should have as many, and haven't.
std::vector<Gpu> gpus_lacking_links(const Facts& facts);

}  // namespace allclear
