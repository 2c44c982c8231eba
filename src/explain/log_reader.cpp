#include "explain/log_reader.h"

#include "base/lists.h"
#include "explain/lines.h"
#include "explain/origin.h"

namespace allclear::explain {
namespace {

constexpr size_t kSequelBytes = 1536;
constexpr size_t kKeptRepeats = 256;  // Pasted tables repeat themselves, and their order matters.
constexpr size_t kMaxExamined = 1024;
constexpr size_t kMaxExaminedByRank = 16384;
constexpr size_t kMaxKeptBytes = size_t{16} << 20;
constexpr size_t kRepeatsReadBytes = size_t{1} << 20;
constexpr size_t kAlwaysKept = 3;
constexpr size_t kLastKept = 4;
constexpr size_t kMaxFactTries = 8;
constexpr size_t kMaxProgressTries = 256;
constexpr size_t kFinalMilestones = 64;  // So that each of many ranks has its last one.
constexpr size_t kMaxMilestones = 2048;  // Of one source.

bool shows_progress(SignKind kind) { return kind == SignKind::progress || kind == SignKind::success; }
bool shows_trouble(SignKind kind) { return kind == SignKind::signature || kind == SignKind::symptom; }

size_t most_examined(const Signature& signature) {
  if (shows_progress(signature.kind)) return 1;
  if (signature.kind == SignKind::noise) return kAlwaysKept;
  return contains(signature.pattern, "?P<rank>") ? kMaxExaminedByRank : kMaxExamined;
}

template <typename T>
void keep_last(std::deque<T>& list, size_t most) {
  while (list.size() > most) list.pop_front();
}

}  // namespace

LogReader::LogReader(const Knowledge& knowledge) : knowledge_(knowledge) {
  watches_.reserve(knowledge.matchers().size());
  for (const Matcher& matcher : knowledge.matchers()) {
    const Signature& signature = *matcher.signature;
    watches_.push_back({.tally = {.signature = &signature},
                        .most_examined = most_examined(signature),
                        .wants_last = shows_trouble(signature.kind) || signature.transient});
  }
}

void LogReader::begin(Source source) {
  end_source();
  if (!source.origin.rank) source.origin.rank = rank_in_path(source.name);
  sightings_.sources.push_back(std::move(source));
  decoder_.emplace([this](std::string_view text) {
    window_ += text;
    scan(false);
  });
}

void LogReader::add(std::string_view bytes) {
  if (!decoder_) return;
  dump_.add(bytes);
  if (dump_.is_text()) decoder_->add(bytes);
}

void LogReader::end_source() {
  if (!decoder_) return;
  Source& source = sightings_.sources.back();
  if (const Status read = decoder_->finish(); !read)
    sightings_.unread.push_back({"the end of " + source.name, read.error().message});
  decoder_.reset();
  scan(true);
  source.lines = line_number_at(window_.size()) - (window_.empty() || window_.ends_with('\n') ? 1 : 0);
  sightings_.lines += source.lines;
  tracebacks_.end_source();
  close_milestones();
  for (size_t matcher = 0; matcher < watches_.size(); ++matcher) {
    for (const RawLine& line : watches_[matcher].last) keep(matcher, line, true);
    watches_[matcher].last.clear();
  }
  passed_ += window_.size() + 1;
  if (const Status read = std::exchange(dump_, {}).finish(sightings_, passed_); !read)
    sightings_.unread.push_back({source.name, read.error().message});
  ++passed_;
  window_.clear();
  scanned_ = counted_ = newlines_ = 0;
  time_ = 0;
}

Sightings LogReader::finish() {
  end_source();
  for (Watch& watch : watches_) {
    std::ranges::stable_sort(watch.tally.kept, {}, &Sighting::order);
    if (watch.tally.count > 0) sightings_.tallies.push_back(std::move(watch.tally));
  }
  sightings_.tracebacks = tracebacks_.finish(sightings_.sources, knowledge_);
  return std::move(sightings_);
}

size_t LogReader::offset_of(std::string_view line) const {
  return static_cast<size_t>(line.data() - window_.data());
}

uint64_t LogReader::line_number_at(size_t place) {
  const std::string_view text = window_;
  if (place < counted_) {
    newlines_ -= count_newlines(text.substr(place, counted_ - place));
  } else {
    newlines_ += count_newlines(text.substr(counted_, place - counted_));
  }
  counted_ = place;
  return newlines_ + 1;
}

Sighting LogReader::place_of(std::string_view line) {
  const size_t place = offset_of(line);
  return {.source = sightings_.sources.size() - 1, .line = line_number_at(place), .order = passed_ + place};
}

LogReader::RawLine LogReader::copy_of(size_t matcher, std::string_view line) {
  RawLine copy{place_of(line), std::string(line)};
  if (!watches_[matcher].tally.signature->then.empty())
    copy.sequel = window_.substr(offset_of(line) + line.size(), kSequelBytes);
  return copy;
}

void LogReader::scan(bool last) {
  const std::string_view text = window_;
  size_t to = text.size();
  if (!last) {
    if (text.size() < scanned_ + 16 * kReach) return;
    to = offset_of(line_around(text, text.size() - 2 * kReach - kSequelBytes));
  }
  // Once the first repeats of a line are kept, only its last ones can tell more.
  const bool repeats =
      passed_ > kRepeatsReadBytes && is_one_line_repeated(text.substr(scanned_, to - scanned_));
  knowledge_.search().find(text, repeats ? to - 2 * kReach : scanned_, to, matches_);
  std::string_view line;
  size_t line_end = 0;
  std::vector<size_t> tried;
  for (const auto& [place, matcher] : matches_) {
    if (matcher == Knowledge::kTraceback) {
      close_stretch();
      continue;
    }
    Watch& watch = watches_[matcher];
    if (watch.resting) {
      if (watch.wants_last) watch.passed.push_back(place);
      if (shows_progress(watch.tally.signature->kind)) progress_.push_back({place, matcher});
      continue;
    }
    if (place >= line_end) {
      line = line_around(text, place);
      // In a line that was cut, a later literal gets a piece of its own.
      line_end = std::min(offset_of(line) + line.size(), place + kReach);
      tried.clear();
    }
    if (has(tried, matcher)) continue;
    tried.push_back(matcher);
    examine(matcher, line);
  }
  if (!knowledge_.unsearchable().empty()) scan_every_line(to);
  scan_tracebacks(to);
  catch_up_on_trouble();
  catch_up_on_progress(last ? kFinalMilestones : kLastKept);
  if (last) return;
  const size_t dropped = to - kReach;
  line_number_at(to);
  window_.erase(0, dropped);
  passed_ += dropped;
  scanned_ = counted_ = kReach;
}

void LogReader::scan_every_line(size_t to) {
  for (size_t place = scanned_; place < to;) {
    const std::string_view line = line_around(window_, place);
    for (const size_t matcher : knowledge_.unsearchable()) examine(matcher, line);
    place = offset_of(line) + line.size() + 1;
  }
}

// The parser sees each line from the start of a traceback until none is open.
void LogReader::scan_tracebacks(size_t to) {
  auto next = matches_.begin();
  for (size_t place = scanned_; place < to;) {
    if (!tracebacks_.is_open()) {
      next = std::find_if(next, matches_.end(), [&](const LiteralSearch::Match& match) {
        return match.owner == Knowledge::kTraceback && match.place >= place;
      });
      if (next == matches_.end()) return;
      place = next->place;
    }
    const std::string_view line = line_around(window_, place);
    if (!line.empty())
      tracebacks_.add(line, std::string_view(window_).substr(0, offset_of(line)), place_of(line));
    place = offset_of(line) + line.size() + 1;
  }
}

bool LogReader::fits(size_t matcher, std::string_view line) {
  if (misses_.has(matcher, line, passed_ + offset_of(line))) return false;
  const Matcher& known = knowledge_.matchers()[matcher];
  if (!known.fits(line)) {
    misses_.add();
    return false;
  }
  if (known.signature->then.empty()) return true;
  if (known.then.fits(std::string_view(window_).substr(offset_of(line) + line.size(), kSequelBytes)))
    return true;
  // Sequels cost most to search, and a fact that is so often absent isn't worth that.
  Watch& watch = watches_[matcher];
  if (known.signature->kind == SignKind::fact && ++watch.wrong_sequels > kMaxExaminedByRank)
    watch.resting = true;
  return false;
}

void LogReader::examine(size_t matcher, std::string_view line) {
  if (!fits(matcher, line)) return;
  Watch& watch = watches_[matcher];
  const Signature& signature = *watch.tally.signature;
  ++watch.tally.count;
  RawLine copy = copy_of(matcher, line);
  const bool within_limit = watch.tally.count <= std::max(watch.most_examined, signature.least);
  const bool kept = within_limit && keep(matcher, copy, watch.tally.count <= kKeptRepeats);
  if (!within_limit) watch.tally.complete = false;
  watch.resting = !within_limit;
  if (shows_progress(signature.kind)) {
    progress_.push_back({offset_of(line), matcher});
  } else if (watch.wants_last) {
    if (!kept) remember(matcher, std::move(copy));
    if (signature.kind != SignKind::fact || signature.name.ends_with("-start")) close_stretch();
  }
}

bool LogReader::keep(size_t matcher, const RawLine& line, bool even_a_repeat) {
  const Matcher& known = knowledge_.matchers()[matcher];
  Watch& watch = watches_[matcher];
  // The last lines of a source have some room of their own.
  const size_t room = even_a_repeat ? kMaxKeptBytes + kMaxKeptBytes / 4 : kMaxKeptBytes;
  if (kept_bytes_ > room && watch.tally.kept.size() >= kAlwaysKept) {
    watch.tally.complete = false;
    return false;
  }
  Sighting seen = line.place;
  const std::string_view fitting = known.pattern.capture(line.text, seen.values).value_or(line.text);
  if (!known.signature->then.empty()) {
    const std::string_view sequel = known.then.capture(line.sequel, seen.values).value_or("");
    seen.sequel = excerpt(join(split(sequel, " \t\r\n"), " "), 0);
  }
  seen.origin = origin_of(line.text, seen.values, sightings_.sources.back(), knowledge_);
  if (watch.wants_last) time_ = std::max(time_, time_in(line.text));
  seen.time = time_;

  std::string gist = fmt::format("{} {} {}", seen.source, seen.origin.node, seen.origin.rank.value_or(-1));
  for (const auto& entry : seen.values) gist += " " + entry.second;
  if (!watch.seen.insert(std::hash<std::string>()(gist)).second && !even_a_repeat) return false;
  seen.text = excerpt(line.text, static_cast<size_t>(fitting.data() - line.text.data()));
  kept_bytes_ +=
      2 * sizeof seen + seen.text.size() + seen.sequel.size() + gist.size() + 128 * seen.values.size();
  watch.tally.kept.push_back(std::move(seen));
  return true;
}

void LogReader::remember(size_t matcher, RawLine line) {
  watches_[matcher].last.push_back(std::move(line));
  keep_last(watches_[matcher].last, kLastKept);
}

void LogReader::catch_up_on_trouble() {
  for (size_t matcher = 0; matcher < watches_.size(); ++matcher) {
    std::vector<size_t>& passed = watches_[matcher].passed;
    if (passed.empty()) continue;
    size_t tries = shows_trouble(watches_[matcher].tally.signature->kind) ? passed.size() : kMaxFactTries;
    for (; tries > 0 && !passed.empty(); --tries) {
      const std::string_view line = line_around(window_, passed.back());
      if (fits(matcher, line)) {
        remember(matcher, copy_of(matcher, line));
        break;
      }
      while (!passed.empty() && passed.back() >= offset_of(line)) passed.pop_back();
    }
    passed.clear();
  }
}

void LogReader::catch_up_on_progress(size_t most) {
  std::vector<Milestone> found;  // Backwards.
  size_t previous = SIZE_MAX;
  for (size_t tries = kMaxProgressTries; tries > 0 && !progress_.empty() && found.size() < most; --tries) {
    const auto [place, matcher] = progress_.back();
    progress_.pop_back();
    const std::string_view line = line_around(window_, place);
    const Signature* signature = watches_[matcher].tally.signature;
    const bool same_line = offset_of(line) == previous;
    if ((same_line && signature->kind != SignKind::success) || !fits(matcher, line)) continue;
    if (same_line) found.pop_back();
    previous = offset_of(line);
    found.push_back({signature, place_of(line)});
    found.back().line.text = excerpt(line, 0);
  }
  progress_.clear();
  stretch_.insert(stretch_.end(), std::move_iterator(found.rbegin()), std::move_iterator(found.rend()));
  keep_last(stretch_, kFinalMilestones);
}

void LogReader::close_stretch() {
  if (progress_.empty() && stretch_.empty()) return;
  // A log in which trouble and progress alternate must not pay for many lines each time.
  const size_t most = milestones_.size() < kMaxMilestones / 2 ? kFinalMilestones : kLastKept;
  catch_up_on_progress(most);
  keep_last(stretch_, most);
  std::ranges::move(stretch_, std::back_inserter(milestones_));
  stretch_.clear();
  keep_last(milestones_, kMaxMilestones);
}

void LogReader::close_milestones() {
  close_stretch();
  const bool crowded = sightings_.milestones.size() > 8 * kMaxMilestones;
  if (crowded) keep_last(milestones_, 1);
  for (Milestone& milestone : milestones_) {
    Sighting& line = milestone.line;
    line.time = time_in(line.text);
    line.origin = origin_of(line.text, {}, sightings_.sources.back(), knowledge_);
    sightings_.milestones.push_back(std::move(milestone));
  }
  milestones_.clear();
}

}  // namespace allclear::explain
