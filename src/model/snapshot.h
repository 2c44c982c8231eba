#pragma once

#include "model/host.h"
#include "model/trials.h"

namespace allclear {

// How far a node got: ssh gave no shell; its container gave none; the agent didn't start; the survey failed;
// it went away later.
enum class Stage { login, container, agent, survey, trials };
constexpr auto names_of(Stage) { return std::array{"login", "container", "agent", "survey", "trials"}; }

struct NodeFailure {
  Stage stage = Stage::login;
  std::optional<int> status;  // Of ssh, if it ended.
  bool silent = false;        // Nothing came within the deadline.
  std::string what;
  Strings output;  // The last lines of ssh's stderr.
  ALLCLEAR_FIELDS(stage, status, silent, what, output)
};

// A further name that led to the same node.
struct Alias {
  Host host;
  std::optional<IpAddress> login_address;
  ALLCLEAR_FIELDS(host, login_address)
};

struct Node {
  Host host;
  std::vector<Alias> aliases;
  std::optional<Facts> facts;
  std::optional<NodeFailure> failure;
  ALLCLEAR_FIELDS(host, aliases, facts, failure)
};

// Names of interfaces, which may hold * and ?, or subnets.
struct FabricChoice {
  Strings wanted;
  Strings refused;
  ALLCLEAR_FIELDS(wanted, refused)
};

// What the user asked for, as far as it bears on decisions.
struct CheckRequest {
  std::optional<Engine> engine;
  bool use_busy_gpus = false;
  std::optional<double> timeout_seconds;
  std::string program;
  bool all_pairs = false;
  bool curve = false;           // Time smaller sizes too.
  std::vector<Variable> tuned;  // What `bench --tune` has stored for these nodes.
  Strings tuning_notices;       // Which of those results are used, and which no longer fit.
  FabricChoice fabric;
  bool passive = false;  // Only survey the nodes, and run no trial.
  ALLCLEAR_FIELDS(engine, fabric, use_busy_gpus, timeout_seconds, program, all_pairs, curve, tuned,
                  tuning_notices, passive)
};

// Where allclear itself ran, which may be none of the nodes.
struct Controller {
  std::string host_name;
  std::string user;
  std::string home;
  std::string executable;
  ALLCLEAR_FIELDS(host_name, user, home, executable)
};

inline constexpr int kSnapshotFormat = 1;

struct SnapshotHeader {
  std::optional<int> allclear_snapshot;
  ALLCLEAR_FIELDS(allclear_snapshot)
};

// Everything that a check observed, and nothing that it concluded.
struct Snapshot {
  int allclear_snapshot = kSnapshotFormat;
  std::string allclear_version;
  std::string date;  // When the check began, as model/dates.h writes it. Empty in the first release's files.
  CheckRequest request;
  std::vector<Node> nodes;
  std::vector<ProbeRound> probe_rounds;
  std::vector<LinkTrial> links;
  std::vector<RdmaTrial> rdma_links;
  std::vector<DeviceTrial> device_trials;
  std::vector<CollectiveTrial> collectives;
  bool out_of_time = false;
  double seconds = 0;
  Controller controller;
  ALLCLEAR_FIELDS(allclear_snapshot, allclear_version, date, request, nodes, probe_rounds, links, rdma_links,
                  device_trials, collectives, out_of_time, seconds, controller)

  // The nodes that were surveyed and are still there.
  [[nodiscard]] NodeIds live_nodes() const;
  [[nodiscard]] bool is_live(NodeId node) const { return nodes.at(node).facts && !nodes[node].failure; }
  [[nodiscard]] const std::string& name(NodeId node) const { return nodes.at(node).host.name; }
  // The live nodes' own names, sorted.
  [[nodiscard]] Strings host_names() const;
  [[nodiscard]] Strings names(const NodeIds& ids) const;
  [[nodiscard]] const Facts& facts(NodeId node) const { return nodes.at(node).facts.value(); }
  // Of a port that the node is known to have.
  [[nodiscard]] const Interface& interface(const Port& port) const;
};

// Wherever a text in it holds one: in a setting's value, a library's message or the template of --exec.
void mask_secrets(Snapshot& snapshot);
// Such a command may hold anything, so what is stored or shared only says that there was one.
void forget_exec_templates(Snapshot& snapshot);

// Refuses a file of another format, or one whose trials don't fit its nodes. Secrets in it are masked.
Result<Snapshot> parse_snapshot(std::string_view text);
Result<Snapshot> load_snapshot(const std::string& path);
Status save_snapshot(Snapshot snapshot, const std::string& path);

}  // namespace allclear
