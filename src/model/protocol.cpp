#include "model/protocol.h"

#include <utility>

namespace allclear {
namespace {

// Little-endian: payload length 4, channel 4, value 4, kind 1, stream 1.
constexpr size_t kHeaderBytes = 14;

void put(std::string& out, uint32_t value) {
  for (unsigned shift = 0; shift < 32; shift += 8) out += static_cast<char>(value >> shift);
}

uint32_t get(std::string_view bytes, size_t at) {
  uint32_t value = 0;
  for (size_t i = 0; i < 4; ++i) value |= uint32_t{static_cast<unsigned char>(bytes[at + i])} << (8 * i);
  return value;
}

}  // namespace

std::string frame_header(const Frame& frame) {
  std::string header;
  put(header, static_cast<uint32_t>(frame.payload.size()));
  put(header, frame.channel);
  put(header, static_cast<uint32_t>(frame.value));
  header += static_cast<char>(frame.kind);
  header += static_cast<char>(frame.stream);
  return header;
}

std::string& FrameReader::buffer() {
  bytes_.erase(0, std::exchange(consumed_, 0));
  return bytes_;
}

Result<std::optional<Frame>> FrameReader::next() {
  const std::string_view rest = std::string_view(bytes_).substr(consumed_);
  if (rest.size() < kHeaderBytes) return std::optional<Frame>();
  const size_t length = get(rest, 0);
  const auto kind = static_cast<FrameKind>(rest[12]);
  const auto stream = static_cast<Stream>(rest[13]);
  if (length > kMaxFrameBytes || kind > FrameKind::sweep || stream > Stream::control) {
    return Error{"unreadable data arrived: " + printable(rest.substr(0, 60))};
  }
  if (rest.size() < kHeaderBytes + length) return std::optional<Frame>();
  consumed_ += kHeaderBytes + length;
  return std::optional(Frame{.kind = kind,
                             .channel = get(rest, 4),
                             .stream = stream,
                             .value = static_cast<int32_t>(get(rest, 8)),
                             .payload = rest.substr(kHeaderBytes, length)});
}

}  // namespace allclear
