#pragma once

#include <cstdint>

#include "causes/catalogue.h"
#include "explain/waits.h"

namespace allclear::explain {

// Who printed a line, as far as is known.
struct Origin {
  std::string node;
  std::optional<int64_t> rank;
};

struct Source {
  std::string name;
  Origin origin;       // Of all its lines.
  bool whole = true;   // Else its line numbers mean nothing.
  uint64_t lines = 0;  // Known once it has been read.
};

// A line that a signature fits.
struct Sighting {
  size_t source = 0;
  uint64_t line = 0;
  uint64_t order = 0;  // Rises through all sources.
  int64_t time = 0;    // Milliseconds within a year; 0 if the source has shown none so far.
  Origin origin;
  std::string text;
  std::string sequel;  // What `then` fits.
  Placeholders values;

  [[nodiscard]] std::string value(const std::string& name) const {
    return values.contains(name) ? values.at(name) : "";
  }
  [[nodiscard]] std::optional<int64_t> integer(const std::string& name) const {
    return parse_integer(value(name));
  }
};

using Lines = std::vector<const Sighting*>;

// All that one signature fits.
struct Tally {
  const Signature* signature = nullptr;
  std::vector<Sighting> kept;  // The first ones, later ones that differ from them, and the last ones.
  uint64_t count = 0;          // A lower bound, unless it is complete.
  bool complete = true;        // No line that differs was passed over.
};

// A line of progress or success. Only the last few before each trouble, and before the end, are kept.
struct Milestone {
  const Signature* signature = nullptr;
  Sighting line;
};

// One exception of a Python traceback.
struct Raise {
  Sighting line;
  std::string text;  // "Type: message", without the line's prefix.
  std::optional<Sighting>
      frame;  // The innermost of the user's own code, with values file, line and function.
};

struct Traceback {
  Sighting head;
  std::string context;  // The line before it, its first line, and "in FUNCTION" for each outermost frame.
  std::vector<Raise> chain;  // As printed, and never empty.
};

// What a Flight Recorder's file or RAS's JSON says of the ranks. A state's `witness` indexes `lines`.
struct Dumps {
  std::vector<Group> recorded;
  std::vector<Group> counted;  // By RAS.
  std::vector<Sighting> lines;
  std::vector<Sighting> missing;  // Ranks that do not answer RAS.
};

struct Sightings {
  std::vector<Source> sources;
  std::vector<Tally> tallies;         // Only those with a count.
  std::vector<Milestone> milestones;  // In order, as are the tracebacks.
  std::vector<Traceback> tracebacks;
  Dumps dumps;
  std::vector<NotChecked> unread;
  uint64_t lines = 0;
};

}  // namespace allclear::explain
