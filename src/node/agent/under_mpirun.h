#pragma once

#include "base/result.h"
#include "base/text.h"

// What mpirun starts in place of ssh and of the ranks. Each attaches to the agent of its node, and returns
// the status to exit with.
namespace allclear {

// SOCKET JOB HOST COMMAND...: has the controller run COMMAND through the agent of HOST.
Result<int> run_as_remote_shell(const Strings& arguments);

// SOCKET JOB: runs what the controller has laid out for this rank, with that node's settings, which neither
// launcher can carry. The launcher's variables and inherited socket stay as they are.
Result<int> run_as_mpi_rank(const Strings& arguments);

}  // namespace allclear
