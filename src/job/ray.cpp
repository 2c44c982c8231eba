#include "job/ray.h"

#include "base/files.h"

namespace allclear {
namespace {

constexpr double kRayStartSeconds = 180;
constexpr double kRayRemovalSeconds = 5;
constexpr size_t kRayLinesQuoted = 6;

// A command such as /opt/env/bin/vllm must get the Ray of its own environment, which is $0.
constexpr const char* kNearestRay = R"(if [ -x "$0" ]; then exec "$0" "$@"; else exec ray "$@"; fi)";

// vLLM copies these from its driver to all workers, over the values that their nodes have.
bool is_copied_by_vllm(const std::string& name) {
  return name.starts_with("NCCL_") || name.starts_with("UCX_");
}

// The variables of that kind whose value isn't right for all nodes, as removals.
std::vector<Variable> settings_of_one_node(const Snapshot& snapshot, const JobSettings& settings) {
  std::vector<Environment> environments;
  for (const NodeId node : snapshot.live_nodes()) {
    Environment& environment = environments.emplace_back();
    for (const Setting& setting : snapshot.facts(node).settings) {
      if (!setting.is_from_file()) environment[setting.name] = setting.value;
    }
    if (settings.changes.contains(node)) apply_changes(settings.changes.at(node), environment);
  }
  std::vector<Variable> removals;
  for (const auto& entry : environments[0]) {
    const auto has_same = [&](const Environment& other) {
      return value_in(other, entry.first) == entry.second;
    };
    if (is_copied_by_vllm(entry.first) && !all(environments, has_same))
      removals.push_back({entry.first, std::nullopt});
  }
  return removals;
}

// Ray listens on all interfaces, and runs anybody's code. Since 2.52 it can ask for a token.
std::vector<Variable> ray_authentication(const std::string& secret) {
  if (!get_variable("RAY_AUTH_MODE").empty()) return {};
  return {{"RAY_AUTH_MODE", "token"}, {"RAY_AUTH_TOKEN", secret}};
}

}  // namespace

RayLayout lay_out_ray(const Snapshot& snapshot, const Plan& plan, const JobSettings& settings,
                      const JobRequest& request, const std::string& name, const std::string& secret) {
  const NodeIds nodes = snapshot.live_nodes();
  const IpAddress& head = plan.at(nodes[0]).address;
  const int port = snapshot.facts(nodes[0]).program->free_port;
  const std::string address =
      fmt::format(fmt::runtime(head.is_v6() ? "[{}]:{}" : "{}:{}"), head.text(), port);
  const auto place_on = [&](NodeId node, const Strings& command) {
    SpawnRequest spawn = spawn_on_node(snapshot, settings, node, command);
    append(spawn.changes, ray_authentication(secret));
    spawn.changes.push_back({"RAY_ADDRESS", address});
    append(spawn.changes, exports_with_last_word(request));
    return RankPlace{node, spawn};
  };

  // In Ray's usual directory, a later ray.init() would find this cluster's address and wait for it.
  RayLayout layout{.driver = place_on(nodes[0], request.command), .directory = "/tmp/ray-" + name};
  append(layout.driver.spawn.changes, settings_of_one_node(snapshot, settings));
  for (const NodeId node : nodes) {
    const std::string beside = directory_of(snapshot.facts(node).program->path) + "/ray";
    Strings command = {"/bin/sh", "-c",    kNearestRay,
                       beside,    "start", "--node-ip-address=" + plan.at(node).address.text()};
    if (node == nodes[0]) {
      append(command, {"--head", fmt::format("--port={}", port), "--temp-dir=" + layout.directory,
                       "--disable-usage-stats"});
    } else {
      command.push_back("--address=" + address);
    }
    layout.nodes.push_back(place_on(node, command));
  }
  return layout;
}

std::string ray_notice(const Strings& command) {
  const std::string text = join(command, " ");
  const bool chooses_backend = contains(text, "executor-backend") || contains(text, "executor_backend") ||
                               contains(text, "parallel-backend") || contains(text, "--config");
  if (base_name(command[0]) != "vllm" || chooses_backend) return "";
  return "add --distributed-executor-backend ray, or vLLM may keep to the first node";
}

Status RayCluster::start() {
  if (Status head = start_nodes(0, 1); !head) return head;
  return start_nodes(1, layout_.nodes.size());
}

// `ray start` exits once its node is registered with the head, and leaves its daemons running.
Status RayCluster::start_nodes(size_t begin, size_t end) {
  for (size_t i = begin; i < end; ++i) {
    SpawnRequest spawn = layout_.nodes[i].spawn;
    spawn.is_rank = true;  // So the agent outlasts an outage, as for any job.
    starters_.push_back(std::make_unique<RemoteProcess>(cluster_.node(layout_.nodes[i].node), spawn));
    starters_.back()->close_input();
  }
  const auto has_failed = [](const Process& starter) { return starter->ended() && starter->status() != 0; };
  const auto is_up = [](const Process& starter) { return starter->status() == 0; };
  cluster_.wait([&] { return any(starters_, has_failed) || all(starters_, is_up); },
                Deadline::in(kRayStartSeconds));

  const Process* culprit = first(starters_, has_failed);
  if (culprit == nullptr) culprit = first(starters_, std::not_fn(is_up));
  if (culprit == nullptr) return Done{};
  const NodeId node = layout_.nodes[static_cast<size_t>(culprit - starters_.data())].node;
  const std::string& name = cluster_.node(node).host().name;
  RemoteProcess& starter = **culprit;
  is_missing_ = starter.status() == kCouldNotStart;
  if (is_missing_)
    return Error{
        fmt::format("there is no ray on {}; install it beside your program, or put it on PATH", name)};
  Strings said = starter.output().lines();
  said.erase(said.begin(), said.end() - static_cast<ptrdiff_t>(std::min(said.size(), kRayLinesQuoted)));
  const std::string ending =
      starter.status() ? "it " + describe_status(*starter.status()) : starter.describe_end();
  said.push_back(fmt::format("Ray didn't start on {}: {}", name, ending));
  return Error{join(said, "\n")};
}

void RayCluster::stop(bool keep_logs) {
  cluster_.sweep();
  if (keep_logs) return;
  const std::vector<Process> removals = mapped(layout_.nodes, [&](const RankPlace& place) {
    return std::make_unique<RemoteProcess>(cluster_.node(place.node),
                                           SpawnRequest{.arguments = {"rm", "-rf", layout_.directory}});
  });
  cluster_.wait_for_answers(removals, kRayRemovalSeconds);
}

}  // namespace allclear
