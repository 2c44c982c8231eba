#pragma once

#include <linux/netlink.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

// Questions to the kernel by netlink. Unlike sysfs, it always answers for this network namespace.
namespace allclear::netlink {

class Attributes {
 public:
  explicit Attributes(std::string_view bytes);

  [[nodiscard]] bool has(int type) const { return values_.contains(type); }
  // These give empty or 0 for one that is absent.
  [[nodiscard]] std::string bytes(int type) const { return has(type) ? values_.at(type) : ""; }
  [[nodiscard]] std::string text(int type) const;
  [[nodiscard]] uint32_t number(int type) const { return from_raw<uint32_t>(bytes(type)); }

 private:
  std::map<int, std::string> values_;
};

std::string attribute(int type, std::string_view value);

// The payload of the routing socket's answer to one question.
Result<std::string> ask(int type, const std::string& question);
// The payloads of a whole list. `protocol` is NETLINK_ROUTE or the like.
Result<std::vector<std::string>> list(int protocol, int type, const std::string& question);

template <typename Header>
struct Message {
  explicit Message(std::string_view payload)
      : header(from_raw<Header>(payload)),
        attributes(payload.substr(std::min(sizeof header, payload.size()))) {}
  Header header;
  Attributes attributes;
};

// A whole list of the routing socket, of all address families.
template <typename Header>
Result<std::vector<Message<Header>>> dump(int type) {
  const auto payloads = list(NETLINK_ROUTE, type, to_raw(Header{}));
  if (!payloads) return payloads.error();
  return std::vector<Message<Header>>(payloads->begin(), payloads->end());
}

}  // namespace allclear::netlink
