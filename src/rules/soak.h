#pragma once

#include "model/finding.h"
#include "rules/situation.h"
#include "schedule/bench_plan.h"

namespace allclear {

// Rows in a run that were far slower than the same rows at other times.
struct Dip {
  time_t first_row = 0;  // When each ended.
  time_t last_row = 0;
  size_t rows = 0;
  double least_share = 1;  // Of the usual speed.
  std::vector<CounterRise> risen;
};

// None unless the figures are those of a soak.
std::vector<Dip> find_dips(const std::vector<Figure>& figures);

// A link in use went down or came up.
struct Flap {
  time_t at = 0;  // The end of its row.
  NodeId node = 0;
  std::string port;
};
std::vector<Flap> find_flaps(const Situation& situation, const std::vector<Figure>& figures);

// Reports the flaps and the dips, with their times.
void judge_soak(const Situation& situation, const std::vector<Figure>& figures, Diagnosis& diagnosis);

// "2026-01-31 14:05:09", in this machine's time zone, as nccl-tests prints it.
std::string format_time(time_t time);

}  // namespace allclear
