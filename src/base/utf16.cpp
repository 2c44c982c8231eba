#include "base/utf16.h"

#include <iconv.h>

#include <cstdint>

namespace allclear {

std::string take_utf16(std::string& bytes, ByteOrder order) {
  iconv_t converter = iconv_open("UTF-8//IGNORE", order == ByteOrder::big_endian ? "UTF-16BE" : "UTF-16LE");
  if (reinterpret_cast<intptr_t>(converter) == -1) return "";
  std::string text(bytes.size() * 3 / 2, '\0');
  char* input = bytes.data();
  char* output = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  // glibc may stop early once it has skipped something.
  size_t unread_before = 0;
  while (unread != unread_before) {
    unread_before = unread;
    iconv(converter, &input, &unread, &output, &room);
  }
  iconv_close(converter);
  bytes.erase(0, bytes.size() - unread);
  text.resize(text.size() - room);
  return text;
}

}  // namespace allclear
