#pragma once

#include "node/sampling/flight_recorder.h"

namespace allclear {

// Runs the readers on a process whose memory is `image`, over and over: every address is valid, so no walk
// ends for want of memory. With `tearing`, it shifts between reads. Returns how many reads they made.
inline size_t read_as_memory(std::string_view image, int python_minor, bool tearing) {
  constexpr size_t kLongestRead = 2048;
  std::string repeated;
  while (repeated.size() < image.size() + kLongestRead) repeated += image;
  size_t reads = 0;
  const ProcessMemory memory([&](Address address, std::span<char> buffer) {
    const size_t shift = tearing ? reads / 16 * 8 : 0;
    ++reads;
    return repeated.copy(buffer.data(), std::min(buffer.size(), kLongestRead),
                         (address + shift) % image.size());
  });
  const auto layout = python_layout(memory, 0, python_minor);
  if (!layout) return reads;
  FrameTable frames;
  PythonReader python(memory, *layout, frames);
  const std::vector<PythonThread> threads = python.threads();
  for (const PythonThread& thread : std::span(threads).first(std::min<size_t>(threads.size(), 2))) {
    (void)python.kernel_id(thread, {1});
    (void)python.stack(thread);
    (void)python.exception(thread);
  }
  if (const auto recorder = FlightRecorder::at(memory, 0)) (void)recorder->calls(&python);
  (void)python_line(python_minor, image, 1, field_at<int>(image, 0));
  return reads;
}

}  // namespace allclear
