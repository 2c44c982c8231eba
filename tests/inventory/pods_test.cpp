#include "inventory/pods.h"

#include <gmock/gmock.h>

#include <random>

#include "base/lists.h"

namespace allclear {
namespace {

constexpr std::string_view kPodListing = R"({"items": [
  {"metadata": {"name": "w-10"},
   "spec": {"nodeName": "gpu2", "hostNetwork": true, "containers": [{"name": "logs"},
            {"name": "train", "resources": {"limits": {"nvidia.com/gpu": "8", "rdma/hca": "1"}}}]},
   "status": {"phase": "Running", "containerStatuses": [{"name": "train", "state": {"running": {}}}]}},
  {"metadata": {"name": "w-2"},
   "spec": {"nodeName": "gpu1", "containers": [{"name": "istio-proxy"}, {"name": "train"}]},
   "status": {"phase": "Pending",
              "containerStatuses": [{"name": "train", "state": {"waiting": {"reason": "ImagePullBackOff"}}}]}},
  {"metadata": {"name": "w-3"}, "status": {"phase": "Failed"}},
  {"metadata": {"name": "w-4", "deletionTimestamp": "2026-01-01T00:00:00Z"}, "status": {"phase": "Running"}}]})";

TEST(Pods, AreReadInTheOrderOfTheirNumbers) {
  auto listing = parse_pods(kPodListing, "");
  ASSERT_TRUE(listing);
  EXPECT_EQ(mapped(listing->hosts, host_argument), (Strings{"pod/w-2", "pod/w-10"}));
  EXPECT_EQ(listing->finished, (Strings{"w-3", "w-4"}));

  ASSERT_TRUE(add_rdma_resources(R"({"metadata": {"name": "gpu1"},
      "status": {"allocatable": {"cpu": "8", "rdma/hca": "63", "rdma/spare": "0"}}})",
                                 listing->hosts));
  EXPECT_EQ(listing->hosts[0].pod, (Pod{.machine = "gpu1",
                                        .container = "train",
                                        .waiting = "ImagePullBackOff",
                                        .sidecar = "istio-proxy",
                                        .rdma_resources = {"rdma/hca"}}));
  EXPECT_EQ(listing->hosts[1].pod,
            (Pod{.machine = "gpu2", .container = "train", .host_network = true, .requests_rdma = true}));
}

TEST(Pods, AContainerThatOneLacksIsNamed) {
  EXPECT_EQ(parse_pods(kPodListing, "logs").error().message,
            "pod/w-2: it has no container \"logs\", only istio-proxy and train");
}

TEST(Pods, ADamagedListingGivesAnErrorOrHarmlessNames) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string text(kPodListing);
    const std::string_view damage = "-;$ \"{}[]:,0x";
    text[random() % text.size()] = damage[random() % damage.size()];
    for (const Host& host : parse_pods(text, "").value_or({}).hosts) {
      EXPECT_EQ(shell_quote(host.name), host.name);
      EXPECT_FALSE(host.name.starts_with('-'));
    }
  }
}

}  // namespace
}  // namespace allclear
