#pragma once

#include "model/facts.h"

// How each library reads its interface variable, and what it takes without one.
namespace allclear {

enum class Reader { nccl, open_mpi, ucx, gloo };

struct ReaderInfo {
  Reader reader;
  const char* title;
  const char* variable;
};
inline constexpr std::array<ReaderInfo, 4> kReaders = {
    {{Reader::nccl, "NCCL", "NCCL_SOCKET_IFNAME"},
     {Reader::open_mpi, "Open MPI", "OMPI_MCA_btl_tcp_if_include"},
     {Reader::ucx, "UCX", "UCX_NET_DEVICES"},
     {Reader::gloo, "Gloo", "GLOO_SOCKET_IFNAME"}}};

struct Selection {
  std::vector<const Interface*> interfaces;  // In the order in which the library takes them.
  Strings fatal_names;                       // Items of the value that stop it on this node.
};

// `value` is empty for a variable that isn't set.
Selection select_interfaces(Reader reader, const std::string& value, const Facts& facts);

// -1, 0 or 1, by the numbers in them.
int compare_versions(std::string_view a, std::string_view b);

}  // namespace allclear
