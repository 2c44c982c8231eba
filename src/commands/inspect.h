#pragma once

#include "cluster/cluster.h"
#include "model/inspection.h"

namespace allclear {

inline constexpr double kLookSeconds = 3;

struct InspectTask {
  LookRequest request{.seconds = kLookSeconds};
  std::function<std::optional<std::string>(Cluster&, const std::string& node)> ask_password;
  // Called in every turn of the loop. Once it returns false, the look is given up.
  std::function<bool()> is_wanted = [] { return true; };
};

// Looks into the jobs of a cluster's nodes, as often as it is asked to.
class Inspector {
 public:
  Inspector(Cluster& cluster, Snapshot nodes, InspectTask task)
      : cluster_(cluster), nodes_(std::move(nodes)), task_(std::move(task)) {}

  // A node that doesn't answer is listed as not checked. Nothing if the look was given up, or interrupted.
  std::optional<Inspection> look();

 private:
  struct Visit {
    Process task;
    LookRequest request;
    Result<LookReport> report = LookReport{};
    double asked_at = 0;
    double answered_at = 0;
    double clock_offset = 0;
    double clock_error = 0;
  };
  using Visits = std::map<NodeId, Visit>;

  bool exchange(const std::vector<Visit*>& visits,
                const std::function<LookRequest(const Visit&)>& request_for, double seconds);
  void obtain_root(Visits& visits, Inspection& inspection);
  bool compare_clocks(Visits& visits);
  void bring_elfutils(Visits& visits);
  void collect_looks(Visits& visits, Inspection& inspection) const;
  void ask_nccl(Visits& visits, Inspection& inspection);

  Cluster& cluster_;
  Snapshot nodes_;
  InspectTask task_;
  std::optional<std::string> password_;
  bool is_given_up_ = false;
};

}  // namespace allclear
