#include "base/lists.h"
#include "base/process.h"
#include "inventory/ranges.h"
#include "rules/rules.h"

namespace allclear {
namespace {

constexpr int kSshFailed = 255;
constexpr ptrdiff_t kMaxLinesOfSsh = 3;

struct LoginFault {
  std::vector<const char*> signs;  // Any of these in what ssh said.
  const char* cause;
  const char* summary;  // {0} is the nodes.
  const char* advice;
};

// The first that fits wins: "connect to host ...: Permission denied" is a packet filter, not a refused key.
const std::array<LoginFault, 7> kLoginFaults = {{
    {{"Could not resolve hostname"}, "name-resolution", "This machine can't resolve {0}.", ""},
    {{"IDENTIFICATION HAS CHANGED", "has changed and you have requested strict"},
     "ssh-host-key",
     "The host key of {0} has changed.",
     "changed"},
    {{"Host key verification failed"},
     "ssh-host-key",
     "The host key of {0} isn't known to this machine.",
     "setup"},
    {{"Connection refused"}, "ssh-unreachable", "Nothing listens on the ssh port of {0}.", "refused"},
    {{"connect to host", "timed out", "kex_exchange_identification", "Connection reset"},
     "ssh-unreachable",
     "ssh gets no answer from {0}.",
     ""},
    {{"Permission denied (", "Too many authentication failures"},
     "ssh-auth",
     "ssh can't log in to {0} without asking for a password.",
     "setup"},
    {{"password has expired", "Password change required", "account has expired"},
     "ssh-auth",
     "The account or its password has expired on {0}.",
     "expired"},
}};
constexpr size_t kNoAnswerPlace = 4;  // Of "ssh gets no answer" in that list.

std::string ssh_arguments(const Host& host) {
  std::string text;
  if (host.address)
    text += fmt::format("-o HostName={} -o HostKeyAlias={} ", host.address->text(), shell_quote(host.name));
  if (host.ssh_port) text += fmt::format("-p {} ", *host.ssh_port);
  return text + shell_quote(host.user.empty() ? host.name : host.user + "@" + host.name);
}

std::string known_hosts_name(const Host& host) {
  const bool usual_port = host.ssh_port.value_or(22) == 22 || host.address;
  return shell_quote(usual_port ? host.name : fmt::format("[{}]:{}", host.name, *host.ssh_port));
}

const LoginFault kNoSsh = {{}, "program-missing", "This machine has no ssh to reach {0} with.", "ssh"};
const LoginFault kNoShell = {{}, "ssh-unreachable", "ssh gave no shell on {0} in time.", "slow"};
const LoginFault kLost = {{}, "ssh-unreachable", "The connection to {0} was lost half-way.", "lost"};
const LoginFault kOtherMachine = {
    {}, "program-missing", "This build of allclear has no agent for {0}.", "agent"};
const LoginFault kNoLibrary = {
    {}, "library-missing", "allclear's agent needs a newer C library than {0} has.", "agent"};
const LoginFault kNoAgent = {{}, "unexplained", "allclear's agent didn't start on {0}.", "agent"};
const LoginFault kAgentFailed = {{}, "unexplained", "allclear's agent on {0} stopped half-way.", ""};

const LoginFault kNoLauncher = {
    {}, "program-missing", "This machine lacks the command that should reach {0}.", "launcher"};
const LoginFault kSilentLauncher = {
    {}, "ssh-unreachable", "srun or the command of --exec gave no shell on {0} in time.", "launcher"};
const LoginFault kFailedLauncher = {
    {}, "unexplained", "srun or the command of --exec gave no shell on {0}.", ""};
const LoginFault kNoContainer = {{}, "program-missing", "The container gave no shell on {0}.", "container"};
const LoginFault kNoImage = {{}, "program-missing", "The image isn't on {0}.", "image"};
const LoginFault kEngineForbidden = {
    {}, "program-missing", "Your user may not use Docker on {0}.", "docker-group"};

const LoginFault kSudoRefused = {
    {}, "program-missing", "sudo doesn't run the container engine on {0} without a password.", "sudo"};
const LoginFault kNoMount = {{}, "program-missing", "A path of --mount is missing on {0}.", "mount"};
const LoginFault kPodWaits = {{}, "ssh-unreachable", "The container of {0} isn't running.", "pod"};
const LoginFault kPodForbidden = {{}, "ssh-auth", "Kubernetes doesn't let you run commands in {0}.", "pod"};
const LoginFault kPodWithoutShell = {{}, "program-missing", "The image of {0} has no /bin/sh.", "pod"};
const LoginFault kPodUnreached = {{}, "ssh-unreachable", "kubectl exec gave no shell in {0}.", "pod"};
const LoginFault kPodLost = {{}, "ssh-unreachable", "The connection to {0} was lost half-way.", "pod"};

bool has_said(const NodeFailure& failure, const char* sign) {
  return any(failure.output, [&](const std::string& line) { return contains(line, sign); });
}

const LoginFault& classify_container(const NodeFailure& failure) {
  if (has_said(failure, "sudo: ") || has_said(failure, "sudoers")) return kSudoRefused;
  if (has_said(failure, "permission denied while trying to connect")) return kEngineForbidden;
  if (contains(failure.what, "nothing to mount")) return kNoMount;
  return contains(failure.what, "no image") && !has_said(failure, "daemon running") ? kNoImage : kNoContainer;
}

const LoginFault& classify_pod(const NodeFailure& failure, const Host& host) {
  if (failure.stage != Stage::login) return kPodLost;
  if (host.pod && !host.pod->waiting.empty()) return kPodWaits;
  if (has_said(failure, "forbidden") || has_said(failure, "Unauthorized")) return kPodForbidden;
  return has_said(failure, "\"/bin/sh\"") || has_said(failure, "`/bin/sh`") ? kPodWithoutShell
                                                                            : kPodUnreached;
}

const LoginFault& classify(const NodeFailure& failure, const Host& host) {
  const Access& access = host.access;
  const auto said = [&](const char* sign) { return has_said(failure, sign); };
  if (failure.stage == Stage::container) return classify_container(failure);
  const bool has_gone = failure.silent || failure.stage == Stage::trials;
  if (access.kubectl && (failure.stage == Stage::login || has_gone)) return classify_pod(failure, host);
  if (failure.stage == Stage::login && (access.srun || access.replaces_ssh())) {
    if (failure.status == kCouldNotStart || contains(failure.what, ": not found")) return kNoLauncher;
    return failure.silent ? kSilentLauncher : kFailedLauncher;
  }
  if (failure.stage == Stage::login) {
    if (failure.what.starts_with("ssh: not found")) return kNoSsh;
    // With any other status it was the remote shell that spoke, and its words are not ssh's.
    if (failure.status.value_or(kSshFailed) == kSshFailed || said("expired")) {
      const LoginFault* fault =
          first(kLoginFaults, [&](const LoginFault& each) { return any(each.signs, said); });
      if (fault != nullptr) return *fault;
    }
    if (failure.silent) return kNoShell;
    return failure.status == kSshFailed && said("Connection closed") ? kLoginFaults[kNoAnswerPlace]
                                                                     : kNoAgent;
  }
  // ssh also gives its own status when the remote command dies by a signal.
  if (failure.silent || (failure.status == kSshFailed && !said("allclear: the agent"))) return kLost;
  if (failure.stage != Stage::agent) return kAgentFailed;
  if (contains(failure.what, "is built for")) return kOtherMachine;
  return said("GLIBC_") ? kNoLibrary : kNoAgent;
}

std::string engine_command(const Host& host, const NodeFailure& failure) {
  const std::string engine = failure.what.starts_with("podman") ? "podman" : "docker";
  return host.access.sudo ? "sudo " + engine : engine;
}

// setup remembers what it is given, so it gets all hosts, and not only those that failed.
std::string setup_arguments(const std::vector<Node>& nodes) {
  const Strings arguments = mapped(nodes, [](const Node& node) { return host_argument(node.host); });
  return join(mapped(fold_ranges(arguments), shell_quote), " ");
}

Strings evidence_of(const Host& host, const NodeFailure& failure) {
  if (host.pod && !host.pod->waiting.empty()) return {host.name + ": " + host.pod->waiting};
  Strings said = failure.output;
  if (std::ssize(said) > kMaxLinesOfSsh) said.erase(said.begin(), said.end() - kMaxLinesOfSsh);
  if (said.empty() || failure.stage != Stage::login || failure.silent) {
    said.insert(said.begin(),
                failure.what + (failure.status ? "; it " + describe_status(*failure.status) : ""));
  }
  return mapped(said, [&](const std::string& line) { return host.name + ": " + line; });
}

}  // namespace

void find_unreached_nodes(const Situation& situation, Diagnosis& diagnosis) {
  const std::vector<Node>& nodes = situation.snapshot.nodes;
  std::vector<std::pair<const LoginFault*, NodeIds>> groups;
  for (NodeId node = 0; node < nodes.size(); ++node) {
    if (!nodes[node].failure) continue;
    const LoginFault* fault = &classify(*nodes[node].failure, nodes[node].host);
    auto* group = first(groups, [&](const auto& each) { return each.first == fault; });
    if (group == nullptr) group = &groups.emplace_back(fault, NodeIds{});
    group->second.push_back(node);
  }
  for (const auto& [fault, culprits] : groups) {
    const Host& host = nodes[culprits[0]].host;
    Finding finding{.cause = fault->cause,
                    .severity = Severity::error,
                    .confidence = fault == &kNoShell || fault == &kSilentLauncher ? Confidence::likely
                                                                                  : Confidence::observed,
                    .nodes = culprits,
                    .summary = fmt::format(fmt::runtime(fault->summary), situation.names(culprits))};
    for (const NodeId node : culprits)
      append(finding.evidence, evidence_of(nodes[node].host, *nodes[node].failure));
    finding.evidence = first_few(finding.evidence);
    finding.advice = fault->advice;
    // A command line can't say that a name is at an address, as a hostfile can.
    if (host.address && finding.advice == "setup" && finding.cause == "ssh-host-key") finding.advice.clear();
    finding.values = {{"ssh", ssh_arguments(host)},
                      {"known_host", known_hosts_name(host)},
                      {"image", shell_quote(host.access.image)},
                      {"engine", engine_command(host, *nodes[culprits[0]].failure)},
                      {"kubectl", kubectl_line(host.access)},
                      {"all", setup_arguments(nodes)}};
    diagnosis.findings.push_back(finding);
  }
}

}  // namespace allclear
