#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/local_socket.h"
#include "model/administration.h"
#include "model/processes.h"
#include "node/keeper/address_probe.h"
#include "node/keeper/keeper.h"
#include "node/keeper/sudo.h"

namespace allclear {
namespace {

constexpr double kSudoSeconds = 30;

RepairReport start_keeper(const std::optional<std::string>& password) {
  const auto output = run_self_as_root({"keeper", std::to_string(geteuid())}, password, kSudoSeconds);
  if (!output) return {.error = output.error().message};
  const std::string& text = *output;
  for (const std::string& line : lines(text)) {
    if (const auto report = decode<RepairReport>(line)) return *report;
  }
  return {.error = text.empty() ? "sudo gave no answer" : join(words(text), " "),
          .needs_password = !password && contains(text, "password is required")};
}

Result<RepairReport> ask_keeper(const RepairRequest& request) {
  auto connection = connect_locally(kKeeperName);
  if (!connection) return Error{"it has rolled back already"};
  if (!is_peer(*connection, 0)) return Error{"a process that is not root's has the keeper's socket"};
  Control keeper(std::move(*connection));
  if (const Status sent = keeper.send(request); !sent) return sent.error();
  const auto report = keeper.receive<RepairReport>();
  return report ? report : Error{"it has rolled back already"};
}

}  // namespace

Status run_repair_task(Control& control) {
  auto request = control.receive<RepairRequest>();
  if (!request) return request.error();
  if (request->action == RepairAction::probe && request->token.empty())
    return control.send(RepairReport{.taken = find_taken_addresses(request->steps)});
  if (request->action == RepairAction::arm) {
    const RepairReport started = start_keeper(std::exchange(request->password, std::nullopt));
    if (!started.error.empty()) return control.send(started);
    request->token = started.token;
  }
  request->agent = get_variable(kAgentMark);
  const auto report = ask_keeper(*request);
  return control.send(report.value_or({.error = report.error().message}));
}

}  // namespace allclear
