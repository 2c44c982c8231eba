#include "topology/gpu_links.h"

#include "base/lists.h"

namespace allclear {
namespace {

constexpr int kGpusOnSwitchedBoard = 8;
constexpr int kGpusOnSmallBoard = 4;
constexpr int kA100Capability = 80;
constexpr int kLinksOfV100 = 6;

bool is_named_as_one_of(const Gpu& gpu, std::initializer_list<const char*> models) {
  return any(models, [&](const char* model) { return contains(gpu.name, model); });
}

bool is_pcie_card(const Gpu& gpu) {
  return is_named_as_one_of(gpu, {"PCIe", "PCIE", "NVL", "RTX", "Quadro", "A30", "A40"});
}

bool is_a100_module(const Gpu& gpu) {
  return gpu.compute_capability == kA100Capability && contains(gpu.name, "SXM");
}
bool has_links(const Gpu& gpu) { return gpu.nvlinks > 0; }
bool has_fabric(const Gpu& gpu) { return gpu.health.fabric_state > kNoFabric; }

// A virtual machine with half of a board of eight V100s loses the links to the other half: two on some GPUs,
// and one on others. None is left with all six.
bool is_of_divided_board(const Facts& facts, const Gpu& gpu) {
  return contains(gpu.name, "V100-SXM2") && has_links(gpu) && most_links(facts, gpu.name) < kLinksOfV100;
}

}  // namespace

bool is_on_grace(const Gpu& gpu) { return is_named_as_one_of(gpu, {"GH200", "GB200", "GB300"}); }

bool has_nvswitch(const Facts& facts) {
  const std::vector<Gpu>& gpus = facts.gpus.devices;
  const int count = std::max(facts.gpus.nvml_count.value_or(0), static_cast<int>(gpus.size()));
  return any(gpus, has_fabric) || (any(gpus, is_a100_module) && count >= kGpusOnSwitchedBoard);
}

bool is_gpu_server(const Facts& facts) {
  return facts.gpus.devices.size() > 1 && links_join_all_gpus(facts) &&
         (has_nvswitch(facts) || facts.has_amd_gpus());
}

bool links_join_all_gpus(const Facts& facts) {
  const std::vector<Gpu>& gpus = facts.gpus.devices;
  return !gpus.empty() && all(gpus, has_links) && (gpus.size() <= 2 || !any(gpus, is_pcie_card));
}

bool uses_all_links(const Facts& facts, int ranks) {
  if (has_nvswitch(facts)) return true;
  // Without a switch, each link leads to one peer.
  const std::vector<Gpu>& gpus = facts.gpus.devices;
  if (facts.has_amd_gpus()) return !gpus.empty() && ranks > most_links(facts, gpus[0].name);
  return any(gpus, is_a100_module) && ranks >= kGpusOnSmallBoard;
}

int most_links(const Facts& facts, const std::string& model) {
  int most = 0;
  for (const Gpu& gpu : facts.gpus.devices) {
    if (gpu.name == model) most = std::max(most, gpu.nvlinks.value_or(0));
  }
  return most;
}

std::vector<Gpu> gpus_lacking_links(const Facts& facts) {
  return filtered(facts.gpus.devices, [&](const Gpu& gpu) {
    // MIG switches a GPU's links off, and a card without a bridge has none even beside a bridged pair.
    if (!gpu.nvlinks || gpu.mig == true) return false;
    if (is_of_divided_board(facts, gpu)) return false;
    const bool should_have_some =
        has_links(gpu) || has_fabric(gpu) || contains(gpu.name, "SXM") || facts.has_amd_gpus();
    return should_have_some && *gpu.nvlinks < most_links(facts, gpu.name);
  });
}

}  // namespace allclear
