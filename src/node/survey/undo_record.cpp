#include "node/survey/undo_record.h"

#include <fmt/core.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/lists.h"

namespace allclear {
namespace {

// The first records had only the commands.
void infer_kind(RepairStep& step) {
  Strings command = words(step.command);
  command.resize(9);
  if (!step.path.empty() || step.command.starts_with("firewall-cmd --permanent")) {
    step.kind = RepairKind::persist;
  } else if (step.added_address) {
    step.kind = RepairKind::add_address;
  } else if (step.command.starts_with("ip address del")) {
    step.kind = RepairKind::remove_address;
    step.removed_address = Cidr::parse(command[3]);
  } else if (step.command.starts_with("ip link set")) {
    step.kind = command[4] == "mtu" ? RepairKind::set_mtu : RepairKind::switch_on;
    step.mtu = static_cast<int>(parse_integer(command[5]).value_or(0));
  } else if (step.command.starts_with("ip route add")) {
    step.kind = RepairKind::add_route;
    step.destination = Cidr::parse(command[3] + "/32");
    step.gateway = IpAddress::parse(command[5]);
  } else if (step.command.starts_with("ip rule add")) {
    step.kind = RepairKind::add_rule;
    step.priority = static_cast<int>(parse_integer(command[4]).value_or(0));
    step.destination = Cidr::parse(command[8]);
  } else if (step.command.starts_with("sysctl")) {
    step.kind = RepairKind::forwarding;
  } else if (step.command.starts_with("firewall-cmd")) {
    step.kind = RepairKind::open_firewall;
    step.lasting_command = replaced(step.command, "firewall-cmd", "firewall-cmd --permanent");
    step.lasting_undo = replaced(step.undo, "firewall-cmd", "firewall-cmd --permanent");
  }
}

}  // namespace

std::string undo_record_path() {
  return fmt::format("/var/lib/allclear/undo-{}.json",
                     join(split(read_value("/etc/machine-id").value_or(host_name()), "/\n"), ""));
}

Result<UndoRecord> load_undo_record(const std::string& path) {
  const std::string boot_id = read_value("/proc/sys/kernel/random/boot_id").value_or("");
  if (!exists(path)) return UndoRecord{.allclear_undo = kUndoFormat, .boot_id = boot_id};
  const auto text = read_file(path);
  auto record = text ? decode<UndoRecord>(*text) : text.error();
  if (!record) return record.error().within(path);
  if (record->allclear_undo != kUndoFormat) {
    return Error{fmt::format("{}: format {}, and this allclear reads format {}", path, record->allclear_undo,
                             kUndoFormat)};
  }
  if (all(record->steps, [](const RepairStep& step) { return step.kind == RepairKind::other; })) {
    for (RepairStep& step : record->steps) infer_kind(step);
  }
  // A file brings the same changes back after a reboot, so then they still have to be undone.
  const bool persisted = any(record->steps, [](const RepairStep& step) {
    return step.kind == RepairKind::persist && (!step.path.empty() || !step.profile.empty());
  });
  const bool has_rebooted = record->boot_id != boot_id;
  record->boot_id = boot_id;
  if (has_rebooted && !persisted) {
    std::erase_if(record->steps, [](const RepairStep& step) { return !step.survives_reboot; });
  }
  return record;
}

}  // namespace allclear
