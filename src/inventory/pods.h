#pragma once

#include "inventory/hosts.h"

// Reads what `kubectl get --output json` prints, for one object or for a list.
namespace allclear {

struct PodListing {
  Hosts hosts;       // By name, with worker-2 before worker-10.
  Strings finished;  // Those that have ended or are being deleted.
};

// `container` is the one that the user has named. Without one, it is the pod's default, or else the first
// that asks for a GPU, or else the first that is no sidecar.
Result<PodListing> parse_pods(std::string_view json, const std::string& container);

// From a listing of the pods' nodes: which RDMA resources each offers.
Status add_rdma_resources(std::string_view json, Hosts& hosts);

}  // namespace allclear
