#pragma once

#include <deque>
#include <map>

#include "base/poll_set.h"
#include "cluster/remote_process.h"
#include "job/line_merger.h"
#include "job/writer.h"

namespace allclear {

struct RelayOptions {
  bool tag = false;
  std::string log_directory;
};

// Carries the ranks' output to ours and to their logs, and our stdin to rank 0. A rank's bytes are
// acknowledged only once they are written, so a slow reader slows the job, and memory stays bounded.
class Relay {
 public:
  Relay(RelayOptions options, size_t ranks);

  // Before anything starts. Logs that exist are added to, never replaced.
  Status open_logs();
  // In the order of the ranks. The process must outlive the relay's use.
  void connect(RemoteProcess& process, const std::string& node);
  // A line of our own, on stderr and in order with the rest.
  void say(const std::string& text);
  // Lets out the rank's unfinished lines.
  void flush(size_t rank);

  void watch(PollSet& set);
  [[nodiscard]] bool idle() const { return writer_.idle(); }
  // Waiting for the reader is no silence.
  [[nodiscard]] double silent_seconds() const { return idle() ? now() - last_activity_ : 0; }
  // Nothing could arrive until now, so that was no silence either.
  void excuse_silence() { last_activity_ = now(); }
  // Why some of stderr could not be written. The job runs on, as it would without us.
  [[nodiscard]] const std::optional<Error>& errors_lost() const { return errors_lost_; }
  [[nodiscard]] bool has_lost_output() const { return errors_lost_ || log_lost_; }
  // Why stdout takes no more, as after `| head`.
  [[nodiscard]] const std::optional<Error>& broken() const { return broken_; }
  // The end of what a rank wrote to that stream. Empty if it was never started.
  [[nodiscard]] std::string_view last_words(size_t rank, Stream stream) const;

 private:
  struct Outlet {
    RemoteProcess* process;  // Null for our own lines.
    Stream stream;
    LineMerger* merger;
    size_t source;
    Descriptor log;
    std::string tail;
  };

  size_t add_outlet(RemoteProcess* process, Stream stream, const std::string& tag);
  void receive(Outlet& outlet, std::string_view bytes);
  void write(Outlet& outlet, std::string text, size_t consumed);
  void forward_input();

  RelayOptions options_;
  size_t ranks_;
  Writer writer_;
  std::deque<LineMerger> mergers_;  // One, if stdout and stderr lead to the same place.
  std::map<std::pair<const LineMerger*, size_t>, size_t> outlet_of_source_;
  std::deque<Outlet> outlets_;  // Ours, and then each rank's stdout and stderr.
  std::deque<Descriptor> logs_;
  RemoteProcess* first_rank_ = nullptr;
  double last_activity_ = now();
  std::optional<Error> broken_;
  std::optional<Error> errors_lost_;
  bool log_lost_ = false;
};

}  // namespace allclear
