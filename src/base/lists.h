#pragma once

#include <algorithm>
#include <iterator>
#include <type_traits>
#include <vector>

// The few operations on whole lists that read badly as iterator pairs.
namespace allclear {

template <typename List, typename Value>
bool has(const List& list, const Value& value) {
  return std::find(std::begin(list), std::end(list), value) != std::end(list);
}

template <typename List, typename Test>
bool any(const List& list, Test test) {
  return std::any_of(std::begin(list), std::end(list), test);
}

template <typename List, typename Test>
bool all(const List& list, Test test) {
  return std::all_of(std::begin(list), std::end(list), test);
}

// The first element that passes, or null.
template <typename List, typename Test>
auto* first(List& list, Test test) {
  const auto found = std::find_if(std::begin(list), std::end(list), test);
  return found == std::end(list) ? nullptr : &*found;
}

// Copies of the elements that pass, in their order.
template <typename T, typename Test>
std::vector<T> filtered(const std::vector<T>& list, Test test) {
  std::vector<T> result;
  std::copy_if(list.begin(), list.end(), std::back_inserter(result), test);
  return result;
}

// A vector of what `change` gives for each element.
template <typename List, typename Change>
auto mapped(const List& list, Change change) {
  std::vector<std::decay_t<decltype(change(*std::begin(list)))>> result;
  std::transform(std::begin(list), std::end(list), std::back_inserter(result), change);
  return result;
}

template <typename T>
void add_once(std::vector<T>& list, const std::type_identity_t<T>& value) {
  if (!has(list, value)) list.push_back(value);
}

template <typename T>
void append(std::vector<T>& list, const std::type_identity_t<std::vector<T>>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace allclear
