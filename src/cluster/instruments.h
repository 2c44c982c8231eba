#pragma once

#include "model/snapshot.h"
#include "model/sweep.h"

namespace allclear {

// What a rank is given besides the settings under test, and what its log then tells.

std::vector<Variable> instruments_for(const CollectiveTrial& trial, const Sweep* sweep, const Facts& head,
                                      const std::string& library);

// The PCI address of its GPU, or else of the card that its bytes leave by; or "".
std::string device_near(const CollectiveTrial& trial, const Participant& participant, const Facts& facts,
                        size_t gpu);

// NET/IB, NET/Socket, P2P or SHM, from a line such as "Channel 00/0 : 0[0] -> 1[0] [send] via
// NET/IB/1/GDRDMA".
std::optional<std::string> nccl_path_in(std::string_view line);

// Records what a line of a rank's output tells about its way. Returns whether the line is worth quoting.
bool note_nccl_line(std::string_view line, RankResult& result);

}  // namespace allclear
