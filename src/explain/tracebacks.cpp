#include "explain/tracebacks.h"

#include <cctype>

#include "base/lists.h"
#include "explain/lines.h"
#include "explain/origin.h"

namespace allclear::explain {
namespace {

constexpr size_t kAbsent = std::string_view::npos;
constexpr size_t kMaxPrefixBytes = 256;
constexpr size_t kMaxOpen = 2048;
constexpr size_t kMaxChain = 6;
constexpr size_t kMaxKinds = 256;
constexpr size_t kMaxStored = 2048;
constexpr size_t kFirstOfAKind = 64;
constexpr size_t kLastOfAKind = 4;
constexpr uint64_t kPatience = 32;  // Lines of others between two of one traceback, for each that is open.

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

bool ends_a_prefix(char byte) {
  return byte == ' ' || byte == ':' || byte == ']' || byte == '>' || byte == ')' || byte == '\t';
}

// Loggers put the time before each line, and it may change within a traceback.
std::string without_times(std::string_view line) {
  std::string text(line);
  for (size_t at = text.find(':'); at < kMaxPrefixBytes && at + 5 < text.size();
       at = text.find(':', at + 1)) {
    if (at < 2 || text[at + 3] != ':' || !is_digit(text[at - 1]) || !is_digit(text[at + 1]) ||
        !is_digit(text[at + 4]))
      continue;
    text.erase(at - 2, text.find_first_not_of("0123456789:.,", at) - (at - 2));
    at -= 2;
  }
  return text;
}

// Whether "Type: message" or "Type" stands here. A `sure` one is known by its name alone.
bool is_exception(std::string_view text, bool sure) {
  size_t end = 0;
  while (end < text.size() &&
         (std::isalnum(static_cast<unsigned char>(text[end])) != 0 || text[end] == '_' || text[end] == '.'))
    ++end;
  const std::string_view type = text.substr(0, end);
  const std::string_view rest = text.substr(end);
  if (type.empty() || is_digit(type[0])) return false;
  if (!trim(rest).empty() && !rest.starts_with(':') && !type.ends_with("RayTaskError")) return false;
  const std::string_view name = type.substr(type.rfind('.') + 1);
  for (const char* ending : {"Error", "Exception", "Interrupt", "Exit", "StopIteration", "ExceptionGroup"}) {
    if (name.ends_with(ending)) return true;
  }
  if (sure || name.size() < 3) return false;
  if (name.size() < type.size() && (name.ends_with("error") || name == "timeout")) return true;
  const auto capitals = std::ranges::count_if(name, [](char byte) { return byte >= 'A' && byte <= 'Z'; });
  const bool camel_case =
      name[0] >= 'A' && name[0] <= 'Z' && name.back() >= 'a' && !name.ends_with("Warning");
  return camel_case && (capitals > 1 || name.size() < type.size());
}

bool announces_more(std::string_view text) {
  return contains(text, "During handling of the above exception") ||
         contains(text, "The above exception was the direct cause") ||
         contains(text, "terminated with the following error");
}

struct FrameLine {
  std::string_view prefix;
  std::string_view file;
  std::string_view line;
  std::string_view function;
};

// `  File "a.py", line 3, in f`. A SyntaxError's has no function, and faulthandler's has no second comma.
std::optional<FrameLine> plain_frame(std::string_view text) {
  const size_t begin = text.find("File \"");
  const size_t end = begin > kMaxPrefixBytes ? kAbsent : text.find("\", line ", begin + 6);
  if (end == kAbsent) return std::nullopt;
  FrameLine frame{text.substr(0, begin), text.substr(begin + 6, end - begin - 6)};
  if (frame.prefix.ends_with("  ")) frame.prefix.remove_suffix(2);
  const std::string_view rest = text.substr(end + 8);
  frame.line = rest.substr(0, rest.find_first_not_of("0123456789"));
  if (rest.substr(frame.line.size()).starts_with(" in ")) return std::nullopt;
  frame.function = after(rest, ", in ");
  frame.function = frame.function.substr(0, frame.function.find(' '));
  return frame;
}

// `│ /a.py:3 in f │`, as the rich library prints it.
std::optional<FrameLine> boxed_frame(std::string_view text) {
  const size_t bar = text.find("│ /");
  if (bar > kMaxPrefixBytes) return std::nullopt;
  const std::string_view rest = after(text, "│ ");
  const size_t in = rest.find(" in ");
  const size_t colon = rest.substr(0, in).rfind(':');
  if (in == kAbsent || colon == kAbsent) return std::nullopt;
  const std::string_view function = rest.substr(in + 4);
  return FrameLine{text.substr(0, bar), rest.substr(0, colon), rest.substr(colon + 1, in - colon - 1),
                   function.substr(0, function.find(' '))};
}

Sighting quoted(std::string_view line, Sighting place) {
  place.text = excerpt(line, 0);
  return place;
}

}  // namespace

void TracebackParser::add(std::string_view line, std::string_view before, const Sighting& place) {
  if (++lines_ % std::max(kPatience, open_.size()) == 0) expire();
  const std::string timeless = without_times(line);
  const std::string_view text = timeless;
  if (const size_t head = text.find("Traceback (most recent call last)"); head != kAbsent) {
    add_head(text.substr(0, head), line, line_before(before, before.size()), place);
  } else if (!add_frame(text, line, place)) {
    add_other(text, line, place);
  }
}

void TracebackParser::add_head(std::string_view prefix, std::string_view line, std::string_view previous,
                               const Sighting& place) {
  // A data loader prints its worker's traceback as a part of its own message.
  if (constexpr std::string_view kOriginal = "Original "; prefix.ends_with(kOriginal)) {
    prefix.remove_suffix(kOriginal.size());
    if (const auto found = open_.find(prefix); found != open_.end()) found->second.goes_on = true;
  }
  prefix = prefix.substr(0, prefix.find("╭"));
  if (heads_.size() == kMaxOpen) heads_.pop_front();
  Traceback traceback{quoted(line, place)};
  traceback.context = excerpt(previous, 0) + "\n" + excerpt(line, line.find("Traceback"));
  heads_.push_back({std::move(traceback), std::string(prefix.substr(0, 2 * kMaxPrefixBytes)), lines_});
  // IPython names the exception first, and prints its frames in a way of its own.
  if (prefix.ends_with("   ") && is_exception(prefix, true)) {
    Open& open = reopen("", line, place);
    open.traceback.context += "\nin <module>";
    open.seen_at = lines_ + kPatience * kPatience;
  }
}

// Some loggers put their prefix before the first line only, so any head is better than none.
std::optional<Traceback> TracebackParser::claim_head(std::string_view prefix) {
  if (heads_.empty()) return std::nullopt;
  auto found = std::ranges::find_if(heads_, [&](const Head& head) { return head.prefix == prefix; });
  if (found == heads_.end()) found = std::prev(heads_.end());
  Traceback traceback = std::move(found->traceback);
  heads_.erase(found);
  return traceback;
}

TracebackParser::Open& TracebackParser::reopen(std::string_view prefix, std::string_view line,
                                               const Sighting& place) {
  Open& open = open_[std::string(prefix)];
  longest_prefix_ = std::max(longest_prefix_, prefix.size());
  std::optional<Traceback> head = claim_head(prefix);
  if (!open.goes_on) {
    store(std::move(open.traceback));
    open.traceback = head ? std::move(*head) : Traceback{quoted(line, place), "\n"};
  }
  open.frame.reset();
  open.raised = false;
  open.goes_on = false;
  open.outermost = true;
  return open;
}

bool TracebackParser::add_frame(std::string_view text, std::string_view line, const Sighting& place) {
  std::optional<FrameLine> frame = plain_frame(text);
  if (!frame) frame = boxed_frame(text);
  if (!frame) return false;
  const auto found = open_.find(frame->prefix);
  if (found == open_.end() && open_.size() == kMaxOpen) return true;
  // A stack that was printed without an exception must not swallow the traceback after it.
  const bool superseded = found != open_.end() && !heads_.empty() && heads_.back().seen_at + 1 == lines_ &&
                          heads_.back().prefix == frame->prefix && found->second.seen_at + 3 < lines_ &&
                          found->second.traceback.chain.empty();
  const bool fresh = found == open_.end() || found->second.raised || superseded;
  Open& open = fresh ? reopen(frame->prefix, line, place) : found->second;
  open.seen_at = lines_;
  if (std::exchange(open.outermost, false) && open.traceback.chain.size() < kMaxChain)
    open.traceback.context += fmt::format("\nin {}", frame->function.substr(0, 64));
  if (!is_library_file(frame->file)) {
    open.frame = quoted(line, place);
    open.frame->values = {{"file", excerpt(frame->file, 0)},
                          {"line", excerpt(frame->line, 0)},
                          {"function", excerpt(frame->function, 0)}};
  }
  return true;
}

void TracebackParser::add_other(std::string_view text, std::string_view line, const Sighting& place) {
  const bool more = announces_more(text);
  for (size_t at = 0; at < std::min(text.size(), kMaxPrefixBytes); ++at) {
    if (at > 0 && !ends_a_prefix(text[at - 1])) continue;
    if (at > longest_prefix_) return;
    const std::string_view rest = text.substr(at);
    const bool boxed = rest.starts_with("│");
    if (!more && !boxed && !is_exception(rest, false)) continue;
    const auto found = open_.find(text.substr(0, at));
    if (found == open_.end()) continue;
    Open& open = found->second;
    open.seen_at = lines_;
    if (boxed) return;
    if (more) {
      open.goes_on = true;
      // This line of torch.multiprocessing's names the rank.
      if (contains(rest, "-- Process ")) open.traceback.head.text = excerpt(line, 0);
    } else if (!open.raised) {
      add_raise(open, rest, line, place);
    } else if (!heads_.empty() && !open.goes_on && is_exception(rest, true)) {
      // Ranks without a prefix wrote at once, so their frames came as one.
      const std::string context = open.traceback.context;
      reopen(found->first, line, place).traceback.context = context;
      add_raise(open, rest, line, place);
    }
  }
}

void TracebackParser::add_raise(Open& open, std::string_view text, std::string_view line,
                                const Sighting& place) {
  std::vector<Raise>& chain = open.traceback.chain;
  if (chain.size() == kMaxChain) chain.erase(chain.begin() + kMaxChain / 2);
  chain.push_back({quoted(line, place), excerpt(text, 0), std::exchange(open.frame, {})});
  open.raised = true;
  // Ray's remote frames follow without a word, and a sentence that ends in a colon introduces a traceback.
  open.goes_on = contains(text, "RayTaskError") || (trim(text).ends_with(':') && contains(trim(text), ": "));
}

void TracebackParser::expire() {
  const uint64_t patience = kPatience * (open_.size() + heads_.size());
  while (!heads_.empty() && heads_.front().seen_at + patience < lines_) heads_.pop_front();
  for (auto entry = open_.begin(); entry != open_.end();) {
    if (entry->second.seen_at + patience >= lines_) {
      ++entry;
      continue;
    }
    store(std::move(entry->second.traceback));
    entry = open_.erase(entry);
  }
  if (open_.empty()) longest_prefix_ = 0;
}

void TracebackParser::store(Traceback traceback) {
  if (traceback.chain.empty()) return;
  std::string kind = traceback.chain.back().text.substr(0, 80);
  std::erase_if(kind, is_digit);
  if (stored_.size() >= kMaxKinds && !stored_.contains(kind)) kind.clear();
  Alike& alike = stored_[kind];
  if (alike.first.empty() || (alike.first.size() < kFirstOfAKind && stored_count_ < kMaxStored)) {
    alike.first.push_back(std::move(traceback));
    ++stored_count_;
    return;
  }
  alike.last.push_back(std::move(traceback));
  if (alike.last.size() > (kind.empty() ? kFirstOfAKind : kLastOfAKind)) alike.last.pop_front();
}

void TracebackParser::end_source() {
  for (auto& [prefix, open] : open_) store(std::move(open.traceback));
  open_.clear();
  heads_.clear();
}

std::vector<Traceback> TracebackParser::finish(const std::vector<Source>& sources,
                                               const Knowledge& knowledge) {
  std::vector<Traceback> all;
  for (auto& [kind, alike] : stored_) {
    std::ranges::move(alike.first, std::back_inserter(all));
    std::ranges::move(alike.last, std::back_inserter(all));
  }
  std::ranges::stable_sort(all, {}, [](const Traceback& each) { return each.head.order; });
  for (Traceback& traceback : all) {
    Sighting& head = traceback.head;
    head.origin = origin_of(head.text, {}, sources[head.source], knowledge);
    head.time = time_in(head.text);
    for (Raise& raise : traceback.chain) {
      // The message may name other ranks, so only the prefix counts.
      const std::string& text = raise.line.text;
      Origin& origin = raise.line.origin;
      origin =
          origin_of(text.substr(0, text.find(raise.text.substr(0, 8))), {}, sources[head.source], knowledge);
      if (!origin.rank) origin.rank = head.origin.rank;
      if (origin.node.empty()) origin.node = head.origin.node;
      raise.line.time = head.time;
    }
  }
  return all;
}

}  // namespace allclear::explain
