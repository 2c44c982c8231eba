#include "explain/rank_states.h"

#include "base/lists.h"
#include "causes/regex.h"

namespace allclear::explain {
namespace {

constexpr int64_t kMaxWorld = 1 << 20;
constexpr int64_t kMaxUnnamedRanks = 64;  // Enough to outnumber the ranks that RAS names.

using ByRank = std::map<int64_t, const Sighting*>;

ByRank first_of_each_rank(const Lines& lines) {
  ByRank found;
  for (const Sighting* line : lines) {
    if (line->origin.rank && *line->origin.rank < kMaxWorld) found.emplace(*line->origin.rank, line);
  }
  return found;
}

RankState& add_state(RankStates& states, int64_t rank, Activity activity, const Sighting* witness) {
  states.witnesses.push_back(witness);
  return states.groups.back().states.emplace_back(
      RankState{.rank = rank, .activity = activity, .witness = states.witnesses.size() - 1});
}

void add_call(RankState& state, const Sighting& line) {
  Call call{line.integer("sequence").value_or(0), line.value("operation")};
  state.awaited = call.sequence;
  if (call.operation.empty() || has(Strings{"SEND", "RECV", "COALESCED"}, call.operation)) return;
  // The sizes of the others may differ by rank.
  const bool sized = call.operation == "ALLREDUCE" || call.operation == "BROADCAST";
  if (sized && !line.value("size").empty()) call.size = line.value("size") + " elements";
  state.calls.push_back(call);
}

// The ranks of which the log has no word of waiting, if they are few enough for that to mean something.
std::vector<int64_t> silent_ranks(const std::set<int64_t>& heard, const Evidence& evidence) {
  if (heard.empty() || !evidence.has_all_of("collective-timeout") || !evidence.has_all_of("gloo-timeout"))
    return {};
  int64_t world = *heard.rbegin() + 1;
  for (const Sighting* line : evidence.lines("world"))
    world = std::max(world, line->integer("size").value_or(0));
  for (const char* sign : {"rank-exit", "rank-alive", "enqueued"}) {
    for (const auto& entry : first_of_each_rank(evidence.lines(sign)))
      world = std::max(world, entry.first + 1);
  }
  // With many absent, this is an excerpt, or the log of some nodes only.
  const auto count = static_cast<int64_t>(heard.size());
  const bool world_known = evidence.shows("world") || evidence.shows("rank-exit");
  if (world - count > std::max<int64_t>(1, world / 8) || (count < 2 && !world_known)) return {};
  std::vector<int64_t> silent;
  for (int64_t rank = 0; rank < world; ++rank) {
    if (!heard.contains(rank)) silent.push_back(rank);
  }
  return silent;
}

// "    all_reduce (torch/distributed/distributed_c10d.py:2810)", innermost first.
std::vector<CodeLocation> frames_in(const std::string& dump) {
  static const Regex frame(R"((?P<function>\S+) \((?P<file>[^()]+\.py):(?P<line>\d+)\))");
  std::vector<CodeLocation> frames;
  for (const std::string& line : lines(dump)) {
    if (contains(line, "Thread ") || contains(line, "Process ")) break;
    Placeholders values;
    if (frame.capture(line, values))
      frames.push_back({values["file"], parse_integer(values["line"]).value_or(0), values["function"]});
  }
  return frames;
}

// py-spy shortens paths to the package, so a library shows by its name.
bool is_own(const CodeLocation& frame) {
  static const Regex library(
      R"(^((multiprocessing|concurrent|asyncio|urllib3|http|numpy|vllm|sglang|deepspeed|accelerate|transformers|\w*lightning|ray)/)"
      R"(|(threading|queue|selectors|socket|ssl|subprocess|contextlib|runpy)\.py))");
  return !is_library_file(frame.file) && !library.fits(frame.file);
}

}  // namespace

RankStates states_from_timeouts(const Evidence& evidence) {
  RankStates states;
  std::set<int64_t> heard;
  states.groups.push_back({"default"});
  for (const auto& [rank, line] : first_of_each_rank(evidence.lines("enqueued"))) {
    const int64_t entered = line->integer("enqueued").value_or(0);
    const int64_t completed = std::max<int64_t>(0, line->integer("completed").value_or(0));
    RankState& state =
        add_state(states, rank, entered > completed ? Activity::waiting : Activity::elsewhere, line);
    state.entered = entered;
    if (state.activity != Activity::waiting) continue;
    state.awaited = completed + 1;
    heard.insert(rank);
  }
  // A timeout doesn't say which group it is of.
  states.groups.push_back({"unnamed"});
  Lines timeouts = evidence.lines("collective-timeout");
  append(timeouts, evidence.lines("gloo-timeout"));
  if (timeouts.empty()) return {};
  for (const auto& [rank, line] : first_of_each_rank(timeouts)) {
    add_call(add_state(states, rank, Activity::waiting, line), *line);
    heard.insert(rank);
  }
  // The first rank to give up closes its connections, and the others then report that instead.
  for (const auto& [rank, line] : first_of_each_rank(evidence.lines("peer-gone"))) {
    if (evidence.earlier(*timeouts[0], *line)) heard.insert(rank);
  }
  states.groups.back().members = silent_ranks(heard, evidence);
  return states;
}

RankStates states_from_fingerprints(const Evidence& evidence) {
  RankStates states{.groups = {{}}};
  for (const auto& [rank, line] : first_of_each_rank(evidence.lines("fingerprint")))
    add_call(add_state(states, rank, Activity::unknown, line), *line);
  return states;
}

RankStates states_from_ras(const Evidence& evidence) {
  RankStates states;
  size_t unnamed = 0;  // States at the end of the group that a later line may name.
  for (const Sighting* line : evidence.lines("ras")) {
    if (line->values.contains("heading")) {
      states.groups.emplace_back();
      unnamed = 0;
    } else if (states.groups.empty()) {
      continue;
    } else if (line->values.contains("launched")) {
      const auto count = static_cast<size_t>(std::min(line->integer("count").value_or(1), kMaxUnnamedRanks));
      for (size_t i = 0; i < count; ++i) {
        const int64_t rank =
            line->integer("rank").value_or(-1 - static_cast<int64_t>(states.witnesses.size()));
        add_state(states, rank, Activity::unknown, line).entered = line->integer("entered").value_or(0);
      }
      unnamed = line->values.contains("rank") ? 0 : count;
    } else if (unnamed > 0) {
      std::vector<RankState>& all = states.groups.back().states;
      RankState& state = all[all.size() - unnamed--];
      state.rank = line->integer("rank").value_or(-1);
      states.witnesses[state.witness] = line;
    }
  }
  return states;
}

RankStates states_from_stacks(const Evidence& evidence) {
  static const Regex waits(
      "^(all_reduce|all_gather\\w*|reduce_scatter\\w*|all_to_all\\w*|broadcast\\w*|\\w*barrier|gather|"
      "scatter|reduce)$");
  RankStates states{.groups = {{}}};
  std::set<int64_t> seen;
  for (const Sighting* line : evidence.lines("stack")) {
    const std::vector<CodeLocation> frames = frames_in(line->value("frames"));
    const int64_t rank = line->origin.rank.value_or(-1 - static_cast<int64_t>(seen.size()));
    if (frames.empty() || contains(line->value("frames"), "_worker_loop") ||
        contains(line->value("frames"), "distributed/elastic/") || !seen.insert(rank).second)
      continue;
    const CodeLocation& top = frames[0];
    const bool collective = contains(top.file, "distributed") && waits.fits(top.function);
    // NCCL's collectives return at once, so their ranks wait at the next use of the GPU.
    const bool waiting = collective || contains(top.file, "torch/distributed/") ||
                         top.function == "synchronize" || top.function == "_engine_run_backward";
    RankState& state = add_state(states, rank, waiting ? Activity::waiting : Activity::elsewhere, line);
    if (const CodeLocation* own = first(frames, is_own)) state.location = *own;
    if (collective) state.calls.push_back({.operation = top.function, .location = state.location});
  }
  if (seen.size() < 2) return {};
  return states;
}

}  // namespace allclear::explain
