#include "model/inspection.h"

#include <ctime>

#include "base/files.h"
#include "base/lists.h"
#include "model/codec_impl.h"

namespace allclear {

ALLCLEAR_CODEC(RankLook);
ALLCLEAR_CODEC(NodeLook);
ALLCLEAR_CODEC(LookRequest);
ALLCLEAR_CODEC(LookReport);
ALLCLEAR_CODEC(Inspection);

namespace {

constexpr size_t kMaxInspectionBytes = size_t{1} << 30;
constexpr int kMaxSamples = 100'000;
constexpr int64_t kMaxCount = int64_t{1} << 44;
constexpr double kMaxSeconds = 1e10;

bool is_count(int64_t count) { return count >= 0 && count <= kMaxCount; }

bool is_time(double seconds) { return std::abs(seconds) <= kMaxSeconds; }

bool are_frames(const FrameIds& ids, const ProcessLook& process) {
  return all(ids, [&](size_t id) { return id < process.frames.size(); });
}

bool is_sound_process(const ProcessLook& process) {
  const auto is_sound_place = [&](const Place& place) {
    return are_frames(place.python, process) && are_frames(place.native, process) &&
           are_frames(place.raised_at, process) && place.samples.size() == kPeriods &&
           all(place.samples, [](int count) { return count >= 0 && count <= kMaxSamples; });
  };
  const auto is_sound_thread = [&](const ThreadLook& thread) {
    return is_count(thread.io_bytes.value_or(0)) && all(thread.places, is_sound_place);
  };
  return is_count(process.file_bytes) && all(process.threads, is_sound_thread);
}

bool is_sound_rank(const RankLook& rank) {
  const auto in_range = [](std::optional<int> number) {
    return !number || (*number >= 0 && *number <= kMaxJobRanks);
  };
  const auto is_sound_call = [&](const RecordedCall& call) {
    return are_frames(call.python, rank.process) && is_time(call.started) && is_time(call.timeout_seconds);
  };
  const auto is_sound_socket = [](const SocketLook& socket) {
    return is_count(socket.bytes) && is_time(socket.seconds_since_sent) &&
           is_time(socket.seconds_since_received);
  };
  return is_sound_process(rank.process) && all(rank.children, is_sound_process) &&
         is_time(rank.age_seconds) && in_range(rank.identity.rank) && in_range(rank.identity.size) &&
         all(rank.sockets, is_sound_socket) && (!rank.recording || all(rank.recording->calls, is_sound_call));
}

}  // namespace

bool is_sound(const NodeLook& look) {
  return is_time(look.ended) && is_time(look.clock_offset) && all(look.ranks, is_sound_rank) &&
         all(look.launchers, [](const WaitingLauncher& launcher) { return is_time(launcher.age_seconds); });
}

Result<Inspection> parse_inspection(std::string_view text) {
  auto inspection = decode<Inspection>(text);
  if (!inspection) return inspection.error().within("not a saved inspection");
  if (!inspection->allclear_inspection)
    return Error{
        "not a saved inspection; `allclear inspect --save FILE` writes one, and the output of --json is "
        "none"};
  if (*inspection->allclear_inspection != kInspectionFormat)
    return Error{fmt::format("inspection format {}, and this allclear reads format {}; use a newer release",
                             *inspection->allclear_inspection, kInspectionFormat)};
  const auto cluster = parse_snapshot(encode(inspection->cluster));
  if (!cluster) return cluster.error();
  inspection->cluster = *cluster;
  const auto fits = [&](const NodeLook& look) { return look.node < cluster->nodes.size() && is_sound(look); };
  const bool has_length = inspection->look_seconds > 0 && is_time(inspection->look_seconds);
  if (!all(inspection->looks, fits) || !has_length)
    return Error{"damaged inspection: a number is out of range"};
  return inspection;
}

Result<Inspection> load_inspection(const std::string& path) {
  const auto text = read_user_text(path, kMaxInspectionBytes);
  if (!text) return text.error();
  auto inspection = parse_inspection(*text);
  if (!inspection) return inspection.error().within(path);
  return inspection;
}

Status save_inspection(Inspection inspection, const std::string& path) {
  forget_exec_templates(inspection.cluster);
  // It holds the ends of logs.
  return replace_file(path, encode(inspection) + "\n", 0600);
}

double wall_clock() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

}  // namespace allclear
