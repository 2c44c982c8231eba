#pragma once

#include "base/text.h"

namespace allclear {

// Parses the arguments that follow the program's name, and runs the command.
int run_command_line(const Strings& arguments);

}  // namespace allclear
