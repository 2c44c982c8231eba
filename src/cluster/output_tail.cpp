#include "cluster/output_tail.h"

namespace allclear {
namespace {

constexpr size_t kKeptAtEachEnd = 20;
constexpr size_t kLongestLine = 500;

}  // namespace

void OutputTail::add(std::string_view bytes) {
  for (const char c : bytes) {
    if (c == '\n') {
      end_line();
    } else if (c != '\0' && partial_.size() < kLongestLine) {
      partial_ += c;
    }
  }
}

void OutputTail::end_line() {
  std::string line(trim(partial_));
  partial_.clear();
  const bool is_ruler = line.find_first_not_of("-=*@") == std::string::npos;
  if (is_ruler || (filter && !filter(line))) return;
  if (head_.size() < kKeptAtEachEnd) {
    head_.push_back(std::move(line));
    return;
  }
  tail_.push_back(std::move(line));
  if (tail_.size() > kKeptAtEachEnd) tail_.pop_front();
}

Strings OutputTail::lines() const {
  Strings result = head_;
  result.insert(result.end(), tail_.begin(), tail_.end());
  if (!trim(partial_).empty()) result.emplace_back(trim(partial_));
  return result;
}

}  // namespace allclear
