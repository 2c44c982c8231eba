#pragma once

#include "model/inspection.h"

namespace allclear {

// A place in which a thread spends a share of each period. Frames are "FILE:LINE:FUNCTION" for Python, and
// "LIBRARY FUNCTION" or "LIBRARY FILE:LINE:FUNCTION" for native code, the innermost first.
struct Stand {
  Strings frames;
  std::string kernel;  // Empty: it runs.
  double share = 1;
};

// What a look at a job would have recorded, on paper.
class ModelJob {
 public:
  static constexpr double kEnd = 1e9;

  ModelJob(int ranks, int per_node, const RankLibraries& libraries, const std::vector<Stand>& usual);

  RankLook& rank(int number);
  NodeLook& node_of(int number) { return inspection.looks.at(static_cast<size_t>(number / per_node_)); }
  void stand(int number, const std::vector<Stand>& stands);
  // Adds a collective to a rank's recorder, that many seconds before the end of the look.
  RecordedCall& record(int number, const std::string& operation, double age, bool finished, int line = 20);
  // A connection that has been silent this long.
  SocketLook& connect(int from, int to, double seconds);
  void remove(int number);

  Inspection inspection{.allclear_inspection = kInspectionFormat, .look_seconds = 3};

 private:
  int per_node_;
};

inline const Stand kInAllReduce{
    {"/env/site-packages/torch/distributed/distributed_c10d.py:2900:all_reduce", "/job/train.py:20:step"},
    "futex_wait_queue"};
inline const Stand kAsleep{{"/job/train.py:15:step"}, "hrtimer_nanosleep"};

}  // namespace allclear
