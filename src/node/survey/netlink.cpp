#include "node/survey/netlink.h"

#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <cerrno>

#include "base/descriptor.h"

namespace allclear::netlink {
namespace {

size_t aligned(size_t length) { return (length + 3) & ~size_t{3}; }

void skip(std::string_view& bytes, size_t length) {
  bytes.remove_prefix(std::min(aligned(length), bytes.size()));
}

}  // namespace

Attributes::Attributes(std::string_view bytes) {
  while (bytes.size() >= sizeof(rtattr)) {
    const auto header = read_as<rtattr>(bytes);
    if (header.rta_len < sizeof header || header.rta_len > bytes.size()) break;
    values_.emplace(header.rta_type & NLA_TYPE_MASK,
                    bytes.substr(sizeof header, header.rta_len - sizeof header));
    skip(bytes, header.rta_len);
  }
}

std::string Attributes::text(int type) const {
  const std::string value = bytes(type);
  return value.substr(0, value.find('\0'));
}

std::string attribute(int type, std::string_view value) {
  std::string bytes = bytes_of(rtattr{.rta_len = static_cast<unsigned short>(sizeof(rtattr) + value.size()),
                                      .rta_type = static_cast<unsigned short>(type)});
  bytes += value;
  bytes.resize(aligned(bytes.size()));
  return bytes;
}

Result<std::vector<std::string>> ask(int type, bool dump, const std::string& payload) {
  const Descriptor kernel(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  const nlmsghdr request{.nlmsg_len = static_cast<uint32_t>(sizeof request + payload.size()),
                         .nlmsg_type = static_cast<uint16_t>(type),
                         .nlmsg_flags = static_cast<uint16_t>(NLM_F_REQUEST | (dump ? NLM_F_DUMP : 0))};
  if (!kernel || !write_all(kernel.get(), bytes_of(request) + payload)) return system_error("netlink");

  std::vector<std::string> payloads;
  for (;;) {
    std::string datagram;
    if (read_some(kernel.get(), datagram) == ReadOutcome::closed) return system_error("netlink");
    for (std::string_view rest = datagram; rest.size() >= sizeof(nlmsghdr);) {
      const auto header = read_as<nlmsghdr>(rest);
      if (header.nlmsg_len < sizeof header) return Error{"netlink: a malformed answer"};
      const std::string_view body = rest.substr(sizeof header, header.nlmsg_len - sizeof header);
      if (header.nlmsg_type == NLMSG_DONE) return payloads;
      if (header.nlmsg_type == NLMSG_ERROR) return Error{std::strerror(-read_as<int>(body))};
      payloads.emplace_back(body);
      if (!dump) return payloads;
      skip(rest, header.nlmsg_len);
    }
  }
}

}  // namespace allclear::netlink
