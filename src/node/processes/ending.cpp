#include "node/processes/ending.h"

#include <unistd.h>

#include <csignal>
#include <set>

#include "base/files.h"
#include "base/lists.h"
#include "model/tasks.h"
#include "node/processes/process_details.h"

namespace allclear {
namespace {

constexpr double kPoliteSeconds = 2;
constexpr double kKillSeconds = 10;  // A driver needs a while to free a large job's memory.

// A zombie whose other threads still run is still holding its devices.
bool is_running(const JobProcess& process) {
  const auto entry = read_process(process.pid);
  if (!entry || entry->start_ticks != process.start_ticks) return false;
  return entry->state != 'Z' || list_directory(fmt::format("/proc/{}/task", process.pid)).size() > 1;
}

void signal_and_wait(const std::vector<JobProcess>& processes, int signal, double seconds) {
  bool delivered = false;
  for (const JobProcess& process : processes) {
    delivered |= signal_process(process.pid, process.start_ticks, signal);
    signal_process(process.pid, process.start_ticks, SIGCONT);  // One that is stopped can't act on SIGTERM.
  }
  for (const Deadline end = Deadline::in(seconds); delivered && any(processes, is_running) && !end.passed();)
    usleep(10000);
}

std::string why_it_survives(const JobProcess& process) {
  if (!signal_process(process.pid, process.start_ticks, 0)) return "this user may not signal it";
  const std::string place = read_value(fmt::format("/proc/{}/wchan", process.pid)).value_or("");
  return fmt::format("it is stuck in the kernel{}; it may take a device reset or a reboot",
                     place.size() > 1 ? ", in " + place : "");
}

std::set<std::string> files_in_use() {
  std::set<std::string> files;
  std::map<std::string, TcpTable> tables;
  for (const ProcessEntry& entry : list_processes()) {
    for (const Region& region : read_regions(entry.pid)) files.insert(region.path);
    for (const auto& file : read_details(entry, tables).open_files) files.insert(file.second);
  }
  return files;
}

Strings remove_shared_memory(const std::vector<JobProcess>& processes) {
  Strings files;
  for (const JobProcess& process : processes) append(files, process.shared_memory);
  if (files.empty()) return files;
  const std::set<std::string> in_use = files_in_use();
  return filtered(files, [&](const std::string& file) {
    return directory_of(file) == "/dev/shm" && !in_use.contains(file) && unlink(file.c_str()) == 0;
  });
}

}  // namespace

Status run_end_task(Control& control) {
  const auto request = control.receive<EndRequest>();
  if (!request) return request.error();
  signal_and_wait(request->processes, SIGTERM, kPoliteSeconds);
  signal_and_wait(filtered(request->processes, is_running), SIGKILL, kKillSeconds);
  EndReport report;
  for (const JobProcess& process : filtered(request->processes, is_running))
    report.survivors.push_back({process.pid, why_it_survives(process)});
  report.removed_files = remove_shared_memory(request->processes);
  return control.send(report);
}

}  // namespace allclear
