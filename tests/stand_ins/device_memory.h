#pragma once

#include <string>

// The memory of all stand-in devices. As on a real one, the host can't read through its pointers. Contents
// are kept as patterns that repeat, so that sixteen ranks with large buffers fit a small machine.

// Null if there is no room.
void* allocate_on_device(size_t bytes);

// Repeats `period` over so many bytes.
void write_to_device(void* to, std::string period, size_t bytes);
void read_from_device(void* host, const void* from, size_t bytes);
// It takes as long as the current device's `memory_gbs` says.
void copy_on_device(void* to, const void* from, size_t bytes);
// What repeats over those bytes, which may be all of them.
std::string period_at(const void* from, size_t bytes);

void take_device(int index);
int current_device();
