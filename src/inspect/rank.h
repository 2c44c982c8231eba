#pragma once

#include <bitset>
#include <functional>
#include <map>

#include "causes/known_frames.h"
#include "model/inspection.h"

// What one rank was doing. All of it points into the inspection, which must outlive it.
namespace allclear::inspect {

class Roles {
 public:
  void add(FrameRole role) { bits_.set(static_cast<size_t>(role)); }
  void add(const Roles& more) { bits_ |= more.bits_; }
  [[nodiscard]] bool has(FrameRole role) const { return bits_.test(static_cast<size_t>(role)); }
  [[nodiscard]] bool has_any(std::initializer_list<FrameRole> roles) const {
    return any(roles, [this](FrameRole role) { return has(role); });
  }

 private:
  std::bitset<names_of(FrameRole{}).size()> bits_;
};

// Looks frames up among the known ones, and remembers: ranks mostly have the same.
class FrameRoles {
 public:
  Roles of(const CodeFrame& frame);
  Roles of_kernel(const std::string& function);

 private:
  std::map<std::pair<std::string, std::string>, Roles> known_;
};

using Frames = std::vector<const CodeFrame*>;  // The innermost first.

// A place with its meaning.
struct Spot {
  const Place* place = nullptr;
  int samples = 0;
  Roles roles;
  std::optional<FrameRole> wait;  // How it waits for other ranks, if it does.
  bool is_guess = false;          // No frame shows that wait.
  std::string operation;          // Such as all_reduce or MPI_Send.
  Frames frames;
  Frames own;  // Those of the user's own code.

  [[nodiscard]] const CodeFrame* location() const { return own.empty() ? nullptr : own[0]; }
  [[nodiscard]] bool is_running() const { return place->state == ThreadState::running; }
};

// The commonest first.
std::vector<Spot> spots_of(const ProcessLook& process, const ThreadLook& thread, const RankLook& rank,
                           FrameRoles& roles);
// Those of the user's own code. Where all is installed, those outside the frameworks.
Frames own_frames(const Frames& frames, const RankLook& rank, FrameRoles& roles);
// Either may be null. The directory may differ from node to node.
bool is_same_line(const CodeFrame* a, const CodeFrame* b);

// Tells the call's sequence of collectives from all others. A process group that has both Gloo and NCCL has
// one for each.
std::string communicator_of(const RecordedCall& call);

enum class Conduct {
  unseen,
  waits,    // For other ranks, at one place, throughout the look.
  absent,   // It was never seen waiting for them.
  goes_on,  // It went in and out of waits.
};

struct Rank {
  int number = 0;
  std::string node_name;
  const NodeLook* node = nullptr;
  const RankLook* look = nullptr;
  const ThreadLook* thread = nullptr;  // That runs the user's loop; null if none could be read.
  std::vector<Spot> spots;             // Of that thread, the commonest first.
  Roles other_threads;                 // What those do.
  int calling_threads = 0;             // That stand in a collective.
  Conduct conduct = Conduct::unseen;

  // Its commonest. Only for a rank that was seen.
  [[nodiscard]] const Spot& spot() const { return spots.at(0); }
  [[nodiscard]] int samples() const;
  // Of its samples, from 0 to 1.
  [[nodiscard]] double share(const std::function<bool(const Spot&)>& counts) const;
  [[nodiscard]] double waiting_share() const;
  // Whether any of its spots has one of those roles.
  [[nodiscard]] bool is_ever(std::initializer_list<FrameRole> roles) const;
  // Its oldest, or null.
  [[nodiscard]] const RecordedCall* unfinished_call() const;
  // The one that it works on, or null if that is unknown.
  [[nodiscard]] const GpuActivity* gpu() const;
};

// Its number and its node's name are left to the caller.
Rank read_rank(const NodeLook& node, const RankLook& look, FrameRoles& roles);

}  // namespace allclear::inspect
