#pragma once

#include "model/facts.h"

namespace allclear {

// `launcher` is the user's choice, or empty for the one on PATH. Vendor code runs only in child processes.
// `linked` is the library that the program to be launched uses, if that is known: the launcher must be of its
// kind.
std::optional<Mpi> survey_mpi(const std::string& launcher, const Environment& environment,
                              const std::string& linked);

// Where the launcher of that name, or else the one on PATH, is installed; "" if there is none. It runs
// nothing.
std::string find_launcher(const std::string& name, const Environment& environment);

// From the text of MPI_Get_library_version.
Mpi describe_mpi_library(MpiFlavour flavour, std::string_view version_text);

}  // namespace allclear
