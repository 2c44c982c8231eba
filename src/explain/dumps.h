#pragma once

#include "explain/sightings.h"

namespace allclear::explain {

// Whether a file that starts like this is a Flight Recorder's pickle.
bool is_recorder_pickle(std::string_view start);

// Picks out the sources that hold a Flight Recorder's dump (pickle or JSON) or RAS's JSON, and reads them.
class DumpReader {
 public:
  void add(std::string_view bytes);
  // Whether the source has lines to search too.
  [[nodiscard]] bool is_text() const { return format_ != Format::pickle && format_ != Format::json; }
  // Adds what the last of the sightings' sources says, if it is a dump.
  Status finish(Sightings& sightings, uint64_t order) const;

 private:
  enum class Format { undecided, log, pickle, json, ras };

  Format format_ = Format::undecided;
  std::string bytes_;
};

}  // namespace allclear::explain
