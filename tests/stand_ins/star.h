#pragma once

#include <netinet/in.h>

#include <string>
#include <vector>

// The simplest group: all ranks meet at rank 0, over TCP. Each call fails once a peer has gone.
class Star {
 public:
  // On the first interface that a list such as "=eth0,eth1", "eth" or "^lo" takes. Port 0 is any.
  bool listen_on(const std::string& list, uint16_t port, sockaddr_in& address);
  bool join(size_t ranks, size_t rank, const sockaddr_in& address);

  // Every rank's text, by rank. Empty on failure.
  std::vector<std::string> gather(const std::string& own);
  // Replaces the floats in `own` by their sums over all ranks.
  bool sum(std::string& own);
  // Sends so many bytes each way between rank 0 and each of those ranks.
  bool load_wires(const std::vector<size_t>& far_ranks, size_t bytes);

 private:
  int listener_ = -1;
  size_t ranks_ = 1;
  size_t rank_ = 0;
  std::vector<int> peers_;  // By rank. The others have only rank 0.
};

// As NCCL and HCCL read their lists: `[^][=]name[:port],...`. Without = the names are prefixes.
bool list_takes(std::string list, const std::string& name);
