#pragma once

#include "model/inspection.h"
#include "node/sampling/address_space.h"

namespace allclear {

// Fills in where the process listens for NCCL's RAS, and its version of NCCL, if it is plain from the files.
void find_nccl_listener(pid_t pid, const AddressSpace& space, RankLibraries& libraries);

// RAS's answer, if that process still listens on the port. In some versions and states a query crashes the
// job, so the caller must have made sure that it is safe.
std::string ask_nccl(pid_t pid, int port);

}  // namespace allclear
