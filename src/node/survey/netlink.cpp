#include "node/survey/netlink.h"

#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include <cerrno>

#include "base/descriptor.h"

namespace allclear::netlink {
namespace {

constexpr int kMaxDumps = 4;

size_t aligned(size_t length) { return (length + 3) & ~size_t{3}; }

void skip(std::string_view& bytes, size_t length) {
  bytes.remove_prefix(std::min(aligned(length), bytes.size()));
}

struct Answer {
  std::vector<std::string> payloads;
  bool was_disturbed =
      false;  // The list changed meanwhile, as when a container starts, and may lack other entries.
};

Result<Answer> converse(int protocol, int type, int flags, const std::string& question) {
  const Descriptor kernel(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol));
  const nlmsghdr request{.nlmsg_len = static_cast<uint32_t>(sizeof request + question.size()),
                         .nlmsg_type = static_cast<uint16_t>(type),
                         .nlmsg_flags = static_cast<uint16_t>(NLM_F_REQUEST | flags)};
  if (!kernel || !write_all(kernel.get(), to_raw(request) + question)) return system_error("netlink");
  Answer answer;
  for (;;) {
    std::string datagram;
    if (read_some(kernel.get(), datagram) == ReadOutcome::closed) return system_error("netlink");
    for (std::string_view rest = datagram; rest.size() >= sizeof(nlmsghdr);) {
      const auto header = from_raw<nlmsghdr>(rest);
      if (header.nlmsg_len < sizeof header) return Error{"netlink: a malformed answer"};
      if ((header.nlmsg_flags & NLM_F_DUMP_INTR) != 0) answer.was_disturbed = true;
      const std::string_view body = rest.substr(sizeof header, header.nlmsg_len - sizeof header);
      if (header.nlmsg_type == NLMSG_DONE) return answer;
      if (header.nlmsg_type == NLMSG_ERROR) return Error{std::strerror(-from_raw<int>(body))};
      answer.payloads.emplace_back(body);
      if (flags != NLM_F_DUMP) return answer;
      skip(rest, header.nlmsg_len);
    }
  }
}

}  // namespace

Attributes::Attributes(std::string_view bytes) {
  while (bytes.size() >= sizeof(rtattr)) {
    const auto header = from_raw<rtattr>(bytes);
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
  std::string bytes = to_raw(rtattr{.rta_len = static_cast<unsigned short>(sizeof(rtattr) + value.size()),
                                    .rta_type = static_cast<unsigned short>(type)});
  bytes += value;
  bytes.resize(aligned(bytes.size()));
  return bytes;
}

Result<std::string> ask(int type, const std::string& question) {
  const auto answer = converse(NETLINK_ROUTE, type, 0, question);
  if (!answer) return answer.error();
  if (answer->payloads.empty()) return Error{"netlink: an empty answer"};
  return answer->payloads.front();
}

Result<std::vector<std::string>> list(int protocol, int type, const std::string& question) {
  for (int attempt = 1;; ++attempt) {
    auto answer = converse(protocol, type, NLM_F_DUMP, question);
    if (!answer) return answer.error();
    if (!answer->was_disturbed || attempt == kMaxDumps) return std::move(answer->payloads);
  }
}

}  // namespace allclear::netlink
