#include "node/survey/rdma.h"

#include <cstdlib>

#include "base/files.h"
#include "base/lists.h"
#include "node/survey/pci.h"

namespace allclear {
namespace {

std::string devices_directory(const std::string& root) { return root + "/sys/class/infiniband/"; }

// The table keeps holes where addresses have gone, so every slot is read.
std::vector<Gid> read_gids(const std::string& port) {
  std::vector<Gid> gids;
  for (const std::string& slot : list_directory(port + "/gids")) {
    const auto read = [&](const char* table) {
      return read_value(fmt::format("{}/{}/{}", port, table, slot)).value_or("");
    };
    const auto index = parse_integer(slot);
    const auto address = IpAddress::parse(read("gids"));
    // An empty slot is all zeros, or on InfiniBand the bare subnet prefix.
    if (!index || !address || (address->is_v6() && address->masked(64) == *address)) continue;
    gids.push_back({.index = static_cast<int>(*index),
                    .address = *address,
                    .type = read("gid_attrs/types"),
                    .interface = read("gid_attrs/ndevs")});
  }
  std::sort(gids.begin(), gids.end(), [](const Gid& a, const Gid& b) { return a.index < b.index; });
  return gids;
}

// RoCE names them in its GID table. InfiniBand's are found through the PCI device, Soft-RoCE's as its parent.
Strings interfaces_of(const std::string& device, const RdmaPort& port) {
  Strings interfaces;
  for (const Gid& gid : port.gids) {
    if (!gid.interface.empty()) add_once(interfaces, gid.interface);
  }
  if (const auto parent = read_value(device + "/parent")) add_once(interfaces, *parent);
  if (!interfaces.empty()) return interfaces;
  return filtered(list_directory(device + "/device/net"), [&](const std::string& name) {
    return read_integer(fmt::format("{}/device/net/{}/dev_port", device, name)).value_or(0) == port.port - 1;
  });
}

RdmaPort read_port(const std::string& device, int number) {
  const std::string directory = fmt::format("{}/ports/{}", device, number);
  const auto read = [&](const char* file) { return read_value(directory + "/" + file).value_or(""); };
  const double rate = std::strtod(read("rate").c_str(), nullptr);  // "200 Gb/sec (2X NDR)"
  RdmaPort port{.device = base_name(device),
                .port = number,
                .state = std::string(after(read("state"), ": ")),
                .link_layer = read("link_layer"),
                .rate_gbps = rate > 0 ? std::optional(rate) : std::nullopt,
                .firmware = read_value(device + "/fw_ver").value_or(""),
                .gids = read_gids(directory),
                .pci = read_pci_device(device + "/device")};
  port.interfaces = interfaces_of(device, port);
  return port;
}

}  // namespace

std::vector<RdmaPort> read_rdma_ports(const std::string& root) {
  std::vector<RdmaPort> ports;
  for (const std::string& name : list_directory(devices_directory(root))) {
    const std::string device = devices_directory(root) + name;
    for (const std::string& entry : list_directory(device + "/ports")) {
      if (const auto number = parse_integer(entry))
        ports.push_back(read_port(device, static_cast<int>(*number)));
    }
  }
  return ports;
}

std::vector<Traffic> read_rdma_counters(const std::string& root) {
  constexpr int64_t bytes_per_word = 4;
  std::vector<Traffic> counters;
  for (const std::string& name : list_directory(devices_directory(root))) {
    const std::string ports = glob_escape(devices_directory(root) + name) + "/ports/*/";
    Strings files = glob_paths(ports + "counters/port_xmit_data");
    const int64_t unit = files.empty() ? 1 : bytes_per_word;
    if (files.empty()) files = glob_paths(ports + "hw_counters/tx_bytes");  // EFA's.
    if (files.empty()) continue;
    counters.push_back({.device = name});
    for (const std::string& file : files) counters.back().bytes += read_integer(file).value_or(0) * unit;
  }
  return counters;
}

}  // namespace allclear
