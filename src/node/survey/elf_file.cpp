#include "node/survey/elf_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <tuple>

#include "base/bytes.h"
#include "base/lists.h"

namespace allclear {
namespace {

// NVIDIA doesn't document this layout. The headers are never compressed.
constexpr uint32_t kFatbinMagic = 0xBA55ED50;
struct Container {
  uint32_t magic;
  uint16_t version, header_bytes;
  uint64_t bytes;
};
struct Entry {
  uint16_t kind, unused;
  uint32_t header_bytes;
  uint64_t bytes, more_unused;
  uint16_t minor, major;
  uint32_t architecture;
  uint64_t yet_more_unused, flags;
};
constexpr uint16_t kPtx = 1;
constexpr uint16_t kMachineCode = 2;
constexpr uint64_t kExactlyThisArchitecture = 0x100000;
constexpr uint64_t kThisFamily = 0x200000;
constexpr size_t kMaxEntries = 4096;
constexpr size_t kMaxConstantBytes = size_t{64} << 20;

const char* suffix_of(const Entry& entry) {
  if ((entry.flags & kExactlyThisArchitecture) != 0) return "a";
  return (entry.flags & kThisFamily) != 0 ? "f" : "";
}

}  // namespace

template <typename T>
T ElfFile::read(uint64_t offset) const {
  const std::string bytes = bytes_at(offset, sizeof(T));
  return bytes.size() == sizeof(T) ? from_raw<T>(bytes) : T{};
}

ElfFile::ElfFile(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  size_ = static_cast<uint64_t>(std::max<off_t>(lseek(file_.get(), 0, SEEK_END), 0));
  const auto header = read<Elf64_Ehdr>(0);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS64)
    header_ = header;
}

std::string ElfFile::bytes_at(uint64_t offset, size_t length) const {
  length = std::min<uint64_t>(length, size_ - std::min(offset, size_));
  std::string bytes(length, '\0');
  bytes.resize(static_cast<size_t>(
      std::max<ssize_t>(pread(file_.get(), bytes.data(), length, static_cast<off_t>(offset)), 0)));
  return bytes;
}

std::string ElfFile::loader() const {
  for (uint64_t i = 0; i < header_.e_phnum; ++i) {
    const auto segment = read<Elf64_Phdr>(header_.e_phoff + i * sizeof(Elf64_Phdr));
    if (segment.p_type != PT_INTERP) continue;
    const std::string text = bytes_at(segment.p_offset, std::min<uint64_t>(segment.p_filesz, 4096));
    return text.substr(0, text.find('\0'));
  }
  return "";
}

Elf64_Shdr ElfFile::section(std::string_view name) const {
  const auto nth = [&](uint64_t i) { return read<Elf64_Shdr>(header_.e_shoff + i * sizeof(Elf64_Shdr)); };
  const uint64_t names = nth(header_.e_shstrndx).sh_offset;
  for (uint64_t i = 0; i < header_.e_shnum; ++i) {
    const Elf64_Shdr candidate = nth(i);
    if (bytes_at(names + candidate.sh_name, name.size() + 1) != std::string(name) + '\0') continue;
    const bool is_inside = candidate.sh_offset <= size_ && candidate.sh_size <= size_ - candidate.sh_offset;
    return is_inside ? candidate : Elf64_Shdr{};
  }
  return {};
}

std::vector<GpuCode> ElfFile::gpu_code() const {
  const Elf64_Shdr fatbin = section(".nv_fatbin");
  uint64_t start = 0;
  uint64_t size = 0;
  for (uint64_t at = 0; at < fatbin.sh_size;) {
    const auto container = read<Container>(fatbin.sh_offset + at);
    if (container.magic != kFatbinMagic || container.header_bytes < sizeof container ||
        container.bytes > fatbin.sh_size - at)
      break;
    at += container.header_bytes;
    if (container.bytes > size) {
      start = fatbin.sh_offset + at;
      size = container.bytes;
    }
    at = (at + container.bytes + 7) / 8 * 8;
  }
  std::vector<GpuCode> code;
  for (uint64_t at = 0, count = 0; at < size && count < kMaxEntries; ++count) {
    const auto entry = read<Entry>(start + at);
    // Half a list could make a good program look unfit.
    if (entry.header_bytes < sizeof entry || entry.bytes > size - at) return {};
    at += entry.header_bytes + entry.bytes;
    if (entry.kind != kPtx && entry.kind != kMachineCode) continue;
    add_once(code, {.ptx = entry.kind == kPtx,
                    .architecture = static_cast<int>(entry.architecture & 0xFFFFU),
                    .suffix = suffix_of(entry),
                    .ptx_version = entry.kind == kPtx ? entry.major * 10 + entry.minor : 0});
  }
  return code;
}

bool ElfFile::has_constant(std::string_view text) const {
  const Elf64_Shdr constants = section(".rodata");
  return contains(bytes_at(constants.sh_offset, std::min<uint64_t>(constants.sh_size, kMaxConstantBytes)),
                  text);
}

}  // namespace allclear
