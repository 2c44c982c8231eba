#include <gloo/allgather.h>
#include <gloo/allreduce.h>
#include <gloo/alltoall.h>
#include <gloo/broadcast.h>
#include <gloo/gather.h>
#include <gloo/math.h>
#include <gloo/reduce.h>
#include <gloo/scatter.h>

#include <cstring>

#include "node/engines/gloo/module/collectives.h"
#include "node/engines/gloo/module/element_types.h"

namespace allclear {
namespace {

using Context = std::shared_ptr<gloo::Context>;
using Reducer = void (*)(void*, const void*, const void*, size_t);

template <typename T>
void reduce_as(const Context& context, const AllclearGlooOperation& operation) {
  const std::array<Reducer, 4> reducers = {&gloo::sum<T>, &gloo::product<T>, &gloo::max<T>, &gloo::min<T>};
  const auto fill = [&](auto& options) {
    if (operation.input != operation.output)
      options.setInput(reinterpret_cast<T*>(operation.input), operation.bytes / sizeof(T));
    options.setOutput(reinterpret_cast<T*>(operation.output), operation.bytes / sizeof(T));
    options.setReduceFunction(reducers.at(static_cast<size_t>(operation.reduction)));
  };
  if (operation.collective == Collective::all_reduce) {
    gloo::AllreduceOptions options(context);
    fill(options);
    return gloo::allreduce(options);
  }
  gloo::ReduceOptions options(context);
  fill(options);
  options.setRoot(operation.root);
  gloo::reduce(options);
}

void pass_on(const Context& context, const AllclearGlooOperation& operation) {
  constexpr uint64_t slot = 0x70;
  const auto input = context->createUnboundBuffer(operation.input, operation.bytes);
  const auto output = context->createUnboundBuffer(operation.output, operation.bytes);
  output->recv((context->rank + context->size - 1) % context->size, slot);
  input->send((context->rank + 1) % context->size, slot);
  output->waitRecv();
  input->waitSend();
}

void move_with_root(const Context& context, const AllclearGlooOperation& operation) {
  const auto ranks = static_cast<size_t>(context->size);
  const bool is_root = context->rank == operation.root;
  if (operation.collective == Collective::broadcast) {
    gloo::BroadcastOptions options(context);
    if (is_root && operation.input != operation.output) options.setInput(operation.input, operation.bytes);
    options.setOutput(operation.output, operation.bytes);
    options.setRoot(operation.root);
    return gloo::broadcast(options);
  }
  if (operation.collective == Collective::gather) {
    gloo::GatherOptions options(context);
    options.setInput(operation.input, operation.bytes);
    if (is_root) options.setOutput(operation.output, operation.bytes * ranks);
    options.setRoot(operation.root);
    return gloo::gather(options);
  }
  gloo::ScatterOptions options(context);
  std::vector<char*> chunks;
  for (size_t rank = 0; rank < ranks; ++rank) chunks.push_back(operation.input + rank * operation.bytes);
  if (is_root) options.setInputs(chunks, operation.bytes);
  options.setOutput(operation.output, operation.bytes);
  options.setRoot(operation.root);
  gloo::scatter(options);
}

}  // namespace

void run_on(const Context& context, const AllclearGlooOperation& operation) {
  const size_t all_bytes = operation.bytes * static_cast<size_t>(context->size);
  if (operation.collective == Collective::all_reduce || operation.collective == Collective::reduce)
    return with_element_type(operation.type, [&]<typename T>(T) { reduce_as<T>(context, operation); });
  if (operation.collective == Collective::sendrecv) return pass_on(context, operation);
  if (operation.collective == Collective::all_gather) {
    gloo::AllgatherOptions options(context);
    if (!operation.in_place) options.setInput(operation.input, operation.bytes);
    options.setOutput(operation.output, all_bytes);
    return gloo::allgather(options);
  }
  if (operation.collective != Collective::alltoall) return move_with_root(context, operation);
  gloo::AlltoallOptions options(context);
  options.setInput(operation.input, all_bytes);
  options.setOutput(operation.output, all_bytes);
  gloo::alltoall(options);
}

}  // namespace allclear
