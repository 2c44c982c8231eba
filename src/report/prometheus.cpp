#include "report/prometheus.h"

#include "libraries/ceiling.h"
#include "model/dates.h"
#include "rules/passive.h"
#include "rules/traits.h"

namespace allclear {
namespace {

using Labels = std::vector<std::pair<const char*, std::string>>;

// A series that is set twice keeps its greater value, as Prometheus refuses a file that repeats one.
class Gauge {
 public:
  Gauge(const char* name, const char* help) : name_(name), help_(help) {}

  Gauge& set(const Labels& labels, double value) {
    const Strings pairs = mapped(labels, [](const auto& label) {
      const std::string text = replaced(replaced(printable(label.second), "\\", "\\\\"), "\"", "\\\"");
      return fmt::format("{}=\"{}\"", label.first, text);
    });
    double& kept = series_.emplace(pairs.empty() ? "" : "{" + join(pairs, ",") + "}", value).first->second;
    kept = std::max(kept, value);
    return *this;
  }

  Gauge& set_flag(const Labels& labels, bool value) { return set(labels, value ? 1 : 0); }

  [[nodiscard]] std::string text() const {
    if (series_.empty()) return "";
    std::string text = fmt::format("# HELP allclear_{0} {1}\n# TYPE allclear_{0} gauge\n", name_, help_);
    for (const auto& [labels, value] : series_)
      text += fmt::format("allclear_{}{} {:.12g}\n", name_, labels, value);
    return text;
  }

 private:
  const char* name_;
  const char* help_;
  std::map<std::string, double> series_;
};

std::string gauges_of_the_check(const Assessment& assessment) {
  const Snapshot& snapshot = assessment.situation.snapshot;
  Gauge verdict("verdict", "1 for the verdict of the last check, and 0 for the others.");
  for (const char* name : {"clear", "usable", "degraded", "broken", "unknown"})
    verdict.set_flag({{"verdict", name}}, verdict_name(snapshot, assessment.verdict) == name);
  Gauge date("check_timestamp_seconds", "When the last check began.");
  if (const auto seconds = parse_date(snapshot.date)) date.set({}, static_cast<double>(*seconds));
  Gauge duration("check_duration_seconds", "How long the last check took.");
  duration.set({}, snapshot.seconds);
  Gauge passive("check_passive", "1 if the last check sent nothing.");
  passive.set_flag({}, snapshot.request.passive);
  return verdict.text() + date.text() + duration.text() + passive.text();
}

std::string gauges_of_findings(const Assessment& assessment) {
  const std::vector<Finding>& findings = assessment.diagnosis.findings;
  Gauge counts("findings", "The number of findings of that severity.");
  for (const Severity severity : {Severity::error, Severity::warning, Severity::note}) {
    const auto those = filtered(findings, [&](const Finding& each) { return each.severity == severity; });
    counts.set({{"severity", name_of(severity)}}, static_cast<double>(those.size()));
  }
  Gauge each("finding", "1 for each cause that was found, on each node that it names.");
  for (const Finding& finding : findings) {
    Strings nodes = assessment.situation.snapshot.names(finding.nodes);
    if (nodes.empty()) nodes = {""};
    for (const std::string& node : nodes)
      each.set({{"cause", finding.cause}, {"severity", name_of(finding.severity)}, {"node", node}}, 1);
  }
  return counts.text() + each.text();
}

std::string gauges_of_nodes(const Assessment& assessment) {
  const Snapshot& snapshot = assessment.situation.snapshot;
  const NodeIds culprits = faulty_nodes(assessment.situation, assessment.diagnosis);
  Gauge reached("node_reached", "1 if the node answered.");
  Gauge faulty("node_faulty", "1 if --exclude-list would name the node.");
  Gauge accelerators("node_accelerators", "The GPUs or NPUs that a job would see.");
  for (NodeId node = 0; node < snapshot.nodes.size(); ++node) {
    const Labels labels = {{"node", snapshot.name(node)}};
    reached.set_flag(labels, snapshot.is_live(node));
    faulty.set_flag(labels, has(culprits, node));
    if (snapshot.is_live(node)) accelerators.set(labels, snapshot.facts(node).accelerators());
  }
  return reached.text() + faulty.text() + accelerators.text();
}

std::string gauges_of_ports(const Snapshot& snapshot) {
  Gauge up("port_up", "1 if the interface has a carrier, or the RDMA port is active.");
  Gauge speed("port_speed_bytes_per_second", "What the port has negotiated.");
  for (const NodeId node : snapshot.live_nodes()) {
    const Facts& facts = snapshot.facts(node);
    const Strings live = lasting_ports(facts);
    for (const Interface& port : facts.interfaces) {
      if (!port.pci && !has(live, port.name)) continue;
      const Labels labels = {{"node", snapshot.name(node)}, {"port", port.name}};
      up.set_flag(labels, port.live());
      if (const auto mbps = port.line_rate_mbps(); mbps && port.live()) speed.set(labels, *mbps * 1e6 / 8);
    }
    for (const RdmaPort& port : facts.rdma) {
      const Labels labels = {{"node", snapshot.name(node)},
                             {"port", fmt::format("{}:{}", port.device, port.port)}};
      up.set_flag(labels, port.active());
      if (port.rate_gbps && port.active()) speed.set(labels, *port.rate_gbps * 1e9 / 8);
    }
  }
  return up.text() + speed.text();
}

std::string gauges_of_speeds(const Situation& situation) {
  const Snapshot& snapshot = situation.snapshot;
  Gauge links("link_bytes_per_second", "What the port sent in its fastest timed trial.");
  for (const LinkTrial& link : snapshot.links) {
    if (!link.passed() || link.stream_seconds <= 0 || link.packet_bytes != 0) continue;
    const Port& port = link.from.port;
    links.set({{"node", snapshot.name(port.node)}, {"port", port.interface}, {"transport", "tcp"}},
              link.bits_per_second() / 8);
  }
  for (const RdmaTrial& trial : snapshot.rdma_links) {
    if (!trial.passed() || trial.stream_seconds <= 0) continue;
    const std::string port = fmt::format("{}:{}", trial.from.device, trial.from.port);
    links.set({{"node", snapshot.name(trial.from.node)}, {"port", port}, {"transport", "rdma"}},
              trial.bits_per_second() / 8);
  }
  Gauge bandwidth("bus_bandwidth_bytes_per_second", "The bus bandwidth of a verified collective.");
  Gauge ceiling("ceiling_bytes_per_second", "The bus bandwidth that the hardware allows it.");
  for (const Measurement& measured : situation.measurements) {
    if (measured.ranks < 2) continue;
    const Labels labels = {{"engine", name_of(measured.engine)},
                           {"collective", name_of(measured.collective)}};
    bandwidth.set(labels, measured.bus_bandwidth() * 1e9);
    if (const auto most = find_ceiling(snapshot, situation.fabric, measured).gigabytes)
      ceiling.set(labels, *most * 1e9);
  }
  return links.text() + bandwidth.text() + ceiling.text();
}

std::string gauges_of_changes(const History& history) {
  Gauge changes("changes", "The number of changes since the baseline.");
  for (const bool worse : {true, false}) {
    const auto those =
        filtered(history.changes, [&](const Change& each) { return each.is_worse() == worse; });
    changes.set({{"worse", worse ? "true" : "false"}}, static_cast<double>(those.size()));
  }
  return changes.text();
}

}  // namespace

std::string prometheus_report(const Assessment& assessment, const History* history) {
  return gauges_of_the_check(assessment) + gauges_of_findings(assessment) + gauges_of_nodes(assessment) +
         gauges_of_ports(assessment.situation.snapshot) + gauges_of_speeds(assessment.situation) +
         (history != nullptr ? gauges_of_changes(*history) : "");
}

}  // namespace allclear
