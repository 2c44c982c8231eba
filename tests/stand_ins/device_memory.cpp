#include "device_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "clock.h"
#include "setting.h"

namespace {

struct Piece {
  size_t bytes = 0;
  std::shared_ptr<const std::string> period;
  size_t phase = 0;

  [[nodiscard]] Piece part(size_t skipped, size_t length) const {
    return {length, period, (phase + skipped) % period->size()};
  }
};

std::map<uintptr_t, Piece> pieces;  // By address. They cover all that is allocated.
int device = 0;

// So that a piece starts there.
void cut_at(uintptr_t address) {
  auto& [start, piece] = *std::prev(pieces.upper_bound(address));
  const size_t kept = address - start;
  if (kept == 0 || kept >= piece.bytes) return;
  pieces[address] = piece.part(kept, piece.bytes - kept);
  piece.bytes = kept;
}

void put(uintptr_t address, const Piece& piece) {
  if (piece.bytes == 0) return;
  cut_at(address);
  cut_at(address + piece.bytes);
  pieces.erase(pieces.lower_bound(address), pieces.lower_bound(address + piece.bytes));
  const auto placed = pieces.emplace(address, piece).first;
  if (placed == pieces.begin()) return;
  auto& [start, before] = *std::prev(placed);
  const bool goes_on = start + before.bytes == address && before.period == piece.period &&
                       before.part(before.bytes, 0).phase == piece.phase;
  if (!goes_on) return;
  before.bytes += piece.bytes;
  pieces.erase(placed);
}

std::vector<Piece> get(const void* from, size_t bytes) {
  std::vector<Piece> found;
  for (auto address = reinterpret_cast<uintptr_t>(from); bytes > 0;) {
    const auto& [start, piece] = *std::prev(pieces.upper_bound(address));
    if (address >= start + piece.bytes) std::abort();  // Beyond all buffers.
    found.push_back(piece.part(address - start, std::min(bytes, start + piece.bytes - address)));
    address += found.back().bytes;
    bytes -= found.back().bytes;
  }
  return found;
}

}  // namespace

void* allocate_on_device(size_t bytes) {
  void* buffer = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (buffer == MAP_FAILED) return nullptr;
  pieces[reinterpret_cast<uintptr_t>(buffer)] = {bytes, std::make_shared<std::string>(4096, '\0')};
  return buffer;
}

void write_to_device(void* to, std::string period, size_t bytes) {
  put(reinterpret_cast<uintptr_t>(to), {bytes, std::make_shared<std::string>(std::move(period))});
}

void read_from_device(void* host, const void* from, size_t bytes) {
  auto* to = static_cast<char*>(host);
  for (Piece piece : get(from, bytes)) {
    while (piece.bytes > 0) {
      const size_t length = std::min(piece.bytes, piece.period->size() - piece.phase);
      to = std::copy_n(piece.period->data() + piece.phase, length, to);
      piece = piece.part(length, piece.bytes - length);
    }
  }
}

void copy_on_device(void* to, const void* from, size_t bytes) {
  auto address = reinterpret_cast<uintptr_t>(to);
  for (const Piece& piece : get(from, bytes)) {
    put(address, piece);
    address += piece.bytes;
  }
  static const int gigabytes = setting_of(gpu(device), "memory_gbs", 1400);
  elapse(static_cast<double>(bytes) / gigabytes / 1e9);
}

std::string period_at(const void* from, size_t bytes) {
  const std::vector<Piece> found = get(from, bytes);
  std::string period(found.size() == 1 ? std::min(bytes, found[0].period->size()) : bytes, '\0');
  read_from_device(period.data(), from, period.size());
  return period;
}

void take_device(int index) {
  device = index;
  elapse(0);
}

int current_device() { return device; }
