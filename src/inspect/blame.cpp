#include "inspect/blame.h"

#include "inspect/phrases.h"

namespace allclear::inspect {

JobFinding blame(const Ranks& culprits, const CodeFrame* location, Finding finding) {
  JobFinding found{.finding = std::move(finding),
                   .ranks = mapped(culprits, [](const Rank* rank) { return rank->number; })};
  std::ranges::sort(found.ranks);
  std::set<NodeId> nodes;
  for (const Rank* rank : culprits) nodes.insert(rank->node->node);
  found.finding.nodes.assign(nodes.begin(), nodes.end());
  if (location != nullptr) found.location = shortened(*location, *culprits.at(0));
  std::erase(found.finding.evidence, "");
  return found;
}

const CodeFrame* location_behind(const Spot& spot, const Rank& rank, FrameRoles& roles) {
  if (!spot.roles.has(FrameRole::loader) || spot.roles.has(FrameRole::loader_worker)) return spot.location();
  const CodeFrame* location = spot.location();
  int most_samples = 0;
  for (const ProcessLook& child : rank.look->children) {
    if (child.threads.empty()) continue;
    for (const Spot& work : spots_of(child, child.threads[0], *rank.look, roles)) {
      // Outside the fetch, a forked worker still has its parent's frames.
      const auto fetch = std::ranges::find_if(work.frames, [&](const CodeFrame* frame) {
        return roles.of(*frame).has(FrameRole::loader_worker);
      });
      const bool is_inside =
          fetch != work.frames.end() && std::find(work.frames.begin(), fetch, work.location()) != fetch;
      if (!is_inside || work.samples <= most_samples) continue;
      most_samples = work.samples;
      location = work.location();
    }
  }
  return location;
}

std::string parting_text(const Rank& odd, const Rank& usual) {
  const Frames& ours = odd.spot().own;
  const Frames& theirs = usual.spot().own;
  const auto [here, there] =
      std::mismatch(ours.rbegin(), ours.rend(), theirs.rbegin(), theirs.rend(), is_same_line);
  if (here == ours.rend() || there == theirs.rend() || (*here)->line == 0) return "";
  if (*here == ours[0] && *there == theirs[0]) return "";
  return fmt::format("The stacks part{}, where rank {} is at line {}.", at_text(*here, odd), usual.number,
                     (*there)->line);
}

}  // namespace allclear::inspect
