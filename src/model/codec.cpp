#include "model/codec_impl.h"
#include "model/protocol.h"
#include "model/saved_run.h"
#include "model/snapshot.h"
#include "model/tasks.h"
#include "model/tuning.h"

namespace allclear {
namespace codec {

// Arguments, paths and logs are bytes, and JSON strings are not: what isn't UTF-8 goes as {"hex": ...}.
Json write_string(const std::string& text) {
  return is_utf8(text) ? Json(text) : Json::object({{"hex", to_hex(text)}});
}

std::string read_string(const Json& json) {
  if (json.is_string()) return json.get<std::string>();
  require(json.is_object() && json.contains("hex") && json["hex"].is_string(), "text");
  const auto bytes = from_hex(json["hex"].get<std::string>());
  require(bytes.has_value(), "text");
  return *bytes;
}

void require(bool condition, const char* expected) {
  if (!condition) throw Mismatch(expected);
}

namespace {

constexpr size_t kMaxDepth = 64;
// Ours have a key, or several, for each. An empty one costs a hundred times its size in memory.
constexpr size_t kMinBytesPerContainer = 12;
constexpr size_t kContainersAlwaysAllowed = 1'000'000;

// Refuses what would take gigabytes to parse.
Status check_shape(std::string_view text) {
  size_t depth = 0;
  size_t containers = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    if ((c == ']' || c == '}') && depth > 0) --depth;
    if (c != '[' && c != '{') continue;
    ++containers;
    if (++depth > kMaxDepth) return Error{fmt::format("it is nested more than {} deep", kMaxDepth)};
  }
  if (containers > kContainersAlwaysAllowed + text.size() / kMinBytesPerContainer)
    return Error{"it holds little but brackets"};
  return Done{};
}

}  // namespace

Result<Json> parse(std::string_view text) {
  const Status shape = check_shape(text);
  if (!shape) return shape.error();
  try {
    return Result<Json>(Json::parse(text, nullptr, true, /*ignore_comments=*/true));
  } catch (const Json::exception& failure) {
    return Error{std::string(after(failure.what(), "] ").substr(0, 200))};
  }
}

}  // namespace codec

ALLCLEAR_CODEC(Setup);
ALLCLEAR_CODEC(Hello);
ALLCLEAR_CODEC(SpawnRequest);

ALLCLEAR_CODEC(SurveyRequest);
ALLCLEAR_CODEC(Facts);
ALLCLEAR_CODEC(GpuSurvey);
ALLCLEAR_CODEC(Mpi);
ALLCLEAR_CODEC(Library);
ALLCLEAR_CODEC(Listening);
ALLCLEAR_CODEC(HearingStep);
ALLCLEAR_CODEC(HearingReport);
ALLCLEAR_CODEC(StreamRequest);
ALLCLEAR_CODEC(StreamReport);
ALLCLEAR_CODEC(RdmaRequest);
ALLCLEAR_CODEC(RdmaMessage);
ALLCLEAR_CODEC(DeviceTrial);
ALLCLEAR_CODEC(Verbs);
ALLCLEAR_CODEC(NpuSurvey);
ALLCLEAR_CODEC(RepairRequest);
ALLCLEAR_CODEC(RepairReport);
ALLCLEAR_CODEC(UndoRecord);
ALLCLEAR_CODEC(TuningFile);
ALLCLEAR_CODEC(SavedRun);
ALLCLEAR_CODEC(RankRequest);
ALLCLEAR_CODEC(RankMessage);
ALLCLEAR_CODEC(StoreRequest);
ALLCLEAR_CODEC(StoreReport);
ALLCLEAR_CODEC(LaunchLine);
ALLCLEAR_CODEC(ProcessRequest);
ALLCLEAR_CODEC(ProcessSurvey);
ALLCLEAR_CODEC(JobProcess);
ALLCLEAR_CODEC(EndRequest);
ALLCLEAR_CODEC(EndReport);

ALLCLEAR_CODEC(SnapshotHeader);
ALLCLEAR_CODEC(Snapshot);

}  // namespace allclear
