#include "explain/cleaning.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.h"

namespace allclear::explain {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
// Those of Docker, Kubernetes' collectors, journald, Cloud Logging and the usual logging libraries.
constexpr std::array<std::string_view, 5> kMessageKeys = {R"("log")", R"("message")", R"("MESSAGE")",
                                                          R"("textPayload")", R"("msg")"};

// At each `mark`, removes as many bytes as `length` says of the text from there.
template <typename Length>
void remove_at(std::string& text, char mark, Length length) {
  size_t kept = text.find(mark);
  if (kept == kNowhere) return;
  for (size_t at = kept; at < text.size();) {
    const size_t removed = length(text, at);
    const size_t from = at + removed;
    at = std::min(text.find(mark, removed == 0 ? from + 1 : from), text.size());
    std::memmove(text.data() + kept, text.data() + from, at - from);
    kept += at - from;
  }
  text.resize(kept);
}

size_t escape_length(std::string_view text, size_t at) {
  text.remove_prefix(at);
  size_t end = 1;
  const auto skip = [&](char low, char high) {
    while (end < text.size() && text[end] >= low && text[end] <= high) ++end;
  };
  if (text.size() > 1 && contains("]P_^X", text.substr(1, 1))) {
    // A title or a link. One that is never closed must not swallow the message.
    constexpr size_t kMaxTitleBytes = 2048;
    end = text.substr(0, kMaxTitleBytes).find_first_of("\a\x1b\n", 2);
    if (end == kNowhere || text[end] == '\n') return 2;
    return text[end] == '\a' ? end + 1 : end;
  }
  if (text.size() > 1 && text[1] == '[') {
    ++end;
    skip('0', '?');
  }
  skip(' ', '/');
  return end < text.size() && text[end] >= '0' && text[end] <= '~' ? end + 1 : end;
}

// What a backslash and this letter stand for. A newline would shift the line numbers.
char unescaped(char letter) {
  if (letter == 'n' || letter == 'r') return '\r';
  return letter == 't' || letter == 'b' || letter == 'f' ? ' ' : letter;
}

void append_json_string(std::string& text, std::string_view json) {
  for (size_t at = 0; at < json.size() && json[at] != '"'; ++at) {
    if (json[at] != '\\' || ++at == json.size()) {
      text += json.substr(at, 1);
    } else if (json[at] == 'u') {
      const int64_t point = parse_integer(json.substr(at + 1, 4), 16).value_or('?');
      append_utf8(text, point == '\n' ? U'\r' : static_cast<char32_t>(point & 0xFFFF));
      at += 4;
    } else {
      text += unescaped(json[at]);
    }
  }
}

void append_unwrapped(std::string& text, std::string_view line) {
  for (const std::string_view key : kMessageKeys) {
    const std::string_view rest = after(line, key);
    const size_t quote = rest.find_first_not_of(": ");
    if (quote != kNowhere && quote > 0 && rest[quote] == '"')
      return append_json_string(text, rest.substr(quote + 1));
  }
  text += line;
}

void unwrap_json(std::string& text) {
  std::string plain;
  size_t done = 0;
  for (size_t open = text.find('{'); open != kNowhere; open = text.find('{', open + 1)) {
    const std::string_view rest = std::string_view(text).substr(open);
    if ((open > 0 && text[open - 1] != '\n') || !(rest.starts_with("{\"") || rest.starts_with("{ \"")))
      continue;
    const std::string_view line = rest.substr(0, rest.find('\n'));
    plain.append(text, done, open - done);
    append_unwrapped(plain, line);
    done = open + line.size();
  }
  if (done > 0) text = plain.append(text, done);
}

}  // namespace

void append_utf8(std::string& text, char32_t point) {
  if (point >> 11 == 0x1B) point = 0xFFFD;  // Half a surrogate pair.
  const unsigned more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>(more == 0 ? point : 0xFF80U >> more | point >> 6 * more);
  for (unsigned i = more; i-- > 0;) text += static_cast<char>(0x80 | (point >> 6 * i & 0x3F));
}

void clean_lines(std::string& text) {
  unwrap_json(text);
  remove_at(text, '\0', [](std::string_view all, size_t at) {
    return std::min(all.find_first_not_of('\0', at), all.size()) - at;
  });
  remove_at(text, '\x1b', escape_length);
  // Web pages put no-break spaces into what is copied from them.
  remove_at(text, '\xc2', [](std::string& all, size_t at) -> size_t {
    if (all[at + 1] != '\xa0') return 0;
    all[at + 1] = ' ';
    return 1;
  });
}

}  // namespace allclear::explain
