#include "inspect/phrases.h"

#include "base/files.h"

namespace allclear::inspect {
namespace {

constexpr size_t kMaxRanges = 6;
constexpr size_t kMaxNamedNodes = 4;

std::string file_text(const Spot& spot) {
  const Place& place = *spot.place;
  if (place.file == "stdin") return "waiting for input on stdin";
  if (!place.file.starts_with('/'))
    return spot.roles.has(FrameRole::file) && contains(place.kernel, "pipe") ? "waiting on a pipe"
                                                                             : "waiting for a file";
  const std::string mount = place.file_system.empty() ? "" : ", on the " + place.file_system;
  return fmt::format("waiting for {}{}{}", spot.roles.has(FrameRole::file_lock) ? "a lock on " : "",
                     place.file, mount);
}

std::string manner_text(const Spot& spot) {
  const Roles& roles = spot.roles;
  if (spot.place->state == ThreadState::stopped) return "stopped by a signal or a debugger";
  if (roles.has(FrameRole::debugger)) return "at a debugger's prompt";
  if (roles.has(FrameRole::build_lock)) return "waiting for the lock file of a build";
  if (roles.has(FrameRole::compiling)) return "compiling";
  if (roles.has(FrameRole::serving)) return "waiting for requests";
  if (roles.has(FrameRole::device)) return "waiting for its own GPU";
  if (spot.is_running()) return roles.has(FrameRole::importing) ? "importing modules" : "busy";
  if (roles.has(FrameRole::file_lock) && spot.place->file.empty()) return "waiting for a lock on a file";
  const bool names_a_file = spot.place->file.starts_with('/') || spot.place->file == "stdin";
  if (names_a_file || roles.has(FrameRole::file)) return file_text(spot);
  if (spot.place->state == ThreadState::in_kernel) return "blocked in the kernel";
  if (roles.has(FrameRole::loader) && !roles.has(FrameRole::loader_worker)) return "waiting for a batch";
  if (roles.has(FrameRole::child)) return "waiting for a child process";
  if (roles.has(FrameRole::queue)) return "waiting for a queue";
  if (roles.has_any({FrameRole::joining_thread, FrameRole::exiting})) return "waiting for another thread";
  if (roles.has_any({FrameRole::lock, FrameRole::futex})) return "waiting for a lock";
  return roles.has(FrameRole::network) ? "waiting on a connection" : "asleep";
}

}  // namespace

std::string duration_text(double seconds) {
  if (seconds < 0.01) return fmt::format("{:.1f} ms", seconds * 1000);
  if (seconds < 1) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  if (seconds < 2 * 3600) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.0f} h", seconds / 3600);
}

std::string capitalised(std::string_view text) {
  return text.empty() ? "" : upper(text.substr(0, 1)).append(text.substr(1));
}

std::string numbers_text(const std::vector<int>& numbers) {
  Strings ranges;
  for (size_t from = 0, to = 0; from < numbers.size(); from = ++to) {
    while (to + 1 < numbers.size() && numbers[to + 1] == numbers[to] + 1) ++to;
    if (ranges.size() == kMaxRanges)
      return fmt::format("ranks {} and {} more", join(ranges, ", "), numbers.size() - from);
    if (to == from + 1) to = from;
    ranges.push_back(from == to ? std::to_string(numbers[from])
                                : fmt::format("{}-{}", numbers[from], numbers[to]));
  }
  return (numbers.size() == 1 ? "rank " : "ranks ") + join(ranges, ", ");
}

std::string ranks_text(const Ranks& ranks) {
  std::vector<int> numbers = mapped(ranks, [](const Rank* rank) { return rank->number; });
  std::ranges::sort(numbers);
  return numbers_text(numbers);
}

std::string subject_text(const Ranks& ranks) {
  std::set<std::string> nodes;
  for (const Rank* rank : ranks) nodes.insert(rank->node_name);
  const std::string pid = ranks.size() == 1 ? fmt::format(" (pid {})", ranks[0]->look->process.pid) : "";
  return fmt::format("{} on {}{}", capitalised(ranks_text(ranks)),
                     listed({nodes.begin(), nodes.end()}, kMaxNamedNodes), pid);
}

const char* verb_for(const Ranks& ranks, const char* singular, const char* plural) {
  return ranks.size() == 1 ? singular : plural;
}

CodeFrame shortened(CodeFrame frame, const Rank& rank) {
  const std::string directory = rank.look->directory + "/";
  if (frame.file.starts_with(directory)) frame.file.erase(0, directory.size());
  return frame;
}

std::string frame_text(const CodeFrame& frame, const Rank& rank) {
  if (frame.line == 0 && !frame.library.empty())
    return frame.function.empty() ? base_name(frame.library)
                                  : fmt::format("{} of {}", frame.function, base_name(frame.library));
  const std::string file = shortened(frame, rank).file;
  const std::string_view in_package = after(file, "-packages/");
  return fmt::format("{}:{} in {}", in_package.empty() ? file : in_package, frame.line, frame.function);
}

std::string at_text(const CodeFrame* frame, const Rank& rank) {
  return frame != nullptr ? " at " + frame_text(*frame, rank) : "";
}

std::string operation_of(const RecordedCall& call) {
  const std::string name(after(call.operation, ":"));
  return name == "all_reduce_barrier" ? "barrier" : name;
}

std::string wait_text(const Rank& rank) {
  const Spot& spot = rank.spot();
  const RecordedCall* call = rank.unfinished_call();
  const bool is_recordable = spot.wait != FrameRole::finishing && spot.wait != FrameRole::joining;
  if (call != nullptr && is_recordable) return fmt::format("{} {}", operation_of(*call), call->sequence);
  if (!spot.operation.empty()) return spot.operation;
  if (spot.wait == FrameRole::device) return "a call to the GPU";
  return spot.roles.has(FrameRole::backward) ? "the backward pass" : "communication";
}

std::string doing_text(const Rank& rank) {
  const Spot& spot = rank.spot();
  if (spot.roles.has(FrameRole::loader)) return manner_text(spot) + " in its data loader";
  return manner_text(spot) + (spot.roles.has(FrameRole::saving) ? " in a checkpoint" : "");
}

std::string waiters_text(const Ranks& waiters) {
  const Rank& one = *waiters[0];
  const std::string wait = wait_text(one);
  const Ranks alike = filtered(waiters, [&](const Rank* rank) {
    return wait_text(*rank) == wait && is_same_line(rank->spot().location(), one.spot().location());
  });
  const std::string rest = alike.size() < waiters.size()
                               ? fmt::format(", and {} more elsewhere", waiters.size() - alike.size())
                               : "";
  const char* verb = one.spot().frames.empty() ? verb_for(alike, "seems to wait", "seem to wait")
                                               : verb_for(alike, "waits", "wait");
  return fmt::format("{} {} in {}{}{}.", capitalised(ranks_text(alike)), verb, wait,
                     at_text(one.spot().location(), one), rest);
}

}  // namespace allclear::inspect
