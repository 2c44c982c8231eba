#pragma once

#include <map>
#include <set>

#include "base/ip_address.h"
#include "base/text.h"

namespace allclear {

// Stand-ins for names and addresses. Addresses that shared a subnet still do, and they keep their last byte
// and their kind, such as private or link-local, so that a diagnosis stays the same.
class Pseudonyms {
 public:
  // The first stand-in for a name is the one that counts. A name such as "ray" or "1000" gets none.
  void add(const std::string& name, const std::string& stand_in);
  // Until this is called, addresses are only collected, and come back as they are. Whoever knows the key can
  // undo the change.
  void settle(const std::string& key);

  IpAddress replace(const IpAddress& address);
  Cidr replace(const Cidr& cidr);
  // Whole words only.
  std::string replace(std::string_view text);

 private:
  [[nodiscard]] IpAddress scrambled(const IpAddress& address) const;
  // Each consumes what it recognises at the start of `text`.
  std::optional<std::string> take_name(std::string_view& text) const;
  std::optional<std::string> take_mac(std::string_view& text);
  std::optional<std::string> take_address(std::string_view& text);

  std::map<std::string, std::string, std::less<>> names_;
  std::map<std::string, std::string> macs_;
  std::set<IpAddress> seen_;
  std::optional<uint64_t> key_;
};

}  // namespace allclear
