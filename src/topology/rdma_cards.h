#pragma once

#include "model/facts.h"

namespace allclear {

// Of all the machine's GPUs; in an older snapshot, of those that the job sees.
std::vector<PciDevice> gpu_places(const Facts& facts);
// The first of those that is nearest to the port, if they share a PCIe switch or a root port.
std::optional<size_t> gpu_beside(const std::vector<PciDevice>& gpus, const RdmaPort& port);

// iWARP and EFA have no GIDs of RoCE v2, and no queue pairs that can be connected by hand.
bool speaks_roce(const RdmaPort& port);

// Amazon's Elastic Fabric Adapter. Only libfabric can use it, so we have no write of our own to try.
bool is_efa(const RdmaPort& port);
std::vector<const RdmaPort*> active_efa_ports(const Facts& facts);

// HGX B200 and B300 boards manage their NVSwitches through InfiniBand functions that lead to no other node.
// They show by a card that, at its widest, could carry only a fraction of the rate that they claim.
bool manages_nvswitches(const RdmaPort& port);

// The node has faster ports, at least one for each GPU. A port that is like this on every node is for
// storage.
bool is_outclassed(const Facts& facts, const RdmaPort& port);

// Those of `ports` that the first `gpus` GPUs would use: for each, all that are nearest to it in the PCIe
// tree.
std::vector<const RdmaPort*> nearest_ports(const Facts& facts, size_t gpus,
                                           const std::vector<const RdmaPort*>& ports);

}  // namespace allclear
