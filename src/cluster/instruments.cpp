#include "cluster/instruments.h"

#include "base/text.h"
#include "libraries/profiles.h"

namespace allclear {

std::vector<Variable> instruments_for(const CollectiveTrial& trial, const Sweep* sweep, const Facts& head,
                                      const std::string& library) {
  size_t ranks = 0;
  for (const Participant& participant : trial.participants) ranks += static_cast<size_t>(participant.ranks);
  auto bytes = static_cast<size_t>(trial.bytes);
  if (sweep != nullptr) {
    for (const Case& row : sweep->cases) bytes = std::max(bytes, row.bytes(static_cast<int>(ranks)));
  }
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
  return "NET/" + (is_verbs ? "IB" : parts[1]);
}

}  // namespace allclear
