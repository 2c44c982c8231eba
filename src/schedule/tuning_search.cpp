#include "schedule/tuning_search.h"

#include <cmath>
#include <set>

#include "base/lists.h"
#include "libraries/planner.h"

namespace allclear {
namespace {

constexpr double kMinStep = 1.03;
constexpr double kMinGain = 1.05;
constexpr size_t kRepeats = 3;

Knob knob(const char* name, const Strings& values, bool adds_capacity) {
  return {mapped(values, [&](const std::string& value) { return Settings{{name, value}}; }), adds_capacity};
}

// The first rail alone, by the names of all nodes' ports on it.
void add_rail_knob(const Fabric& fabric, bool rdma, std::vector<Knob>& knobs) {
  Lists names;
  if (rdma && !fabric.rdma.mesh) {
    for (const auto& [node, members] : fabric.rdma.chosen) {
      if (members.size() > 1) names[node] = {members[0].end.device};
    }
  }
  if (!rdma && fabric.common.size() > 1) {
    for (const Endpoint& member : fabric.common[0].members) names[member.port.node] = {member.port.interface};
  }
  // Where the names differ, one node's first rail could be another's second.
  if (names.size() == fabric.nodes.size() && union_of(names).size() == 1)
    knobs.push_back(knob(rdma ? "NCCL_IB_HCA" : "NCCL_SOCKET_IFNAME", {"=" + union_of(names)[0]}, false));
}

// The geometric mean, so that small sizes count as much as large ones.
double speed_of(const std::vector<double>& seconds) {
  if (seconds.empty()) return 0;
  double logarithms = 0;
  for (const double each : seconds) logarithms -= std::log(std::max(each, 1e-12));
  return std::exp(logarithms / static_cast<double>(seconds.size()));
}

class Search {
 public:
  // For each knob, its choice counted from 1, or 0 for the default.
  using Position = std::vector<size_t>;

  Search(const std::vector<Knob>& knobs, const Evaluation& evaluate,
         const std::function<double()>& seconds_left)
      : knobs_(knobs),
        evaluate_(evaluate),
        seconds_left_(seconds_left),
        budget_(seconds_left()),
        best_(knobs.size(), 0) {}

  Tuning run() {
    best_speed_ = run_with({}).speed;
    tried_.insert(best_);
    Position all_capacity =
        mapped(knobs_, [](const Knob& each) { return size_t{each.adds_capacity ? 1U : 0U}; });
    if (best_speed_ > 0) attempt(all_capacity);
    bool improved = best_speed_ > 0;
    while (improved) {
      improved = false;
      for (size_t which = 0; which < knobs_.size(); ++which) {
        for (size_t choice = 0; choice <= knobs_[which].choices.size(); ++choice) {
          Position next = best_;
          next[which] = choice;
          improved |= attempt(next);
        }
      }
    }
    return confirm();
  }

 private:
  struct Run {
    double speed = 0;  // 0 if it failed.
    std::vector<double> seconds;
  };

  Run run_with(const Settings& settings) {
    ++runs_;
    const std::vector<double> seconds = evaluate_(settings).value_or(std::vector<double>{});
    return {speed_of(seconds), seconds};
  }

  [[nodiscard]] Settings settings_at(const Position& position) const {
    Settings settings;
    for (size_t which = 0; which < knobs_.size(); ++which) {
      if (position[which] > 0) append(settings, knobs_[which].choices[position[which] - 1]);
    }
    return settings;
  }

  // A setting must earn its place, and may go as soon as it isn't missed.
  bool attempt(const Position& position) {
    const double per_run = (budget_ - seconds_left_()) / runs_;
    if (tried_.contains(position) || seconds_left_() < per_run * (2 * kRepeats + 2)) return false;
    const double speed = run_with(settings_at(position)).speed;
    tried_.insert(position);
    const bool simpler = settings_at(position).size() < settings_at(best_).size();
    if (speed < best_speed_ * (simpler ? 1 / kMinStep : kMinStep)) return false;
    best_ = position;
    best_speed_ = std::max(speed, best_speed_);
    return true;
  }

  // The winner of many noisy runs was partly lucky. It is kept only if each fresh run beats each of the
  // default's.
  Tuning confirm() {
    const Settings winner = settings_at(best_);
    if (winner.empty()) return {.runs = runs_};
    std::vector<Run> usual;
    std::vector<Run> tuned;
    for (size_t repeat = 0; repeat < kRepeats; ++repeat) {
      usual.push_back(run_with({}));
      tuned.push_back(run_with(winner));
    }
    const auto is_slower = [](const Run& a, const Run& b) { return a.speed < b.speed; };
    std::sort(usual.begin(), usual.end(), is_slower);
    std::sort(tuned.begin(), tuned.end(), is_slower);
    const Run& usual_median = usual[kRepeats / 2];
    const Run& tuned_median = tuned[kRepeats / 2];
    const bool wins = usual.front().speed > 0 && tuned.front().speed > usual.back().speed &&
                      tuned_median.speed > kMinGain * usual_median.speed;
    if (!wins) return {.runs = runs_};
    return {winner, usual_median.seconds, tuned_median.seconds, runs_};
  }

  const std::vector<Knob>& knobs_;
  const Evaluation& evaluate_;
  const std::function<double()>& seconds_left_;
  double budget_;
  std::set<Position> tried_;
  Position best_;
  double best_speed_ = 0;
  int runs_ = 0;
};

}  // namespace

std::vector<Knob> knobs_for(const Fabric& fabric, const Measurement& measured) {
  const bool tcp = measured.transport == "tcp";
  if (measured.library.starts_with("Open MPI") && tcp)
    return {knob("OMPI_MCA_btl_tcp_links", {"4", "2"}, true),
            knob("OMPI_MCA_btl_tcp_max_send_size", {"1048576"}, true)};
  if (measured.engine == Engine::hccl) return {knob("HCCL_BUFFSIZE", {"1024", "512"}, true)};
  if (measured.engine != Engine::nccl || measured.ranks < 2) return {};
  // AWS's plug-in sets buffers and channels for each type of instance.
  if (measured.transport == "libfabric") return {};
  std::vector<Knob> knobs;
  if (tcp) {
    const auto sockets = [](const char* threads, const char* each) {
      return Settings{{"NCCL_SOCKET_NTHREADS", threads}, {"NCCL_NSOCKS_PERTHREAD", each}};
    };
    knobs.push_back({{sockets("4", "2"), sockets("2", "1"), sockets("8", "1")}, true});
  }
  if (measured.transport == "rdma") knobs.push_back(knob("NCCL_IB_QPS_PER_CONNECTION", {"4", "2"}, true));
  knobs.push_back(knob("NCCL_BUFFSIZE", {"33554432", "16777216", "67108864"}, true));
  knobs.push_back(knob("NCCL_MIN_NCHANNELS", {"16", "8", "4"}, false));
  // Not NCCL_ALGO or NCCL_PROTO: what wins at one collective would take the choice away from all of a job's
  // others.
  if (tcp || measured.transport == "rdma") add_rail_knob(fabric, !tcp, knobs);
  return knobs;
}

Tuning search_settings(const std::vector<Knob>& knobs, const Evaluation& evaluate,
                       const std::function<double()>& seconds_left) {
  return knobs.empty() ? Tuning{} : Search(knobs, evaluate, seconds_left).run();
}

}  // namespace allclear
