#include "node/survey/pci.h"

#include <sched.h>

#include <cstdlib>

#include "base/files.h"
#include "base/lists.h"

namespace allclear {
namespace {

bool is_pci_address(const std::string& name) {
  return name.size() >= 12 && name[name.size() - 2] == '.' && split(name, ":").size() == 3 &&
         name.find_first_not_of("0123456789abcdef:.") == std::string::npos;
}

// sysfs writes "unknown" as -1 for a NUMA node, and as 0 or 255 for a width.
std::optional<int> read_between(const std::string& path, int lowest, int highest) {
  const auto value = read_integer(path);
  if (!value || *value < lowest || *value > highest) return std::nullopt;
  return static_cast<int>(*value);
}

std::optional<int> read_lanes(const std::string& path) { return read_between(path, 1, 32); }

// "32.0 GT/s PCIe"
std::optional<double> read_speed(const std::string& path) {
  const double speed = std::strtod(read_value(path).value_or("").c_str(), nullptr);
  return speed > 0 ? std::optional(speed) : std::nullopt;
}

}  // namespace

std::optional<PciDevice> read_pci_device(const std::string& device_link) {
  std::string path = real_path(device_link);
  if (base_name(path).starts_with("virtio")) path = directory_of(path);
  if (!is_pci_address(base_name(path))) return std::nullopt;
  const auto on_the_way = [](const std::string& part) {
    return is_pci_address(part) || part.starts_with("pci0");
  };
  return PciDevice{.address = base_name(path),
                   .bridges = filtered(split(directory_of(path), "/"), on_the_way),
                   .driver = base_name(link_target(path + "/driver")),
                   .numa_node = read_between(path + "/numa_node", 0, 65535),
                   .lanes = read_lanes(path + "/current_link_width"),
                   .card_lanes = read_lanes(path + "/max_link_width"),
                   .slot_lanes = read_lanes(path + "/../max_link_width"),
                   .gigatransfers = read_speed(path + "/current_link_speed"),
                   .card_gigatransfers = read_speed(path + "/max_link_speed"),
                   .slot_gigatransfers = read_speed(path + "/../max_link_speed")};
}

void stay_near(const std::string& address) {
  cpu_set_t allowed;
  cpu_set_t near;
  CPU_ZERO(&near);
  if (!is_pci_address(address) || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  for (const std::string& range :
       split(read_value("/sys/bus/pci/devices/" + address + "/local_cpulist").value_or(""), ",")) {
    const Strings ends = split(range, "-");
    for (int64_t core = parse_integer(ends.at(0)).value_or(0);
         core <= parse_integer(ends.back()) && core < CPU_SETSIZE; ++core)
      CPU_SET(static_cast<size_t>(core), &near);
  }
  CPU_AND(&near, &near, &allowed);
  if (CPU_COUNT(&near) > 0) sched_setaffinity(0, sizeof near, &near);
}

}  // namespace allclear
