#include "explain/decoder.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/utf16.h"
#include "explain/cleaning.h"

namespace allclear::explain {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kGzipMagic = "\x1f\x8b";
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr size_t kSniffedBytes = 256;
constexpr size_t kPieceBytes = size_t{128} << 10;
constexpr size_t kLongestHeldLine = size_t{1} << 20;

// Whether the bytes at odd or at even places are mostly zero, as in UTF-16 that is mostly ASCII.
bool has_zeros_at(std::string_view start, size_t parity) {
  size_t pairs = 0;
  start = start.substr(0, kSniffedBytes);
  for (size_t i = 0; i + 1 < start.size(); i += 2)
    pairs += start[i + parity] == 0 && start[i + 1 - parity] != 0 ? 1U : 0U;
  return pairs > start.size() / 4;
}

bool is_little_endian(std::string_view start) {
  return start.starts_with("\xff\xfe") || has_zeros_at(start, 1);
}
bool is_big_endian(std::string_view start) { return start.starts_with("\xfe\xff") || has_zeros_at(start, 0); }

}  // namespace

std::string unpacker_for(std::string_view start) {
  if (start.starts_with("\x28\xb5\x2f\xfd")) return "zstdcat";
  if (start.starts_with("\xfd\x37zXZ\0"sv)) return "xzcat";
  if (start.starts_with("BZh") && start.size() > 4 && start.substr(4).starts_with("1AY&SY")) return "bzcat";
  return start.starts_with("PK\3\4") ? "unzip -p" : "";
}

bool looks_binary(std::string_view start) {
  if (start.starts_with(kGzipMagic) || is_little_endian(start) || is_big_endian(start)) return false;
  start = start.substr(0, 4096);
  // Zeros alone say nothing: a log that was truncated while it was written to begins with them.
  const auto odd = std::count_if(start.begin(), start.end(), [](unsigned char byte) {
    return (byte > 0 && byte < 7) || (byte > 13 && byte < 27);
  });
  return static_cast<size_t>(odd) > start.size() / 50 + 2;
}

void Decoder::add(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, started_ ? kPieceBytes : 1);
    bytes.remove_prefix(piece.size());
    if (started_) {
      unpack(piece);
    } else {
      start_ += piece;
      take_packed(false);
    }
  }
}

Status Decoder::finish() {
  if (!started_) take_packed(true);
  take_encoded("", true);
  if (damaged_ || inside_member_) return Error{"its gzip data is damaged or cut short"};
  return Done{};
}

void Decoder::take_packed(bool last) {
  if (start_.size() < kGzipMagic.size() && !last) return;
  started_ = true;
  if (start_ == kGzipMagic) {
    gzip_.reset(new z_stream{}, [](z_stream* stream) {
      inflateEnd(stream);
      delete stream;
    });
    damaged_ = inflateInit2(gzip_.get(), 16 + MAX_WBITS) != Z_OK;
  }
  unpack(start_);
}

void Decoder::unpack(std::string_view bytes) {
  if (!gzip_) return take_encoded(bytes, false);
  gzip_->next_in = reinterpret_cast<const Bytef*>(bytes.data());
  gzip_->avail_in = static_cast<uInt>(bytes.size());
  std::array<char, kPieceBytes / 2> plain;
  for (bool more = true; more && !damaged_;) {
    gzip_->next_out = reinterpret_cast<Bytef*>(plain.data());
    gzip_->avail_out = plain.size();
    const int result = inflate(gzip_.get(), Z_NO_FLUSH);
    take_encoded({plain.data(), plain.size() - gzip_->avail_out}, false);
    inside_member_ = result != Z_STREAM_END;
    damaged_ = result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR;
    more = gzip_->avail_in > 0 || (gzip_->avail_out == 0 && inside_member_);
    // Rotated logs are often joined with cat.
    if (result == Z_STREAM_END) inflateReset(gzip_.get());
  }
}

void Decoder::take_encoded(std::string_view bytes, bool last) {
  if (encoding_ == Encoding::bytes) return take_text(bytes, last);
  encoded_ += bytes;
  if (encoding_ == Encoding::undecided) {
    if (encoded_.size() < kSniffedBytes && !last) return;
    encoding_ = is_little_endian(encoded_) ? Encoding::little_endian
                : is_big_endian(encoded_)  ? Encoding::big_endian
                                           : Encoding::bytes;
  }
  if (encoding_ == Encoding::bytes) {
    take_text(std::string_view(encoded_).substr(encoded_.starts_with(kByteOrderMark) ? 3 : 0), last);
    return;
  }
  const auto order = encoding_ == Encoding::big_endian ? ByteOrder::big_endian : ByteOrder::little_endian;
  // Files that were joined have a mark each.
  take_text(replaced(take_utf16(encoded_, order), kByteOrderMark, ""), last);
}

void Decoder::take_text(std::string_view text, bool last) {
  const size_t newline = text.rfind('\n');
  const size_t whole = last || newline == std::string_view::npos ? text.size() : newline + 1;
  lines_ += text.substr(0, whole);
  if (!last && newline == std::string_view::npos && lines_.size() < kLongestHeldLine) return;
  clean_lines(lines_);
  sink_(lines_);
  lines_ = text.substr(whole);
}

}  // namespace allclear::explain
