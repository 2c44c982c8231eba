#pragma once

#include <cstddef>
#include "model/sweep.h"

// Between the executable and its Gloo module. Each has its own copy of the C++ library, so only C types
// cross. A function that fails returns non-zero, and allclear_gloo_error() gives the calling thread's reason.
// With the enums, which are plain numbers. `bytes` is of a chunk, where there are chunks.
struct AllclearGlooOperation {
  allclear::Collective collective;
  allclear::DataType type;
  allclear::Reduction reduction;
  int root;
  size_t bytes;
  char* input;
  char* output;
  bool in_place;
};

extern "C" {

struct AllclearGlooGroup;

// Listens for each peer on `addresses[peer]`, which is an address of this node.
int allclear_gloo_listen(int rank, int ranks, const char* const* addresses, double timeout_seconds,
                         AllclearGlooGroup** group);
// What `peer` needs in order to connect. The bytes live as long as the group.
int allclear_gloo_address(AllclearGlooGroup* group, int peer, const char** bytes, size_t* length);
// Blocks until the peer has done the same, so all ranks go through their peers in rising order.
int allclear_gloo_connect(AllclearGlooGroup* group, int peer, const char* bytes, size_t length);
int allclear_gloo_run(AllclearGlooGroup* group, const AllclearGlooOperation* operation);
const char* allclear_gloo_error();
}
