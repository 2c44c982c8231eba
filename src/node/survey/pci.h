#pragma once

#include "model/facts.h"

namespace allclear {

// The PCI function behind a sysfs device link, such as /sys/class/net/eth0/device. None for other buses.
std::optional<PciDevice> read_pci_device(const std::string& device_link);

// Keeps this process to the cores next to that device, as far as it may use them.
void stay_near(const std::string& address);

}  // namespace allclear
