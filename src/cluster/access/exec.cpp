#include "base/files.h"
#include "base/lists.h"
#include "cluster/access/methods.h"

namespace allclear {
namespace {

Command exec_shell(const Host& host, const Timeouts& /*timeouts*/) {
  return {.arguments = {"/bin/sh", "-c", exec_line(host)}};
}

}  // namespace

std::string with_host(const std::string& text, const Host& host) {
  return replaced(text, "{host}", host.name);
}

std::string exec_line(const Host& host) {
  const Strings parts = words(host.access.exec);
  const bool has_shell = !parts.empty() && has(std::array{"sh", "bash"}, base_name(parts.back()));
  return with_host(host.access.exec, host) + (has_shell ? "" : " /bin/sh");
}

const AccessMethod kExecAccess = {.applies_to = [](const Host& host) { return host.access.replaces_ssh(); },
                                  .shell = exec_shell};

}  // namespace allclear
