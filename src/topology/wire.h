#pragma once

#include <cstdint>

namespace allclear {

// What a wire can carry, and when a collective is too far below that.

enum class Framing { tcp, roce, infiniband };

// The payload in GB/s of a wire with that line rate, once the headers are paid for.
double payload_of(double gigabits, Framing framing, int mtu);

// One of two twin rails gives 0.57 of a DGX Spark's wire, and healthy clusters 0.8 and more.
inline constexpr double kMinHealthyShare = 0.65;
// Smaller messages are bound by latency, and say nothing about the wire.
inline constexpr int64_t kSmallestJudgedBytes = int64_t{64} << 20;

}  // namespace allclear
