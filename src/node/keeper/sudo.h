#pragma once

#include "base/result.h"
#include "base/text.h"

namespace allclear {

// Runs `allclear internal ARGUMENTS` as root, through sudo unless we are root. Returns what it and sudo
// printed. The password goes to sudo's stdin, and nowhere else.
Result<std::string> run_self_as_root(const Strings& arguments, const std::optional<std::string>& password,
                                     double seconds);

}  // namespace allclear
