#pragma once

#include "setting.h"

// What a GPU's driver and its management library agree on.
inline std::string gpu_model() { return text_setting("model", "Stand-in sm_" + text_setting("sm", "90")); }

inline std::string bus_id(int device) {
  return text_setting_of(gpu(device), "bus", "00F0:0" + std::to_string(device) + ":00.0");
}

inline size_t total_bytes() { return static_cast<size_t>(setting("total_mib", 81920)) << 20; }
