#include "node/survey/wrapper_script.h"

#include "base/files.h"
#include "base/lists.h"
#include "base/process.h"
#include "node/survey/elf_file.h"

namespace allclear {
namespace {

constexpr size_t kMaxScriptBytes = size_t{1} << 20;
constexpr size_t kMaxValueBytes = 65536;
constexpr int kDeepest = 16;
constexpr int kMaxScripts = 64;

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

size_t name_length(std::string_view text) {
  return static_cast<size_t>(std::find_if_not(text.begin(), text.end(), is_name_character) - text.begin());
}

// The place of the bracket that closes the one at `open`.
size_t closing(std::string_view text, size_t open) {
  const char close = text[open] == '(' ? ')' : '}';
  for (size_t at = open, depth = 0; at < text.size(); ++at) {
    if (text[at] == text[open]) ++depth;
    if (text[at] == close && --depth == 0) return at;
  }
  return text.size();
}

// Each command is a list of words, still with their quotes.
std::vector<Strings> commands_in(std::string_view text) {
  std::vector<Strings> commands(1);
  std::string word;
  char quote = 0;
  for (size_t at = 0; at <= text.size(); ++at) {
    const char c = at < text.size() ? text[at] : '\n';
    const char next = at + 1 < text.size() ? text[at + 1] : '\n';
    if (c == '\\' && quote != '\'') {
      if (next != '\n') word += {c, next};
      ++at;
    } else if (c == '$' && (next == '(' || next == '{') && quote != '\'') {
      const size_t end = closing(text, at + 1);
      word += text.substr(at, end + 1 - at);
      at = std::min(end, text.size() - 1);
    } else if (c == '#' && word.empty()) {
      at = std::min(text.find('\n', at), text.size()) - 1;
    } else if ((quote == 0 || c == '\n') && contains(" \t\r\n;&|", {&c, 1})) {
      if (!word.empty()) commands.back().push_back(std::exchange(word, ""));
      if (c != ' ' && c != '\t' && !commands.back().empty()) commands.emplace_back();
      quote = 0;  // An apostrophe in a here-document must not swallow the rest.
    } else {
      if (c == quote || (quote == 0 && contains("\"'`", {&c, 1}))) quote = quote == 0 ? c : '\0';
      word += c;
    }
  }
  return commands;
}

class ScriptReader {
 public:
  explicit ScriptReader(Environment environment) : variables_(std::move(environment)) {}

  void read(const std::string& path) {
    // Reading /dev/stdin, or a pipe, would never end.
    if (!is_regular_file(path) || ++scripts_ > kMaxScripts) return;
    const std::string outer = std::exchange(script_, real_path(path));
    int cases = 0;
    for (Strings command : commands_in(read_user_text(path, kMaxScriptBytes).value_or(""))) {
      while (!command.empty() &&
             has(Strings{"then", "else", "do", "{", "export", "local", "readonly"}, command[0]))
        command.erase(command.begin());
      if (command.empty()) continue;
      if (command[0] == "case") ++cases;
      if (command[0] == "esac") --cases;
      if (cases == 0) take(command);
    }
    script_ = outer;
  }

  [[nodiscard]] Wrapped result() const { return {executable_, value_in(variables_, "LD_LIBRARY_PATH")}; }

 private:
  void take(const Strings& command) {
    if (command.size() > 1 && (command[0] == "source" || command[0] == "."))
      return read(expand(command[1], 0));
    if (has(Strings{"if", "elif", "[", "[[", "test", "echo", "printf", "cp", "ls", "chmod"}, command[0]))
      return;
    bool assigning = true;
    for (const std::string& word : command) {
      const size_t length = name_length(word);
      if (length > 0 && word.substr(length, 1) == "=" && assigning) {
        variables_[word.substr(0, length)] = expand(word.substr(length + 1), 0);
        continue;
      }
      assigning = word == "exec" || word == "env";
      consider(expand(word, 0));
    }
  }

  // The last program that is not the system's, or a launcher, is the one that the script is for.
  void consider(const std::string& word) {
    if (!contains(word, "/") || !is_executable(word) || base_name(word).starts_with("mpi")) return;
    const std::string path = real_path(word);
    if (has(Strings{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}, directory_of(path))) return;
    if (!ElfFile(path).is_elf()) return read(path);
    executable_ = path;
  }

  // Only the idioms for a script's own directory are understood.
  [[nodiscard]] std::string substitute(std::string_view command, int depth) const {
    if (contains(command, "dirname") &&
        (contains(command, "$0") || contains(command, "${0") || contains(command, "BASH_SOURCE"))) {
      return directory_of(script_) + (contains(command, "/..") ? "/.." : "");
    }
    const Strings parts = commands_in(command)[0];
    const std::string last = parts.empty() ? "" : expand(parts.back(), depth + 1);
    if (parts.empty() || !has(Strings{"dirname", "realpath", "readlink", "cd", "pwd"}, parts[0])) return "";
    return parts[0] == "dirname" ? directory_of(last) : real_path(parts[0] == "pwd" ? "." : last);
  }

  [[nodiscard]] std::string parameter(std::string_view text, int depth) const {
    const std::string name(text.substr(0, name_length(text)));
    std::string value = name == "0" || name == "BASH_SOURCE" ? script_ : value_in(variables_, name);
    std::string_view rest = text.substr(name.size());
    if (rest.starts_with("[0]")) rest.remove_prefix(3);
    if (rest.starts_with(':')) rest.remove_prefix(1);
    if (rest == "%/*") return directory_of(value);
    if (rest.starts_with('+')) return value.empty() ? "" : expand(rest.substr(1), depth + 1);
    return value.empty() && (rest.starts_with('-') || rest.starts_with('='))
               ? expand(rest.substr(1), depth + 1)
               : value;
  }

  [[nodiscard]] std::string expand(std::string_view word, int depth) const {
    std::string text;
    for (size_t at = 0; at < word.size() && depth < kDeepest && text.size() < kMaxValueBytes; ++at) {
      const std::string_view rest = word.substr(at + 1);
      if (word[at] == '$' && (rest.starts_with('(') || rest.starts_with('{'))) {
        const size_t end = closing(rest, 0);
        text += rest[0] == '(' ? substitute(rest.substr(1, end - 1), depth)
                               : parameter(rest.substr(1, end - 1), depth);
        at += end + 1;
      } else if (word[at] == '$') {
        text += parameter(rest.substr(0, name_length(rest)), depth);
        at += name_length(rest);
      } else if (word[at] == '`') {
        text += substitute(rest.substr(0, rest.find('`')), depth);
        at += std::min(rest.find('`'), rest.size()) + 1;
      } else if (word[at] == '~' && at == 0) {
        text += value_in(variables_, "HOME");
      } else if (word[at] != '"' && word[at] != '\'' && word[at] != '\\') {
        text += word[at];
      }
    }
    return text;
  }

  Environment variables_;
  std::string script_;
  std::string executable_;
  int scripts_ = 0;
};

}  // namespace

Wrapped follow_wrapper(const std::string& path, const Environment& environment) {
  ScriptReader reader(environment);
  reader.read(path);
  return reader.result();
}

}  // namespace allclear
