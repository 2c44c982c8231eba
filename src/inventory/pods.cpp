#include "inventory/pods.h"

#include <cstring>

#include "base/lists.h"
#include "model/codec_impl.h"

namespace allclear {
namespace {

using codec::Json;

constexpr std::array kMeshProxies = {"istio-proxy", "linkerd-proxy", "kuma-sidecar", "consul-dataplane",
                                     "envoy-sidecar"};

// Null if any key on the way is absent. Null iterates as an empty list.
const Json& member(const Json& object, std::initializer_list<const char*> keys) {
  static const Json absent;
  const Json* place = &object;
  for (const char* key : keys) {
    if (!place->contains(key)) return absent;
    place = &(*place)[key];
  }
  return *place;
}

std::string text_at(const Json& object, std::initializer_list<const char*> keys) {
  const Json& value = member(object, keys);
  return value.is_string() ? value.get<std::string>() : "";
}

Result<std::vector<Json>> parse_items(std::string_view text) {
  const auto parsed = codec::parse(text);
  if (!parsed) return parsed.error().within("kubectl's answer");
  if (!parsed->contains("items")) return std::vector<Json>(1, *parsed);
  const Json& items = member(*parsed, {"items"});
  return std::vector<Json>(items.begin(), items.end());
}

Strings resources_in(const Json& amounts) {
  Strings names;
  for (const auto& entry : amounts.items()) {
    if (entry.value() != "0") names.push_back(entry.key());
  }
  return names;
}

Strings limits_of(const Json& container) { return resources_in(member(container, {"resources", "limits"})); }

// Administrators choose these names. The device plug-ins' own examples are the ones that spread.
bool is_rdma_resource(const std::string& name) {
  const auto is_in_name = [&](const char* word) { return contains(lower(name), word); };
  return any(std::array{"rdma", "roce", "mlnx", "infiniband", "/hca", "/efa", "/hostdev"}, is_in_name);
}

bool is_accelerator_resource(const std::string& name) {
  return contains(name, "/gpu") || contains(name, "/mig-") || contains(name, "/Ascend");
}

std::vector<Json> containers_of(const Json& pod) {
  std::vector<Json> containers;
  for (const char* kind : {"containers", "initContainers"}) {
    for (const Json& container : member(pod, {"spec", kind})) containers.push_back(container);
  }
  return containers;
}

bool is_mesh_proxy(const Json& container) { return has(kMeshProxies, text_at(container, {"name"})); }

const Json* choose_container(const Json& pod, const std::vector<Json>& containers,
                             const std::string& wanted) {
  const auto called = [&](const std::string& name) {
    return first(containers, [&](const Json& each) { return text_at(each, {"name"}) == name; });
  };
  if (!wanted.empty()) return called(wanted);
  const std::string usual =
      text_at(pod, {"metadata", "annotations", "kubectl.kubernetes.io/default-container"});
  if (const Json* container = called(usual)) return container;
  const auto has_devices = [](const Json& each) { return any(limits_of(each), is_accelerator_resource); };
  if (const Json* container = first(containers, has_devices)) return container;
  return first(containers, [](const Json& each) { return !is_mesh_proxy(each); });
}

std::string why_waiting(const Json& pod, const std::string& container) {
  for (const char* kind : {"containerStatuses", "initContainerStatuses"}) {
    for (const Json& status : member(pod, {"status", kind})) {
      if (text_at(status, {"name"}) != container) continue;
      if (member(status, {"state"}).contains("running")) return "";
      std::string reason = text_at(status, {"state", "waiting", "reason"}) +
                           text_at(status, {"state", "terminated", "reason"});
      if (!reason.empty()) return reason;
    }
  }
  return "Pending";
}

Result<Pod> read_pod(const Json& pod, const std::string& wanted) {
  const std::vector<Json> containers = containers_of(pod);
  const Json* container = choose_container(pod, containers, wanted);
  if (container == nullptr) {
    const Strings names = mapped(containers, [](const Json& each) { return text_at(each, {"name"}); });
    return Error{fmt::format("it has no container \"{}\", only {}", wanted, listed(names))};
  }
  const std::string name = text_at(*container, {"name"});
  const Json* proxy = first(containers, is_mesh_proxy);
  return Pod{.machine = text_at(pod, {"spec", "nodeName"}),
             .container = name,
             .waiting = why_waiting(pod, name),
             .host_network = member(pod, {"spec", "hostNetwork"}) == true,
             .sidecar = proxy != nullptr ? text_at(*proxy, {"name"}) : "",
             .requests_rdma = any(limits_of(*container), is_rdma_resource)};
}

bool has_finished(const Json& pod) {
  const std::string phase = text_at(pod, {"status", "phase"});
  return phase == "Succeeded" || phase == "Failed" ||
         !text_at(pod, {"metadata", "deletionTimestamp"}).empty();
}

}  // namespace

Result<PodListing> parse_pods(std::string_view json, const std::string& container) {
  const auto items = parse_items(json);
  if (!items) return items.error();
  PodListing listing;
  for (const Json& item : *items) {
    const std::string name = text_at(item, {"metadata", "name"});
    auto hosts = parse_host_arguments({"pod/" + name});
    if (!hosts || hosts->size() != 1)
      return Error{fmt::format("kubectl lists \"{}\", which is no pod's name", name)};
    if (has_finished(item)) {
      listing.finished.push_back(name);
      continue;
    }
    const auto pod = read_pod(item, container);
    if (!pod) return pod.error().within("pod/" + name);
    hosts->front().pod = *pod;
    append(listing.hosts, *hosts);
  }
  std::sort(listing.hosts.begin(), listing.hosts.end(),
            [](const Host& a, const Host& b) { return strverscmp(a.name.c_str(), b.name.c_str()) < 0; });
  return listing;
}

Status add_rdma_resources(std::string_view json, Hosts& hosts) {
  const auto machines = parse_items(json);
  if (!machines) return machines.error();
  for (const Json& machine : *machines) {
    const std::string name = text_at(machine, {"metadata", "name"});
    const Strings offered =
        filtered(resources_in(member(machine, {"status", "allocatable"})), is_rdma_resource);
    for (Host& host : hosts) {
      if (host.pod && host.pod->machine == name) host.pod->rdma_resources = offered;
    }
  }
  return Done{};
}

}  // namespace allclear
