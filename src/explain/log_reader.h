#pragma once

#include <deque>
#include <unordered_set>

#include "explain/decoder.h"
#include "explain/dumps.h"
#include "explain/knowledge.h"
#include "explain/misses.h"
#include "explain/sightings.h"
#include "explain/tracebacks.h"

namespace allclear::explain {

// Reads logs of any size, one after another, in one pass and in bounded memory.
//
// A signature's first lines are examined as they come. After that it rests: its literals are only noted, and
// the last lines among them are examined when it matters. That is what keeps long logs fast.
class LogReader {
 public:
  explicit LogReader(const Knowledge& knowledge);
  LogReader(const LogReader&) = delete;

  void begin(Source source);
  void add(std::string_view bytes);
  Sightings finish();

 private:
  // A line that fits, before anything is taken from it.
  struct RawLine {
    Sighting place;
    std::string text;
    std::string sequel;
  };
  struct Watch {
    Tally tally;
    size_t most_examined = 0;
    std::unordered_set<size_t> seen;  // Hashes of what the kept lines say.
    size_t wrong_sequels = 0;
    bool resting = false;
    bool wants_last = false;     // While it rests.
    std::vector<size_t> passed;  // Places of its literals in the window, while it rests.
    std::deque<RawLine> last;    // Of those that weren't kept.
  };

  void end_source();
  void scan(bool last);
  void scan_every_line(size_t to);
  void scan_tracebacks(size_t to);
  void examine(size_t matcher, std::string_view line);
  bool fits(size_t matcher, std::string_view line);
  bool keep(size_t matcher, const RawLine& line, bool even_a_repeat);
  void remember(size_t matcher, RawLine line);
  void catch_up_on_trouble();
  void catch_up_on_progress(size_t most);
  void close_stretch();
  void close_milestones();
  RawLine copy_of(size_t matcher, std::string_view line);
  Sighting place_of(std::string_view line);
  [[nodiscard]] size_t offset_of(std::string_view line) const;
  uint64_t line_number_at(size_t place);

  const Knowledge& knowledge_;
  std::vector<Watch> watches_;
  Sightings sightings_;
  std::optional<Decoder> decoder_;
  DumpReader dump_;
  Misses misses_;
  TracebackParser tracebacks_;
  std::string window_;  // Text being scanned, with some of what is before and after it.
  size_t scanned_ = 0;  // Places in the window.
  size_t counted_ = 0;
  uint64_t passed_ = 0;  // Bytes before the window.
  uint64_t newlines_ = 0;
  int64_t time_ = 0;
  size_t kept_bytes_ = 0;
  std::vector<LiteralSearch::Match> matches_;
  std::vector<LiteralSearch::Match> progress_;  // Literals of progress and success that await a look.
  std::deque<Milestone> stretch_;               // The last milestones since the last trouble.
  std::deque<Milestone> milestones_;            // Those of this source before that.
};

// Whether the patterns compile, and each signature does with its samples as they say.
Status check_signatures(const Cause& file);

}  // namespace allclear::explain
