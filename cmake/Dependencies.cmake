# All that the executable uses is compiled or linked into it, so that a node needs only its C library.
find_package(Threads REQUIRED)
foreach(header fmt/core.h nlohmann/json.hpp CLI/CLI.hpp xxhash.h toml++/toml.h re2/re2.h infiniband/verbs.h
               gloo/allreduce.h zlib.h elfutils/libdwfl.h)
  string(MAKE_C_IDENTIFIER "INCLUDE_${header}" variable)
  find_path(${variable} ${header} REQUIRED)
  include_directories(SYSTEM ${${variable}})
endforeach()

find_library(RE2_LIBRARY libre2.a REQUIRED)
find_library(ZLIB_LIBRARY libz.a REQUIRED)
