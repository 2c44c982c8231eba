#include "node/sampling/address_space.h"

#include "base/files.h"
#include "base/lists.h"
#include "node/survey/elf_file.h"

namespace allclear {
namespace {

constexpr size_t kMaxSymbolTableBytes = size_t{128} << 20;
constexpr size_t kMaxVariables = 4096;
constexpr size_t kMaxVariableBytes = 512;

// The value of a defined symbol in the dynamic table, or 0.
Address dynamic_symbol(const ElfFile& file, const Elf64_Ehdr& header, std::string_view name) {
  const std::string sections = file.bytes_at(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  const auto section = [&](size_t index) {
    return field_at<Elf64_Shdr>(sections, index * sizeof(Elf64_Shdr));
  };
  const auto content = [&](const Elf64_Shdr& of) {
    return file.bytes_at(of.sh_offset, std::min<size_t>(of.sh_size, kMaxSymbolTableBytes));
  };
  size_t table = 0;
  while (table < header.e_shnum && section(table).sh_type != SHT_DYNSYM) ++table;
  const std::string symbols = content(section(table));
  const std::string names = content(section(section(table).sh_link));
  for (size_t at = 0; at < symbols.size(); at += sizeof(Elf64_Sym)) {
    const auto symbol = field_at<Elf64_Sym>(symbols, at);
    const bool is_defined = symbol.st_shndx != SHN_UNDEF && symbol.st_name < names.size();
    if (is_defined && name == names.c_str() + symbol.st_name) return symbol.st_value;
  }
  return 0;
}

}  // namespace

AddressSpace::AddressSpace(pid_t pid)
    : pid_(pid), executable_(link_target(fmt::format("/proc/{}/exe", pid))), regions_(read_regions(pid)) {
  for (const Region& region : regions_) {
    if (region.shared || (!region.path.starts_with('/') && region.path != "[vdso]")) continue;
    if (!modules_.empty() && modules_.back().path == region.path) {
      modules_.back().end = region.end;
    } else if (!region.path.starts_with("/dev/") || region.path.starts_with("/dev/shm/")) {
      modules_.push_back({region.start, region.end, region.path});
    }
  }
}

const Module* AddressSpace::module(std::string_view prefix) const {
  return first(modules_, [&](const Module& each) { return base_name(each.path).starts_with(prefix); });
}

const Region* AddressSpace::region_at(Address address) const {
  const auto found = std::ranges::upper_bound(regions_, address, {}, &Region::end);
  return found != regions_.end() && found->start <= address ? &*found : nullptr;
}

std::string AddressSpace::reach(const std::string& path) const {
  return path == executable_ ? fmt::format("/proc/{}/exe", pid_) : fmt::format("/proc/{}/root{}", pid_, path);
}

Address AddressSpace::exported(const Module& module, std::string_view symbol) const {
  const ElfFile file(reach(module.path));
  if (!file.is_elf()) return 0;
  const auto header = field_at<Elf64_Ehdr>(file.bytes_at(0, sizeof(Elf64_Ehdr)), 0);
  const Address value = dynamic_symbol(file, header, symbol);
  return value == 0 || header.e_type == ET_EXEC ? value : module.start + value;
}

Address AddressSpace::exported_by_program_or(std::string_view library, std::string_view symbol) const {
  const Module* program = first(modules_, [&](const Module& each) { return each.path == executable_; });
  for (const Module* each : {program, module(library)}) {
    const Address address = each != nullptr ? exported(*each, symbol) : 0;
    if (address != 0) return address;
  }
  return 0;
}

Environment live_environment(const AddressSpace& space, const ProcessMemory& memory) {
  const char* libc = space.module("libc.so") != nullptr ? "libc.so" : "libc-2";
  const Address array = memory.pointer(space.exported_by_program_or(libc, "environ"));
  const std::string pointers = memory.bytes(array, kMaxVariables * sizeof(Address));
  Strings entries;
  for (size_t at = 0; field_at<Address>(pointers, at) != 0; at += sizeof(Address))
    entries.push_back(memory.c_string(field_at<Address>(pointers, at), kMaxVariableBytes));
  return parse_environment(entries);
}

}  // namespace allclear
