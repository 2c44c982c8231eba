#include "base/units.h"
#include "rules/blame.h"
#include "rules/pods.h"
#include "rules/rules.h"

namespace allclear {
namespace {

constexpr int64_t kAmpleLockedBytes = 1024 * kMiB;

using Comparison = std::function<Strings(const View& outside, const View& inside, const Facts&)>;

// Blames the containers that lack `option`, and says whether there are any. The finding replaces those that
// other rules have made of the same lack, from the inside alone.
bool name_option(const Situation& situation, Diagnosis& diagnosis, Finding finding, const std::string& option,
                 const Comparison& compare) {
  finding.fix = {"Start the container with " + option};
  Diagnosis own;
  const Finding* found = blame(situation, own, finding, [&](NodeId /*node*/, const Facts& facts) {
    return facts.containment ? compare(facts.containment->outside, facts.containment->inside, facts)
                             : Strings{};
  });
  if (found == nullptr) return false;
  finding = *found;
  std::erase_if(diagnosis.findings, [&](const Finding& each) {
    const bool same = each.cause == finding.cause && std::includes(finding.nodes.begin(), finding.nodes.end(),
                                                                   each.nodes.begin(), each.nodes.end());
    if (same) finding.severity = std::min(finding.severity, each.severity);
    return same;
  });
  diagnosis.findings.insert(diagnosis.findings.begin(), finding);
  return true;
}

Strings lacking(int outside, bool none_inside, const char* noun) {
  return evidence_if(outside > 0 && none_inside,
                     counted(static_cast<size_t>(outside), noun) + " outside, none inside");
}

void find_missing_gpus(const Situation& situation, Diagnosis& diagnosis) {
  const bool podman = situation.any_node(
      [](const Facts& facts) { return facts.containment && facts.containment->engine == "podman"; });
  for (const bool jetson : {false, true}) {
    const auto compare = [&](const View& outside, const View& inside, const Facts& facts) {
      if (outside.jetson != jetson) return Strings{};
      // With devices and driver inside, something else hides them.
      const bool absent =
          facts.gpus.devices.empty() && (!facts.gpus.driver_installed || (!jetson && inside.gpus == 0));
      return lacking(jetson ? 1 : outside.gpus, absent, "GPU");
    };
    const char* dockers_option = jetson ? "--runtime nvidia" : "--gpus all";
    diagnosis.below_hardware |=
        name_option(situation, diagnosis,
                    {.cause = "gpu-not-visible", .summary = "On {}, the container lacks the node's GPUs."},
                    podman ? "--device nvidia.com/gpu=all" : dockers_option, compare);
  }
}

}  // namespace

bool find_isolated_containers(const Situation& situation, Diagnosis& diagnosis) {
  // A network of its own is fine where it works, as with macvlan or a virtual function.
  if (situation.fabric.layout != Layout::none && situation.fabric.layout != Layout::management) return false;
  return name_option(
      situation, diagnosis,
      {.cause = "interface-wrong",
       .severity = Severity::error,
       .summary = "On {}, the container has a network of its own, without the node's ports."},
      "--network host", [](const View& outside, const View& inside, const Facts& facts) {
        const Strings names = mapped(facts.interfaces, [](const Interface& each) { return each.name; });
        return evidence_if(!outside.network_namespace.empty() && !inside.network_namespace.empty() &&
                               outside.network_namespace != inside.network_namespace,
                           "inside, there is only " + listed(names));
      });
}

void find_missing_container_options(const Situation& situation, Diagnosis& diagnosis) {
  find_missing_pod_resources(situation, diagnosis);
  name_option(
      situation, diagnosis,
      {.cause = "shm-too-small",
       .severity = Severity::note,
       .summary = "On {}, the container's /dev/shm is too small for the ranks of a node to share buffers."},
      "--ipc=host or --shm-size=1g", [](const View& outside, const View& inside, const Facts& /*facts*/) {
        return evidence_if(
            inside.shm_bytes && inside.shm_bytes <= kDockersShm && outside.shm_bytes > inside.shm_bytes,
            format_bytes(outside.shm_bytes.value_or(0)) + " outside, " +
                format_bytes(inside.shm_bytes.value_or(0)) + " inside");
      });
  if (situation.fabric.layout != Layout::single) {
    name_option(
        situation, diagnosis,
        {.cause = "rdma-memlock",
         .confidence = Confidence::likely,
         .summary = "On {}, the container may lock too little memory for RDMA."},
        "--ulimit memlock=-1", [](const View& outside, const View& /*inside*/, const Facts& facts) {
          const int64_t limit = facts.system.locked_memory_limit.value_or(-1);
          // A capability lifts the limit, and then registering more has worked.
          const bool pins = facts.verbs && !facts.verbs->opened.empty() && facts.verbs->pinning_error.empty();
          return evidence_if(outside.rdma_devices > 0 && limit >= 0 && limit < kAmpleLockedBytes && !pins,
                             "the limit is " + format_bytes(limit));
        });
    diagnosis.below_hardware |= name_option(
        situation, diagnosis,
        {.cause = "rdma-device-missing",
         .summary =
             "On {}, the container lacks the node's RDMA devices, so jobs fall back to TCP without a word."},
        "--device /dev/infiniband", [](const View& outside, const View& inside, const Facts& /*facts*/) {
          return lacking(outside.rdma_devices, inside.rdma_devices == 0, "device");
        });
  }
  diagnosis.below_hardware |=
      name_option(situation, diagnosis,
                  {.cause = "gpu-not-visible", .summary = "On {}, the container lacks the node's NPUs."},
                  "--device for each of /dev/davinci*, /dev/devmm_svm and /dev/hisi_hdc",
                  [](const View& outside, const View& inside, const Facts& /*facts*/) {
                    return lacking(outside.npus, inside.npus == 0, "NPU");
                  });
  find_missing_gpus(situation, diagnosis);
}

}  // namespace allclear
