#pragma once

#include "model/facts.h"

namespace allclear {

// The settings that libraries read from files and that the environment doesn't override.
std::vector<Setting> read_conf_files(const std::string& root, const Environment& environment,
                                     const std::string& mpirun, bool takes_rccl = false);

}  // namespace allclear
