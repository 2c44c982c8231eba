#include "rules/passive.h"

#include "base/units.h"
#include "rules/blame.h"
#include "rules/medians.h"
#include "rules/rules.h"

namespace allclear {
namespace {

// A bridge without guests, or Wi-Fi out of range, has no carrier either.
bool should_have_carrier(const Interface& port) {
  const bool is_wired = port.medium == Medium::ethernet || port.medium == Medium::infiniband;
  const bool is_port = port.kind.empty() || port.kind == "bond" || port.kind == "vlan" || port.kind == "veth";
  return is_wired && is_port && port.up && !port.job_addresses().empty();
}

// The ports of the named nodes by subnet. Nothing has shown that they share a wire.
std::map<Cidr, std::vector<Port>> wired_ports_by_subnet(const Situation& situation) {
  std::map<Cidr, std::vector<Port>> subnets;
  for (const NodeId node : situation.fabric.nodes) {
    for (const Interface& port : situation.snapshot.facts(node).interfaces) {
      if (!should_have_carrier(port) || !port.carrier) continue;
      const Cidr address = port.job_addresses()[0];
      if (!address.ip.is_link_local()) subnets[address.subnet()].push_back({node, port.name});
    }
  }
  std::erase_if(subnets, [](const auto& entry) { return nodes_of(entry.second).size() < 2; });
  return subnets;
}

void find_ports_without_carrier(const Situation& situation, Diagnosis& diagnosis) {
  blame(situation, diagnosis,
        {.cause = "link-down", .summary = "On {}, a port that has an address has no carrier."},
        [](NodeId /*node*/, const Facts& facts) {
          Strings evidence;
          for (const Interface& port : facts.interfaces) {
            if (!should_have_carrier(port) || port.carrier) continue;
            evidence.push_back(fmt::format("{} has {}", port.name, port.job_addresses()[0].text()));
          }
          return evidence;
        });
}

void find_odd_ports(const Situation& situation, Diagnosis& diagnosis) {
  const Snapshot& snapshot = situation.snapshot;
  const auto mtu_of = [&](const Port& port) { return snapshot.interface(port).mtu; };
  const auto speed_of = [&](const Port& port) {
    return snapshot.interface(port).line_rate_mbps().value_or(0);
  };
  Finding odd_mtu{.cause = "mtu-mismatch",
                  .confidence = Confidence::likely,
                  .summary = "On {}, a port has another MTU than its subnet's other ports."};
  Finding slow{.cause = "link-slow",
               .confidence = Confidence::possible,
               .summary = "On {}, a port has negotiated a lower speed than its subnet's other ports."};
  for (const auto& [subnet, ports] : wired_ports_by_subnet(situation)) {
    const int mtu = upper_median(mapped(ports, mtu_of));
    const int speed = upper_median(mapped(ports, speed_of));
    for (const Port& port : ports) {
      if (mtu_of(port) != mtu) {
        odd_mtu.nodes.push_back(port.node);
        odd_mtu.evidence.push_back(fmt::format("{} has {}, and others in {} have {}", situation.name(port),
                                               mtu_of(port), subnet.text(), mtu));
      }
      if (speed_of(port) > 0 && speed_of(port) < speed) {
        slow.nodes.push_back(port.node);
        slow.values.emplace("port", shell_quote(port.interface));
        slow.evidence.push_back(fmt::format("{} has {}, and others in {} have {}", situation.name(port),
                                            format_bit_rate(speed_of(port) * 1e6), subnet.text(),
                                            format_bit_rate(speed * 1e6)));
      }
    }
  }
  odd_mtu.fix = {"When no job runs, let a full check find the MTU that works: allclear fix " +
                 situation.host_arguments(situation.fabric.nodes)};
  add_finding(situation, diagnosis, odd_mtu);
  add_finding(situation, diagnosis, slow);
}

// Jobs are expected beside a passive check.
bool is_sign_of_a_job(const Finding& finding) {
  if (finding.cause == "gpu-busy") return finding.advice == "share" || finding.severity == Severity::note;
  return finding.cause == "gpu-out-of-memory";
}

void judge_facts(const Situation& situation, Diagnosis& diagnosis) {
  for (const auto rule :
       {find_unreached_nodes, find_ports_without_carrier, find_odd_ports, find_rdma_device_faults,
        find_narrow_pcie, find_leftovers, find_absent_gpus, find_gpu_faults, find_missing_nvlinks,
        find_split_nvlink_domains, find_npu_faults, find_small_shm, find_full_disks}) {
    rule(situation, diagnosis);
  }
  of_software<find_differences>(situation, diagnosis);
  if (situation.snapshot.out_of_time) {
    diagnosis.findings.push_back({.cause = "unexplained",
                                  .severity = Severity::error,
                                  .summary = "--timeout ran out before all nodes had answered.",
                                  .advice = "timeout"});
  }
  std::erase_if(diagnosis.findings, is_sign_of_a_job);
  sort_by_severity(diagnosis);
  diagnosis.not_checked.clear();
  list_what_was_not_checked(situation, diagnosis);
}

}  // namespace

Assessment assess_check(const Snapshot& snapshot) {
  return snapshot.request.passive ? Assessment(snapshot, judge_facts) : Assessment(snapshot);
}

std::string verdict_name(const Snapshot& snapshot, Verdict verdict) {
  return snapshot.request.passive && verdict <= Verdict::usable ? "unknown" : name_of(verdict);
}

}  // namespace allclear
