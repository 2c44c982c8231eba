#pragma once

#include <variant>

#include "cluster/keepers.h"
#include "model/tasks.h"
#include "rules/assessment.h"

namespace allclear {

struct FixTask {
  CheckRequest check;
  SurveyRequest survey;
  bool apply = false;
  bool persist = false;
  double connect_seconds = 0;
};

// What the user is shown and asked on the way.
struct FixDialogue {
  std::function<void(const Assessment&, const Repairs&)> show_plan;
  std::function<void(const std::string& sentence)> tell;
  std::function<bool(Cluster&)> agrees;
  std::function<std::optional<std::string>(Cluster&, const std::string& node)> ask_password;
};

struct FixInterrupted {};

// Nothing was changed, because that wasn't asked for or some node wasn't reached.
struct FixPlanned {
  Snapshot snapshot;
  StepsByNode steps;
  bool all_reached = false;
};

// The repairs helped and are kept, or none were needed.
struct FixKept {
  Snapshot snapshot;
  StepsByNode made;
  bool changed_network = false;  // Otherwise `made` only wrote files.
  std::map<NodeId, Strings> written;
  Strings persistence_remarks;
};

struct FixGivenUp {
  Error error;
  bool changed = false;
  Status rolled_back = Done{};
};

// An Error: the cluster couldn't be examined, and nothing had been started.
using FixResult = std::variant<FixInterrupted, FixPlanned, FixKept, FixGivenUp, Error>;

// Plans repairs, applies them under a rollback timer, and keeps them if a fresh login shows that they helped.
class RepairSession {
 public:
  RepairSession(FixTask task, FixDialogue dialogue)
      : task_(std::move(task)), dialogue_(std::move(dialogue)) {}

  // All that one login does. None: a fresh login must follow.
  std::optional<FixResult> visit(Cluster& cluster);

 private:
  std::optional<FixResult> act(Cluster& cluster, const Assessment& assessment);
  bool probe_addresses(Cluster& cluster, const Snapshot& snapshot, const StepsByNode& steps);
  [[nodiscard]] Repairs without_those_made(Repairs repairs) const;
  Status arm(Cluster& cluster, const StepsByNode& steps);
  Status apply(Cluster& cluster, const Snapshot& snapshot, const StepsByNode& steps,
               std::map<NodeId, Strings>* done = nullptr);
  FixResult give_up(Cluster& cluster, const Error& error);
  FixResult conclude(Cluster& cluster, const Assessment& assessment);

  FixTask task_;
  FixDialogue dialogue_;
  Keepers keepers_;
  Verdict verdict_before_ = Verdict::broken;
  Diagnosis diagnosis_before_;
  StepsByNode made_;
  Strings causes_;
  std::vector<IpAddress> taken_;  // Of the last plan, by other machines.
  int passes_ = 0;
};

}  // namespace allclear
