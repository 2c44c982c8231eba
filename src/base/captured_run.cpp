#include "base/captured_run.h"

#include <csignal>

#include "base/descriptor.h"
#include "base/poll_set.h"

namespace allclear {

Result<CapturedRun> run_captured(Command command, double seconds) {
  auto output = pipe_from_child();
  auto errors = pipe_from_child();
  if (!output) return output.error();
  if (!errors) return errors.error();
  command.streams = {-1, output->theirs.get(), errors->theirs.get()};
  command.parent_death_signal = SIGKILL;
  const auto child = spawn(command);
  if (!child) return child.error();
  output->theirs.close();
  errors->theirs.close();

  CapturedRun run;
  const auto read_into = [](Descriptor& pipe, std::string& text) {
    if (read_some(pipe.get(), text) == ReadOutcome::closed) pipe.close();
  };
  const Deadline deadline = Deadline::in(seconds);
  // A helper that it leaves behind, such as ssh's to a jump host, may keep stderr open.
  while (output->ours && !deadline.passed()) {
    PollSet set;
    set.on_readable(errors->ours.get(), [&] { read_into(errors->ours, run.errors); });
    set.on_readable(output->ours.get(), [&] { read_into(output->ours, run.output); });
    set.wait(deadline);
  }
  if (output->ours) kill(*child, SIGKILL);
  run.status = wait_for_exit(*child);
  if (output->ours)
    return Error{fmt::format("{} gave no answer within {:g} s", command.arguments[0], seconds)};
  if (errors->ours) read_into(errors->ours, run.errors);
  return run;
}

}  // namespace allclear
