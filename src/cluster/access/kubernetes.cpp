#include "cluster/access/kubernetes.h"

#include "base/captured_run.h"
#include "base/lists.h"
#include "cluster/access/methods.h"

namespace allclear {
namespace {

Strings kubectl_command(const char* verb, const Access& access) {
  Strings arguments = {"kubectl", verb};
  if (!access.pod_namespace.empty()) arguments.push_back("--namespace=" + access.pod_namespace);
  return arguments;
}

Command pod_shell(const Host& host, const Timeouts& /*timeouts*/) {
  Strings arguments = kubectl_command("exec", host.access);
  if (host.pod) arguments.push_back("--container=" + host.pod->container);
  append(arguments, {"--stdin", host.name, "--", "/bin/sh"});
  return {.arguments = arguments};
}

}  // namespace

Result<std::string> kubectl_get(const Strings& arguments, const Access& access, double seconds) {
  Strings command = kubectl_command("get", access);
  append(command, arguments);
  command.emplace_back("--output=json");
  const auto run = run_captured({.arguments = command}, seconds);
  if (!run) return run.error();
  if (run->status == 0) return run->output;
  // Its log lines come first, and its own conclusion last.
  const Strings said = split(run->errors, "\n");
  return Error{"kubectl: " + (said.empty() ? "it " + describe_status(run->status) : said.back())};
}

const AccessMethod kKubectlAccess = {.applies_to = [](const Host& host) { return host.access.kubectl; },
                                     .shell = pod_shell};

}  // namespace allclear
