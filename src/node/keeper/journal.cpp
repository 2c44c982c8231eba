#include "node/keeper/journal.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/files.h"
#include "base/isolated.h"
#include "base/lists.h"
#include "node/survey/nics.h"
#include "node/survey/undo_record.h"

namespace allclear {
namespace {

constexpr double kCommandSeconds = 30;
// Netplan and NetworkManager both refuse a file that others may read.
constexpr unsigned kNetworkFileMode = 0600;

constexpr double kSettleSeconds = 5;
constexpr useconds_t kSettlePauseMicroseconds = 300'000;
// What the tools say if somebody, a manager or a reboot has taken the change back already.
constexpr std::array kAlreadyUndone = {"Cannot assign requested address",
                                       "Address not found",
                                       "Address already assigned",
                                       "answers: File exists",
                                       "answers: No such process",
                                       "answers: No such file",
                                       "Bad rule",
                                       "unknown connection"};

// Returns whether it changed anything: firewalld and ufw succeed, too, for a rule that they have already.
Result<bool> run(const std::string& command) {
  const auto said = Isolated::program({"/bin/sh", "-c", command}, kCommandSeconds).finish();
  if (!said) return Error{command + ": " + std::string(after(said.error().message, "/bin/sh "))};
  return !contains(*said, "ALREADY_ENABLED") && !contains(*said, "existing rule");
}

Result<bool> carry_out(const RepairStep& step) {
  if (step.path.empty()) return run(step.command);
  const Status written = replace_file(step.path, step.content, kNetworkFileMode);
  return written ? Result<bool>(true) : written.error();
}

Status run_undo(const std::string& command) {
  if (command.empty()) return Done{};
  const Result<bool> undone = run(command);
  const std::string complaint = lower(undone.error().message);
  const auto is_said = [&](const char* phrase) { return contains(complaint, lower(phrase)); };
  if (undone || any(kAlreadyUndone, is_said)) return Done{};
  return undone.error();
}

Status revert(const RepairStep& step) {
  if (step.path.empty()) return run_undo(step.undo);
  if (step.earlier_content) return replace_file(step.path, *step.earlier_content, kNetworkFileMode);
  return unlink(step.path.c_str()) == 0 || !exists(step.path) ? Status(Done{}) : system_error(step.path);
}

// A manager sets a port up anew in the background, and IPv6 then takes a second to test its address.
void wait_for_managers(const std::vector<RepairStep>& steps, const std::vector<Interface>& before) {
  const auto port_in = [](const std::vector<Interface>& ports, const RepairStep& step) {
    return first(ports, [&](const Interface& port) { return port.name == step.port; });
  };
  for (const Deadline end = Deadline::in(kSettleSeconds); !end.passed();) {
    usleep(kSettlePauseMicroseconds);
    const std::vector<Interface> ports = list_interfaces().value_or({});
    const bool settled = all(steps, [&](const RepairStep& step) {
      const Interface* port = port_in(ports, step);
      const Interface* earlier = port_in(before, step);
      if (port == nullptr || earlier == nullptr) return true;
      const bool has_ipv6_again = port->ipv6_link_local() || !earlier->ipv6_link_local();
      return has_ipv6_again && (!step.added_address || has(port->addresses, *step.added_address));
    });
    if (settled) return;
  }
}

}  // namespace

Result<Journal> Journal::open(const std::string& path) {
  const auto record = load_undo_record(path);
  if (!record) return record.error();
  return Journal(path, *record);
}

// Anyone may read it, so that a check without root knows what was repaired.
Status Journal::save() const {
  if (record_.steps.empty()) {
    unlink(path_.c_str());
    rmdir(directory_of(path_).c_str());
    return Done{};
  }
  mkdir(directory_of(path_).c_str(), 0755);
  return replace_file(path_, encode(record_) + "\n", 0644);
}

void Journal::note_hosts(const std::vector<RepairedHost>& hosts) {
  for (const RepairedHost& host : hosts) {
    std::erase_if(record_.hosts, [&](const RepairedHost& each) { return each.argument == host.argument; });
    record_.hosts.push_back(host);
  }
}

Status Journal::apply(const std::vector<RepairStep>& steps, Strings& done) {
  const std::vector<Interface> ports_before = list_interfaces().value_or({});
  for (RepairStep step : steps) {
    if (!step.path.empty()) step.earlier_content = read_file(step.path).optional();
    if (step.earlier_content == step.content) continue;
    record_.steps.push_back(step);
    const Status saved = save();
    const Result<bool> changed = saved ? carry_out(step) : saved.error();
    if (changed && *changed) {
      done.push_back(step.path.empty() ? step.command : "wrote " + step.path);
      continue;
    }
    // What was there before is not ours to undo.
    record_.steps.pop_back();
    (void)save();
    if (!changed) return changed.error();
  }
  if (any(steps, [](const RepairStep& step) { return step.kind == RepairKind::tell_manager; }))
    wait_for_managers(steps, ports_before);
  return Done{};
}

// One that fails doesn't stop the others.
Status Journal::revert_to(size_t count, Strings& done) {
  Strings failures;
  for (size_t place = record_.steps.size(); place-- > count;) {
    const RepairStep step = record_.steps[place];
    const Status status = revert(step);
    if (!status) {
      failures.push_back(status.error().message);
      continue;
    }
    if (!step.path.empty()) done.push_back("restored " + step.path);
    if (!step.undo.empty()) done.push_back(step.undo);
    record_.steps.erase(record_.steps.begin() + static_cast<ptrdiff_t>(place));
    (void)save();
  }
  if (failures.empty()) return save();
  return Error{join(failures, "; ") + "; that stays in the undo record, for another --undo"};
}

}  // namespace allclear
