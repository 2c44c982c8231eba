#pragma once

#include "topology/rails.h"

namespace allclear {

// Says of each rail, segment and port whether it is the fabric's or management's. The rails must have their
// streams, as their speed counts too.
void assign_roles(const Snapshot& snapshot, Cabling& cabling, std::vector<Rail>& rails);

// By its name, a pattern for that, or a subnet that holds one of its addresses.
bool is_named_in(const Strings& items, const Interface& port);
// Whether --not-fabric names the port, or --fabric names only others.
bool is_refused(const Snapshot& snapshot, const Port& port);

// Whether no port of the rail claims a speed that can be believed, so that only a stream can tell.
bool needs_gauging(const Snapshot& snapshot, const Rail& rail);

// The fastest of the rail's timed streams, or null.
const LinkTrial* fastest_stream(const Rail& rail);

// Such a stream says nothing about its link, except that the link is at least that fast.
inline bool limited_by_processor(const LinkTrial& link) { return link.busy_share >= 0.5; }

}  // namespace allclear
