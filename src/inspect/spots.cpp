#include <numeric>

#include "base/files.h"
#include "explain/waits.h"
#include "inspect/rank.h"

namespace allclear::inspect {
namespace {

constexpr std::array kWaits = {FrameRole::joining, FrameRole::finishing, FrameRole::collective,
                               FrameRole::send,    FrameRole::receive,   FrameRole::request,
                               FrameRole::poll,    FrameRole::device};

bool is_python(const CodeFrame& frame) { return frame.library.empty(); }

bool is_system_path(const std::string& path) {
  return contains(path, "/lib/") || contains(path, "/lib64/") || contains(path, "/include/");
}

bool is_users(const CodeFrame& frame, const RankLook& rank, const Roles& roles) {
  if (is_python(frame)) return !explain::is_library_file(frame.file) && !roles.has(FrameRole::framework);
  if (frame.function == "_start" || contains(frame.file, "/include/c++/") ||
      frame.file.starts_with("/usr/include/"))
    return false;
  // A statically linked MPI is part of the executable.
  if (any(kWaits, [&](FrameRole wait) { return roles.has(wait); })) return false;
  return frame.library == rank.executable || (frame.line > 0 && !is_system_path(frame.library));
}

// MPI's own spelling, from that of a profiling or Fortran symbol.
std::string operation_named(const CodeFrame& frame) {
  std::string name = lower(frame.function);
  const size_t start = name.rfind("mpi_");
  if (is_python(frame) || name.starts_with("nccl")) return frame.function;
  if (start == std::string::npos || contains(name, "_request_") || contains(name, "_coll_") ||
      contains(name, "_sync_"))
    return "";
  name = name.substr(start + 4, name.find_last_not_of('_') - start - 3);
  for (const std::string_view suffix : {"_f08ts", "_f08", "_f", "_c"}) {
    if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  }
  return "MPI_" + upper(name.substr(0, 1)) + name.substr(1);
}

// A server that has called the user's code, as Ray's loop calls a task, isn't waiting for requests.
void add_roles_of_frames(Spot& spot, FrameRoles& roles) {
  bool is_caller = false;
  for (const CodeFrame* frame : spot.frames) {
    const Roles of_frame = roles.of(*frame);
    if (!is_caller || !of_frame.has_any({FrameRole::serving, FrameRole::event_loop}))
      spot.roles.add(of_frame);
    is_caller = is_caller || frame == spot.location();
  }
}

// The outermost call is the one that the user made: a broadcast of objects is made of two others.
void find_wait(Spot& spot, FrameRoles& roles) {
  for (const CodeFrame* frame : spot.frames) {
    const Roles of_frame = roles.of(*frame);
    const FrameRole* wait = first(kWaits, [&](FrameRole role) { return of_frame.has(role); });
    if (wait == nullptr || (*wait == FrameRole::device && spot.wait)) continue;
    spot.wait = *wait;
    spot.operation = *wait == FrameRole::device ? "" : operation_named(*frame);
  }
  // In MPI-IO, a rank that sleeps on the file waits for its file system, and the others wait for that rank.
  const std::string& file = spot.place->file;
  if (spot.operation.starts_with("MPI_File_") && file.starts_with('/') && !file.starts_with("/dev/"))
    spot.wait.reset();
}

// Where no frame tells, the way of waiting may: Gloo sleeps on a futex, and MPI and GPUs make a rank spin.
bool seems_to_wait(const Spot& spot, const RankLook& rank) {
  const RankLibraries& libraries = rank.libraries;
  const bool spins_to_wait = libraries.mpi || libraries.device;
  const bool is_on_futex = spot.roles.has(FrameRole::futex);
  if (spot.frames.empty()) return spins_to_wait ? spot.is_running() : libraries.gloo && is_on_futex;
  if (spot.roles.has_any(
          {FrameRole::loader, FrameRole::queue, FrameRole::joining_thread, FrameRole::compiling}))
    return false;
  if (is_on_futex && spot.roles.has(FrameRole::backward)) return libraries.gloo || libraries.device;
  const bool has_unfinished_call =
      rank.recording && !all(rank.recording->calls, [](const RecordedCall& call) { return call.finished; });
  const bool is_in_pytorch =
      any(spot.frames, [](const CodeFrame* frame) { return contains(frame->library, "libtorch"); });
  const bool has_native_stack = !spot.place->native.empty();
  return is_on_futex && has_unfinished_call && (is_in_pytorch || !has_native_stack);
}

}  // namespace

Roles FrameRoles::of(const CodeFrame& frame) {
  const std::string& path = is_python(frame) ? frame.file : frame.library;
  const auto [entry, is_new] = known_.try_emplace({path, frame.function});
  if (!is_new) return entry->second;
  for (const KnownFrame& known : known_frames()) {
    if (!known.is_of_kernel && known.file.fits(path) && known.function.fits(frame.function))
      entry->second.add(known.role);
  }
  return entry->second;
}

Roles FrameRoles::of_kernel(const std::string& function) {
  // The compiler adds such endings as .constprop.0.
  const auto [entry, is_new] = known_.try_emplace({"[kernel]", function.substr(0, function.find('.'))});
  if (!is_new) return entry->second;
  for (const KnownFrame& known : known_frames()) {
    if (known.is_of_kernel && known.function.fits(entry->first.second)) entry->second.add(known.role);
  }
  return entry->second;
}

bool is_same_line(const CodeFrame* a, const CodeFrame* b) {
  if (a == nullptr || b == nullptr) return a == b;
  return a->line == b->line && a->function == b->function && base_name(a->file) == base_name(b->file);
}

Frames own_frames(const Frames& frames, const RankLook& rank, FrameRoles& roles) {
  const bool has_python = any(frames, [](const CodeFrame* frame) { return is_python(*frame); });
  Frames own = filtered(frames, [&](const CodeFrame* frame) {
    return is_users(*frame, rank, roles.of(*frame)) && (!has_python || is_python(*frame));
  });
  if (!own.empty()) return own;
  return filtered(frames, [&](const CodeFrame* frame) {
    return is_python(*frame) && !roles.of(*frame).has(FrameRole::framework);
  });
}

std::vector<Spot> spots_of(const ProcessLook& process, const ThreadLook& thread, const RankLook& rank,
                           FrameRoles& roles) {
  std::vector<Spot> spots;
  for (const Place& place : thread.places) {
    Spot spot{.place = &place, .samples = std::accumulate(place.samples.begin(), place.samples.end(), 0)};
    if (spot.samples == 0) continue;
    for (const FrameIds* ids : {&place.native, &place.python}) {
      for (const size_t id : *ids) spot.frames.push_back(&process.frames.at(id));
    }
    spot.roles = roles.of_kernel(place.kernel);
    spot.own = own_frames(spot.frames, rank, roles);
    add_roles_of_frames(spot, roles);
    find_wait(spot, roles);
    if (!spot.wait && seems_to_wait(spot, rank)) {
      spot.wait = FrameRole::request;
      spot.is_guess = true;
    }
    spots.push_back(std::move(spot));
  }
  std::ranges::stable_sort(spots, std::greater(), &Spot::samples);
  return spots;
}

}  // namespace allclear::inspect
