#pragma once

#include "node/sampling/python_reader.h"

namespace allclear {

// Such as "2.13.0"; empty if the process has no PyTorch, or it doesn't say.
std::string pytorch_version(const AddressSpace& space);

// Whether a test has held our reading of that version's recorder, on this kind of CPU, against PyTorch's own
// dump.
bool is_recorder_known(std::string_view version);

// One instance of PyTorch's Flight Recorder: a ring of a rank's last collectives.
class FlightRecorder {
 public:
  // Nothing unless the memory there has the shape of one that has recorded something.
  static std::optional<FlightRecorder> at(const ProcessMemory& memory, Address address);
  // Gloo and NCCL have one each.
  static std::vector<FlightRecorder> find_all(const AddressSpace& space, const ProcessMemory& memory);

  // How many calls it has ever recorded.
  [[nodiscard]] int64_t count() const;
  // See Recording::calls. Without `python` they have no frames.
  [[nodiscard]] std::vector<RecordedCall> calls(PythonReader* python) const;

 private:
  using Entries = std::map<uint64_t, std::string>;  // Their bytes, by id.

  FlightRecorder(ProcessMemory memory, Address address) : memory_(std::move(memory)), address_(address) {}
  [[nodiscard]] Entries latest_entries() const;
  void resolve_batches(Entries& entries) const;
  [[nodiscard]] RecordedCall decode_entry(std::string_view entry, PythonReader* python) const;
  [[nodiscard]] std::string string_in(std::string_view entry, size_t offset) const;

  ProcessMemory memory_;
  Address address_;
};

}  // namespace allclear
