#pragma once

#include <deque>

#include "explain/knowledge.h"
#include "explain/sightings.h"

namespace allclear::explain {

// Puts Python's tracebacks together from their lines, however long, chained or interleaved they are. Lines
// belong together if they have the same prefix, apart from its timestamp. Its memory is bounded.
class TracebackParser {
 public:
  // Whether it needs the next line, even if that has none of Knowledge::kTracebackLiterals.
  [[nodiscard]] bool is_open() const { return !open_.empty() || !heads_.empty(); }
  // `before` is the text that leads up to the line.
  void add(std::string_view line, std::string_view before, const Sighting& place);
  void end_source();
  // In order. Of many with the same exception, these are the first and the last.
  std::vector<Traceback> finish(const std::vector<Source>& sources, const Knowledge& knowledge);

 private:
  // A "Traceback" line that no frame has claimed yet.
  struct Head {
    Traceback traceback;
    std::string prefix;
    uint64_t seen_at = 0;
  };
  struct Open {
    Traceback traceback;
    std::optional<Sighting> frame;
    bool raised = false;    // Its exception has come.
    bool goes_on = false;   // With another exception of the same chain.
    bool outermost = true;  // The next frame is.
    uint64_t seen_at = 0;
  };
  struct Alike {
    std::vector<Traceback> first;
    std::deque<Traceback> last;
  };

  void add_head(std::string_view prefix, std::string_view line, std::string_view previous,
                const Sighting& place);
  bool add_frame(std::string_view text, std::string_view line, const Sighting& place);
  void add_other(std::string_view text, std::string_view line, const Sighting& place);
  void add_raise(Open& open, std::string_view text, std::string_view line, const Sighting& place);
  Open& reopen(std::string_view prefix, std::string_view line, const Sighting& place);
  std::optional<Traceback> claim_head(std::string_view prefix);
  void expire();
  void store(Traceback traceback);

  std::deque<Head> heads_;
  std::map<std::string, Open, std::less<>> open_;  // By prefix.
  std::map<std::string, Alike> stored_;            // By exception, without its numbers.
  size_t longest_prefix_ = 0;
  size_t stored_count_ = 0;
  uint64_t lines_ = 0;
};

}  // namespace allclear::explain
