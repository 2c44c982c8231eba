#include "libraries/profiles.h"

namespace allclear {
namespace {

void plan_frameworks(Planner& planner) {
  Lists own;
  for (const auto& [node, plan] : planner.plan) own[node] = {plan.address.text()};
  planner.set_all("MASTER_ADDR", own.begin()->second[0],
                  "PyTorch: the first node's address, as its name may lead elsewhere");
  planner.set_lists("VLLM_HOST_IP", "", own, "vLLM would announce the address of the default route");
  planner.set_lists("SGLANG_HOST_IP", "", own, "SGLang would announce the address of the default route");
  planner.set_lists("RAY_NODE_IP_ADDRESS", "", own,
                    "for ray start --node-ip-address, which must agree with VLLM_HOST_IP");
}

}  // namespace

LibraryProfile frameworks_profile() { return {.plan = plan_frameworks}; }

}  // namespace allclear
