#include "base/utf16.h"

#include "support/testing.h"

namespace allclear {
namespace {

using namespace std::string_literals;

TEST(Utf16, ComesOutTheSameWhereverItIsCut) {
  const std::string whole = "a\0\xE9\0\x2D\x4E\x3D\xD8\x80\xDE\n\0"s;
  for (size_t cut = 0; cut <= whole.size(); ++cut) {
    std::string bytes = whole.substr(0, cut);
    std::string text = take_utf16(bytes, ByteOrder::little_endian);
    bytes += whole.substr(cut);
    text += take_utf16(bytes, ByteOrder::little_endian);
    EXPECT_EQ(text, "a\u00E9\u4E2D\U0001F680\n") << cut;
    EXPECT_EQ(bytes, "") << cut;
  }
}

TEST(Utf16, GoesOnAfterHalfASurrogatePair) {
  std::string bytes = "\0a\xDE\x80"s;
  for (int i = 0; i < 50000; ++i) bytes += "\0b"s;
  EXPECT_EQ(take_utf16(bytes, ByteOrder::big_endian), "a" + std::string(50000, 'b'));
}

}  // namespace
}  // namespace allclear
