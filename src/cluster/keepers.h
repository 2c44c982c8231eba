#pragma once

#include "cluster/cluster.h"

namespace allclear {

// The controller's side of the nodes' keepers. It outlasts a Cluster, because a fresh login must confirm.
class Keepers {
 public:
  using Requests = std::map<NodeId, RepairRequest>;
  using AskPassword = std::function<std::optional<std::string>(const std::string& node)>;

  // Starts those that aren't running. The password is asked for once at most.
  Status arm(Cluster& cluster, const NodeIds& nodes, const AskPassword& ask_password);
  // What each has done goes to `done`, also after an error.
  Status ask(Cluster& cluster, Requests requests, std::map<NodeId, Strings>* done = nullptr);
  Status ask_all(Cluster& cluster, const RepairRequest& request);

  struct Probed {
    std::vector<IpAddress> taken;
    bool complete = true;  // False if some node had neither root nor a keeper.
  };
  // For RepairAction::probe.
  Probed probe(Cluster& cluster, Requests requests);

  [[nodiscard]] bool any_armed() const { return !tokens_.empty(); }

 private:
  std::map<NodeId, RepairReport> exchange(Cluster& cluster, Requests requests);

  std::map<std::string, std::string> tokens_;  // By host argument.
  std::optional<std::string> password_;
};

}  // namespace allclear
