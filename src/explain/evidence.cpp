#include "explain/evidence.h"

#include "base/lists.h"

namespace allclear::explain {

Evidence::Evidence(const Sightings& sightings, const Story& story, bool known_failure)
    : sightings_(sightings), story_(story) {
  std::set<std::string> nodes;
  for (const Tally& tally : sightings.tallies) {
    const Signature& signature = *tally.signature;
    for (const Sighting& seen : tally.kept) {
      const auto& [node, rank] = seen.origin;
      if (signature.kind == SignKind::signature && seen.time == 0) timed_ = false;
      if (node.empty() || node == "localhost") continue;
      if (rank) node_of_rank_.emplace(*rank, node);
      if (signature.name == "place" || signature.name == "interface") nodes.insert(node);
    }
  }
  nodes_.assign(nodes.begin(), nodes.end());
  if (nodes_.size() > 1) shown_.insert("several-nodes");
  if (known_failure) shown_.insert("failure");
  for (const Exception* exception : story.exceptions) {
    if (exception->kind->name != "interrupt") shown_.insert("failure");
    if (exception->raise->line.time == 0 && !exception->is_echo()) timed_ = false;
  }
  for (const Run* run : story.runs) {
    for (const Milestone* milestone : run->milestones)
      shown_.insert({milestone->signature->name, name_of(milestone->signature->kind)});
  }
  // A sign's conditions name signs that have none.
  for (const bool conditional : {false, true}) {
    for (const Sign& sign : story.signs) {
      const Signature& signature = *sign.signature;
      if (conditional == (signature.with.empty() && signature.without.empty()) || !holds(sign)) continue;
      if (signature.kind == SignKind::symptom || signature.precedence == Precedence::ending)
        shown_.insert("failure");
      if (signature.kind != SignKind::signature) shown_.insert(signature.name);
    }
  }
}

bool Evidence::holds(const Sign& sign) const {
  const Signature& signature = *sign.signature;
  const auto is_shown = [&](const std::string& name) { return shows(name); };
  return sign.count >= signature.least && !sign.outlived && all(signature.with, is_shown) &&
         !any(signature.without, is_shown);
}

Lines Evidence::lines(std::string_view name) const {
  Lines found;
  for (const Sign& sign : story_.signs) {
    if (sign.signature->name == name && holds(sign)) append(found, sign.lines);
  }
  std::ranges::stable_sort(found, {}, &Sighting::order);
  return found;
}

bool Evidence::follows_all_progress(const Sighting& line) const {
  const auto& milestones = story_.runs[line.source]->milestones;
  const auto last = std::find_if(milestones.rbegin(), milestones.rend(), [](const Milestone* each) {
    return each->signature->name != "timing" && each->signature->name != "claimed";
  });
  return last == milestones.rend() || line.order > (*last)->line.order;
}

Lines Evidence::last_complaints() const {
  std::set<uint64_t> harmless;
  for (const Sign& sign : story_.signs) {
    if (sign.signature->kind != SignKind::noise && !(sign.outlived && sign.signature->transient)) continue;
    for (const Sighting* line : sign.lines) harmless.insert(line->order);
  }
  return filtered(lines("complaint"), [&](const Sighting* line) {
    return follows_all_progress(*line) && !harmless.contains(line->order);
  });
}

bool Evidence::has_all_of(std::string_view name) const {
  return all(sightings_.tallies,
             [&](const Tally& tally) { return tally.complete || tally.signature->name != name; });
}

bool Evidence::earlier(const Sighting& a, const Sighting& b) const {
  const auto key = [&](const Sighting& seen) {
    return std::pair(timed_ && sightings_.sources.size() > 1 ? seen.time : 0, seen.order);
  };
  return key(a) < key(b);
}

Origin Evidence::completed(Origin origin) const {
  if (origin.node == "localhost") origin.node.clear();
  if (origin.node.empty() && origin.rank && node_of_rank_.contains(*origin.rank))
    origin.node = node_of_rank_.at(*origin.rank);
  return origin;
}

std::map<std::string, const Sighting*> first_by_value(const Lines& lines, const std::string& field) {
  std::map<std::string, const Sighting*> found;
  for (const Sighting* line : lines) {
    if (line->values.contains(field)) found.emplace(line->value(field), line);
  }
  return found;
}

}  // namespace allclear::explain
