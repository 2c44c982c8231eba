#include "usage/commands.h"

namespace allclear {

std::vector<Subcommand> add_commands(CLI::App& app) {
  return {add_setup(app),   add_check(app), add_bench(app), add_env(app),    add_run(app),
          add_inspect(app), add_clean(app), add_fix(app),   add_explain(app)};
}

}  // namespace allclear
