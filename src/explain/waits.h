#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Who waits for whom. It knows nothing of where the ranks' states come from: logs, dumps or a live job.
namespace allclear::explain {

struct CodeLocation {
  std::string file;
  int64_t line = 0;
  std::string function;
};

// Whether a Python file belongs to the interpreter or an installed package, and so isn't the user's own.
bool is_library_file(std::string_view path);

struct Call {
  int64_t sequence = 0;   // Within its group.
  std::string operation;  // Such as ALLREDUCE.
  std::string size;       // Only where all ranks must agree on it, such as "4 elements".
  std::optional<CodeLocation> location;
};

enum class Activity {
  unknown,
  waiting,    // In a collective of this group.
  elsewhere,  // Alive, and in no collective of this group.
};

struct RankState {
  int64_t rank = 0;  // In the job, so that groups can be related.
  Activity activity = Activity::unknown;
  std::optional<int64_t> entered;  // The sequence number of its last collective.
  std::optional<int64_t> awaited;  // That of its first unfinished one.
  std::vector<Call> calls;         // The latest, as far as they are known.
  std::optional<CodeLocation> location;
  size_t witness = 0;  // For the caller: where this was learnt.
};

// A communicator or process group.
struct Group {
  std::string name;
  std::vector<int64_t> members;  // Empty: unknown.
  std::vector<RankState> states;
};

// Of two that different groups show, the earlier here explains the later.
enum class HoldupKind {
  different_call,  // The culprits made another call than the rest.
  stuck,           // They are alive, and haven't come to the collective.
  ahead,           // They made a call that the rest never did.
  silent,          // Nothing is known of them.
  out_of_step,     // They wait too, but in an earlier collective or in another group.
  all_alike,       // All wait in the same collective, so no rank is to blame.
};

struct Holdup {
  HoldupKind kind = HoldupKind::all_alike;
  std::vector<int64_t> culprits;
  const RankState* culprit = nullptr;  // The first one's state, unless it is silent.
  const RankState* victim = nullptr;   // One of the rest.
  size_t victims = 0;
  const Call* odd_call = nullptr;  // Of different_call, as is the next.
  const Call* usual_call = nullptr;
  const Group* group = nullptr;  // That shows it.
};

// The best explanation over all groups, which it points into. Nothing if no rank is held up.
std::optional<Holdup> find_holdup(const std::vector<Group>& groups);

}  // namespace allclear::explain
