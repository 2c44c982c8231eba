#pragma once

#include "model/facts.h"

namespace allclear {

// Files are read below `root`. The limits are this process's, which a job started the same way inherits.
System read_system(const std::string& root);

}  // namespace allclear
