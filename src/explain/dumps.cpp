#include "explain/dumps.h"

#include <nlohmann/json.hpp>

#include "base/lists.h"
#include "causes/regex.h"
#include "explain/lines.h"
#include "explain/pickle.h"

namespace allclear::explain {
namespace {

using DumpJson = nlohmann::json;

constexpr size_t kMaxDumpBytes = size_t{16} << 20;
constexpr size_t kDumpSniffedBytes = 4096;
constexpr size_t kMaxDumpDepth = 8;
constexpr int64_t kMaxDumpValues = 500000;
constexpr size_t kMaxDumpGroups = 4096;
constexpr size_t kMaxDumpStates = 65536;
constexpr size_t kRecentCalls = 4;  // Kept on either side of a rank's first unfinished collective.

// Dumps are anybody's data, so a field that is absent or of another type reads as empty.
const DumpJson& field(const DumpJson& object, const char* key) {
  static const DumpJson none;
  const auto found = object.find(key);
  return found == object.end() ? none : *found;
}
std::string text_of(const DumpJson& value) {
  return value.is_string() ? excerpt(value.get_ref<const std::string&>(), 0) : "";
}
int64_t number_of(const DumpJson& value) {
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  return value.is_number_integer() ? value.get<int64_t>() : 0;
}

// A pickle may share a value many times over, so `budget` bounds the copies.
DumpJson to_json(const Pickle& pickle, uint32_t index, size_t depth, int64_t& budget) {
  const Pickle::Value& value = pickle.values[index];
  budget -= 1 + static_cast<int64_t>(value.text.size() / 64);
  if (budget < 0 || depth > kMaxDumpDepth || value.kind == Pickle::Kind::none) return {};
  if (value.kind == Pickle::Kind::integer) return value.integer;
  if (value.kind == Pickle::Kind::text) return value.text;
  DumpJson json;
  if (value.kind == Pickle::Kind::list) {
    for (size_t i = 0; i < value.items.size() && budget >= 0; ++i)
      json.push_back(to_json(pickle, value.items[i], depth + 1, budget));
    return json;
  }
  std::map<std::string_view, uint32_t> fields;
  for (size_t i = 0; i + 1 < value.items.size() && --budget >= 0; i += 2)
    fields[pickle.values[value.items[i]].text.substr(0, 64)] = value.items[i + 1];
  // Most of a dump is the stacks of collectives that are long over.
  if (fields.contains("retired") && pickle.values[fields["retired"]].integer != 0) fields.erase("frames");
  for (const auto& [key, item] : fields) json[std::string(key)] = to_json(pickle, item, depth + 1, budget);
  return json;
}

Result<DumpJson> parse_recorder_pickle(std::string_view bytes) {
  const Result<Pickle> pickle = parse_pickle(bytes);
  if (!pickle) return pickle.error();
  int64_t budget = kMaxDumpValues;
  DumpJson json = to_json(*pickle, pickle->root, 0, budget);
  if (budget < 0) return Error{"the pickle holds too many values"};
  return json;
}

Result<DumpJson> parse_dump_json(std::string_view text) {
  const auto shallow = [](int depth, DumpJson::parse_event_t, DumpJson&) {
    return static_cast<size_t>(depth) <= kMaxDumpDepth;
  };
  DumpJson json = DumpJson::parse(text, shallow, false);
  if (!json.is_object()) return Error{"its JSON is damaged or cut short"};
  return json;
}

Group& group_named(std::vector<Group>& groups, const std::string& name) {
  Group* group = first(groups, [&](const Group& each) { return each.name == name; });
  return group != nullptr ? *group : groups.emplace_back(Group{name});
}

Call call_of(const DumpJson& entry) {
  const std::string name = text_of(field(entry, "profiling_name"));
  Call call{.sequence = number_of(field(entry, "collective_seq_id")),
            .operation = name.substr(name.find(':') + 1)};
  // The sizes of the others may differ by rank.
  const DumpJson& sizes = field(entry, "input_sizes");
  const DumpJson& types = field(entry, "input_dtypes");
  if ((call.operation == "all_reduce" || call.operation == "broadcast") && sizes.is_array() &&
      !sizes.empty()) {
    uint64_t elements = 1;
    for (const DumpJson& extent : sizes[0]) elements *= static_cast<uint64_t>(number_of(extent));
    call.size =
        fmt::format("{} {}", elements, types.is_array() && !types.empty() ? text_of(types[0]) : "elements");
  }
  for (const DumpJson& frame : field(entry, "frames")) {
    const std::string file = text_of(field(frame, "filename"));
    if (!call.location && file.ends_with(".py") && !is_library_file(file))
      call.location = {file, number_of(field(frame, "line")), text_of(field(frame, "name"))};
  }
  return call;
}

struct RecorderEntry {
  Call call;
  int64_t point_to_point_sequence = 0;
  bool is_point_to_point = false;
  bool finished = false;
};

// The calls of a batch, as of batch_isend_irecv, are never retired. An entry "coalesced" follows them, with
// the same numbers, and has the state of them all. It takes their place.
void append_entry(const DumpJson& json, std::vector<RecorderEntry>& entries) {
  RecorderEntry entry{
      .call = call_of(json),
      .point_to_point_sequence = number_of(field(json, "p2p_seq_id")),
      .is_point_to_point = number_of(field(json, "is_p2p")) != 0,
      .finished = number_of(field(json, "retired")) != 0 || text_of(field(json, "state")) == "completed"};
  const auto is_its_part = [&](const RecorderEntry& earlier) {
    return entry.call.operation == "coalesced" && !earlier.finished &&
           earlier.call.sequence == entry.call.sequence &&
           earlier.point_to_point_sequence == entry.point_to_point_sequence;
  };
  while (!entries.empty() && is_its_part(entries.back())) {
    entry.is_point_to_point = entries.back().is_point_to_point;
    entries.pop_back();
  }
  entries.push_back(std::move(entry));
}

void add_entry(const RecorderEntry& entry, RankState& state) {
  const Call& call = entry.call;
  if (!entry.finished) state.activity = Activity::waiting;
  if (entry.is_point_to_point) return;
  state.entered = call.sequence;
  if (!entry.finished && !state.awaited) {
    state.awaited = call.sequence;
    state.location = call.location;
  }
  // Of entries that share a number, the last stands for all.
  if (!state.calls.empty() && state.calls.back().sequence == call.sequence) state.calls.pop_back();
  if (!state.awaited && state.calls.size() == kRecentCalls) state.calls.erase(state.calls.begin());
  if (state.calls.size() < 2 * kRecentCalls) state.calls.push_back(call);
}

std::string describe(const RankState& state, const std::string& group) {
  const Call* call = first(state.calls, [&](const Call& each) { return each.sequence == state.awaited; });
  if (call == nullptr)
    return fmt::format("rank {} has finished its collectives of group {}, up to number {}", state.rank, group,
                       state.entered.value_or(0));
  std::string text = fmt::format("rank {} waits in collective {} of group {}, {}", state.rank, call->sequence,
                                 group, call->operation);
  if (call->location) text += fmt::format(", called at {}:{}", call->location->file, call->location->line);
  return text;
}

// "[0, 1, 2]", as a string or as a list.
std::vector<int64_t> members_in(const DumpJson& ranks) {
  if (ranks.is_array()) return mapped(ranks, number_of);
  if (!ranks.is_string()) return {};
  return mapped(split(ranks.get_ref<const std::string&>(), "[], "),
                [](const std::string& rank) { return parse_integer(rank).value_or(0); });
}

Status read_recorder(const DumpJson& dump, const Source& source, Sighting place, Dumps& dumps) {
  static const Regex numbered(R"((?P<rank>\d{1,7})(\.\w+)?$)");
  Placeholders values;
  numbered.capture(source.name, values);
  const std::optional<int64_t> rank = source.origin.rank ? source.origin.rank : parse_integer(values["rank"]);
  if (!rank)
    return Error{"a Flight Recorder's dump needs its rank at the end of its file name, as in trace_3"};
  std::map<std::string, std::vector<RecorderEntry>> entries_by_group;
  for (const DumpJson& entry : field(dump, "entries")) {
    const DumpJson& group = field(entry, "process_group");
    if (group.is_array() && !group.empty()) append_entry(entry, entries_by_group[text_of(group[0])]);
  }
  if (entries_by_group.empty()) return Error{"the Flight Recorder's dump holds no collective"};
  for (const auto& [name, entries] : entries_by_group) {
    RankState state{*rank, Activity::elsewhere};
    for (const RecorderEntry& entry : entries) add_entry(entry, state);
    if (dumps.recorded.size() >= kMaxDumpGroups || dumps.lines.size() >= kMaxDumpStates)
      return Error{"the dumps hold too many groups"};
    Group& group = group_named(dumps.recorded, name);
    if (any(group.states, [&](const RankState& each) { return each.rank == *rank; })) continue;
    if (group.members.empty())
      group.members = members_in(field(field(field(dump, "pg_config"), name.c_str()), "ranks"));
    place.origin = {.rank = rank};
    place.text = describe(state, name);
    state.witness = dumps.lines.size();
    dumps.lines.push_back(place);
    group.states.push_back(std::move(state));
  }
  return Done{};
}

// RAS counts each kind of collective on its own, so each becomes a group.
Status read_ras(const DumpJson& answer, Sighting place, Dumps& dumps) {
  for (const DumpJson& communicator : field(answer, "communicators")) {
    std::map<std::string, Group> groups;
    for (const DumpJson& rank : field(communicator, "ranks")) {
      const DumpJson& counts = field(rank, "collective_counts");
      if (!counts.is_object()) continue;
      for (const auto& [operation, count] : counts.items()) {
        if (dumps.lines.size() >= kMaxDumpStates) return Error{"RAS's answer holds too many ranks"};
        const int64_t number = number_of(field(rank, "rank"));
        groups[operation].states.push_back(
            {.rank = number, .entered = number_of(count), .witness = dumps.lines.size()});
        place.origin = {text_of(field(rank, "host")), number};
        place.text =
            fmt::format("rank {} has launched {} up to operation {}", number, operation, number_of(count));
        dumps.lines.push_back(place);
      }
    }
    for (auto& [operation, group] : groups) dumps.counted.push_back(std::move(group));
    for (const DumpJson& rank : field(communicator, "missing_ranks")) {
      if (dumps.missing.size() >= kMaxDumpGroups) break;
      place.origin = {text_of(field(rank, "host")), number_of(field(rank, "rank"))};
      place.text = fmt::format("rank {} doesn't answer RAS", number_of(field(rank, "rank")));
      dumps.missing.push_back(place);
    }
  }
  return Done{};
}

}  // namespace

bool is_recorder_pickle(std::string_view start) {
  start = start.substr(0, kDumpSniffedBytes);
  return start.starts_with('\x80') && (contains(start, "pg_config") || contains(start, "collective_seq_id") ||
                                       (contains(start, "entries") && contains(start, "frames")));
}

void DumpReader::add(std::string_view bytes) {
  if (format_ == Format::undecided && !bytes.empty()) {
    const std::string_view start = bytes.substr(0, kDumpSniffedBytes);
    const bool recorder = contains(start, "\"pg_config\"") || contains(start, "\"collective_seq_id\"");
    const bool ras = contains(start, "\"communicators_count\"") || contains(start, "Communicators... (");
    format_ = Format::log;
    if (ras) format_ = Format::ras;
    if (recorder && trim(start).starts_with('{')) format_ = Format::json;
    if (is_recorder_pickle(start)) format_ = Format::pickle;
  }
  if (format_ != Format::log && bytes_.size() <= kMaxDumpBytes) bytes_ += bytes;
}

Status DumpReader::finish(Sightings& sightings, uint64_t order) const {
  if (format_ == Format::undecided || format_ == Format::log) return Done{};
  const Sighting place{.source = sightings.sources.size() - 1, .order = order};
  if (format_ == Format::ras) {
    // Its text is read like any log's, and JSON may stand before or after it.
    const size_t key = bytes_.find("\"communicators_count\"");
    const size_t begin = key == std::string::npos ? key : bytes_.rfind('{', key);
    if (begin == std::string::npos) return Done{};
    const size_t end = bytes_.find("\n}", begin);
    const auto answer = parse_dump_json(
        std::string_view(bytes_).substr(begin, end == std::string::npos ? end : end + 2 - begin));
    if (!answer) return answer.error();
    return read_ras(*answer, place, sightings.dumps);
  }
  if (bytes_.size() > kMaxDumpBytes) return Error{"a dump may have 16 MiB at most"};
  const auto dump = format_ == Format::pickle ? parse_recorder_pickle(bytes_) : parse_dump_json(bytes_);
  if (!dump) return dump.error();
  return read_recorder(*dump, sightings.sources.back(), place, sightings.dumps);
}

}  // namespace allclear::explain
