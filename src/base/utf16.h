#pragma once

#include <string>

namespace allclear {

enum class ByteOrder { little_endian, big_endian };

// Converts to UTF-8, and skips what is no character. Half a character at the end stays in `bytes`.
std::string take_utf16(std::string& bytes, ByteOrder order);

}  // namespace allclear
