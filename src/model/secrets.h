#pragma once

#include <string>
#include <string_view>

namespace allclear {

// Whether the name of a variable or an option suggests a secret: HF_TOKEN, --api-key. MAX_TOKENS doesn't.
bool names_a_secret(std::string_view name);

// With *** for a URL's password, and for the value of each NAME=value whose name suggests a secret.
std::string without_secrets(std::string_view text);

// The same for a shell command, where an option's value or any long random word may be one too.
std::string command_without_secrets(std::string_view command);

}  // namespace allclear
