#pragma once

#include <functional>

#include "cluster/access/access.h"

namespace allclear {

struct SetupDialogue {
  std::function<void(const std::string& sentence)> tell;
  std::function<bool(const std::string& question)> agrees;
};

// Makes ssh to the host work without a question: trusts its key, makes a login key, and installs that, each
// only if it is needed. It asks before the first two, and the third needs the password. Returns whether it
// changed anything. A host that fails for another reason is left as it is, and is no error here.
Result<bool> set_up_login(const Host& host, const Timeouts& timeouts, const SetupDialogue& dialogue);

}  // namespace allclear
