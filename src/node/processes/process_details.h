#pragma once

#include <map>

#include "base/environment.h"
#include "base/ip_address.h"
#include "base/process_table.h"

// What /proc tells about a process beyond its row in the table.
namespace allclear {

struct TcpSocket {
  enum class State { connected, listening, closed };
  State state = State::closed;
  int local_port = 0;
  IpAddress remote;
  int remote_port = 0;
  IpAddress local;
  bool established = false;
  bool half_open = false;
  std::string inode;  // 0 for the kernel's own.
};
// By inode.
using TcpTable = std::map<std::string, TcpSocket>;
// Of the network namespace that the process is in.
std::vector<TcpSocket> read_tcp_sockets(pid_t pid);
TcpTable read_tcp_table(pid_t pid);

struct ProcessDetails {
  ProcessEntry entry;
  uid_t uid = 0;
  bool ignores_hangup = false;  // As under nohup.
  Strings arguments;
  std::string executable;  // Its base name.
  bool readable = false;   // If not, the rest is empty.
  Environment environment;
  std::map<int, std::string> open_files;
  std::vector<TcpSocket> sockets;
  std::string pid_namespace;
  std::string network_namespace;
};

// Of one process, with a table for its network namespace taken from `tables`, or added to it.
ProcessDetails read_details(const ProcessEntry& entry, std::map<std::string, TcpTable>& tables);

// A line of /proc/PID/maps.
struct Region {
  uint64_t start = 0;
  uint64_t end = 0;
  bool writable = false;
  bool shared = false;
  std::string path;  // Or a name such as [heap]. Empty for anonymous memory.
};
// By address. None if the process may not be read.
std::vector<Region> read_regions(pid_t pid);

// The entries of a file such as cmdline or environ.
Strings zero_separated(std::string_view text);
// A line of /proc/PID/status, after its key.
std::string status_field(std::string_view status, std::string_view key);

double ticks_to_seconds(int64_t ticks);
double seconds_since_start(const ProcessEntry& entry);

}  // namespace allclear
