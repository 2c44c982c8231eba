#include "nccl_network.h"

#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>

#include "device_memory.h"
#include "gpu_names.h"
#include "star.h"

namespace {

using Names = std::vector<std::string>;

constexpr double kShareOfLineRate = 0.92;

std::string directory_of(const std::string& card) { return "/sys/class/infiniband/" + card; }

Names pci_path(const std::string& link) {
  std::string path(PATH_MAX, '\0');
  return realpath(link.c_str(), path.data()) != nullptr ? split(path, '/') : Names{};
}

Names active_cards(bool of_efa) {
  Names cards = names_in("/sys/class/infiniband");
  std::erase_if(cards, [&](const std::string& card) {
    const std::string port = directory_of(card) + "/ports/1/";
    const bool is_efa = read_line(port + "link_layer") == "Unknown";
    return is_efa != of_efa || read_line(port + "state") != "4: ACTIVE" || setting_of(card, "closed") == 1;
  });
  return cards;
}

// Of the nearest the fastest. The plug-in stripes over those of a GPU, and NCCL's own code takes turns.
Names nearest_cards(int device, const Names& cards, bool takes_all) {
  const Names own = pci_path("/sys/bus/pci/devices/" + bus_id(device));
  const auto merit = [&](const std::string& card) {
    const Names theirs = pci_path(directory_of(card) + "/device");
    const auto common =
        std::mismatch(own.begin(), own.end(), theirs.begin(), theirs.end()).first - own.begin();
    return std::pair(common, std::stoi(read_line(directory_of(card) + "/ports/1/rate")));
  };
  Names nearest;
  for (const std::string& card : cards) {
    if (!nearest.empty() && merit(card) > merit(nearest[0])) nearest.clear();
    if (nearest.empty() || merit(card) == merit(nearest[0])) nearest.push_back(card);
  }
  return takes_all ? nearest : Names{nearest[static_cast<size_t>(device) % nearest.size()]};
}

bool is_allowed(const char* network) {
  return variable("NCCL_NET").empty() || strcasecmp(variable("NCCL_NET").c_str(), network) == 0;
}

// The EFA devices, if the plug-in is installed and starts.
Names start_plugin() {
  const std::string plugin = text_setting("plugin", "absent");
  if (plugin == "absent" || variable("NCCL_NET_PLUGIN") == "none" || !is_allowed("Libfabric")) return {};
  log_line("INFO", "NET/OFI Initializing aws-ofi-nccl 1.14.2");
  Names cards = active_cards(true);
  if (plugin == "fails" || cards.empty() || !list_takes(variable("FI_PROVIDER"), "efa")) {
    log_line("WARN", "NET/OFI No eligible providers were found");
    log_line("WARN", "NET/OFI aws-ofi-nccl initialization failed");
    return {};
  }
  log_line("INFO", "NET/OFI Selected provider is efa, fabric is efa-direct (found " +
                       std::to_string(cards.size()) + " nics)");
  return cards;
}

}  // namespace

Network choose_network(int device) {
  const bool has_gpudirect = setting("gpudirect") == 1 && setting("dma_buf") + setting("peer_memory") > 0;
  if (const Names efa = start_plugin(); !efa.empty())
    return {"Libfabric", nearest_cards(device, efa, true), has_gpudirect};
  Names cards = active_cards(false);
  std::erase_if(cards, [](const std::string& card) { return !list_takes(variable("NCCL_IB_HCA"), card); });
  if (cards.empty() || variable("NCCL_IB_DISABLE") == "1" || !is_allowed("IB")) return {"Socket"};
  return {"IB", nearest_cards(device, cards, false), has_gpudirect};
}

double speed_of_card(const std::string& card) {
  const int claimed = std::stoi(read_line(directory_of(card) + "/ports/1/rate"));
  return kShareOfLineRate * setting_of(card, "real_gbps", claimed) / 8;
}

void count_traffic(const std::string& card, size_t bytes) {
  const std::string port = directory_of(card) + "/ports/1/";
  const auto amount = static_cast<long long>(bytes);
  add_to_counter(port + "counters/port_xmit_data", amount / 4);
  add_to_counter(port + "hw_counters/tx_bytes", amount);
  for (const char* name : {"roce_adp_retrans", "retrans_pkts"})
    add_to_counter(port + "hw_counters/" + name, setting_of(card, "retransmissions"));
  for (const std::string& interface : names_in(directory_of(card) + "/device/net"))
    add_to_counter("/sys/class/net/" + interface + "/pauses", setting_of(card, "pauses"));
}

void log_line(const char* level, const std::string& text) {
  if (variable("NCCL_DEBUG") != "INFO") return;
  std::printf("stand-in:%d:%d [%d] NCCL %s %s\n", getpid(), getpid(), current_device(), level, text.c_str());
  std::fflush(stdout);
}
