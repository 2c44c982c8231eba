#include "inventory/ranges.h"

#include "base/lists.h"

namespace allclear {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr size_t kMaxDigits = 9;
constexpr size_t kMaxBrackets = 8;

bool is_number(std::string_view text) {
  return !text.empty() && text.size() <= kMaxDigits &&
         text.find_first_not_of(kDigits) == std::string_view::npos;
}

std::string padded(int64_t number, size_t width) { return fmt::format("{:0{}}", number, width); }

Error too_many() { return Error{fmt::format("more than {} hosts", kMaxHosts)}; }

Error too_long() { return Error{fmt::format("a host name has at most {} characters", kLongestHostName)}; }

// What stands between one pair of brackets.
Result<Strings> expand_numbers(std::string_view list) {
  Strings numbers;
  for (const std::string& item : split(list, ", ")) {
    const std::string low = item.substr(0, item.find('-'));
    const std::string high = contains(item, "-") ? std::string(after(item, "-")) : low;
    if (!is_number(low) || !is_number(high))
      return Error{"a range needs numbers, such as [01-16] or [1,3,5]"};
    const int64_t from = *parse_integer(low);
    const int64_t to = *parse_integer(high);
    if (from > to) return Error{fmt::format("the range {} runs backwards", item)};
    if (numbers.size() + static_cast<size_t>(to - from) >= kMaxHosts) return too_many();
    for (int64_t number = from; number <= to; ++number) numbers.push_back(padded(number, low.size()));
  }
  if (numbers.empty()) return Error{"the brackets are empty"};
  return numbers;
}

struct Numbered {
  std::string head;
  std::string number;  // The name's last run of digits; empty if it can't be folded.
  std::string tail;
};

Numbered take_apart(const std::string& name) {
  const size_t last = name.find_last_of(kDigits);
  if (last == std::string::npos || contains(name, ":")) return {name, "", ""};
  const size_t start = name.find_last_not_of(kDigits, last) + 1;
  const std::string number = name.substr(start, last + 1 - start);
  if (!is_number(number)) return {name, "", ""};
  return {name.substr(0, start), number, name.substr(last + 1)};
}

std::string fold_numbers(const Strings& numbers) {
  Strings runs;
  for (size_t start = 0, end = 1; start < numbers.size(); start = end++) {
    const auto follows = [&] {
      return numbers[end] == padded(*parse_integer(numbers[end - 1]) + 1, numbers[start].size());
    };
    while (end < numbers.size() && follows()) ++end;
    runs.push_back(end - start == 1 ? numbers[start] : numbers[start] + "-" + numbers[end - 1]);
  }
  return join(runs, ",");
}

}  // namespace

Result<Strings> split_host_list(std::string_view list) {
  Strings items(1);
  bool in_brackets = false;
  for (const char& c : list) {
    if (c == '[' && in_brackets) return Error{"brackets can't be nested"};
    if (c == ']' && !in_brackets) return Error{"a bracket is closed that was never opened"};
    if (c == '[' || c == ']') in_brackets = c == '[';
    if (!in_brackets && contains(", \t\r\n", {&c, 1})) {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  if (in_brackets) return Error{"a bracket is left open; a range looks like node[01-16]"};
  std::erase(items, "");
  return items;
}

Result<Strings> expand_ranges(std::string_view pattern) {
  Strings names(1);
  size_t brackets = 0;
  for (size_t open = pattern.find('['); open != std::string_view::npos; open = pattern.find('[')) {
    const size_t close = pattern.find(']', open);
    if (close == std::string_view::npos) return Error{"a bracket is left open"};
    const auto numbers = expand_numbers(pattern.substr(open + 1, close - open - 1));
    if (!numbers) return numbers.error();
    if (names.size() * numbers->size() > kMaxHosts) return too_many();
    if (names[0].size() + open + numbers->front().size() > kLongestHostName) return too_long();
    // Each bracket that doesn't multiply the names would still copy them all.
    if (++brackets > kMaxBrackets) return Error{fmt::format("a name has at most {} ranges", kMaxBrackets)};
    Strings longer;
    for (const std::string& name : names) {
      for (const std::string& number : *numbers) {
        longer.push_back(fmt::format("{}{}{}", name, pattern.substr(0, open), number));
      }
    }
    names = std::move(longer);
    pattern.remove_prefix(close + 1);
  }
  if (names[0].size() + pattern.size() > kLongestHostName) return too_long();
  for (std::string& name : names) name += pattern;
  return names;
}

Strings fold_ranges(const Strings& names) {
  const auto parts = mapped(names, take_apart);
  Strings folded;
  for (size_t start = 0, end = 0; start < parts.size(); start = end) {
    const Numbered& lead = parts[start];
    Strings numbers;
    for (; end < parts.size(); ++end) {
      if (parts[end].number.empty() || parts[end].head != lead.head || parts[end].tail != lead.tail) break;
      numbers.push_back(parts[end].number);
    }
    if (numbers.size() > 2) {
      folded.push_back(fmt::format("{}[{}]{}", lead.head, fold_numbers(numbers), lead.tail));
    } else {
      folded.push_back(names[start]);
      end = start + 1;
    }
  }
  return folded;
}

}  // namespace allclear
