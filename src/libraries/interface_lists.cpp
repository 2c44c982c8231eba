#include "libraries/interface_lists.h"

#include "base/lists.h"

namespace allclear {
namespace {

template <typename Test>
std::vector<const Interface*> interfaces_where(const Facts& facts, Test test) {
  std::vector<const Interface*> found;
  for (const Interface& interface : facts.interfaces) {
    if (test(interface)) found.push_back(&interface);
  }
  return found;
}

// `[^][=]name,name`: without = the names are prefixes. Order comes from the kernel, IPv4 first.
std::vector<const Interface*> nccl_matches(std::string_view value, const Facts& facts) {
  const bool exclude = value.starts_with('^');
  if (exclude) value.remove_prefix(1);
  const bool exact = value.starts_with('=');
  const Strings names = split(value.substr(exact ? 1 : 0), ",");
  const Library* nccl = facts.nccl();
  const bool needs_carrier =
      nccl == nullptr || nccl->version.empty() || compare_versions(nccl->version, "2.28") >= 0;
  auto found = interfaces_where(facts, [&](const Interface& port) {
    const bool named = any(names, [&](const std::string& name) {
      return exact ? port.name == name : port.name.starts_with(name);
    });
    return named != exclude && !port.addresses.empty() && (port.live() || !needs_carrier);
  });
  std::stable_partition(found.begin(), found.end(),
                        [](const Interface* port) { return port->ipv4().has_value(); });
  return found;
}

Selection select_for_nccl(const std::string& value, const Facts& facts) {
  if (value.size() > 1) {  // NCCL ignores a value of one character.
    Selection selection{.interfaces = nccl_matches(value, facts)};
    if (selection.interfaces.empty()) selection.fatal_names = split(value, "^=,");
    return selection;
  }
  for (const char* fallback : {"ib", "^docker,lo,virbr", "docker", "lo"}) {
    if (auto found = nccl_matches(fallback, facts); !found.empty()) return {.interfaces = found};
  }
  return {};
}

// Open MPI doesn't look at the carrier, and sees only the first address of a port.
std::vector<const Interface*> open_mpi_matches(const std::string& item, const Facts& facts) {
  const auto subnet = Cidr::parse(item);
  return interfaces_where(facts, [&](const Interface& port) {
    if (!port.up || !port.ipv4()) return false;
    return subnet ? subnet->covers(port.ipv4()->ip) : port.name == item;
  });
}

// One unknown name switches TCP off, although the message says that it is ignored. An unknown subnet only
// warns.
Selection select_for_open_mpi(const std::string& value, const Facts& facts) {
  Selection selection;
  const Strings items =
      filtered(split(value, ","), [](const std::string& item) { return !IpAddress::parse(item); });
  if (items.empty()) {
    const Setting* exclude = facts.setting("OMPI_MCA_btl_tcp_if_exclude");
    selection.interfaces = open_mpi_matches("0.0.0.0/0", facts);
    for (const std::string& item : split(exclude != nullptr ? exclude->value : "127.0.0.1/8", ",")) {
      for (const Interface* port : open_mpi_matches(item, facts)) std::erase(selection.interfaces, port);
    }
    return selection;
  }
  for (const std::string& item : items) {
    const auto matches = open_mpi_matches(item, facts);
    append(selection.interfaces, matches);
    if (matches.empty() && !Cidr::parse(item)) selection.fatal_names.push_back(item);
  }
  if (selection.interfaces.empty()) selection.fatal_names = items;
  return selection;
}

bool is_usable(const Interface& port) { return port.live() && !port.job_addresses().empty(); }

// A bare name means TCP and `device:port` means RDMA. An absent one only warns, as long as another is there.
Selection select_for_ucx(const std::string& value, const Facts& facts) {
  if (value.empty() || value == "all") {
    return {.interfaces = interfaces_where(facts, [](const Interface& port) {
              return is_usable(port) && port.medium != Medium::loopback;
            })};
  }
  // RDMA devices, and the patterns of newer versions, are not judged here.
  if (value.find_first_of(":^[") != std::string::npos) return {};
  const Strings items = split(value, ",");
  Selection selection{.interfaces = interfaces_where(facts, [&](const Interface& port) {
                        return is_usable(port) && has(items, port.name);
                      })};
  if (selection.interfaces.empty()) selection.fatal_names = items;
  return selection;
}

// Every name must have an address. Without the variable, PyTorch resolves the host name.
Selection select_for_gloo(const std::string& value, const Facts& facts) {
  Selection selection;
  for (const std::string& name : split(value, ",")) {
    const Interface* port = facts.interface(name);
    if (port != nullptr && !port->addresses.empty()) {
      selection.interfaces.push_back(port);
    } else {
      selection.fatal_names.push_back(name);
    }
  }
  return selection;
}

}  // namespace

Selection select_interfaces(Reader reader, const std::string& value, const Facts& facts) {
  // An address label such as eth0:1 is a name to these libraries, and the survey doesn't record labels.
  if (reader != Reader::ucx && contains(value, ":")) return {};
  switch (reader) {
    case Reader::nccl:
      return select_for_nccl(value, facts);
    case Reader::open_mpi:
      return select_for_open_mpi(value, facts);
    case Reader::ucx:
      return select_for_ucx(value, facts);
    case Reader::gloo:
      return select_for_gloo(value, facts);
  }
  return {};
}

int compare_versions(std::string_view a, std::string_view b) {
  const auto numbers = [](std::string_view version) {
    auto parts = mapped(split(version, ".+-"),
                        [](const std::string& part) { return parse_integer(part).value_or(0); });
    parts.resize(4);
    return parts;
  };
  if (numbers(a) == numbers(b)) return 0;
  return numbers(a) < numbers(b) ? -1 : 1;
}

}  // namespace allclear
