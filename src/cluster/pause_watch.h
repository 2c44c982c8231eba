#pragma once

namespace allclear {

// Notices that this process has not run for a while, as under SIGSTOP or on a machine that slept.
class PauseWatch {
 public:
  PauseWatch() { restart(); }

  // The length of a pause since the last call, or 0. That time then counts against no deadline.
  double look();
  // After a pause that is accounted for already.
  void restart();

 private:
  double uptime_ = 0;  // Unlike now(), it runs on while the machine sleeps.
  double awake_time_ = 0;
  double cpu_time_ = 0;
};

}  // namespace allclear
