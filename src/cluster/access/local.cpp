#include <ifaddrs.h>

#include "base/files.h"
#include "base/lists.h"
#include "base/socket_address.h"
#include "cluster/access/methods.h"

namespace allclear {
namespace {

bool is_own_address(const IpAddress& address) {
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0) return false;
  bool found = false;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    const auto own = entry->ifa_addr != nullptr ? SocketAddress::from(entry->ifa_addr) : std::nullopt;
    found |= own && own->ip() == address;
  }
  freeifaddrs(list);
  return found;
}

// Only for a name that can mean nothing else: no lookup is made, and an ssh port or another user rules it
// out.
bool is_this_machine(const Host& host) {
  if (host.ssh_port.value_or(22) != 22 || (!host.user.empty() && host.user != user_name())) return false;
  if (const auto address = host.address ? host.address : IpAddress::parse(host.name))
    return is_own_address(*address);
  const std::string own = lower(host_name());
  return has(Strings{"localhost", own, own.substr(0, own.find('.')), own + ".local"}, lower(host.name));
}

Command local_shell(const Host& /*host*/, const Timeouts& /*timeouts*/) { return {.arguments = {"/bin/sh"}}; }

}  // namespace

const AccessMethod kLocalAccess = {.applies_to = is_this_machine, .shell = local_shell};

}  // namespace allclear
