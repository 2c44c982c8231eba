#include "topology/wire.h"

#include <algorithm>

namespace allclear {

double payload_of(double gigabits, Framing framing, int mtu) {
  if (framing == Framing::infiniband) return gigabits / 8 * 4096 / 4122;
  // Ethernet adds 38 bytes to a packet, and IP and TCP with timestamps take 52 of it.
  if (framing == Framing::tcp) return gigabits / 8 * std::max(mtu - 52, 1) / (mtu + 38);
  // RoCE's payload is a power of two that leaves 96 bytes of the MTU, and a packet adds 82.
  int payload = 4096;
  while (payload > 256 && payload > mtu - 96) payload /= 2;
  return gigabits / 8 * payload / (payload + 82);
}

}  // namespace allclear
