#pragma once

#include <sys/types.h>

#include <array>
#include <optional>

#include "base/environment.h"
#include "base/result.h"

namespace allclear {

// Runs this very program, even if its file has been replaced since.
inline constexpr const char* kThisProgram = "/proc/self/exe";

struct Command {
  std::string program;  // Looked up on the child's PATH. Empty: arguments[0].
  Strings arguments;
  std::optional<Environment> environment;
  std::string directory;
  std::array<int, 3> streams = {-1, -1, -1};  // stdin, stdout, stderr; -1 is /dev/null.
  int inherited = -1;                         // One more descriptor that the child keeps, under its number.
  bool own_session = false;                   // No terminal, and none of the keyboard's signals.
  int parent_death_signal = 0;                // What it gets when this process dies; 0 for nothing.
};

// Never through a shell. A program that can't be started is an error here, not an exit status later.
Result<pid_t> spawn(const Command& command);
// "" if no directory of `path` has it.
std::string find_program(const std::string& name, const std::string& path);

// Raises this process's limit on open files to the maximum. Children get the old one.
void allow_many_descriptors();

// A status is an exit code, or minus the number of the signal that ended the process.
inline constexpr int kCouldNotStart = 127;
int status_of(int wait_status);
// Reaps the child, and returns its status.
int wait_for_exit(pid_t child);
// As a shell reports it: 128 plus the number of a signal.
int shell_status(int status);
// "exited with status 3", "was killed by signal 9 (Killed)".
std::string describe_status(int status);

}  // namespace allclear
