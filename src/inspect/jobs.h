#pragma once

#include <set>

#include "inspect/rank.h"

namespace allclear::inspect {

enum class JobState { starting, running, idle, slow, hung };
constexpr auto names_of(JobState) { return std::array{"starting", "running", "idle", "slow", "hung"}; }

// The first collectives belong to a job's start.
inline constexpr int64_t kStartUpCalls = 2;
// PyTorch gives up on a collective after this long, so no work of one rank may take longer.
inline constexpr double kLongestWorkSeconds = 600;

using Ranks = std::vector<const Rank*>;

// One end of a connection. A loopback address means another place on each node.
struct Endpoint {
  IpAddress address;
  int port = 0;
  NodeId node = 0;
  auto operator<=>(const Endpoint&) const = default;
};

struct Job {
  std::string program;
  std::string launcher;
  double age_seconds = 0;
  std::vector<Rank> ranks;  // By number.
  bool is_numbered = true;  // Otherwise the numbers are only places in our own list.
  std::vector<int> missing;
  std::map<Endpoint, size_t> owners;  // Index into `ranks`.

  JobState state = JobState::running;
  bool is_judged = true;                // Otherwise too little could be read, and the state is a guess.
  std::optional<double> still_seconds;  // For which nothing has moved, at least.
  Strings remarks;
  std::vector<int> culprits;  // By number.

  [[nodiscard]] Ranks where(const std::function<bool(const Rank&)>& test) const;
  [[nodiscard]] Ranks with(Conduct conduct) const;
  // The rank at the other end, or null. The connections to PyTorch's store lead to none.
  [[nodiscard]] const Rank* peer(const Rank& rank, const SocketLook& socket) const;
};

// Groups the ranks of all nodes, the largest job first. Nothing is judged yet.
std::vector<Job> find_jobs(const Inspection& inspection, FrameRoles& roles);

}  // namespace allclear::inspect
