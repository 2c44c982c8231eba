#pragma once

#include <functional>

#include "model/snapshot.h"

namespace allclear {

// With stand-ins for the names of users, hosts, domains and images, and for IP and MAC addresses. The key
// should be random, and then forgotten.
Snapshot redacted(Snapshot snapshot, const std::string& key);

class Pseudonyms;

// The same for a snapshot that is part of something larger, which `whole` gives as JSON. `replace_rest` is
// called twice: to collect the other texts, and then to replace them.
Snapshot redacted(Snapshot snapshot, const std::string& key, std::string_view whole,
                  const std::function<void(Pseudonyms&)>& replace_rest);

}  // namespace allclear
