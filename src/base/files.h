#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"
#include "base/text.h"

// Paths are strings: <filesystem> would add a second to the build of every file.
namespace allclear {

Result<std::string> read_file(const std::string& path, size_t most_bytes = size_t{64} << 20);
// A sysfs or procfs value, trimmed.
Result<std::string> read_value(const std::string& path);
Result<int64_t> read_integer(const std::string& path);
// A file that a person saved: without a byte-order mark, and as UTF-8 if it was UTF-16.
Result<std::string> read_user_text(const std::string& path, size_t most_bytes);

// Readers see the old file or the new one, never a part. `mode` is for a new file; an old one keeps its mode
// and owner. A device or a pipe is simply written to.
Status replace_file(const std::string& path, std::string_view content, unsigned mode = 0666);
// Fails for the reasons that replace_file would, without touching the file.
Status check_writable(const std::string& path);
// As far as it can. It follows no link and enters no other file system.
void remove_tree(const std::string& path);

// Sorted names; none if the directory can't be read.
Strings list_directory(const std::string& path);
// The paths that match a shell pattern, sorted.
Strings glob_paths(const std::string& pattern);
// Makes a literal path fit for use in a pattern.
std::string glob_escape(std::string_view path);

// Whether writing to one would replace the other. Neither need exist yet.
bool is_same_file(const std::string& a, const std::string& b);
bool exists(const std::string& path);
bool is_regular_file(const std::string& path);
bool is_directory(const std::string& path);
bool is_executable(const std::string& path);
// With links resolved; "" if it doesn't exist.
std::string real_path(const std::string& path);
// Where a symbolic link points; "" for anything else.
std::string link_target(const std::string& path);
std::string base_name(std::string_view path);
// "." for a path without a slash.
std::string directory_of(std::string_view path);

}  // namespace allclear
