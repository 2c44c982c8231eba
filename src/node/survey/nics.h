#pragma once

#include "model/facts.h"

namespace allclear {

// As the kernel has them now, without what only sysfs knows.
Result<std::vector<Interface>> list_interfaces();
// Adds whether it forwards, how it filters by source, and how it uses ARP.
void read_nic_routing(const std::string& root, Interface& interface);

// Adds speed, PCI place and Wi-Fi from the sysfs below `root`.
void read_nic_hardware(const std::string& root, Interface& interface);

// "" if there is none with that index.
std::string interface_name(unsigned index);
std::string format_mac(std::string_view bytes);

}  // namespace allclear
