#include "node/engines/gloo/module/reduce_scatter.h"

#include <gloo/barrier.h>
#include <gloo/reduce_scatter.h>

#include <cstring>

#include "node/engines/gloo/module/element_types.h"

namespace allclear {

void ReduceScatter::run(const std::shared_ptr<gloo::Context>& context,
                        const AllclearGlooOperation& operation) {
  if (!algorithm_ || operation.bytes != prepared_.bytes || operation.type != prepared_.type ||
      operation.reduction != prepared_.reduction)
    prepare(context, operation);
  std::memcpy(buffer_.data(), operation.input, buffer_.size());
  algorithm_->run();
  std::memcpy(operation.output, buffer_.data(), operation.bytes);
}

void ReduceScatter::prepare(const std::shared_ptr<gloo::Context>& context,
                            const AllclearGlooOperation& operation) {
  const auto ranks = static_cast<size_t>(context->size);
  // The old one's last messages may still be on their way.
  gloo::BarrierOptions everyone(context);
  gloo::barrier(everyone);
  algorithm_.reset();
  buffer_.resize(operation.bytes * ranks);
  prepared_ = operation;
  with_element_type(operation.type, [&]<typename T>(T) {
    using Function = gloo::ReductionFunction<T>;
    const std::array functions = {Function::sum, Function::product, Function::max, Function::min};
    const auto count = static_cast<int>(operation.bytes / sizeof(T));
    algorithm_ = std::make_unique<gloo::ReduceScatterHalvingDoubling<T>>(
        context, std::vector{reinterpret_cast<T*>(buffer_.data())}, count * context->size,
        std::vector(ranks, count), functions.at(static_cast<size_t>(operation.reduction)));
  });
}

}  // namespace allclear
