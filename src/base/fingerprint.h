#pragma once

#include <string>

// Short texts that are equal for equal files. They show a stale copy, and are no defence against a forgery.
// Each is empty if there is no readable regular file.
namespace allclear {

// Of the size and the first 16 MiB, so that a checkpoint costs no time. It follows links.
std::string quick_fingerprint(const std::string& path);

// Of all the content, and of whether it may be executed. For a link, of where it points.
std::string full_fingerprint(const std::string& path);

}  // namespace allclear
