#pragma once

#include "node/sampling/address_space.h"

namespace allclear {

struct GroupMembership {
  int rank = 0;
  int size = 0;
};

// Of the largest of a process's PyTorch process groups. It is all there is where the rank's number was an
// argument of init_process_group, as under torch.multiprocessing or Ray.
std::optional<GroupMembership> read_process_group(pid_t pid, const AddressSpace& space,
                                                  const ProcessMemory& memory);

}  // namespace allclear
