#pragma once

#include <memory>

#include "causes/catalogue.h"

namespace re2 {
class RE2;
}

namespace allclear {

// An RE2 pattern over bytes. It is compiled at its first use, as a log needs few of the hundreds.
class Regex {
 public:
  explicit Regex(std::string pattern) : pattern_(std::move(pattern)) {}

  [[nodiscard]] Status check() const;
  [[nodiscard]] bool fits(std::string_view text) const;
  // The part of `text` that fits. Its named groups are added to `values`, where those lack them.
  std::optional<std::string_view> capture(std::string_view text, Placeholders& values) const;

 private:
  [[nodiscard]] const re2::RE2& compiled() const;

  std::string pattern_;
  mutable std::shared_ptr<const re2::RE2> compiled_;
};

// Strings of which every text that fits the pattern holds one, as long as can be found. None if none can be.
// RE2's own FilteredRE2 must compile every pattern for this, which takes longer than a small log may.
Strings required_literals(std::string_view pattern);

}  // namespace allclear
