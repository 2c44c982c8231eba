#include "job/silences.h"

#include "base/lists.h"

namespace allclear {
namespace {

constexpr double kMissedHeartbeatsSeconds = 3 * kHeartbeatSeconds;
constexpr double kNameAfterSeconds = 7;
// Shorter ones happen on any busy machine.
constexpr double kPauseWorthSayingSeconds = 5;

}  // namespace

Strings SilenceReporter::silent_nodes() const {
  Strings names;
  for (NodeId node = 0; node < cluster_.size(); ++node) {
    const Connection& connection = cluster_.node(node);
    if (connection.silent_seconds() > kMissedHeartbeatsSeconds) names.push_back(connection.host().name);
  }
  return names;
}

Strings SilenceReporter::news() {
  Strings lines;
  const double pause = cluster_.take_pause();
  if (pause > kPauseWorthSayingSeconds && !cluster_.overslept())
    lines.push_back(fmt::format("allclear itself was paused for {:.0f} s; the job has run on", pause));

  NodeIds unnamed;
  Strings back;
  double longest = 0;
  for (NodeId node = 0; node < cluster_.size(); ++node) {
    const double seconds = cluster_.node(node).silent_seconds();
    const bool is_silent = seconds > kMissedHeartbeatsSeconds;
    if (is_silent && !named_.contains(node)) {
      unnamed.push_back(node);
      longest = std::max(longest, seconds);
    }
    if (is_silent || !named_.contains(node)) continue;
    if (cluster_.node(node).is_ready()) back.push_back(cluster_.node(node).host().name);
    named_.erase(node);
  }
  if (!back.empty())
    lines.push_back(fmt::format("{} {} again", listed(back), back.size() == 1 ? "answers" : "answer"));
  if (longest < kNameAfterSeconds) return lines;

  // Nodes that fell silent together share a line.
  for (const NodeId node : unnamed) named_.insert(node);
  const Strings names = mapped(unnamed, [&](NodeId node) { return cluster_.node(node).host().name; });
  lines.push_back(fmt::format(
      "{} {} been silent for {:.0f} s; the job runs on unless that lasts {:g} s (--lost-after)",
      listed(names), names.size() == 1 ? "has" : "have", longest, cluster_.timeouts().silence_seconds));
  return lines;
}

}  // namespace allclear
