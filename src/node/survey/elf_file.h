#pragma once

#include <elf.h>

#include "base/descriptor.h"
#include "model/accelerators.h"

namespace allclear {

// Reads the parts of a 64-bit ELF file that it is asked for. Any other file, or a damaged one, has none.
class ElfFile {
 public:
  explicit ElfFile(const std::string& path);

  [[nodiscard]] bool is_elf() const { return header_.e_ident[EI_CLASS] == ELFCLASS64; }
  // "" for a static executable or a library.
  [[nodiscard]] std::string loader() const;
  // The entries of its largest fatbin container. The small ones are often stubs for nvcc's default.
  [[nodiscard]] std::vector<GpuCode> gpu_code() const;
  [[nodiscard]] bool has_constant(std::string_view text) const;
  [[nodiscard]] std::string bytes_at(uint64_t offset, size_t length) const;

 private:
  template <typename T>
  [[nodiscard]] T read(uint64_t offset) const;
  [[nodiscard]] Elf64_Shdr section(std::string_view name) const;

  Descriptor file_;
  uint64_t size_ = 0;
  Elf64_Ehdr header_{};
};

}  // namespace allclear
