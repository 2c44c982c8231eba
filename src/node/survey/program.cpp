#include "node/survey/program.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/files.h"
#include "base/isolated.h"
#include "base/lists.h"
#include "base/process.h"
#include "node/survey/elf_file.h"
#include "node/survey/ports.h"
#include "node/survey/wrapper_script.h"

namespace allclear {
namespace {

constexpr double kLoaderSeconds = 20;
constexpr int kMaxInterpreters = 4;  // As in the kernel.

// In this mode, which is ldd's, the loader lists the libraries and runs nothing.
void list_libraries(const std::string& loader, const std::string& path, const Environment& environment,
                    Program& program) {
  const Strings command = {"env", "LD_TRACE_LOADED_OBJECTS=1",
                           "LD_LIBRARY_PATH=" + value_in(environment, "LD_LIBRARY_PATH"), loader,
                           real_path(path)};
  const auto listing = Isolated::program(command, kLoaderSeconds).finish();
  for (const std::string& line : lines(listing.value_or(""))) {
    const std::string_view place = after(line, " => ");
    if (place == "not found") {
      add_once(program.missing_libraries, std::string(trim(line.substr(0, line.find(" => ")))));
    } else if (contains(line, "' not found") && !contains(line, "weak version")) {
      // "libc.so.6: version `GLIBC_2.38' not found (required by"
      const std::string_view complaint = after(line, ": ");
      add_once(program.missing_libraries, std::string(complaint.substr(0, complaint.find(" not found"))));
    } else if (!place.empty()) {
      add_once(program.libraries, std::string(place.substr(0, place.rfind(" ("))));
    }
  }
  program.mpi_library = program.library(program.library("libmpi.so").empty() ? "libmpich.so" : "libmpi.so");
}

// The program that a script's first line names, or "" if it is no script.
std::string interpreter_of(const std::string& path) {
  const std::string start = ElfFile(path).bytes_at(0, 256);
  if (!start.starts_with("#!")) return "";
  const Strings parts = split(start.substr(2, start.find('\n') - 2), " \t");
  if (parts.empty()) return "";
  const bool through_env = base_name(parts[0]) == "env" && parts.size() == 2 && !parts[1].starts_with('-');
  return through_env ? parts[1] : parts[0];
}

Status examine(const std::string& name, const Environment& environment, int depth, Program& program) {
  const std::string path = find_program(name, value_in(environment, "PATH"));
  if (name.ends_with('\r')) return Error{"the script has Windows line endings"};
  if (path.empty()) return Error{name + " is not on PATH"};
  if (!exists(path)) return Error{path + " doesn't exist"};
  if (!is_executable(path)) return Error{path + " may not be executed"};
  if (program.path.empty()) program.path = path;
  program.executable = path;
  if (const std::string interpreter = interpreter_of(path);
      !interpreter.empty() && depth < kMaxInterpreters) {
    const Status status = examine(interpreter, environment, depth + 1, program);
    return status ? status : status.error().within("the interpreter of " + path);
  }
  const std::string loader = ElfFile(path).loader();
  if (loader.empty()) return Done{};
  if (!exists(loader))
    return Error{fmt::format("{} is built for another kind of machine: it needs {}", path, loader)};
  if (base_name(loader).starts_with("ld-linux")) list_libraries(loader, path, environment, program);
  return Done{};
}

// What a Python program loads is not linked to the interpreter. PyTorch's and mpi4py's parts stand for it.
void add_python_packages(const Environment& environment, Program& program) {
  program.python_prefix = real_path(directory_of(directory_of(program.executable)));
  const std::string packages = glob_escape(program.python_prefix) + "/lib/python3*/*-packages/";
  for (const char* inside : {"torch/lib/libtorch_cuda.so", "mpi4py/MPI.cpython*.so"}) {
    const Strings found = glob_paths(packages + inside);
    if (found.empty()) continue;
    // A package may load some of its libraries itself, so one that the loader can't find is no fault.
    const Strings missing = program.missing_libraries;
    program.libraries.push_back(found[0]);
    list_libraries(ElfFile(program.executable).loader(), found[0], environment, program);
    program.missing_libraries = missing;
  }
}

// NVIDIA's mathematics libraries choose among many containers, so the largest says nothing about them.
bool has_judgeable_code(const std::string& path) {
  const std::string name = base_name(path);
  return !name.starts_with("libcu") && !name.starts_with("libnpp") &&
         (!name.starts_with("libnv") || name.starts_with("libnvshmem"));
}

void read_gpu_code(Program& program) {
  Strings files = {program.executable};
  append(files, filtered(program.libraries, has_judgeable_code));
  for (const std::string& path : files) {
    const ElfFile file(path);
    if (auto code = file.gpu_code(); !code.empty()) program.code_files.push_back({path, std::move(code)});
    if (path == program.executable || contains(base_name(path), "nvshmem")) {
      program.has_old_nvshmem |= file.has_constant("nvshmem setup local heap failed");
    }
  }
}

Status examine_in_depth(std::string name, Environment& environment, Program& program) {
  if (is_directory(name)) name += exists(name + "/bin/python3") ? "/bin/python3" : "/bin/python";
  if (name.ends_with(".py") && (!is_executable(name) || interpreter_of(name).empty())) {
    if (!exists(name)) return Error{name + " doesn't exist"};
    program.path = name;
    name = "python3";
  }
  // People name a file in their directory without the ./ that a shell would want.
  if (find_program(name, value_in(environment, "PATH")).empty() && exists(name)) name = "./" + name;
  Status status = examine(name, environment, 0, program);
  if (status && program.path != program.executable && base_name(program.executable).ends_with("sh")) {
    const Wrapped wrapped = follow_wrapper(program.path, environment);
    program.wrapped = true;
    program.executable = wrapped.executable;
    program.library_path = wrapped.library_path;
    environment["LD_LIBRARY_PATH"] = wrapped.library_path;
    program.libraries.clear();
    if (!wrapped.executable.empty()) status = examine(wrapped.executable, environment, 0, program);
  }
  if (status && base_name(program.executable).starts_with("python"))
    add_python_packages(environment, program);
  if (status) read_gpu_code(program);
  return status;
}

}  // namespace

Program examine_program(const SurveyRequest& request, Environment environment) {
  Program program{.free_port = find_free_port()};
  // An image's own ./script is in the directory that the image starts in, whether or not it has the user's
  // too.
  const bool is_only_here = request.program_in_depth && request.program.starts_with("./") &&
                            exists(request.program) && !exists(request.directory + "/" + request.program);
  if (!is_only_here && chdir(request.directory.c_str()) == 0) {
    program.directory = request.directory;
    environment["PWD"] = request.directory;
  }
  const Status status = request.program_in_depth ? examine_in_depth(request.program, environment, program)
                                                 : examine(request.program, environment, 0, program);
  if (!status) program.error = status.error().message;
  return program;
}

}  // namespace allclear
