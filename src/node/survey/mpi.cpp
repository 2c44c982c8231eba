#include "node/survey/mpi.h"

#include "base/files.h"
#include "base/isolated.h"
#include "base/lists.h"
#include "base/process.h"
#include "base/shared_library.h"

namespace allclear {
namespace {

constexpr double kAnswerSeconds = 10;

// Only hints for finding a file. What it is, its symbols say.
Strings file_names(MpiFlavour flavour) {
  if (flavour == MpiFlavour::open_mpi) return {"libmpi.so.40", "libmpi.so.20", "libmpi.so"};
  return {"libmpi.so.12", "libmpich.so.12", "libmpi.so", "libmpich.so"};
}

std::optional<MpiFlavour> flavour_of_launcher(const std::string& version_text) {
  if (contains(version_text, "Open MPI") || contains(version_text, "OpenRTE")) return MpiFlavour::open_mpi;
  if (contains(version_text, "HYDRA") || contains(version_text, "Intel(R) MPI")) return MpiFlavour::mpich;
  return std::nullopt;
}

// The launcher's own installation comes first, then what the loader finds.
Strings library_candidates(const Mpi& mpi) {
  const std::string prefix = directory_of(directory_of(mpi.launcher));
  Strings candidates;
  for (const char* directory : {"lib", "lib64", "lib/release"}) {
    for (const std::string& file : file_names(mpi.flavour)) {
      const std::string path = fmt::format("{}/{}/{}", prefix, directory, file);
      if (exists(path)) candidates.push_back(path);
    }
  }
  append(candidates, file_names(mpi.flavour));
  return candidates;
}

constexpr Symbol<int(char* text, int* length)> kMpiGetLibraryVersion{"MPI_Get_library_version"};

Result<std::string> inspect(const std::string& path) {
  const auto library = SharedLibrary::open(path, SharedLibrary::Symbols::global);
  if (!library) return library.error();
  std::string text(8192, '\0');  // MPICH's maximum. The call works before MPI_Init.
  int length = 0;
  if (library->call(kMpiGetLibraryVersion, text.data(), &length) != 0)
    return Error{path + " is no MPI library"};
  const bool open_mpi = library->address_of("ompi_mpi_comm_world") != nullptr;
  Mpi mpi = describe_mpi_library(open_mpi ? MpiFlavour::open_mpi : MpiFlavour::mpich,
                                 text.substr(0, text.find('\0')));
  mpi.library = library->path();
  return encode(mpi);
}

Result<Mpi> inspect_apart(const std::string& path) {
  const auto answer = Isolated([&] { return inspect(path); }, kAnswerSeconds).finish();
  return answer ? decode<Mpi>(*answer) : answer.error();
}

Status find_library(Mpi& mpi) {
  std::string problem = "no library of its kind was found";
  for (const std::string& path : library_candidates(mpi)) {
    const auto found = inspect_apart(path);
    if (found && found->flavour == mpi.flavour) {
      mpi = {.flavour = mpi.flavour,
             .launcher = mpi.launcher,
             .library = found->library,
             .version = found->version,
             .device = found->device,
             .product = found->product};
      return Done{};
    }
    if (!found && !SharedLibrary::is_absent(path, found.error())) problem = found.error().message;
  }
  return Error{problem};
}

// Open MPI's wrappers are links to one executable; MPICH's are scripts.
void add_wrapper(Mpi& mpi, const Environment& environment) {
  mpi.wrapper = real_path(find_program("mpicc", value_in(environment, "PATH")));
  if (base_name(mpi.wrapper) == "opal_wrapper") {
    mpi.wrapper_flavour = MpiFlavour::open_mpi;
  } else if (contains(read_file(mpi.wrapper, 1 << 20).value_or(""), "MPICH")) {
    mpi.wrapper_flavour = MpiFlavour::mpich;
  }
}

// Open MPI has these parts only if it was built with CUDA.
Strings find_cuda_builds(const Mpi& own, const Environment& environment) {
  const std::string on_path = directory_of(directory_of(find_launcher("", environment)));
  const std::string home = glob_escape(value_in(environment, "HOME"));
  Strings builds;
  for (const std::string& pattern : Strings{
           glob_escape(on_path), "/usr/local", "/usr/local/*mpi*", "/opt/*mpi*", "/opt/hpcx*/ompi",
           "/opt/amazon/openmpi*", "/usr/mpi/gcc/*", "/opt/nvidia/hpc_sdk/*/*/comm_libs/*/hpcx/latest/ompi",
           home + "/*mpi*", home + "/hpcx*/ompi", glob_escape(value_in(environment, "CONDA_PREFIX"))}) {
    for (const std::string& prefix : glob_paths(pattern)) {
      const bool with_cuda = !glob_paths(glob_escape(prefix) + "/lib*/openmpi/mca_*cuda.so").empty();
      if (with_cuda && exists(prefix + "/bin/mpirun") &&
          real_path(prefix + "/bin/mpirun") != real_path(own.launcher))
        add_once(builds, prefix);
    }
  }
  return builds;
}

std::optional<Mpi> examine_launcher(const std::string& name, const Environment& environment) {
  const std::string found = find_program(name, value_in(environment, "PATH"));
  if (!is_executable(found)) return std::nullopt;
  Mpi mpi{.launcher = find_launcher(name, environment)};
  const auto text = Isolated::program({mpi.launcher, "--version"}, kAnswerSeconds).finish();
  const auto flavour = flavour_of_launcher(text.value_or(""));
  if (!flavour) {
    mpi.error = text ? found + " is neither Open MPI's launcher nor MPICH's" : text.error().message;
    return mpi;
  }
  mpi.flavour = *flavour;
  if (const Status library = find_library(mpi); !library) mpi.error = library.error().within(found).message;
  return mpi;
}

}  // namespace

// Links are followed, because both launchers look for their daemons beside themselves. But HPC-X's leads to a
// script that must be called by the launcher's name.
std::string find_launcher(const std::string& name, const Environment& environment) {
  std::string path = find_program(name.empty() ? "mpirun" : name, value_in(environment, "PATH"));
  if (!is_executable(path)) return name.empty() ? find_launcher("mpiexec", environment) : "";
  constexpr std::array names = {"mpirun", "mpiexec", "orterun", "prterun"};
  for (;;) {
    path = real_path(directory_of(path)) + "/" + base_name(path);
    const std::string target = link_target(path);
    if (!any(names, [&](const char* each) { return base_name(target).starts_with(each); })) return path;
    path = target.starts_with('/') ? target : directory_of(path) + "/" + target;
  }
}

Mpi describe_mpi_library(MpiFlavour flavour, std::string_view version_text) {
  const Strings device = words(after(version_text, "Device:"));
  Mpi mpi{
      .flavour = flavour, .version = find_version(version_text), .device = device.empty() ? "" : device[0]};
  if (version_text.starts_with("Intel(R) MPI")) mpi.product = "Intel MPI";
  if (version_text.starts_with("MVAPICH")) mpi.product = "MVAPICH";
  return mpi;
}

std::optional<Mpi> survey_mpi(const std::string& launcher, const Environment& environment,
                              const std::string& linked) {
  Strings names = launcher.empty() ? Strings{"mpirun", "mpiexec"} : Strings{launcher};
  const std::optional<Mpi> wanted = linked.empty() ? std::nullopt : inspect_apart(linked).optional();
  if (wanted && launcher.empty()) {
    // Its own installation's, or the name that Debian gives it where both are installed.
    append(names, {directory_of(directory_of(linked)) + "/bin/mpirun", "mpirun." + name_of(wanted->flavour)});
  }
  std::optional<Mpi> misfit;
  for (const std::string& name : names) {
    std::optional<Mpi> mpi = examine_launcher(name, environment);
    if (mpi && (!wanted || (mpi->error.empty() && mpi->is_same_kind(*wanted)))) {
      if (wanted) mpi->library = wanted->library;
      if (misfit) mpi->unfit_launcher = fmt::format("{} ({})", misfit->launcher, misfit->title());
      if (launcher.empty() && !wanted) add_wrapper(*mpi, environment);
      mpi->cuda_builds = find_cuda_builds(*mpi, environment);
      return mpi;
    }
    if (!misfit) misfit = mpi;
  }
  // Under the wrong launcher, each rank would silently run as a job of its own.
  if (misfit && misfit->error.empty()) {
    misfit->error = fmt::format("{} belongs to {}, and the program is linked with {}", misfit->launcher,
                                misfit->title(), wanted->title());
  }
  return misfit;
}

}  // namespace allclear
