#pragma once

#include <gloo/algorithm.h>

#include "node/engines/gloo/module_interface.h"

namespace allclear {

// Gloo has this collective only as an object that is tied to one buffer, which it overwrites. So it works on
// a copy, and is kept while the operations stay alike.
class ReduceScatter {
 public:
  void run(const std::shared_ptr<gloo::Context>& context, const AllclearGlooOperation& operation);

 private:
  void prepare(const std::shared_ptr<gloo::Context>& context, const AllclearGlooOperation& operation);

  AllclearGlooOperation prepared_{};
  std::vector<char> buffer_;
  std::unique_ptr<gloo::Algorithm> algorithm_;
};

}  // namespace allclear
