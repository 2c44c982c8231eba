#pragma once

#include "explain/runs.h"

namespace allclear::explain {

// The lines of one signature that bear on how a run ended.
struct Sign {
  const Signature* signature = nullptr;
  Lines lines;
  uint64_t count = 0;
  bool complete = true;
  bool outlived = false;  // The job went on after all of them, so they are only worth a remark.
};

// What is left of the sightings without other runs, what the job outlived, and what followed its kill.
struct Story {
  std::vector<const Run*> runs;  // One for each source.
  std::vector<Sign> signs;
  std::vector<const Exception*> exceptions;
  std::vector<const Exception*> handled;
};

// How much progress after a line shows that the job outlived it.
enum class Proof {
  any_progress,
  lasting_progress,  // More than other ranks and buffers may print after a crash.
};

Story tell_story(const Sightings& sightings, const std::vector<Exception>& exceptions,
                 const std::vector<const Run*>& runs, Proof proof);

}  // namespace allclear::explain
