#pragma once

#include "model/facts.h"

namespace allclear {

// The settings that libraries read from files and that the environment doesn't override. `nccl` is the copy
// that a job would load.
std::vector<Setting> read_conf_files(const std::string& root, const Environment& environment,
                                     const std::string& mpirun, const Library* nccl = nullptr);

}  // namespace allclear
