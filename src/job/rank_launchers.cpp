#include "job/rank_launchers.h"

#include <fmt/core.h>

#include <array>
#include <map>

#include "base/files.h"
#include "base/lists.h"

namespace allclear {
namespace {

enum class Launcher { torchrun, accelerate, deepspeed };

struct Invocation {
  Launcher launcher = Launcher::torchrun;
  size_t first_option = 0;                     // In the command.
  size_t end_of_options = 0;                   // Where the user's script stands.
  std::map<std::string, std::string> options;  // By name, with _ for -, and without the dashes in front.

  [[nodiscard]] bool has_option(const std::string& name) const { return options.contains(name); }
  [[nodiscard]] std::string value(const std::string& name) const { return value_in(options, name); }
};

// Commands that run their arguments.
constexpr std::array kWrappers = {"env", "nice",  "time",  "timeout",    "numactl", "taskset", "stdbuf",
                                  "uv",  "conda", "mamba", "micromamba", "poetry",  "pixi",    "nsys"};
// Options without a value, after which the next word is the user's script.
constexpr std::array kSwitches = {"standalone",    "m",         "module", "no_python",     "run_path",
                                  "use_env",       "multi_gpu", "cpu",    "use_deepspeed", "use_fsdp",
                                  "no_local_rank", "debug",     "q",      "quiet"};

Invocation read_invocation(Launcher launcher, const Strings& command, size_t first_option) {
  Invocation call{.launcher = launcher, .first_option = first_option};
  size_t i = first_option;
  for (; i < command.size() && command[i].starts_with('-'); ++i) {
    const std::string& word = command[i];
    const std::string name = join(split(word.substr(0, word.find('=')), "-"), "_");
    std::string value(after(word, "="));
    const bool value_follows = !contains(word, "=") && !has(kSwitches, name) && i + 1 < command.size() &&
                               !command[i + 1].starts_with('-') && !command[i + 1].ends_with(".py");
    if (value_follows) value = command[++i];
    call.options[name] = value;
  }
  call.end_of_options = i;
  return call;
}

std::optional<Invocation> find_invocation(const Strings& command) {
  const std::string program = base_name(command[0]);
  const bool runs_arguments = has(kWrappers, program) || program.starts_with("python");
  for (size_t i = 0; i < (runs_arguments ? command.size() : 1); ++i) {
    const std::string name = base_name(command[i]);
    const auto found = [&](Launcher launcher, size_t first_option) {
      return read_invocation(launcher, command, first_option);
    };
    if (name == "torchrun" || name == "torch.distributed.run" || name == "torch.distributed.launch")
      return found(Launcher::torchrun, i + 1);
    if (name == "accelerate" && i + 1 < command.size() && command[i + 1] == "launch")
      return found(Launcher::accelerate, i + 2);
    if (name == "accelerate-launch" || name == "accelerate.commands.launch")
      return found(Launcher::accelerate, i + 1);
    if (name == "deepspeed" || name == "deepspeed.launcher.runner") return found(Launcher::deepspeed, i + 1);
    if (name.ends_with(".py") || name == "-c") break;
  }
  return std::nullopt;
}

Error refusal(const char* launcher, const std::string& option) {
  return Error{
      fmt::format("with --{}, {} would not make one job of all nodes. Remove that option: allclear tells "
                  "each node its place",
                  option, launcher)};
}

// `count_option` may be there if it names the right number. The others say what only one node can be told.
Status check_options(const Invocation& call, const char* launcher, const std::string& count_option,
                     const Strings& forbidden, size_t nodes) {
  for (const std::string& option : forbidden) {
    if (call.has_option(option)) return refusal(launcher, option);
  }
  for (const char* option : {"master_addr", "rdzv_endpoint", "main_process_ip"}) {
    if (call.value(option).starts_with("localhost") || call.value(option).starts_with("127."))
      return refusal(launcher, fmt::format("{} {}", option, call.value(option)));
  }
  const Strings range = split(call.value(count_option), ":");
  const auto wanted = static_cast<int64_t>(nodes);
  if (!range.empty() && (parse_integer(range.front()) > wanted || parse_integer(range.back()) < wanted))
    return refusal(launcher, count_option + " " + call.value(count_option));
  return Done{};
}

// torchrun takes each option that isn't given from PET_NAME, so these also reach one that a script calls.
std::vector<Variable> torchrun_variables(const LauncherPlace& place) {
  return {{"PET_NNODES", std::to_string(place.nodes.size())},
          {"PET_NODE_RANK", std::to_string(place.own)},
          {"PET_MASTER_ADDR", place.nodes[0].address},
          {"PET_MASTER_PORT", std::to_string(place.master_port)}};
}

Status join_torchrun(const Invocation& call, const LauncherPlace& place, LauncherStart& start) {
  start.variables = torchrun_variables(place);
  // These meet on localhost by default, and announce the host's name.
  if (call.value("rdzv_backend") == "c10d" && !call.has_option("rdzv_endpoint")) {
    const std::string& master = place.nodes[0].address;
    const std::string host = contains(master, ":") ? "[" + master + "]" : master;
    append(start.variables, {{"PET_RDZV_ENDPOINT", fmt::format("{}:{}", host, place.master_port)},
                             {"PET_RDZV_CONF", place.own == 0 ? "is_host=1" : "is_host=0"},
                             {"PET_LOCAL_ADDR", place.nodes[place.own].address}});
  }
  return check_options(call, "torchrun", "nnodes", {"standalone", "node_rank"}, place.nodes.size());
}

void insert_options(const Invocation& call, const Strings& options, Strings& command) {
  command.insert(command.begin() + static_cast<ptrdiff_t>(call.first_option), options.begin(), options.end());
}

// Each of `names` has a value. The user's script may have options of the same names, which stay.
void remove_options(const Invocation& call, const Strings& names, Strings& command) {
  Strings kept(command.begin(), command.begin() + static_cast<ptrdiff_t>(call.first_option));
  for (size_t i = call.first_option; i < command.size(); ++i) {
    const std::string name = command[i].substr(0, command[i].find('='));
    const bool is_removed = i < call.end_of_options && has(names, name);
    const bool value_follows = name == command[i];
    if (!is_removed) kept.push_back(command[i]);
    if (is_removed && value_follows) ++i;
  }
  command = std::move(kept);
}

// It reads no variables, and its --num_processes counts those of all nodes.
Status join_accelerate(const Invocation& call, const LauncherPlace& place, LauncherStart& start) {
  const auto nodes = static_cast<int64_t>(place.nodes.size());
  const auto devices =
      mapped(place.nodes, [](const LauncherNode& node) { return std::max(node.devices, 1); });
  const int64_t all_devices = nodes * *std::min_element(devices.begin(), devices.end());
  const int64_t processes = parse_integer(call.value("num_processes")).value_or(all_devices);
  if (processes % nodes != 0)
    return Error{
        fmt::format("accelerate's --num_processes counts those of all nodes, and {} can't be shared among {}",
                    processes, nodes)};
  insert_options(call,
                 {"--num_machines", std::to_string(nodes), "--machine_rank", std::to_string(place.own),
                  "--main_process_ip", place.nodes[0].address, "--main_process_port",
                  std::to_string(place.master_port), "--deepspeed_multinode_launcher", "standard",
                  "--same_network", "--num_processes", std::to_string(processes)},
                 start.command);
  return check_options(call, "accelerate", "num_machines", {"machine_rank"}, place.nodes.size());
}

// With a hostfile, it overwrites CUDA_VISIBLE_DEVICES by the numbers of the slots that it includes.
Result<Strings> deepspeed_slots(const Invocation& call, const LauncherNode& node) {
  Strings slots = split(node.visible_devices, ", ");
  if (!all(slots, [](const std::string& slot) { return parse_integer(slot).has_value(); }))
    return Error{"on several nodes, deepspeed needs plain numbers in CUDA_VISIBLE_DEVICES"};
  const std::string asked = call.value("num_gpus") + call.value("num_accelerators");
  const auto count =
      static_cast<size_t>(std::clamp<int64_t>(parse_integer(asked).value_or(node.devices), 1, 1024));
  if (!slots.empty())
    return Strings(slots.begin(), slots.begin() + static_cast<ptrdiff_t>(std::min(count, slots.size())));
  while (slots.size() < count) slots.push_back(std::to_string(slots.size()));
  return slots;
}

// It learns of other nodes only from a hostfile. With --no_ssh, the names in that are never used.
Status join_deepspeed(const Invocation& call, const LauncherPlace& place, LauncherStart& start) {
  constexpr const char* with_file_on_9 =
      R"(file=$(mktemp) && printf %s "$0" >"$file" && exec 9<"$file" && rm "$file" && exec "$@")";
  std::string hostfile;
  Strings included;
  for (const LauncherNode& node : place.nodes) {
    const auto slots = deepspeed_slots(call, node);
    if (!slots) return slots.error();
    int64_t highest = 0;
    for (const std::string& slot : *slots) highest = std::max(highest, parse_integer(slot).value_or(0));
    const std::string name = fmt::format("node{}", included.size());
    hostfile += fmt::format("{} slots={}\n", name, highest + 1);
    included.push_back(name + ":" + join(*slots, ","));
  }
  // The counts have become the slots, and it refuses them beside --include.
  remove_options(call, {"--num_gpus", "--num_accelerators", "--num_nodes"}, start.command);
  insert_options(call,
                 {"--hostfile", "/dev/fd/9", "--no_ssh", "--include", join(included, "@"), "--node_rank",
                  std::to_string(place.own), "--master_addr", place.nodes[0].address, "--master_port",
                  std::to_string(place.master_port)},
                 start.command);
  start.command.insert(start.command.begin(), {"/bin/sh", "-c", with_file_on_9, hostfile});
  return check_options(call, "deepspeed", "num_nodes",
                       {"hostfile", "H", "include", "i", "exclude", "e", "node_rank"}, place.nodes.size());
}

bool keeps_torchrun_to_one_node(const std::string& text) {
  const Strings all_words = split(text, " \t\n=\\");
  const Strings one_node = {"--nnodes", "1"};
  return has(all_words, "--standalone") ||
         std::search(all_words.begin(), all_words.end(), one_node.begin(), one_node.end()) != all_words.end();
}

}  // namespace

bool is_rank_launcher(const Strings& command) { return find_invocation(command).has_value(); }

bool launcher_counts_devices(const Strings& command) {
  const auto call = find_invocation(command);
  return call && call->launcher != Launcher::torchrun;
}

Result<LauncherStart> join_launchers(const Strings& command, std::string_view scripts,
                                     const LauncherPlace& place) {
  LauncherStart start{.command = command};
  if (place.nodes.size() < 2) return start;
  const auto call = find_invocation(command);
  if (!call) {
    // A torchrun that is told of both one node and several would wait for ever.
    if (!keeps_torchrun_to_one_node(join(command, " ").append(" ").append(scripts)))
      start.variables = torchrun_variables(place);
    return start;
  }
  const auto join_copies = call->launcher == Launcher::torchrun     ? join_torchrun
                           : call->launcher == Launcher::accelerate ? join_accelerate
                                                                    : join_deepspeed;
  const Status joined = join_copies(*call, place, start);
  if (!joined) return joined.error();
  return start;
}

std::string hidden_launcher_notice(const Strings& command, std::string_view scripts) {
  if (is_rank_launcher(command)) return "";
  const std::string text = join(command, " ").append("\n").append(scripts);
  if (contains(text, "torch") && keeps_torchrun_to_one_node(text))
    return "your command keeps torchrun to one node (--standalone or --nnodes 1), so each node runs a job of "
           "its own";
  const bool knows_its_place = contains(text, "machine_rank") || contains(text, "node_rank");
  const bool calls_deepspeed = any(lines(text), [](const std::string& line) {
    return trim(line).starts_with("deepspeed ") || contains(line, "-c deepspeed ");
  });
  if (knows_its_place || (!contains(text, "accelerate launch") && !calls_deepspeed)) return "";
  return "your script calls accelerate or deepspeed without telling it of the other nodes, so each node may "
         "run a job of its own; put the launcher itself after --, and allclear tells it";
}

}  // namespace allclear
