#pragma once

#include <map>
#include <string>

#include "base/text.h"

namespace allclear {

using Environment = std::map<std::string, std::string>;

Environment current_environment();
// From NAME=value entries; the first of a name wins, as in getenv.
Environment parse_environment(const Strings& entries);
// "" if it isn't set.
std::string value_in(const Environment& environment, const std::string& name);
std::string get_variable(const std::string& name);

std::string host_name();
// The uid, for a user that has no name here.
std::string user_name();

}  // namespace allclear
