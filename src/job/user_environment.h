#pragma once

#include "base/result.h"
#include "model/settings.h"

namespace allclear {

// What the ranks get of the environment that `run` was started in.
struct UserEnvironment {
  std::vector<Variable> inherited;  // All but what belongs to one login, with the secrets as removals.
  std::vector<Variable> exported;   // By -x, which has the last word.
  Strings held_back;                // The names of those secrets.
};

// Each of `exports` is NAME, NAME=value, or a pattern such as WANDB_*.
Result<UserEnvironment> choose_user_environment(const Environment& own, const Strings& exports);

}  // namespace allclear
