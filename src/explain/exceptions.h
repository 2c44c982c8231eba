#pragma once

#include "explain/knowledge.h"
#include "explain/sightings.h"

namespace allclear::explain {

// What became of an exception, as far as its traceback tells.
enum class Fate {
  ignored,   // Python or the program says so.
  aside,     // It ended a thread or a request, and perhaps nothing more.
  logged,    // Something caught and printed it, and may or may not have gone on.
  uncaught,  // It came up to the program's top level.
  fatal,     // PyTorch's hook printed it, which it does only as the rank ends.
};

// A traceback, sorted by causes/signs/exceptions.toml.
struct Exception {
  const Traceback* traceback = nullptr;
  Fate fate = Fate::logged;
  const Raise* raise = nullptr;     // The one of its chain that tells most.
  const Signature* kind = nullptr;  // Of that one.

  [[nodiscard]] const Sighting& last_line() const { return traceback->chain.back().line; }
  // Whether it only passes on what happened elsewhere: a signal, a peer's failure or another exception.
  [[nodiscard]] bool is_echo() const {
    return kind->name == "interrupt" || kind->name == "wrapper" || kind->name == "communication";
  }
};

std::vector<Exception> sort_exceptions(const Sightings& sightings, const Knowledge& knowledge);

}  // namespace allclear::explain
