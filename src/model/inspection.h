#pragma once

#include "model/snapshot.h"

// What `inspect` saw of running jobs, and nothing that it concluded.
namespace allclear {

// A look is cut into this many equal periods, so that what lasts can be told from what happened once.
inline constexpr size_t kPeriods = 6;
// A greater rank or size is not believed.
inline constexpr int kMaxJobRanks = 1 << 20;

struct CodeFrame {
  std::string function;
  std::string file;  // Of native code, only where it has debug information.
  int line = 0;
  std::string library;  // The path of the library or executable; empty for Python code.
  ALLCLEAR_FIELDS(function, file, line, library)

  auto operator<=>(const CodeFrame&) const = default;
};

// Indexes into ProcessLook::frames, the innermost first.
using FrameIds = std::vector<size_t>;

enum class ThreadState { running, sleeping, in_kernel, stopped };
constexpr auto names_of(ThreadState) { return std::array{"running", "sleeping", "in-kernel", "stopped"}; }

// Where a thread stood in some of the samples.
struct Place {
  ThreadState state = ThreadState::running;
  std::string kernel;  // The kernel function that it sleeps in.
  FrameIds python;
  FrameIds native;
  std::string file;         // That it waits on; "stdin" for descriptor 0.
  std::string file_system;  // Such as "nfs4 mount /mnt/data", where that file is on a remote one.
  std::string exception;    // That Python is handling.
  FrameIds raised_at;
  std::vector<int> samples;  // In each period.
  ALLCLEAR_FIELDS(state, kernel, python, native, file, file_system, exception, raised_at, samples)
};

struct ThreadLook {
  std::string name;
  std::vector<Place> places;
  double cpu_seconds = 0;
  double system_seconds = 0;  // The kernel's part of those.
  double queued_seconds = 0;  // Ready to run, without a CPU.
  int64_t wake_ups = 0;
  std::optional<int64_t> io_bytes;  // That this thread itself read or wrote, logs too.
  ALLCLEAR_FIELDS(name, places, cpu_seconds, system_seconds, queued_seconds, wake_ups, io_bytes)
};

struct ProcessLook {
  int pid = 0;
  std::string name;
  std::vector<CodeFrame> frames;
  std::vector<ThreadLook> threads;  // The main thread, and then those that run Python.
  int64_t file_bytes = 0;           // Read or written during the look, logs aside.
  ALLCLEAR_FIELDS(pid, name, frames, threads, file_bytes)
};

// An entry of PyTorch's Flight Recorder.
struct RecordedCall {
  std::string group;
  int64_t sequence = 0;
  std::string operation;  // Such as "gloo:all_reduce".
  bool point_to_point = false;
  int64_t elements = 0;  // Of its first input.
  int data_type = 0;     // PyTorch's number for it.
  double started = 0;    // Seconds since 1970, by the node's clock.
  double timeout_seconds = 0;
  bool finished = false;
  std::string thread;
  FrameIds python;
  ALLCLEAR_FIELDS(group, sequence, operation, point_to_point, elements, data_type, started, timeout_seconds,
                  finished, thread, python)
};

struct Recording {
  int64_t calls_during_look = 0;
  std::vector<RecordedCall> calls;  // The latest, and those around the first unfinished one. Oldest first.
  ALLCLEAR_FIELDS(calls_during_look, calls)
};

struct SocketLook {
  IpAddress local;
  int local_port = 0;
  IpAddress remote;
  int remote_port = 0;
  int64_t bytes = 0;  // Both ways, during the look.
  double seconds_since_sent = 0;
  double seconds_since_received = 0;
  bool unanswered = false;  // The kernel sends again and again, and the peer acknowledges nothing.
  ALLCLEAR_FIELDS(local, local_port, remote, remote_port, bytes, seconds_since_sent, seconds_since_received,
                  unanswered)
};

// What a rank's launcher or library says that it is.
struct RankIdentity {
  std::string launcher;
  std::string job;  // The same for all ranks of a job; empty where only their connections tell.
  std::optional<int> rank;
  std::optional<int> size;
  std::optional<int> local_size;
  int store_port = 0;
  ALLCLEAR_FIELDS(launcher, job, rank, size, local_size, store_port)
};

struct RankLibraries {
  bool mpi = false;
  bool gloo = false;
  bool device = false;  // NCCL, RCCL or HCCL, whose work is done on a GPU or NPU.
  bool rdma = false;
  std::string nccl_version;  // Only where the rank also listens for NCCL's RAS.
  int ras_port = 0;
  ALLCLEAR_FIELDS(mpi, gloo, device, rdma, nccl_version, ras_port)
};

struct RankLook {
  RankIdentity identity;
  RankLibraries libraries;
  std::string program;  // The script or executable, without its directory.
  std::string executable;
  std::string directory;
  double age_seconds = 0;
  std::string cpus;  // That it may run on, such as "0-3,8".
  int cpu_count = 0;
  ProcessLook process;
  std::vector<ProcessLook> children;
  std::vector<SocketLook> sockets;
  std::optional<Recording> recording;
  std::optional<bool> shared_memory_changed;  // MPI's.
  bool memory_denied = false;
  std::vector<NotChecked> not_checked;
  int stops = 0;
  double longest_stop_seconds = 0;
  ALLCLEAR_FIELDS(identity, libraries, program, executable, directory, age_seconds, cpus, cpu_count, process,
                  children, sockets, recording, shared_memory_changed, memory_denied, not_checked, stops,
                  longest_stop_seconds)
};

// Means over the look.
struct GpuActivity {
  int index = 0;
  std::vector<int> pids;
  double busy = 0;  // From 0 to 1, as is the next.
  double memory_busy = 0;
  int megahertz = 0;
  int top_megahertz = 0;
  ALLCLEAR_FIELDS(index, pids, busy, memory_busy, megahertz, top_megahertz)
};

// A process of no job that used much CPU.
struct BusyProcess {
  int pid = 0;
  std::string name;
  double cpus = 0;
  ALLCLEAR_FIELDS(pid, name, cpus)
};

// A launcher that has no ranks yet.
struct WaitingLauncher {
  int pid = 0;
  std::string name;
  double age_seconds = 0;
  ALLCLEAR_FIELDS(pid, name, age_seconds)
};

struct LogEnd {
  std::string path;
  std::vector<int> pids;  // Of the ranks whose output goes there.
  std::string text;
  ALLCLEAR_FIELDS(path, pids, text)
};

struct NodeLook {
  NodeId node = 0;
  double ended = 0;         // Seconds since 1970, by the node's clock.
  double clock_offset = 0;  // How far that is ahead of the controller's.
  double clock_error = 0;
  int cpu_count = 0;
  std::vector<RankLook> ranks;
  std::vector<WaitingLauncher> launchers;
  std::vector<GpuActivity> gpus;
  std::vector<BusyProcess> neighbours;
  int64_t rdma_bytes = 0;  // Of all ports, whoever sent them.
  Strings rising_counters;
  std::vector<LogEnd> logs;
  int closed_processes = 0;  // That look like jobs, and that this user may not read.
  std::vector<NotChecked> not_checked;
  ALLCLEAR_FIELDS(node, ended, clock_offset, clock_error, cpu_count, ranks, launchers, gpus, neighbours,
                  rdma_bytes, rising_counters, logs, closed_processes, not_checked)
};

// What NCCL's RAS answered, and a rank of the job that it tells of.
struct NcclStatus {
  NodeId node = 0;
  int pid = 0;
  std::string text;
  ALLCLEAR_FIELDS(node, pid, text)
};

inline constexpr int kInspectionFormat = 1;

struct Inspection {
  std::optional<int> allclear_inspection;
  Snapshot cluster;  // The nodes, without trials.
  double look_seconds = 0;
  std::vector<NodeLook> looks;
  std::vector<NcclStatus> nccl;
  std::vector<NotChecked> not_checked;
  ALLCLEAR_FIELDS(allclear_inspection, cluster, look_seconds, looks, nccl, not_checked)
};

// Whether all indexes are in range, and all counts and times are sane.
bool is_sound(const NodeLook& look);

// Refuses a file of another format, or one that is not sound.
Result<Inspection> parse_inspection(std::string_view text);
Result<Inspection> load_inspection(const std::string& path);
Status save_inspection(Inspection inspection, const std::string& path);

// The task "look" answers each request. One of no seconds only asks for the time and for what is needed.
struct LookRequest {
  double seconds = 0;
  bool own_job_only = false;  // What this node's agent has started.
  bool may_stop = true;
  bool sudo = false;
  std::optional<std::string> password;
  std::string elfutils;  // The directory of our copy, where the node has none.
  int ras_port = 0;      // If set, only ask NCCL, through the process `ras_pid`.
  int ras_pid = 0;
  ALLCLEAR_FIELDS(seconds, own_job_only, may_stop, sudo, password, elfutils, ras_port, ras_pid)
};

struct LookReport {
  double clock = 0;
  bool has_elfutils = false;
  bool needs_password = false;
  std::string nccl_status;
  std::string error;
  NodeLook look;
  ALLCLEAR_FIELDS(clock, has_elfutils, needs_password, nccl_status, error, look)
};

// Seconds since 1970.
double wall_clock();

}  // namespace allclear
