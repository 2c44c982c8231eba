#include "libraries/engines.h"
#include "libraries/job_settings.h"
#include "rules/blame.h"
#include "rules/rules.h"

namespace allclear {
namespace {

// NCCL reads these with strtoll, so "true" and "yes" mean 0.
constexpr std::array kNumbers = {"NCCL_IB_DISABLE",   "NCCL_P2P_DISABLE", "NCCL_SHM_DISABLE",
                                 "NCCL_IB_GID_INDEX", "NCCL_IB_TIMEOUT",  "NCCL_NVLS_ENABLE",
                                 "NCCL_CUMEM_ENABLE", "NCCL_CROSS_NIC"};
// Long enough that no other variable is one letter away.
constexpr std::array kOftenMistyped = {
    "NCCL_SOCKET_IFNAME", "NCCL_IB_DISABLE",   "NCCL_P2P_DISABLE",
    "NCCL_SHM_DISABLE",   "NCCL_IB_GID_INDEX", "GLOO_SOCKET_IFNAME",
    "HCCL_SOCKET_IFNAME", "UCX_NET_DEVICES",   "OMPI_MCA_btl_tcp_if_include"};

// One letter more, fewer or other, after the library's prefix.
bool is_one_slip_from(std::string_view name, std::string_view known) {
  if (name == known || name.substr(0, 4) != known.substr(0, 4)) return false;
  const auto same = static_cast<size_t>(
      std::mismatch(name.begin(), name.end(), known.begin(), known.end()).first - name.begin());
  const auto rest = [&](std::string_view text, size_t skip) {
    return text.substr(std::min(same + skip, text.size()));
  };
  return rest(name, 1) == rest(known, 0) || rest(name, 0) == rest(known, 1) ||
         rest(name, 1) == rest(known, 1);
}

std::string fault_of(const Setting& setting) {
  if (const char* const* meant =
          first(kOftenMistyped, [&](const char* known) { return is_one_slip_from(setting.name, known); })) {
    return fmt::format("no library reads {}; the name is {}", setting.name, *meant);
  }
  const bool is_number =
      !setting.value.empty() &&
      (std::isdigit(static_cast<unsigned char>(setting.value[0])) != 0 || setting.value[0] == '-');
  if (has(kNumbers, setting.name) && !setting.value.empty() && !is_number)
    return fmt::format("{}={} is read as 0; it needs a number", setting.name, setting.value);
  const bool quoted =
      setting.is_from_file() && setting.name.starts_with("NCCL_") && setting.value.find_first_of("\"'") == 0;
  return quoted ? fmt::format("in {}, the quotes of {}={} are part of the value", setting.origin,
                              setting.name, setting.value)
                : "";
}

// `[^][=]device[:port[:rail[:plane]]],...`, where a field may be empty. Without = the names are prefixes.
bool hca_list_takes(std::string_view list, const RdmaEnd& end) {
  const bool exclude = list.starts_with('^');
  if (exclude) list.remove_prefix(1);
  const bool exact = list.starts_with('=');
  if (list.empty()) return true;
  const auto names_it = [&](const std::string& item) {
    const std::string device = item.substr(0, item.find(':'));
    const std::string_view fields = after(item, ":");
    const std::string_view port = fields.substr(0, fields.find(':'));
    if (device.empty() || (!port.empty() && parse_integer(port) != end.port)) return false;
    return exact ? end.device == device : end.device.starts_with(device);
  };
  return exclude != any(split(list.substr(exact ? 1 : 0), ","), names_it);
}

std::vector<RdmaMember> left_out(const Situation& situation, NodeId node) {
  const std::string list = situation.snapshot.facts(node).value_of("NCCL_IB_HCA");
  return filtered(situation.fabric.rdma.chosen.at(node),
                  [&](const RdmaMember& member) { return !hca_list_takes(list, member.end); });
}

// The variable that keeps NCCL on sockets, or "".
std::string against_rdma(const Situation& situation, NodeId node, const Facts& facts) {
  if (const Setting* setting = setting_against_rdma(facts)) return setting->name;
  return left_out(situation, node).size() == situation.fabric.rdma.chosen.at(node).size() ? "NCCL_IB_HCA"
                                                                                          : "";
}

}  // namespace

void find_bad_settings(const Situation& situation, Diagnosis& diagnosis) {
  const auto blame_settings = [&](Finding finding, const std::function<std::string(const Setting&)>& judge) {
    Strings names;
    Finding* added =
        blame(situation, diagnosis, std::move(finding), [&](NodeId /*node*/, const Facts& facts) {
          const auto faulty =
              filtered(facts.settings, [&](const Setting& setting) { return !judge(setting).empty(); });
          for (const Setting& setting : faulty) add_once(names, setting.name);
          return mapped(faulty, judge);
        });
    if (added != nullptr) added->values["variable"] = listed(names);
  };
  blame_settings(
      {.cause = "pasted-typography",
       .summary = "On {}, a setting holds curly quotes or a long dash, which are part of its value."},
      [](const Setting& setting) {
        const bool pasted = any(std::array{"“", "”", "‘", "’", "–", "—"},
                                [&](const char* mark) { return contains(setting.value, mark); });
        return pasted ? setting.name + "=" + setting.value : "";
      });
  blame_settings({.cause = "setting-invalid", .summary = "On {}, a setting doesn't do what it seems to."},
                 fault_of);
}

void find_settings_against_rdma(const Situation& situation, Diagnosis& diagnosis) {
  if (!situation.fabric.uses_rdma()) return;
  std::string variable;
  Finding* unused =
      blame(situation, diagnosis,
            {.cause = "rdma-unused",
             .summary = "On {}, your settings keep NCCL on TCP, although RDMA is there.",
             .advice = "setting"},
            [&](NodeId node, const Facts& facts) {
              const std::string name = against_rdma(situation, node, facts);
              if (variable.empty()) variable = name;
              return evidence_if(!name.empty(),
                                 name + "=" + facts.value_of(name) +
                                     (name == "NCCL_IB_HCA" ? " names no device of a working rail" : ""));
            });
  if (unused != nullptr) unused->values["variable"] = variable;
  // Where there are many, some are left out on purpose, for storage.
  blame(
      situation, diagnosis,
      {.cause = "rdma-rail-unused", .summary = "On {}, your NCCL_IB_HCA leaves out a rail that works."},
      [&](NodeId node, const Facts& facts) {
        const auto missing = left_out(situation, node);
        const size_t used = situation.fabric.rdma.chosen.at(node).size() - missing.size();
        const bool enough = used >= std::max<size_t>(facts.gpus.devices.size(), 2);
        return evidence_if(
            !missing.empty() && !enough && against_rdma(situation, node, facts).empty(),
            fmt::format("NCCL_IB_HCA={} lacks {}", facts.value_of("NCCL_IB_HCA"),
                        listed(mapped(missing, [](const RdmaMember& member) { return member.end.device; }))));
      });
}

// Open MPI's mpirun gives other nodes only its own variables.
void find_unforwarded_settings(const Situation& situation, Diagnosis& diagnosis) {
  const NodeIds& nodes = situation.fabric.nodes;
  if (nodes.size() < 2 || !mpi_is_uniform(situation.snapshot, nodes)) return;
  const Facts& head = situation.snapshot.facts(nodes[0]);
  const auto exported = filtered(head.settings, [](const Setting& setting) {
    return setting.origin == kFromController && setting.name.starts_with("NCCL_") &&
           setting.name != "NCCL_VERSION";
  });
  const Strings names = mapped(exported, [](const Setting& setting) { return setting.name; });
  if (names.empty() || head.mpi->flavour != MpiFlavour::open_mpi) return;
  add_finding(situation, diagnosis,
              {.cause = "env-not-forwarded",
               .severity = Severity::note,
               .confidence = Confidence::possible,
               .nodes = {nodes.begin() + 1, nodes.end()},
               .summary = "Plain mpirun wouldn't carry your " + listed(names) + " to {}.",
               .values = {{"variable", join(names, " -x ")}}});
}

}  // namespace allclear
