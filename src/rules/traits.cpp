#include "rules/traits.h"

#include "base/lists.h"
#include "base/units.h"
#include "topology/devices.h"

namespace allclear {
namespace {

void add_text(Traits& traits, const std::string& what, const std::string& text) {
  if (!text.empty()) traits[what] = {.text = text};
}

void add_count(Traits& traits, const std::string& what, std::optional<int> count) {
  if (count) traits[what] = {std::to_string(*count), *count};
}

// An idle GPU lowers its PCIe speed, so only its lanes count.
void add_pcie(Traits& traits, const std::string& device, const std::optional<PciDevice>& pci,
              bool with_speed) {
  if (!pci) return;
  add_count(traits, "PCIe lanes of " + device, pci->lanes);
  if (with_speed && pci->gigatransfers)
    traits["PCIe speed of " + device] = {fmt::format("{:g} GT/s", *pci->gigatransfers), pci->gigatransfers};
}

void add_gpu_traits(Traits& traits, const GpuSurvey& gpus) {
  const std::vector<Gpu>& devices = gpus.devices;
  traits["GPUs"] = {devices.empty() ? "none" : fmt::format("{} x {}", devices.size(), devices[0].name),
                    static_cast<double>(devices.size())};
  add_text(traits, "GPU driver", gpus.driver_version);
  add_text(traits, "CUDA version of the driver", gpus.cuda_version);
  if (gpus.peer_memory_module)
    add_text(traits, "nvidia-peermem", *gpus.peer_memory_module ? "loaded" : "not loaded");
  for (const Gpu& gpu : devices) {
    const std::string name = "GPU " + gpu.bus_id;
    add_count(traits, "NVLinks of " + name, gpu.nvlinks);
    // A GeForce in a laptop drops lanes when idle.
    if (gpu.integrated != true && !contains(gpu.name, "Laptop")) add_pcie(traits, name, gpu.pci, false);
    if (const auto watts = gpu.health.power_limit_watts)
      add_text(traits, "power limit of " + name, fmt::format("{} W", *watts));
    // The count starts again when the driver is loaded.
    if (const auto errors = gpu.health.uncorrected_errors)
      traits["uncorrectable ECC errors of " + name] = {std::to_string(*errors),
                                                       -static_cast<double>(*errors)};
  }
}

void add_npu_traits(Traits& traits, const NpuSurvey& npus) {
  add_count(traits, "NPUs", npus.visible);
  add_text(traits, "NPU driver", npus.driver_version);
  add_text(traits, "NPU firmware", npus.firmware_version);
  add_text(traits, "CANN", npus.cann_version);
  for (const Npu& chip : npus.chips) {
    if (chip.link_up)
      traits[fmt::format("link of NPU {}", chip.id)] = {*chip.link_up ? "up" : "down", *chip.link_up ? 1 : 0};
  }
}

// IPv6 addresses are often temporary, so their subnets stand for them.
std::string addresses_in_words(const Interface& port) {
  Strings texts;
  for (const Cidr& address : port.job_addresses())
    add_once(texts, address.ip.is_v6() ? address.subnet().text() : address.text());
  std::sort(texts.begin(), texts.end());
  return texts.empty() ? "none" : join(texts, ", ");
}

void add_port_traits(Traits& traits, const Facts& facts, const std::string& name) {
  const Interface* port = facts.interface(name);
  if (port == nullptr) {
    traits["link of " + name] = {"no such port", 0};
    return;
  }
  const char* dead = port->up ? "no carrier" : "switched off";
  traits["link of " + name] = {port->live() ? "up" : dead, port->live() ? 1 : 0};
  add_text(traits, "MTU of " + name, std::to_string(port->mtu));
  add_text(traits, "addresses of " + name, addresses_in_words(*port));
  if (!port->live()) return;
  // Wi-Fi changes its rate all the time.
  if (const auto speed = port->line_rate_mbps(); speed && port->medium != Medium::wireless)
    traits["negotiated speed of " + name] = {format_bit_rate(*speed * 1e6), *speed};
  if (facts.active_rdma_on(name) == nullptr && port->medium != Medium::wireless)
    add_pcie(traits, name, port->pci, true);
}

std::string rdma_port_name(const RdmaPort& port) {
  return port.port == 1 ? port.device : fmt::format("{} port {}", port.device, port.port);
}

void add_rdma_traits(Traits& traits, const RdmaPort& port) {
  const std::string name = rdma_port_name(port);
  traits["state of " + name] = {port.state, port.active() ? 1 : 0};
  add_text(traits, "firmware of " + port.device, port.firmware);
  if (!port.active()) return;
  if (port.rate_gbps)
    traits["negotiated speed of " + name] = {format_bit_rate(*port.rate_gbps * 1e9), port.rate_gbps};
  add_pcie(traits, port.device, port.pci, true);
}

Trait library_trait(const Library* library) {
  if (library == nullptr) return {"none", 0};
  if (!library->error.empty()) return {"doesn't load", 0};
  return {library->version.empty() ? library->path : library->version, 1};
}

Trait mpi_trait(const std::optional<Mpi>& mpi) {
  if (!mpi) return {"none", 0};
  return mpi->error.empty() ? Trait{mpi->title(), 1} : Trait{"doesn't load", 0};
}

}  // namespace

Strings lasting_ports(const Facts& facts) {
  Strings names;
  for (const Interface* port : candidate_ports(facts)) {
    const Strings below = physical_ports(facts, *port);
    // Such a bridge has a carrier only while a container runs.
    if (port->kind == "bridge" && below == Strings{port->name}) continue;
    add_once(names, port->name);
    for (const std::string& name : below) add_once(names, name);
  }
  return names;
}

Traits hardware_traits(const Facts& facts, const Strings& ports) {
  Traits traits;
  add_gpu_traits(traits, facts.gpus);
  add_npu_traits(traits, facts.npus.value_or(NpuSurvey{}));
  for (const std::string& name : ports) add_port_traits(traits, facts, name);
  for (const RdmaPort& port : facts.rdma) add_rdma_traits(traits, port);
  return traits;
}

Traits lacking_rdma_ports(const Facts& facts, const Facts& other) {
  const Strings own = mapped(facts.rdma, rdma_port_name);
  Traits traits;
  for (const std::string& name : mapped(other.rdma, rdma_port_name)) {
    if (!has(own, name)) traits["state of " + name] = {"no such device", 0};
  }
  return traits;
}

Traits software_traits(const Facts& facts, const Facts& other) {
  Traits traits;
  add_text(traits, "operating system", facts.system.os);
  add_text(traits, "kernel", facts.system.kernel);
  if (const auto limit = facts.system.locked_memory_limit)
    add_text(traits, "locked-memory limit", *limit < 0 ? "unlimited" : format_bytes(*limit));
  traits["MPI"] = mpi_trait(facts.mpi);
  for (const Facts* each : {&facts, &other}) {
    for (const Library& library : each->libraries)
      traits["library " + library.name] = library_trait(facts.library(library.name));
    for (const Setting& setting : each->settings) {
      const Setting* own = facts.setting(setting.name);
      traits["setting " + setting.name] = {.text = own != nullptr ? own->value : "not set"};
    }
  }
  return traits;
}

}  // namespace allclear
