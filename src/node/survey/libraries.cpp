#include "node/survey/libraries.h"

#include "base/files.h"
#include "base/lists.h"
#include "base/process.h"
#include "base/shared_library.h"
#include "node/survey/elf_file.h"
#include "node/survey/npus.h"

namespace allclear {
namespace {

constexpr Symbol<int(int* code)> kNcclGetVersion{"ncclGetVersion"};
constexpr Symbol<void(int* major, int* minor, int* patch)> kNvshmemxVendorGetVersionInfo{
    "nvshmemx_vendor_get_version_info"};
constexpr Symbol<const char*()> kUcpGetVersionString{"ucp_get_version_string"};
constexpr Symbol<uint32_t()> kFiVersion{"fi_version"};

std::string nccl_version(const SharedLibrary& library) {
  int code = 0;
  if (library.call(kNcclGetVersion, &code) != 0) return "";
  const int major = code < 10000 ? 1000 : 10000;  // The minor number got a second digit in 2.9.
  return fmt::format("{}.{}.{}", code / major, code % major / 100, code % 100);
}

std::string nvshmem_version(const SharedLibrary& library) {
  auto* get = library.find(kNvshmemxVendorGetVersionInfo);
  if (get == nullptr) return "";
  int major = 0;
  int minor = 0;
  int patch = 0;
  get(&major, &minor, &patch);
  return fmt::format("{}.{}.{}", major, minor, patch);
}

std::string ucx_version(const SharedLibrary& library) {
  auto* get = library.find(kUcpGetVersionString);
  return get != nullptr ? get() : "";
}

std::string libfabric_version(const SharedLibrary& library) {
  auto* get = library.find(kFiVersion);
  return get != nullptr ? fmt::format("{}.{}", get() >> 16U, get() & 0xFFFFU) : "";
}

// For those without a call: libibverbs.so.1.14.44.0
std::string version_in_file_name(const SharedLibrary& library) {
  return std::string(after(base_name(real_path(library.path())), ".so."));
}

struct KnownLibrary {
  const char* name;
  const char* file;
  std::string (*version)(const SharedLibrary&);
};

constexpr std::array<KnownLibrary, 8> kKnown = {
    {{"nccl", "libnccl.so.2", nccl_version},
     {"rccl", "librccl.so.1", nccl_version},
     {"rccl", "librccl.so", nccl_version},  // In PyTorch's wheels.
     {"hccl", "libhccl.so", version_in_file_name},
     {"nvshmem", "libnvshmem_host.so.3", nvshmem_version},
     {"ucx", "libucp.so.0", ucx_version},
     {"libfabric", "libfabric.so.1", libfabric_version},
     {"ibverbs", "libibverbs.so.1", version_in_file_name}}};

struct Place {
  std::string directory;  // Empty: wherever the loader looks.
  std::string origin;
};

// Wheels keep their libraries off the loader's path, and PyTorch finds them there before any other.
void add_python_prefix(const std::string& prefix, const char* origin, std::vector<Place>& places) {
  if (prefix.empty()) return;
  for (const char* inside : {"nvidia/*/lib", "torch/lib"}) {
    for (const std::string& directory :
         glob_paths(fmt::format("{}/lib/python3*/*-packages/{}", glob_escape(prefix), inside))) {
      places.push_back({directory, origin});
    }
  }
}

std::vector<Place> places_to_look(const Environment& environment, const Program& program) {
  const auto variable = [&](const char* name) { return value_in(environment, name); };
  const std::string home = variable("HOME");
  std::vector<Place> places;

  for (const std::string& directory : split(program.library_path, ":"))
    places.push_back({directory, "program"});
  add_python_prefix(program.python_prefix, "program", places);
  for (const std::string& directory : split(variable("LD_LIBRARY_PATH"), ":")) {
    places.push_back({directory, "LD_LIBRARY_PATH"});
  }
  add_python_prefix(variable("VIRTUAL_ENV"), "virtualenv", places);
  add_python_prefix(variable("CONDA_PREFIX"), "conda", places);
  if (!variable("CONDA_PREFIX").empty()) places.push_back({variable("CONDA_PREFIX") + "/lib", "conda"});
  if (const std::string python = find_program("python3", variable("PATH")); !python.empty()) {
    add_python_prefix(directory_of(directory_of(python)), "python", places);
  }
  places.push_back({"", "system"});
  add_python_prefix(home + "/.local", "python", places);
  add_python_prefix("/usr/local", "python", places);
  if (!variable("NCCL_HOME").empty()) places.push_back({variable("NCCL_HOME") + "/lib", "unlisted"});
  if (!variable("ROCM_PATH").empty()) places.push_back({variable("ROCM_PATH") + "/lib", "unlisted"});
  for (const std::string& directory :
       Strings{home + "/nccl/build/lib", "/usr/local/cuda/lib64", "/opt/rocm/lib"}) {
    places.push_back({directory, "unlisted"});
  }
  for (const std::string& directory : cann_directories(environment))
    places.push_back({directory, "unlisted"});
  return places;
}

}  // namespace

Strings library_directories(const Environment& environment) {
  return mapped(places_to_look(environment, {}), [](const Place& place) { return place.directory; });
}

std::vector<Library> find_library_candidates(const Environment& environment, const Program& program) {
  const std::vector<Place> places = places_to_look(environment, program);
  std::vector<Library> candidates;
  Strings seen;
  for (const KnownLibrary& known : kKnown) {
    // The one that the program is linked with comes first.
    if (const std::string path = program.library(known.file); !path.empty()) {
      seen.push_back(real_path(path));
      candidates.push_back({.name = known.name, .path = path, .origin = "program"});
    }
    for (const Place& place : places) {
      const std::string path = place.directory.empty() ? known.file : place.directory + "/" + known.file;
      const std::string file = place.directory.empty() ? path : real_path(path);
      if (file.empty() || has(seen, file)) continue;
      seen.push_back(file);
      candidates.push_back({.name = known.name, .path = path, .origin = place.origin});
    }
  }
  return candidates;
}

std::optional<Library> inspect_library(Library candidate) {
  const auto library = SharedLibrary::open(candidate.path);
  if (!library) {
    if (library.error().message.starts_with(base_name(candidate.path) + ": cannot open")) return std::nullopt;
    candidate.error = library.error().message;
    return candidate;
  }
  const KnownLibrary* known =
      first(kKnown, [&](const KnownLibrary& each) { return candidate.name == each.name; });
  candidate.path = library->path();
  if (known != nullptr) candidate.version = known->version(*library);
  candidate.code = ElfFile(candidate.path).gpu_code();
  return candidate;
}

}  // namespace allclear
