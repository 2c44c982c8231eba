#include "node/sampling/look_task.h"

#include <unistd.h>

#include "base/text.h"
#include "node/keeper/sudo.h"
#include "node/sampling/elfutils.h"
#include "node/sampling/nccl_status.h"
#include "node/sampling/node_look.h"

namespace allclear {
namespace {

constexpr double kSpareSudoSeconds = 30;
constexpr std::string_view kReportMark = "allclear-report ";

LookReport answer_through_sudo(LookRequest request) {
  const std::optional<std::string> password = std::exchange(request.password, std::nullopt);
  const auto text =
      run_self_as_root({"look-as-root", encode(request)}, password, request.seconds + kSpareSudoSeconds);
  if (!text) return {.error = text.error().message};
  const auto report = decode<LookReport>(after(*text, kReportMark));
  if (report) return *report;
  return {.needs_password = contains(*text, "password is required"),
          .error = text->empty() ? "sudo gave no answer" : join(words(text->substr(0, 300)), " ")};
}

LookReport answer(const LookRequest& request) {
  if (request.sudo && geteuid() != 0) return answer_through_sudo(request);
  if (request.ras_port != 0) return {.nccl_status = ask_nccl(request.ras_pid, request.ras_port)};
  if (request.seconds > 0) return {.look = look_at_node(request)};
  const double clock = wall_clock();
  return {.clock = clock, .has_elfutils = static_cast<bool>(Elfutils::load(""))};
}

}  // namespace

Status run_look_task(Control& control) {
  for (auto request = control.receive<LookRequest>(); request; request = control.receive<LookRequest>()) {
    if (Status sent = control.send(answer(*request)); !sent) return sent;
  }
  return Done{};
}

Status look_as_root(const std::string& request) {
  const auto decoded = decode<LookRequest>(request);
  if (!decoded) return decoded.error();
  if (geteuid() != 0) return Error{"sudo didn't make it root"};
  return write_all(STDOUT_FILENO, fmt::format("{}{}\n", kReportMark, encode(answer(*decoded))));
}

}  // namespace allclear
