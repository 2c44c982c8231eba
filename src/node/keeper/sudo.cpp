#include "node/keeper/sudo.h"

#include <unistd.h>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/process.h"
#include "node/survey/administration.h"

namespace allclear {

Result<std::string> run_self_as_root(const Strings& arguments, const std::optional<std::string>& password,
                                     double seconds) {
  Strings command;
  if (geteuid() != 0)
    command = password ? Strings{"sudo", "-k", "-S", "-p", "", "--"} : Strings{"sudo", "-n", "--"};
  append(command, {"/proc/" + link_target("/proc/self") + "/exe", "internal"});
  append(command, arguments);
  auto input = pipe_to_child();
  auto output = pipe_from_child();
  if (!input || !output) return Error{"no pipe could be made"};
  const int out = output->theirs.get();
  const auto child = spawn({.arguments = command,
                            .environment = Environment{{"PATH", kSystemPath}, {"LC_ALL", "C"}},
                            .streams = {input->theirs.get(), out, out}});
  if (!child) return child.error().within("this needs root");
  if (password) (void)write_all(input->ours.get(), *password + "\n");
  input->ours.close();
  output->theirs.close();
  return read_until_closed(output->ours.get(), Deadline::in(seconds));
}

}  // namespace allclear
