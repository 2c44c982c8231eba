#include "topology/wire.h"

#include <algorithm>

namespace allclear {
namespace {

// All in bytes, for one packet.
constexpr int kLargestRdmaPayload = 4096;
constexpr int kSmallestRdmaPayload = 256;
constexpr int kInfinibandOverhead = 26;
constexpr int kEthernetOverhead = 38;  // Beyond the MTU, with the preamble and the gap.
constexpr int kTcpHeaders = 52;        // Within the MTU: IP, and TCP with timestamps.
constexpr int kRoceReserve = 96;       // What Linux keeps of the MTU for RoCE's headers.
constexpr int kRoceOverhead = 82;

}  // namespace

double payload_of(double gigabits, Framing framing, int mtu) {
  const double gigabytes = gigabits / 8;
  if (framing == Framing::infiniband)
    return gigabytes * kLargestRdmaPayload / (kLargestRdmaPayload + kInfinibandOverhead);
  if (framing == Framing::tcp) return gigabytes * std::max(mtu - kTcpHeaders, 1) / (mtu + kEthernetOverhead);
  // RoCE's payload is the largest power of two that fits.
  int payload = kLargestRdmaPayload;
  while (payload > kSmallestRdmaPayload && payload > mtu - kRoceReserve) payload /= 2;
  return gigabytes * payload / (payload + kRoceOverhead);
}

}  // namespace allclear
