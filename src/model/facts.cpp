#include "model/facts.h"

#include "base/files.h"
#include "base/lists.h"

namespace allclear {
namespace {

template <typename T>
const T* named(const std::vector<T>& list, std::string_view name) {
  return first(list, [&](const T& element) { return element.name == name; });
}

}  // namespace

std::optional<Cidr> Interface::ipv4() const {
  const Cidr* found = first(addresses, [](const Cidr& address) { return !address.ip.is_v6(); });
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

std::optional<IpAddress> Interface::ipv6_link_local() const {
  const Cidr* found = first(addresses, [](const Cidr& address) { return address.ip.needs_scope(); });
  return found != nullptr ? std::optional(found->ip) : std::nullopt;
}

std::vector<Cidr> Interface::job_addresses() const {
  return filtered(addresses, [](const Cidr& address) { return !address.ip.needs_scope(); });
}

std::optional<int> Interface::line_rate_mbps() const {
  constexpr std::array paravirtual = {"virtio-pci", "vmxnet3", "gvnic"};
  const bool hardware = pci ? !has(paravirtual, pci->driver) : kind == "bond" || kind == "vlan";
  return hardware ? speed_mbps : std::nullopt;
}

std::string Mpi::title() const {
  const std::string family = flavour == MpiFlavour::open_mpi ? "Open MPI" : "MPICH";
  return fmt::format("{} {}", product.empty() ? family : product, version);
}

int Mpi::major_version() const {
  return static_cast<int>(parse_integer(version.substr(0, version.find('.'))).value_or(0));
}

bool Mpi::is_same_kind(const Mpi& other) const {
  return flavour == other.flavour && major_version() == other.major_version();
}

const Interface* Facts::interface(std::string_view name) const { return named(interfaces, name); }
const Library* Facts::library(std::string_view name) const { return named(libraries, name); }
const Setting* Facts::setting(std::string_view name) const { return named(settings, name); }
const NameLookup* Facts::lookup(std::string_view name) const { return named(names, name); }

const Library* Facts::nccl() const {
  const bool vendor_is_unknown = !gpus.driver_installed;
  const bool takes_rccl = has_amd_gpus() || (vendor_is_unknown && library("nccl") == nullptr);
  return library(takes_rccl ? "rccl" : "nccl");
}

std::string Facts::value_of(std::string_view name) const {
  return setting(name) != nullptr ? setting(name)->value : "";
}

int Facts::accelerators() const {
  return npus && npus->visible > 0 ? npus->visible : static_cast<int>(gpus.devices.size());
}

bool Facts::is_spark() const {
  return any(gpus.devices, [](const Gpu& gpu) { return contains(gpu.name, "GB10"); });
}

std::string Program::library(std::string_view start) const {
  const std::string* found =
      first(libraries, [&](const std::string& each) { return base_name(each).starts_with(start); });
  return found != nullptr ? *found : "";
}

const Interface* Facts::interface_with(const IpAddress& address) const {
  return first(interfaces, [&](const Interface& candidate) {
    return any(candidate.addresses, [&](const Cidr& own) { return own.ip == address; });
  });
}

const Route* Facts::route_to(const IpAddress& address) const {
  const auto rank = [](const Route& route) { return std::pair(route.destination.prefix, -route.metric); };
  const Route* best = nullptr;
  for (const Route& route : routes) {
    if (route.destination.covers(address) && (best == nullptr || rank(route) > rank(*best))) best = &route;
  }
  return best;
}

const RdmaPort* Facts::active_rdma_on(std::string_view interface) const {
  return first(rdma, [&](const RdmaPort& port) { return port.active() && has(port.interfaces, interface); });
}

}  // namespace allclear
