#include "inspect/blame.h"
#include "inspect/phrases.h"

namespace allclear::inspect {
namespace {

// Of one kind of collective, in one communicator.
struct LaunchCounts {
  struct Party {
    int64_t count = 0;
    const Rank* rank = nullptr;  // Null for several, which RAS doesn't name.
  };
  std::string operation;
  std::vector<Party> parties;  // The one that is furthest comes first.
};

std::string first_word_after(std::string_view line, std::string_view marker) {
  const Strings rest = words(after(line, marker));
  return rest.empty() ? "" : rest[0];
}

// "... managed by process 13 on node 10.0.0.2". RAS's own numbers are a communicator's, and not the job's.
const Rank* rank_named_in(const Job& job, const std::string& line) {
  const auto pid = parse_integer(first_word_after(line, "managed by process "));
  const auto address = IpAddress::parse(first_word_after(line, " on node "));
  if (!line.starts_with("Rank ")) return nullptr;
  return first(job.ranks, [&](const Rank& rank) {
    return rank.look->process.pid == pid &&
           any(rank.look->sockets, [&](const SocketLook& socket) { return socket.local == address; });
  });
}

std::vector<LaunchCounts> parse_counts(const Job& job, std::string_view status) {
  std::vector<LaunchCounts> counts;
  for (const std::string& raw : lines(status)) {
    const std::string line(trim(raw));
    if (contains(line, "ranks have different "))
      counts.push_back({.operation = first_word_after(line, "have different ")});
    const auto count = contains(line, "not launched any operations")
                           ? 0
                           : parse_integer(first_word_after(line, "up to operation "));
    if (count && !counts.empty()) counts.back().parties.push_back({*count, rank_named_in(job, line)});
  }
  std::erase_if(counts, [](const LaunchCounts& each) { return each.parties.size() != 2; });
  for (LaunchCounts& each : counts)
    std::ranges::sort(each.parties, std::greater(), &LaunchCounts::Party::count);
  std::ranges::stable_sort(counts, {}, [](const LaunchCounts& each) { return each.parties[0].count; });
  return counts;
}

}  // namespace

std::optional<JobFinding> find_odd_launch_count(const Job& job, std::string_view status) {
  const std::vector<LaunchCounts> counts = parse_counts(job, status);
  if (counts.empty()) return std::nullopt;
  // Where kinds differ in opposite ways, the rarer kind is the one that is out of place.
  const LaunchCounts& rarest = counts[0];
  const auto& [ahead, behind] = std::pair(rarest.parties[0], rarest.parties[1]);
  const bool is_extra = ahead.rank != nullptr && (behind.rank == nullptr || counts.size() > 1);
  const auto& [odd, usual] = is_extra ? std::pair(ahead, behind) : std::pair(behind, ahead);
  if (odd.rank == nullptr) return std::nullopt;
  // A rank that is merely behind may wait for its own GPU, or have skipped the call.
  return blame(
      {odd.rank}, nullptr,
      {.cause = is_extra || counts.size() > 1 ? "collective-mismatch" : "rank-stuck",
       .severity = Severity::error,
       .confidence = counts.size() > 1 ? Confidence::likely : Confidence::possible,
       .summary = fmt::format("{} has launched {} {} times, and the others {} times.",
                              subject_text({odd.rank}), rarest.operation, odd.count, usual.count),
       .evidence =
           {"These counts are from NCCL's RAS. With PyTorch's Flight Recorder on, the line would show too."},
       .advice = "live"});
}

}  // namespace allclear::inspect
