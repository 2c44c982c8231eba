#include "node/processes/stalled.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/files.h"
#include "base/lists.h"
#include "base/socket_address.h"
#include "model/tasks.h"
#include "node/processes/process_details.h"

namespace allclear {
namespace {

constexpr double kSampleSeconds = 0.4;
constexpr double kSpinningShare =
    0.1;  // On an oversubscribed node, a spinning rank gets far less than a core.
constexpr double kRasSeconds = 8;
constexpr int kRasPort = 28028;

// The rank with all below it, since it may be a script or a wrapper. Parents come first.
std::vector<ProcessEntry> family_of(int pid, const std::vector<ProcessEntry>& table) {
  auto family = filtered(table, [&](const ProcessEntry& entry) { return entry.pid == pid; });
  if (!family.empty()) append(family, descendants_of(pid, table));
  return filtered(family, [](const ProcessEntry& entry) { return entry.state != 'Z'; });
}

// The kernel shows a program counter only for a process that stands still, and only to one who could trace
// it. The job is about to be ended, so the pause does no harm.
std::string library_running_in(const ProcessEntry& process) {
  signal_process(process.pid, process.start_ticks, SIGSTOP);
  Strings registers;
  for (int attempt = 0; attempt < 20 && registers.size() < 3; ++attempt) {
    usleep(5000);
    registers = words(read_value(fmt::format("/proc/{}/syscall", process.pid)).value_or("? ? ?"));
  }
  signal_process(process.pid, process.start_ticks, SIGCONT);
  const uint64_t counter = registers.empty() ? 0 : std::strtoull(registers.back().c_str(), nullptr, 16);
  const auto mappings = read_mappings(process.pid);
  const Mapping* mapping =
      first(mappings, [&](const Mapping& each) { return counter >= each.start && counter < each.end; });
  return mapping != nullptr ? base_name(mapping->path) : "";
}

std::string describe(int pid, const std::vector<ProcessEntry>& before,
                     const std::vector<ProcessEntry>& later) {
  const auto family = family_of(pid, later);
  if (family.empty()) return "has ended";
  const auto share = [&](const ProcessEntry& process) {
    const ProcessEntry* earlier =
        first(before, [&](const ProcessEntry& entry) { return entry.pid == process.pid; });
    return ticks_to_seconds(process.cpu_ticks - (earlier != nullptr ? earlier->cpu_ticks : 0)) /
           kSampleSeconds;
  };
  const auto waits_in = [](const ProcessEntry& process) {
    return read_value(fmt::format("/proc/{}/wchan", process.pid)).value_or("");
  };
  // On a crowded node, one that spins may mostly be waiting for a core.
  const auto spins = [&](const ProcessEntry& process) {
    return share(process) >= kSpinningShare ||
           (process.state == 'R' && any(before, [&](const ProcessEntry& entry) {
              return entry.pid == process.pid && entry.state == 'R';
            }));
  };
  const auto busiest = std::max_element(family.begin(), family.end(), [&](const auto& a, const auto& b) {
    return std::pair(spins(a), share(a)) < std::pair(spins(b), share(b));
  });
  const bool spinning = spins(*busiest);
  // Among sleepers, the first that isn't just waiting for its child.
  const ProcessEntry* sleeper = first(family, [&](const ProcessEntry& entry) {
    return entry.name != "allclear" && waits_in(entry) != "do_wait";
  });
  const ProcessEntry& process = spinning ? *busiest : sleeper != nullptr ? *sleeper : family.back();
  const std::string who = fmt::format("{} (pid {})", process.name, process.pid);
  if (process.state == 'T' || process.state == 't') return who + " is stopped";
  const std::string place = spinning ? library_running_in(process) : waits_in(process);
  const std::string doing = spinning ? fmt::format("spinning at {:.0f}% CPU", share(process) * 100)
                            : process.state == 'D' ? "blocked in the kernel"
                                                   : "sleeping";
  return fmt::format("{} is {}{}", who, doing, place.size() > 1 ? ", in " + place : "");
}

// Only if one of our ranks is the listener: another job's RAS would tell of that job.
std::optional<int> own_ras_port(const std::vector<int>& pids, const std::vector<ProcessEntry>& table) {
  std::map<std::string, TcpTable> tables;
  for (const int pid : pids) {
    for (const ProcessEntry& entry : family_of(pid, table)) {
      const ProcessDetails details = read_details(entry, tables);
      const std::string chosen = value_in(details.environment, "NCCL_RAS_ADDR");
      const auto port =
          static_cast<int>(parse_integer(chosen.substr(chosen.rfind(':') + 1)).value_or(kRasPort));
      const auto listens = [&](const TcpSocket& socket) {
        return socket.state == TcpSocket::State::listening && socket.local_port == port;
      };
      if (any(details.sockets, listens)) return port;
    }
  }
  return std::nullopt;
}

std::string ask_ras(int port) {
  for (const char* loopback : {"127.0.0.1", "::1"}) {
    const SocketAddress address(*IpAddress::parse(loopback), port);
    const Descriptor ras(socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (connect(ras.get(), address.get(), address.size()) != 0 || !write_all(ras.get(), "VERBOSE STATUS\n"))
      continue;
    std::string answer;
    for (const Deadline end = Deadline::in(kRasSeconds); !end.passed() && wait_readable(ras.get(), end);) {
      if (read_some(ras.get(), answer) == ReadOutcome::closed) break;
    }
    return answer;
  }
  return "";
}

}  // namespace

Status run_observe_task(Control& control) {
  const auto request = control.receive<ObserveRequest>();
  if (!request) return request.error();
  const auto before = list_processes();
  usleep(static_cast<useconds_t>(kSampleSeconds * 1e6));
  const auto later = list_processes();
  ObserveReport report;
  if (const auto port = request->ask_nccl ? own_ras_port(request->pids, later) : std::nullopt)
    report.nccl_status = ask_ras(*port);
  report.states = mapped(request->pids, [&](int pid) { return describe(pid, before, later); });
  return control.send(report);
}

}  // namespace allclear
