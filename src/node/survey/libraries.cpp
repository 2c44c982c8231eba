#include "node/survey/libraries.h"

#include "base/files.h"
#include "base/lists.h"
#include "base/process.h"
#include "base/shared_library.h"
#include "libraries/profiles.h"
#include "node/survey/elf_file.h"
#include "node/survey/npus.h"

namespace allclear {
namespace {

std::vector<LibraryFile> known_files() {
  std::vector<LibraryFile> files;
  for (const LibraryProfile& library : all_libraries()) append(files, library.files);
  return files;
}

// For those without a call: libibverbs.so.1.14.44.0
std::string version_in_file_name(const SharedLibrary& library) {
  return std::string(after(base_name(real_path(library.path())), ".so."));
}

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
  for (const LibraryFile& known : known_files()) {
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
    if (SharedLibrary::is_absent(base_name(candidate.path), library.error())) return std::nullopt;
    candidate.error = library.error().message;
    return candidate;
  }
  const std::vector<LibraryFile> files = known_files();
  const LibraryFile* known =
      first(files, [&](const LibraryFile& each) { return candidate.name == each.name; });
  const bool has_call = known != nullptr && known->version != nullptr;
  candidate.path = library->path();
  candidate.version = has_call ? known->version(*library) : version_in_file_name(*library);
  candidate.code = ElfFile(candidate.path).gpu_code();
  return candidate;
}

}  // namespace allclear
