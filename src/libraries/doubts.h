#pragma once

#include "libraries/interface_lists.h"
#include "topology/fabric.h"

namespace allclear {

// A reason to think that a library would fail on a node with the user's own settings. Trials then settle it.
struct Doubt {
  enum class Kind {
    unknown,      // The named interface is absent, down or without an address.
    unreachable,  // Some peer can't reach the interface that it takes.
    unpaired,     // It takes several, and can't tell which of a peer's goes with this routed one.
    slow          // It is sent over management although the fabric works.
  };
  Kind kind = Kind::unknown;
  ReaderInfo library;
  Port port;
  const Setting* setting = nullptr;  // Null for the library's default.
  std::optional<Engine> engine;      // One that can try it here.
};

// At most one for each library and node.
std::vector<Doubt> find_doubts(const Snapshot& snapshot, const Fabric& fabric);

// Where no engine can try an unknown interface: a stream to a working peer, bound to that interface.
std::optional<LinkTrial> link_trial_for(const Fabric& fabric, const Doubt& doubt);

}  // namespace allclear
