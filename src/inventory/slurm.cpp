#include "inventory/slurm.h"

#include "base/lists.h"
#include "inventory/hosts.h"

namespace allclear {
namespace {

// "gpu:a100:2(IDX:0-1),gpu:v100:1(IDX:3),nic:1", or "gpu(CNT:2)" where they have no device files.
int count_gpus(const std::string& gres) {
  int64_t total = 0;
  for (const std::string& item : split(replaced(gres, "),", ") "), " ")) {
    const Strings parts = split(item.substr(0, item.find('(')), ":");
    if (parts.empty() || parts[0] != "gpu") continue;
    const Strings count = split(after(item, "(CNT:"), ")");
    total += parse_integer(count.empty() ? parts.back() : count[0]).value_or(0);
  }
  return static_cast<int>(total);
}

}  // namespace

std::map<std::string, int> slurm_gpus_by_node(std::string_view job) {
  const bool spread_by_slurm = any(words(job), [](const std::string& word) {
    const bool is_request = word.starts_with("TresPerJob=") || word.starts_with("TresPerTask=") ||
                            word.starts_with("TresPerSocket=");
    return is_request && contains(word, "gpu");
  });
  std::map<std::string, int> gpus;
  if (!spread_by_slurm) return gpus;
  for (const std::string& line : lines(job)) {
    const Strings fields = words(line);
    if (fields.empty() || !fields[0].starts_with("Nodes=")) continue;
    const int count = count_gpus(std::string(after(line, " GRES=")));
    for (const Host& host : parse_host_list(after(fields[0], "="), AfterColon::slots).value_or({}))
      gpus[host.name] = count;
  }
  return gpus;
}

}  // namespace allclear
