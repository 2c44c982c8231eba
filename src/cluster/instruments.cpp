#include "cluster/instruments.h"

#include "base/lists.h"
#include "base/text.h"
#include "libraries/profiles.h"

namespace allclear {
namespace {

// "NET/OFI Selected provider is efa, fabric is efa-direct (found 32 nics)". Before 1.14 it is "Provider".
void note_plugin_line(std::string_view line, OfiPlugin& plugin) {
  const std::string text = lower(line);
  const Strings provider = split(after(text, "selected provider is "), " ,");
  if (!provider.empty()) {
    plugin.provider = provider[0];
    const Strings count = words(after(text, "(found "));
    if (const auto nics = parse_integer(count.empty() ? "" : count[0])) plugin.nics = static_cast<int>(*nics);
  }
  if (plugin.warning.empty()) plugin.warning = after(line, "NCCL WARN ");
}

}  // namespace

std::vector<Variable> instruments_for(const CollectiveTrial& trial, const Sweep* sweep, const Facts& head,
                                      const std::string& library) {
  size_t ranks = 0;
  for (const Participant& participant : trial.participants) ranks += static_cast<size_t>(participant.ranks);
  const size_t bytes = largest_buffer(trial.bytes, sweep, static_cast<int>(ranks));
  return profile_of(trial.engine).trial_variables({head, library, ranks, bytes, sweep != nullptr});
}

std::string device_near(const CollectiveTrial& trial, const Participant& participant, const Facts& facts,
                        size_t gpu) {
  if (trial.on_gpus()) return gpu < facts.gpus.devices.size() ? facts.gpus.devices[gpu].bus_id : "";
  const Interface* port =
      trial.engine == Engine::hccl ? nullptr : facts.interface_with(participant.launch_address);
  return port != nullptr && port->pci && participant.ranks == 1 ? port->pci->address : "";
}

std::optional<std::string> nccl_path_in(std::string_view line) {
  if (!contains(line, "NCCL INFO Channel ")) return std::nullopt;
  const Strings parts = split(after(line, " via "), "/");
  if (parts.empty()) return std::nullopt;
  if (parts[0] == "direct shared memory") return "SHM";
  if (parts[0] != "NET" || parts.size() < 2) return parts[0];
  // HPC-X's plug-in calls itself IBext_v8 and the like, and Google's gIB.
  const bool is_verbs = parts[1].starts_with("IB") || parts[1] == "gIB";
  if (is_verbs) return "NET/IB";
  // Older builds of AWS's say "AWS Libfabric".
  return parts[1].ends_with("Libfabric") || parts[1] == "OFI" ? "NET/Libfabric" : "NET/" + parts[1];
}

bool note_nccl_line(std::string_view line, RankResult& result) {
  const auto path = nccl_path_in(line);
  if (path) add_once(result.paths, *path);
  if (path == "NET/IB" || path == "NET/Libfabric")
    result.gpudirect = result.gpudirect == true || contains(line, "/GDRDMA");
  if (contains(line, " NET/OFI ")) {
    if (!result.plugin) result.plugin.emplace();
    note_plugin_line(line, *result.plugin);
  }
  return !contains(line, "NCCL INFO") || contains(line, "Using ");
}

}  // namespace allclear
