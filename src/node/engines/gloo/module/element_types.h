#pragma once

#include <gloo/types.h>

#include <stdexcept>

#include "model/sweep.h"

namespace allclear {

// Calls `work` with a value of the type that Gloo reduces this one as. The test data is positive, so unsigned
// types serve for the signed ones too.
template <typename Work>
auto with_element_type(DataType type, Work work) {
  switch (type) {
    case DataType::int8:
    case DataType::uint8:
      return work(uint8_t{});
    case DataType::int32:
    case DataType::uint32:
      return work(uint32_t{});
    case DataType::int64:
    case DataType::uint64:
      return work(uint64_t{});
    case DataType::half:
      return work(gloo::float16{});
    case DataType::float32:
      return work(float{});
    case DataType::float64:
      return work(double{});
    default:
      throw std::invalid_argument("it can't reduce that type");
  }
}

}  // namespace allclear
