#pragma once

#include <algorithm>
#include <vector>

// Of an even number of values, these take one of the middle two, so that of two the worse is the odd one.
// There must be at least one value.
namespace allclear {

// For values of which more is better.
template <typename T>
T upper_median(std::vector<T> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

// For values of which less is better.
template <typename T>
T lower_median(std::vector<T> values) {
  std::sort(values.begin(), values.end());
  return values[(values.size() - 1) / 2];
}

}  // namespace allclear
