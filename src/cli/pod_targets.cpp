#include "cli/pod_targets.h"

#include "cluster/access/kubernetes.h"
#include "inventory/pods.h"

namespace allclear {
namespace {

// kubectl may first have to fetch a token.
constexpr double kKubectlExtraSeconds = 20;

Status check_pod_options(const Hosts& named, const TargetOptions& options) {
  if (const Host* machine = first(named, [](const Host& host) { return !host.access.kubectl; }))
    return Error{
        fmt::format("pods and machines can't be mixed; if {0} is a pod, write pod/{0}", machine->name)};
  if (options.ssh)
    return Error{
        "setup, fix --apply, fix --undo and --ssh need ssh, so name the machines and not their pods"};
  if (!options.access.exec.empty() || !options.access.image.empty() || options.access.sudo)
    return Error{"a pod has its own container, so drop --image, --exec and --sudo"};
  return Done{};
}

Result<PodListing> list_pods(const Strings& choice, const TargetOptions& options) {
  Strings arguments = {"pods"};
  append(arguments, choice);
  const auto json = kubectl_get(arguments, options.access, options.connect_seconds + kKubectlExtraSeconds);
  if (!json) return json.error();
  return parse_pods(*json, options.access.container);
}

Result<Hosts> look_up_pods(const Hosts& named, const TargetOptions& options) {
  if (named.empty()) return named;
  const auto listing = list_pods(mapped(named, [](const Host& host) { return host.name; }), options);
  if (!listing) return listing.error();
  Hosts hosts;
  for (const Host& wanted : named) {
    const Host* found = first(listing->hosts, [&](const Host& host) { return host.name == wanted.name; });
    if (found == nullptr) return Error{fmt::format("pod/{} has ended, or is being deleted", wanted.name)};
    hosts.push_back(*found);
  }
  return hosts;
}

Result<Hosts> select_pods(const TargetOptions& options) {
  if (options.pods.empty()) return Hosts{};
  const auto listing = list_pods({"--selector=" + options.pods}, options);
  if (!listing) return listing.error();
  if (!listing->finished.empty())
    remark("leaving out the pods that have ended or are being deleted: " + listed(listing->finished));
  if (!listing->hosts.empty()) return listing->hosts;
  const std::string& where = options.access.pod_namespace;
  return Error{fmt::format(
      "--pods {}: no running pod has these labels in {}", options.pods,
      where.empty() ? "kubectl's current namespace; --namespace names another" : "the namespace " + where)};
}

// Many users may not read nodes. Their findings then lack the name of the resource.
void look_up_rdma_resources(Hosts& hosts, const TargetOptions& options) {
  Strings arguments = {"nodes"};
  for (const Host& host : hosts) {
    const std::string& machine = host.pod->machine;
    if (!host.pod->requests_rdma && !machine.empty() && !machine.starts_with('-'))
      add_once(arguments, machine);
  }
  if (arguments.size() == 1) return;
  const auto json = kubectl_get(arguments, options.access, options.connect_seconds);
  if (json) (void)add_rdma_resources(*json, hosts);
}

}  // namespace

Result<Hosts> resolve_pods(const Hosts& named, const TargetOptions& options) {
  if (const Status sound = check_pod_options(named, options); !sound) return sound.error();
  auto hosts = look_up_pods(named, options);
  if (!hosts) return hosts;
  auto selected = select_pods(options);
  if (!selected) return selected;
  for (const Host& host : *selected) {
    if (!any(named, [&](const Host& each) { return each.name == host.name; })) hosts->push_back(host);
  }
  for (Host& host : *hosts) {
    host.access = options.access;
    host.access.kubectl = true;
  }
  look_up_rdma_resources(*hosts, options);
  return hosts;
}

}  // namespace allclear
