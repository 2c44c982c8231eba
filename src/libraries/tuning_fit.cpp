#include "libraries/tuning_fit.h"

#include <set>

#include "base/lists.h"
#include "libraries/engines.h"

namespace allclear {
namespace {

// "8 x NVIDIA H100, 8 x 400 Gb/s InfiniBand"
std::string describe_hardware(const Facts& facts) {
  std::map<std::string, int> parts;
  for (const Gpu& gpu : facts.gpus.devices) ++parts[gpu.name];
  if (facts.npus) {
    for (const Npu& chip : facts.npus->chips) ++parts[chip.name];
  }
  for (const RdmaPort& port : facts.rdma) {
    if (port.active()) ++parts[fmt::format("{:g} Gb/s {} RDMA", port.rate_gbps.value_or(0), port.link_layer)];
  }
  for (const Interface& port : facts.interfaces) {
    if (port.live() && port.line_rate_mbps()) ++parts[fmt::format("{} Mb/s", *port.line_rate_mbps())];
  }
  Strings texts =
      mapped(parts, [](const auto& part) { return fmt::format("{} x {}", part.second, part.first); });
  texts.push_back(facts.system.architecture);
  return join(texts, ", ");
}

std::string join_distinct(const Strings& texts) {
  const std::set<std::string> distinct(texts.begin(), texts.end());
  return join({distinct.begin(), distinct.end()}, "; ");
}

}  // namespace

TunedCluster tuning_for(const Snapshot& snapshot, Engine engine, const std::vector<Variable>& settings) {
  const NodeIds nodes = snapshot.live_nodes();
  return {.nodes = snapshot.host_names(),
          .settings = settings,
          .engine = engine,
          .library =
              join_distinct(mapped(nodes, [&](NodeId node) { return engine_title(snapshot, engine, node); })),
          .hardware = join_distinct(
              mapped(nodes, [&](NodeId node) { return describe_hardware(snapshot.facts(node)); }))};
}

void apply_tunings(const std::vector<TunedCluster>& stored, Snapshot& snapshot) {
  for (const TunedCluster& tuning : stored) {
    const TunedCluster current = tuning_for(snapshot, tuning.engine.value_or(Engine::nccl), {});
    const std::string values =
        join(mapped(tuning.settings,
                    [](const Variable& each) { return each.name + "=" + each.value.value_or(""); }),
             " ");
    const bool is_unlabelled = tuning.library.empty();
    const bool fits = tuning.library == current.library && tuning.hardware == current.hardware;
    if (fits || is_unlabelled) append(snapshot.request.tuned, tuning.settings);
    std::string notice = fmt::format("using what bench --tune found for {}: {}", tuning.library, values);
    if (is_unlabelled) {
      notice = fmt::format(
          "using what bench --tune found for a library that it didn't record: {}; tune again to "
          "tie that to the library and the hardware",
          values);
    } else if (!fits) {
      const bool same_library = tuning.library == current.library;
      notice = fmt::format("not using what bench --tune found: that was with {}, and now there is {}",
                           same_library ? tuning.hardware : tuning.library,
                           same_library ? current.hardware : current.library);
    }
    snapshot.request.tuning_notices.push_back(notice);
  }
}

}  // namespace allclear
