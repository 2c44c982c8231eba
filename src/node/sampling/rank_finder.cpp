#include "node/sampling/rank_finder.h"

#include <unistd.h>

#include <set>

#include "base/files.h"
#include "base/lists.h"
#include "node/processes/process_details.h"
#include "node/sampling/address_space.h"
#include "node/sampling/rank_marks.h"
#include "node/sampling/thread_files.h"

namespace allclear {
namespace {

// They start the rank, and only wait for it.
constexpr std::array kWrappers = {"sh",   "bash",     "dash", "zsh",         "tcsh",    "csh",
                                  "fish", "env",      "time", "timeout",     "uv",      "nsys",
                                  "sudo", "allclear", "pixi", "singularity", "starter", "tee"};
constexpr std::array kDeviceLibraries = {"libnccl.so", "librccl.so", "libhccl.so", "libnvshmem_host.so"};
constexpr std::array kDeviceFiles = {"/dev/nvidia-uvm", "/dev/kfd", "/dev/davinci"};

struct Candidate {
  FoundRank found;
  std::string launcher;  // If it is one.
  bool is_wrapper = false;
  bool has_threads_of_a_group = false;

  [[nodiscard]] bool is_marked() const { return found.identity.rank.has_value(); }
  [[nodiscard]] bool communicates() const {
    return found.libraries.mpi || found.libraries.gloo || found.libraries.device;
  }
};

bool holds(const Strings& open_files, std::string_view prefix) {
  return any(open_files, [&](const std::string& path) { return path.starts_with(prefix); });
}

// Before PyTorch 2.11, Gloo's threads have no names. One of them shows by how it calls epoll_wait.
bool has_unnamed_gloo_loop(const Candidate& candidate) {
  const ProcessEntry& process = candidate.found.entry;
  constexpr uint64_t kEvents = 64;
  constexpr uint64_t kTimeoutMilliseconds = 10;
  constexpr int kAttempts = 10;  // A thread that runs shows no call.
  bool some_ran = true;
  for (int attempt = 0; attempt < kAttempts && std::exchange(some_ran, false); ++attempt) {
    if (attempt > 0) usleep(2000);
    for (const auto& ids : thread_ids(process.pid)) {
      const ThreadFiles thread(process.pid, ids.second);
      if (thread.tid() == process.pid || thread.name() != process.name) continue;
      some_ran |= thread.state() == ThreadState::running;
      const std::string waits_in = thread.kernel_function();
      if (!contains(waits_in, "epoll") && !contains(waits_in, "ep_poll")) continue;
      const auto call = thread.system_call();
      if (!call && candidate.is_marked()) return true;
      if (call && call->arguments[2] == kEvents && call->arguments[3] == kTimeoutMilliseconds) return true;
    }
  }
  return false;
}

void find_libraries(const AddressSpace& space, bool is_python, Candidate& candidate) {
  const pid_t pid = candidate.found.entry.pid;
  const std::string descriptors = fmt::format("/proc/{}/fd/", pid);
  const Strings files = mapped(list_directory(descriptors),
                               [&](const std::string& fd) { return link_target(descriptors + fd); });
  const Strings threads = thread_names(pid);
  const bool has_watchdog = has(threads, "pt_nccl_watchdg");
  const bool has_worker_title = is_worker_title(candidate.found.arguments[0]);
  RankLibraries& libraries = candidate.found.libraries;
  libraries.gloo = has(threads, "gloo_tcp_loop") || has(threads, "pt_gloo_runloop") ||
                   (space.module("libtorch_cpu") != nullptr && has_unnamed_gloo_loop(candidate));
  candidate.has_threads_of_a_group = libraries.gloo || has_watchdog;
  // PyTorch links NCCL, and often MPI, whether they are used or not.
  const bool may_use_device =
      any(kDeviceLibraries, [&](const char* name) { return space.module(name) != nullptr; }) &&
      any(kDeviceFiles, [&](const char* path) { return holds(files, path); });
  libraries.device =
      has_watchdog || (may_use_device && (candidate.is_marked() || has_worker_title || !is_python));
  const bool has_mpi = space.module("libmpi") != nullptr;
  libraries.mpi = has_mpi && candidate.is_marked() &&
                  (!is_python || space.module("libtorch") == nullptr || space.module("MPI.") != nullptr);
  libraries.rdma = holds(files, "/dev/infiniband/uverbs");
}

// Nothing if it may not be read.
std::optional<Candidate> examine_process(const ProcessEntry& entry, const Strings& arguments) {
  const std::string directory = fmt::format("/proc/{}/", entry.pid);
  const auto variables = read_file(directory + "environ");
  if (!variables) return std::nullopt;
  const AddressSpace space(entry.pid);
  const std::string executable = base_name(space.executable());
  const bool is_python = executable.starts_with("python") || space.module("libpython") != nullptr;
  Environment environment = parse_environment(zero_separated(*variables));
  if (space.module("libtorch") != nullptr || (is_python && environment.empty())) {
    Environment live = live_environment(space, ProcessMemory::of(entry.pid));
    if (!live.empty()) environment = std::move(live);
  }
  const std::string place =
      read_value("/proc/sys/kernel/random/boot_id").value_or("") + link_target(directory + "ns/net");
  Candidate candidate{.found = {.entry = entry,
                                .identity = identity_from_variables(environment, place),
                                .arguments = arguments},
                      .launcher = launcher_named_by(arguments),
                      .is_wrapper = has(kWrappers, executable) || entry.name == "allclear"};
  if (candidate.launcher.empty() && !candidate.is_wrapper) find_libraries(space, is_python, candidate);
  if (const auto rank = rank_in_title(arguments[0]); rank && !candidate.is_marked())
    candidate.found.identity.rank = rank;
  return candidate;
}

class Finder {
 public:
  Finder(const std::vector<ProcessEntry>& table, std::optional<pid_t> below) : table_(table) {
    for (const ProcessEntry& entry : table) parents_[entry.pid] = entry.parent;
    // Under srun, what leads to this process bears a rank's marks too.
    const std::vector<pid_t> own = ancestors_of(getpid());
    for (const ProcessEntry& entry : below ? descendants_of(*below, table) : table) {
      if (entry.state == 'Z' || entry.pid == getpid() || has(own, entry.pid)) continue;
      const Strings arguments =
          zero_separated(read_file(fmt::format("/proc/{}/cmdline", entry.pid)).value_or(""));
      if (arguments.empty()) continue;
      if (auto candidate = examine_process(entry, arguments)) {
        candidates_.emplace(entry.pid, std::move(*candidate));
      } else if (!launcher_named_by(arguments).empty() || has(thread_names(entry.pid), "pt_nccl_watchdg") ||
                 has(thread_names(entry.pid), "gloo_tcp_loop")) {
        ++jobs_.closed_processes;
      }
    }
  }

  FoundJobs finish() {
    choose([&](const Candidate& each) { return each.has_threads_of_a_group; }, Nesting::allowed);
    choose([&](const Candidate& each) { return each.communicates() && !starts_other_ranks(each); });
    choose([&](const Candidate& each) { return is_unjoined_rank(each) && !each.is_wrapper; });
    choose(
        [&](const Candidate& each) { return is_unjoined_rank(each) && each.found.entry.name != "allclear"; });
    for (const pid_t pid : chosen_) jobs_.ranks.push_back(completed(candidates_.at(pid).found));
    for (const auto& [pid, candidate] : candidates_) {
      const bool is_waiting =
          !candidate.launcher.empty() && !above_chosen_.contains(pid) && !is_below_chosen(pid);
      if (is_waiting)
        jobs_.launchers.push_back({pid, candidate.launcher, seconds_since_start(candidate.found.entry)});
    }
    return jobs_;
  }

 private:
  enum class Nesting { allowed, refused };

  // The nearest first.
  [[nodiscard]] std::vector<pid_t> ancestors_of(pid_t pid) const {
    std::vector<pid_t> ancestors;
    for (auto entry = parents_.find(pid); entry != parents_.end() && !has(ancestors, entry->second);
         entry = parents_.find(entry->second))
      ancestors.push_back(entry->second);
    return ancestors;
  }

  [[nodiscard]] bool is_below_chosen(pid_t pid) const {
    return any(ancestors_of(pid), [&](pid_t ancestor) { return chosen_.contains(ancestor); });
  }

  [[nodiscard]] bool starts_other_ranks(const Candidate& candidate) const {
    if (!candidate.launcher.empty()) return true;
    return any(descendants_of(candidate.found.entry.pid, table_), [&](const ProcessEntry& entry) {
      const auto child = candidates_.find(entry.pid);
      if (child == candidates_.end()) return false;
      const auto& rank = child->second.found.identity.rank;
      return !child->second.launcher.empty() || (rank && rank != candidate.found.identity.rank);
    });
  }

  // A helper beside a rank, such as its tee, has that rank's marks.
  [[nodiscard]] bool is_unjoined_rank(const Candidate& candidate) const {
    const RankIdentity& identity = candidate.found.identity;
    const auto has_same_marks = [&](pid_t pid) {
      const RankIdentity& other = candidates_.at(pid).found.identity;
      return other.rank == identity.rank && other.job == identity.job && other.size == identity.size &&
             (!identity.job.empty() || parents_.at(pid) == candidate.found.entry.parent);
    };
    return candidate.is_marked() && !any(chosen_, has_same_marks) && !starts_other_ranks(candidate);
  }

  // Parents before their children, who inherit their marks and libraries.
  void choose(const std::function<bool(const Candidate&)>& is_rank, Nesting nesting = Nesting::refused) {
    auto order = mapped(candidates_, [&](const auto& entry) {
      return std::pair(ancestors_of(entry.first).size(), entry.first);
    });
    std::ranges::sort(order);
    for (const auto& [depth, pid] : order) {
      const bool is_related = above_chosen_.contains(pid) || is_below_chosen(pid);
      if (chosen_.contains(pid) || (is_related && nesting == Nesting::refused) ||
          !is_rank(candidates_.at(pid)))
        continue;
      chosen_.insert(pid);
      for (const pid_t ancestor : ancestors_of(pid)) above_chosen_.insert(ancestor);
    }
  }

  [[nodiscard]] FoundRank completed(FoundRank rank) const {
    rank.children = filtered(descendants_of(rank.entry.pid, table_), [&](const ProcessEntry& child) {
      return child.state != 'Z' && !chosen_.contains(child.pid);
    });
    for (const pid_t ancestor : ancestors_of(rank.entry.pid)) {
      const auto starter = candidates_.find(ancestor);
      if (starter == candidates_.end() || starter->second.launcher != "hydra_pmi_proxy" ||
          !rank.identity.job.empty())
        continue;
      const Strings& arguments = starter->second.found.arguments;
      const auto option = std::ranges::find(arguments, "--control-port");
      if (arguments.end() - option > 1) rank.identity.job = option[1];
    }
    return rank;
  }

  const std::vector<ProcessEntry>& table_;
  std::map<pid_t, pid_t> parents_;
  std::map<pid_t, Candidate> candidates_;
  std::set<pid_t> chosen_;
  std::set<pid_t> above_chosen_;
  FoundJobs jobs_;
};

}  // namespace

FoundJobs find_ranks(const std::vector<ProcessEntry>& table, std::optional<pid_t> below) {
  return Finder(table, below).finish();
}

}  // namespace allclear
