#include "node/engines/rank_buffers.h"

#include "node/engines/pattern.h"

namespace allclear {
namespace {

constexpr size_t kAlignment = 256;
// Of one repeated byte, this much comes from the host, and the device copies the rest.
constexpr size_t kFillerBytes = 65536;

// Repeats `period` over the buffer.
Status fill_buffer(Accelerator& device, char* buffer, size_t bytes, const std::string& period) {
  if (bytes == 0) return Done{};
  Status status = device.copy_in(buffer, period.data(), period.size());
  for (size_t done = period.size(); status && done < bytes; done *= 2) {
    status = device.copy_within(buffer + done, buffer, std::min(done, bytes - done));
  }
  return status;
}

// On the device if it can count, or else on the host, to which the buffer is brought in pieces.
Result<int64_t> count_wrong(Accelerator& device, const char* buffer, size_t bytes, const std::string& period,
                            size_t width, unsigned tolerance) {
  const auto counted = device.count_wrong(buffer, bytes, period, width, tolerance);
  if (!counted) return counted.error();
  if (const std::optional<int64_t> on_device = *counted) return *on_device;

  constexpr size_t periods_at_once = 16;
  std::string piece;
  int64_t wrong = 0;
  for (size_t at = 0; at < bytes; at += piece.size()) {
    piece.resize(std::min(bytes - at, periods_at_once * period.size()));
    if (const Status copied = device.copy_out(piece.data(), buffer + at, piece.size()); !copied) {
      return copied.error();
    }
    wrong += count_differences(piece, period, width, tolerance);
  }
  return wrong;
}

}  // namespace

Status RankBuffers::allocate(size_t bytes) {
  bytes_ = std::max(bytes, kAlignment);
  for (char** buffer : {&input_, &output_, &small_}) {
    const auto allocated = group_.allocate(buffer == &small_ ? 2 * kAlignment : bytes_);
    if (!allocated) return allocated.error();
    *buffer = *allocated;
  }
  // Pages that were never written would cost a fault each inside the timing.
  const std::string zeros(std::min<size_t>(bytes_, kFillerBytes), '\0');
  const Status filled = fill_buffer(device_, input_, bytes_, zeros);
  return filled ? fill_buffer(device_, output_, bytes_, zeros) : filled;
}

Operation RankBuffers::operation(const Case& row, bool in_place, size_t turn) const {
  const size_t bytes = row.bytes(ranks_);
  const size_t shift = bytes == 0 ? 0 : bytes * (turn % (bytes_ / bytes));
  Operation operation{row, (in_place ? output_ : input_) + shift, output_ + shift, in_place};
  const size_t own_chunk = static_cast<size_t>(rank_) * row.count * width_of(row.type);
  if (in_place && receives_chunks(row.collective) && !sends_chunks(row.collective))
    operation.input += own_chunk;
  if (in_place && sends_chunks(row.collective) && !receives_chunks(row.collective))
    operation.output += own_chunk;
  return operation;
}

Status RankBuffers::prepare(const Operation& operation) {
  const Pattern pattern(operation, ranks_, ++run_);
  const size_t width = width_of(operation.type);
  const auto elements = [&](bool chunked) {
    return operation.count * (chunked ? static_cast<size_t>(ranks_) : 1);
  };
  const size_t inputs = elements(sends_chunks(operation.collective));
  const size_t output_bytes = elements(receives_chunks(operation.collective)) * width;
  const Status spoiled = fill_buffer(device_, operation.output, output_bytes,
                                     std::string(std::min<size_t>(output_bytes, kFillerBytes), '\x7F'));
  return spoiled ? fill_buffer(device_, operation.input, inputs * width, pattern.input_of(rank_, 0, inputs))
                 : spoiled;
}

Result<int64_t> RankBuffers::verify(const Operation& operation) {
  const Collective collective = operation.collective;
  if ((collective == Collective::reduce || collective == Collective::gather) && rank_ != operation.root)
    return 0;
  const Pattern pattern(operation, ranks_, run_);
  const size_t bytes = operation.count * width_of(operation.type);
  const size_t start = sends_chunks(collective) ? static_cast<size_t>(rank_) * operation.count : 0;
  const int sender = collective == Collective::sendrecv ? (rank_ + ranks_ - 1) % ranks_ : operation.root;
  int64_t wrong = 0;
  for (int chunk = 0; bytes > 0 && chunk < (receives_chunks(collective) ? ranks_ : 1); ++chunk) {
    const int source = receives_chunks(collective) ? chunk : sender;
    const std::string expected = reduces(collective) ? pattern.reduced(start, operation.count)
                                                     : pattern.input_of(source, start, operation.count);
    auto counted = count_wrong(device_, operation.output + static_cast<size_t>(chunk) * bytes, bytes,
                               expected, width_of(operation.type), pattern.tolerance());
    if (!counted) return counted;
    wrong += *counted;
  }
  return wrong;
}

Result<int> RankBuffers::sum_of(int number) {
  auto value = static_cast<float>(number);
  Status status = device_.copy_in(small_, &value, sizeof value);
  if (status) status = group_.start({{.count = 1}, small_, small_ + kAlignment});
  if (status) status = group_.wait();
  if (status) status = device_.copy_out(&value, small_ + kAlignment, sizeof value);
  if (!status) return status.error();
  if (!(value >= 0 && value < 1e7F)) return Error{"a sum of single numbers came out wrong"};
  return static_cast<int>(value);
}

}  // namespace allclear
