#pragma once

#include <string>
#include <vector>

// The way to other nodes that NCCL would choose for one GPU, after plugin/net.cc, net_ib/init.cc and
// graph/topo.cc: the plug-in, then verbs, then sockets; and of the cards, those that are nearest.
struct Network {
  std::string name;  // Libfabric, IB or Socket.
  std::vector<std::string> cards;
  bool has_gpudirect = false;
};

// It logs as NCCL and the plug-in do.
Network choose_network(int device);

// What a card really carries, in GB/s.
double speed_of_card(const std::string& card);
// Moves the card's counters, and those of its faults.
void count_traffic(const std::string& card, size_t bytes);

void log_line(const char* level, const std::string& text);
