#pragma once

#include "causes/regex.h"
#include "explain/literal_search.h"

namespace allclear::explain {

// A signature, ready for use.
struct Matcher {
  const Signature* signature;
  Strings literals;
  Regex pattern;
  Regex unless;
  Regex then;

  [[nodiscard]] bool fits(std::string_view line) const {
    return pattern.fits(line) && (signature->unless.empty() || !unless.fits(line));
  }
};

// The causes and signs that a log is read with.
class Knowledge {
 public:
  static constexpr size_t kTraceback = SIZE_MAX;
  // One of these is in the first line of every Python traceback.
  static constexpr std::array kTracebackLiterals = {"Traceback (most recent call last)", " File \""};

  // Files with the same id are joined, and a later one's fixes come first.
  explicit Knowledge(const std::vector<Cause>& files);
  Knowledge(const Knowledge&) = delete;

  [[nodiscard]] const std::vector<Cause>& files() const { return files_; }
  [[nodiscard]] const Cause* cause(std::string_view id) const;
  [[nodiscard]] const std::vector<Matcher>& matchers() const { return matchers_; }
  [[nodiscard]] const std::vector<Matcher>& origins() const { return origins_; }
  // What sorts tracebacks into kinds. Of several that fit, the first counts.
  [[nodiscard]] const std::vector<Matcher>& exceptions() const { return exceptions_; }
  // The owners of its literals are indexes of matchers(), or kTraceback.
  [[nodiscard]] const LiteralSearch& search() const { return search_; }
  // Those without a literal to search for, which must be tried on every line.
  [[nodiscard]] const std::vector<size_t>& unsearchable() const { return unsearchable_; }

 private:
  std::vector<Cause> files_;
  std::vector<Matcher> matchers_;
  std::vector<Matcher> origins_;
  std::vector<Matcher> exceptions_;
  LiteralSearch search_;
  std::vector<size_t> unsearchable_;
};

std::vector<Cause> built_in_files();

}  // namespace allclear::explain
