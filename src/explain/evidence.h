#pragma once

#include <set>

#include "explain/story.h"

namespace allclear::explain {

// A cause that the log speaks for.
struct Suspect {
  std::string cause;
  Severity severity = Severity::error;
  Confidence confidence = Confidence::likely;
  Precedence precedence = Precedence::cause;
  std::string says;  // Empty: the cause's meaning.
  Lines lines;
  Lines support;                              // Quoted too, but from bystanders.
  std::optional<std::vector<Origin>> blamed;  // If not those who printed `lines`.
  Strings rivals;
  std::string where;
  Placeholders values;  // Besides those of its first line.
};
using Suspects = std::vector<Suspect>;

// What a story establishes, once each signature's conditions are applied.
class Evidence {
 public:
  Evidence(const Sightings& sightings, const Story& story, bool known_failure);

  [[nodiscard]] const Sightings& sightings() const { return sightings_; }
  [[nodiscard]] const Story& story() const { return story_; }
  // Besides the names of signs: "failure", "success", "progress" and "several-nodes".
  [[nodiscard]] bool shows(const std::string& name) const { return shown_.contains(name); }
  [[nodiscard]] bool holds(const Sign& sign) const;
  // In the log's order.
  [[nodiscard]] Lines lines(std::string_view name) const;
  [[nodiscard]] bool has_all_of(std::string_view name) const;
  [[nodiscard]] bool follows_all_progress(const Sighting& line) const;
  // Lines that sound like an error, that no progress follows, and that aren't known to be harmless.
  [[nodiscard]] Lines last_complaints() const;
  // By the clock across sources where all have one, else in the order of reading.
  [[nodiscard]] bool earlier(const Sighting& a, const Sighting& b) const;
  // With the node of its rank, where other lines tell it.
  [[nodiscard]] Origin completed(Origin origin) const;
  // Those that ranks are seen to run on.
  [[nodiscard]] const Strings& nodes() const { return nodes_; }

 private:
  const Sightings& sightings_;
  const Story& story_;
  std::set<std::string> shown_;
  std::map<int64_t, std::string> node_of_rank_;
  Strings nodes_;
  bool timed_ = true;
};

// The first line with each value of a field.
std::map<std::string, const Sighting*> first_by_value(const Lines& lines, const std::string& field);

}  // namespace allclear::explain
