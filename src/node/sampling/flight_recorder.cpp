#include "node/sampling/flight_recorder.h"

#include <set>

#include "base/files.h"
#include "base/lists.h"

namespace allclear {
namespace {

// Offsets in c10d::FlightRecorder and its Entry. They are no ABI, hence is_recorder_known.
namespace recorder {
constexpr size_t kEnabled = 0;
constexpr size_t kEntries = 48;
constexpr size_t kCapacity = 72;
constexpr size_t kNext = 80;
constexpr size_t kCount = 88;
constexpr size_t kEpoch = 96;
constexpr size_t kBytes = 104;
}  // namespace recorder
namespace entry_field {
constexpr size_t kId = 0;
constexpr size_t kEpoch = 8;
constexpr size_t kGroupName = 56;
constexpr size_t kSequence = 88;
constexpr size_t kPointToPointSequence = 96;
constexpr size_t kOperation = 112;
constexpr size_t kTraceback = 144;
constexpr size_t kCreated = 176;
constexpr size_t kTimeout = 184;
constexpr size_t kIsPointToPoint = 192;
constexpr size_t kInputDimensions = 240;
constexpr size_t kInputTypes = 288;
constexpr size_t kSizes = 384;
constexpr size_t kThreadName = 472;
constexpr size_t kRetired = 504;
constexpr size_t kBytes = 512;
}  // namespace entry_field

constexpr std::array kKnownRecorders = {"2.10.", "2.11.", "2.12.", "2.13.", "2.14."};
constexpr size_t kMaxRingEntries = 1 << 22;
constexpr size_t kScannedEntries = 4096;
constexpr size_t kLatestCalls = 64;
constexpr size_t kCallsAroundUnfinished = 16;
constexpr size_t kMaxCallFrames = 24;
constexpr size_t kMaxNameBytes = 200;
constexpr uint64_t kMaxVariablesBytes = uint64_t{8} << 20;
constexpr uint64_t kMaxDimensions = 16;

// Its writable regions, and the anonymous ones that follow those and hold the zero-initialised variables.
// A wheel that has been patched has a further region after them.
std::string static_variables(const AddressSpace& space, const ProcessMemory& memory, const Module& library) {
  std::string variables;
  for (const Region& region : space.regions()) {
    const bool is_within = region.start >= library.start && region.start <= library.end;
    const bool is_its_own = region.path == library.path || region.path.empty();
    if (is_within && is_its_own && region.writable)
      variables += memory.bytes(region.start, std::min(region.end - region.start, kMaxVariablesBytes));
  }
  return variables;
}

bool is_retired(std::string_view entry) { return field_at<uint8_t>(entry, entry_field::kRetired) != 0; }

std::pair<int64_t, int64_t> sequence_numbers(std::string_view entry) {
  return {field_at<int64_t>(entry, entry_field::kSequence),
          field_at<int64_t>(entry, entry_field::kPointToPointSequence)};
}

}  // namespace

std::string pytorch_version(const AddressSpace& space) {
  const Module* extension =
      first(space.modules(), [](const Module& module) { return contains(module.path, "/torch/_C.cpython"); });
  if (extension == nullptr) return "";
  const auto source = read_file(space.reach(directory_of(extension->path) + "/version.py"), 1 << 16);
  const Strings quoted = split(after(source.value_or(""), "__version__ = "), "'\"\n");
  return quoted.empty() ? "" : quoted[0];
}

bool is_recorder_known(std::string_view version) {
#if defined(__x86_64__)
  constexpr bool kIsTestedCpu = true;
#else
  constexpr bool kIsTestedCpu = false;
#endif
  return kIsTestedCpu && any(kKnownRecorders, [&](const char* known) { return version.starts_with(known); });
}

std::optional<FlightRecorder> FlightRecorder::at(const ProcessMemory& memory, Address address) {
  const std::string bytes = memory.bytes(address, recorder::kBytes);
  const auto begin = field_at<Address>(bytes, recorder::kEntries);
  const Address length = field_at<Address>(bytes, recorder::kEntries + 8) - begin;
  const auto capacity = field_at<uint64_t>(bytes, recorder::kCapacity);
  const bool has_shape = field_at<uint8_t>(bytes, recorder::kEnabled) == 1 && length > 0 &&
                         length % entry_field::kBytes == 0 && length / entry_field::kBytes <= capacity &&
                         capacity <= kMaxRingEntries && field_at<uint64_t>(bytes, recorder::kNext) < capacity;
  if (!has_shape) return std::nullopt;
  const FlightRecorder found(memory, address);
  // Every operation is named after its library, as "nccl:all_reduce" is.
  if (!contains(found.string_in(memory.bytes(begin, entry_field::kBytes), entry_field::kOperation), ":"))
    return std::nullopt;
  return found;
}

// Its symbol is local, and often stripped. So each pointer to the heap is tried against the shape.
std::vector<FlightRecorder> FlightRecorder::find_all(const AddressSpace& space, const ProcessMemory& memory) {
  std::set<Address> candidates;
  for (const char* name : {"libtorch_cpu.so", "libtorch_cuda.so", "libtorch_hip.so"}) {
    const Module* library = space.module(name);
    const std::string variables = library != nullptr ? static_variables(space, memory, *library) : "";
    for (size_t at = 0; at < variables.size(); at += sizeof(Address)) {
      const auto address = field_at<Address>(variables, at);
      const Region* region = address != 0 && address % 16 == 0 ? space.region_at(address) : nullptr;
      if (region != nullptr && region->writable && (region->path.empty() || region->path == "[heap]"))
        candidates.insert(address);
    }
  }
  std::vector<FlightRecorder> recorders;
  for (const Address address : candidates) {
    if (auto found = at(memory, address)) recorders.push_back(std::move(*found));
  }
  return recorders;
}

int64_t FlightRecorder::count() const {
  return memory_.read<int64_t>(address_ + recorder::kCount).value_or(0);
}

// A std::string begins with a pointer to its text, and then has its length.
std::string FlightRecorder::string_in(std::string_view entry, size_t offset) const {
  return memory_.bytes(field_at<Address>(entry, offset),
                       std::min(field_at<size_t>(entry, offset + 8), kMaxNameBytes));
}

RecordedCall FlightRecorder::decode_entry(std::string_view entry, PythonReader* python) const {
  using namespace entry_field;
  const bool point_to_point = field_at<uint8_t>(entry, kIsPointToPoint) != 0;
  RecordedCall call{.group = string_in(entry, kGroupName),
                    .sequence = field_at<int64_t>(entry, point_to_point ? kPointToPointSequence : kSequence),
                    .operation = string_in(entry, kOperation),
                    .point_to_point = point_to_point,
                    .started = static_cast<double>(field_at<int64_t>(entry, kCreated)) * 1e-9,
                    .timeout_seconds = static_cast<double>(field_at<uint32_t>(entry, kTimeout)) * 1e-3,
                    .finished = is_retired(entry),
                    .thread = string_in(entry, kThreadName)};
  if (field_at<uint32_t>(entry, kInputDimensions + 8) > 0) {
    const uint64_t dimensions = memory_.pointer(field_at<Address>(entry, kInputDimensions));
    uint64_t elements = 1;
    for (uint64_t i = 0; i < std::min(dimensions, kMaxDimensions); ++i)
      elements *= memory_.pointer(field_at<Address>(entry, kSizes) + 8 * i);
    call.elements = static_cast<int64_t>(elements);
    call.data_type = memory_.read<uint8_t>(field_at<Address>(entry, kInputTypes)).value_or(0);
  }
  if (python == nullptr) return call;
  // After its table of virtual functions, the traceback has a vector of code objects with offsets.
  const auto traceback = field_at<Address>(entry, kTraceback);
  const Address begin = memory_.pointer(traceback + 8);
  const std::string frames =
      memory_.bytes(begin, std::min(memory_.pointer(traceback + 16) - begin, 16 * kMaxCallFrames));
  for (size_t at = 0; at < frames.size(); at += 16) {
    const auto id = python->frame_of(field_at<Address>(frames, at), field_at<int>(frames, at + 8));
    if (id) call.python.push_back(*id);
  }
  return call;
}

FlightRecorder::Entries FlightRecorder::latest_entries() const {
  const std::string header = memory_.bytes(address_, recorder::kBytes);
  const auto begin = field_at<Address>(header, recorder::kEntries);
  const size_t size = (field_at<Address>(header, recorder::kEntries + 8) - begin) / entry_field::kBytes;
  const auto next = field_at<size_t>(header, recorder::kNext);
  const size_t scanned = std::min(size, kScannedEntries);
  Entries entries;
  for (size_t back = 1; back <= scanned; ++back) {
    std::string entry =
        memory_.bytes(begin + (next + size - back) % size * entry_field::kBytes, entry_field::kBytes);
    const auto id = field_at<uint64_t>(entry, entry_field::kId);
    // Others are from before a reset, or have been overwritten since the header was read.
    const bool is_current =
        field_at<uint64_t>(entry, entry_field::kEpoch) == field_at<uint64_t>(header, recorder::kEpoch) &&
        id + back == field_at<uint64_t>(header, recorder::kCount);
    if (is_current && entry.size() == entry_field::kBytes) entries[id] = std::move(entry);
  }
  return entries;
}

// The calls of a batch, as of batch_isend_irecv, are never retired. An entry "coalesced" follows them, with
// the same numbers, and has the state of them all. They take that state, and it goes.
void FlightRecorder::resolve_batches(Entries& entries) const {
  using namespace entry_field;
  std::vector<uint64_t> closing_ids;
  for (const auto& [id, closing] : entries) {
    for (uint64_t earlier = id - 1; entries.contains(earlier); --earlier) {
      std::string& part = entries.at(earlier);
      if (is_retired(part) || sequence_numbers(part) != sequence_numbers(closing) ||
          !string_in(closing, kOperation).ends_with(":coalesced") ||
          string_in(part, kGroupName) != string_in(closing, kGroupName))
        break;
      part[kRetired] = closing[kRetired];
      closing_ids.push_back(id);
    }
  }
  for (const uint64_t id : closing_ids) entries.erase(id);
}

std::vector<RecordedCall> FlightRecorder::calls(PythonReader* python) const {
  Entries entries = latest_entries();
  resolve_batches(entries);
  const auto* unfinished = first(entries, [](const auto& entry) { return !is_retired(entry.second); });
  std::vector<RecordedCall> calls;
  for (const auto& [id, entry] : entries) {
    const bool is_latest = entries.rbegin()->first - id < kLatestCalls;
    const bool is_near =
        unfinished != nullptr &&
        std::max(id, unfinished->first) - std::min(id, unfinished->first) <= kCallsAroundUnfinished;
    if (is_latest || is_near) calls.push_back(decode_entry(entry, python));
  }
  return calls;
}

}  // namespace allclear
