#include "libraries/job_settings.h"

#include "base/lists.h"
#include "libraries/engines.h"
#include "libraries/profiles.h"

namespace allclear {
namespace {

// Why peers couldn't reach a library on this port, or "".
std::string fault_of_port(const Snapshot& snapshot, const Fabric& fabric, NodeId node,
                          const Interface& interface) {
  if (!interface.live()) return interface.up ? "has no carrier" : "is down";
  if (interface.job_addresses().empty()) return "has no address";
  if (fabric.layout == Layout::single) return "";
  const Port port{node, interface.name};
  const bool works = any(fabric.rails, [&](const Rail& rail) {
    const bool sound = rail.state == RailState::working || rail.state == RailState::untested;
    return fabric.spans(rail) && sound && rail.on(node)->port == port;
  });
  const bool planned = any(fabric.common, [&](const Rail& rail) { return rail.on(node)->port == port; });
  if (works || planned) return "";
  // A VPN or a routed port was never tried, and the user may know better.
  const bool untried = fabric.cabling.segment_of(port) == nullptr && interface.medium != Medium::loopback &&
                       interface.kind != "bridge";
  const bool duplicated = any(fabric.nodes, [&](NodeId other) {
    return other != node && snapshot.facts(other).interface_with(interface.job_addresses()[0].ip) != nullptr;
  });
  return untried && !duplicated ? "" : "doesn't reach all nodes";
}

// For NCCL_IB_HCA, NVSHMEM_HCA_LIST and UCX's `device:port`. A name that matches nothing silently means TCP.
bool names_an_active_device(const std::string& value, const Facts& facts) {
  return value.starts_with('^') || any(split(value, "=,"), [&](const std::string& item) {
           const std::string name = item.substr(0, item.find(':'));
           return any(facts.rdma, [&](const RdmaPort& port) {
             return port.active() &&
                    (value.starts_with('=') ? port.device == name : port.device.starts_with(name));
           });
         });
}

class SettingsMerger {
 public:
  SettingsMerger(const Snapshot& snapshot, const Fabric& fabric, const Plan& plan)
      : snapshot_(snapshot), fabric_(fabric), plan_(plan), rdma_(fabric.uses_rdma()) {}

  JobSettings settle() {
    Strings names;
    for (const LibraryProfile& library : all_libraries()) {
      for (const InterfaceChoice& choice : library.choices) {
        settle(choice.names, [&](NodeId node) { return fault_of_choice(choice, node); });
        append(names, choice.names);
      }
    }
    Strings others;
    for (const auto& entry : plan_) {
      for (const PlannedSetting& setting : entry.second.settings) {
        if (!has(names, setting.name)) add_once(others, setting.name);
      }
    }
    for (const std::string& name : others)
      settle({name}, [&](NodeId node) { return fault_of_other(name, node); });
    note_settings_against_rdma();
    return result_;
  }

 private:
  // They may be meant, as for a comparison, so they stay.
  void note_settings_against_rdma() {
    if (!rdma_) return;
    for (const NodeId node : fabric_.nodes) {
      const Setting* setting = setting_against_rdma(snapshot_.facts(node));
      if (setting == nullptr) continue;
      add_once(result_.notices, fmt::format("your {}={} is kept, but NCCL then uses TCP, although RDMA works",
                                            setting->name, setting->value));
    }
  }

  // The first of those variables that the user has given a value on that node, or null.
  [[nodiscard]] const Setting* users_setting(const Strings& names, NodeId node) const {
    for (const std::string& name : names) {
      const Setting* setting = snapshot_.facts(node).setting(name);
      if (setting != nullptr && !setting->value.empty()) return setting;
    }
    return nullptr;
  }

  std::string fault_of_choice(const InterfaceChoice& choice, NodeId node) {
    const Facts& facts = snapshot_.facts(node);
    const Setting* own = users_setting({choice.names[0]}, node);
    const std::string value = own != nullptr ? own->value : "";
    if (choice.reader == Reader::ucx && contains(value, ":") && !names_an_active_device(value, facts))
      return "it names no active RDMA device";
    if (own != nullptr && choice.names.size() > 1 && users_setting({choice.names[1]}, node) != nullptr)
      return "an exclude list is set too";
    Selection selection = select_interfaces(choice.reader, value, facts);
    if (!selection.fatal_names.empty()) {
      const std::string& name = selection.fatal_names[0];
      const Interface* port = facts.interface(name);
      return port == nullptr ? "there is no " + name
                             : name + " " + fault_of_port(snapshot_, fabric_, node, *port);
    }
    const bool only_starts_up = choice.reader == Reader::nccl && (rdma_ || !choice.carries_data);
    if (only_starts_up && !selection.interfaces.empty()) selection.interfaces.resize(1);
    for (const Interface* port : selection.interfaces) {
      const std::string fault = fault_of_port(snapshot_, fabric_, node, *port);
      if (!fault.empty()) return port->name + " " + fault;
    }
    const bool slow = choice.carries_data && !rdma_ && fabric_.serves_all_libraries() &&
                      !selection.interfaces.empty() && all(selection.interfaces, [&](const Interface* port) {
                        return fabric_.cabling.role_of({node, port->name}) == Network::management;
                      });
    if (slow)
      add_once(
          result_.notices,
          fmt::format("your {} is kept, but it sends the job over the management network", choice.names[0]));
    return "";
  }

  [[nodiscard]] std::string fault_of_other(const std::string& name, NodeId node) const {
    const Facts& facts = snapshot_.facts(node);
    const std::string& value = facts.setting(name)->value;
    if (name == "NCCL_IB_HCA" || name == "NVSHMEM_HCA_LIST")
      return names_an_active_device(value, facts) ? "" : "it names no active RDMA device";
    if (name == "NCCL_IB_GID_INDEX" && rdma_) {
      const bool fits = all(fabric_.rdma.chosen.at(node), [&](const RdmaMember& member) {
        return !member.address || parse_integer(value) == member.end.gid_index;
      });
      return fits || value == "-1" ? "" : "that entry is not the RoCE v2 one of its address";
    }
    // It is planned only for such rails.
    if (name == "NCCL_CROSS_NIC") return value == "1" ? "the rails don't reach each other" : "";
    const auto address = IpAddress::parse(value);
    const bool is_foreign = address && facts.interface_with(*address) == nullptr;
    return name == "HCCL_IF_IP" && is_foreign ? "that is not its address" : "";
  }

  // Keeps or replaces variables that stand or fall together. `fault_on` says why the user's value can't work
  // on a node, or "".
  template <typename Judge>
  void settle(const Strings& names, Judge fault_on) {
    const size_t notices = result_.notices.size();
    bool replace = false;
    for (const NodeId node : fabric_.nodes) {
      const Setting* own = users_setting(names, node);
      const std::string fault = own != nullptr ? fault_on(node) : "";
      if (fault.empty()) continue;
      replace = true;
      result_.notices.resize(notices);
      result_.notices.push_back(fmt::format("your {}={} can't work on {}, where {}; using {}", own->name,
                                            own->value, snapshot_.name(node), fault,
                                            planned_text(names, node)));
      break;
    }
    for (const NodeId node : fabric_.nodes) {
      const bool keep = !replace && users_setting(names, node) != nullptr;
      for (const std::string& name : names) {
        const Setting* own = snapshot_.facts(node).setting(name);
        const PlannedSetting* planned = plan_.at(node).find(name);
        // A value that is kept is set again, because Open MPI lays the first node's over it.
        if (keep && own != nullptr && !own->is_from_file())
          result_.changes[node].push_back({name, own->value});
        if (!keep && planned != nullptr) result_.changes[node].push_back({name, planned->value});
        if (replace && planned == nullptr && own != nullptr)
          result_.changes[node].push_back(own->cancellation());
      }
    }
  }

  [[nodiscard]] std::string planned_text(const Strings& names, NodeId node) const {
    for (const std::string& name : names) {
      const PlannedSetting* planned = plan_.at(node).find(name);
      if (planned != nullptr && planned->value && !planned->value->empty())
        return name + "=" + *planned->value;
    }
    return "the library's default";
  }

  const Snapshot& snapshot_;
  const Fabric& fabric_;
  const Plan& plan_;
  bool rdma_;
  JobSettings result_;
};

}  // namespace

const Setting* setting_against_rdma(const Facts& facts) {
  if (facts.value_of("NCCL_IB_DISABLE") == "1") return facts.setting("NCCL_IB_DISABLE");
  return lower(facts.value_of("NCCL_NET")) == "socket" ? facts.setting("NCCL_NET") : nullptr;
}

JobSettings settle_job_settings(const Snapshot& snapshot, const Fabric& fabric, const Plan& plan) {
  return SettingsMerger(snapshot, fabric, plan).settle();
}

}  // namespace allclear
