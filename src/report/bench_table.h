#pragma once

#include "rules/assessment.h"
#include "schedule/bench_plan.h"
#include "schedule/tuning_search.h"

namespace allclear {

// The text of nccl-tests, so that its parsers keep working. All of our own stands in comment lines.

std::string table_header(const Snapshot& snapshot, const BenchRequest& request, const BenchPlan& plan,
                         const std::vector<int>& pids);
std::string table_row(const Figure& out_of_place, const Figure& in_place);
std::string table_footer(const std::vector<Figure>& figures);
std::string verdict_comments(const Assessment& assessment, const std::vector<Figure>& figures);
std::string tuning_comments(const Tuning& tuning, const BenchPlan& plan);

std::string csv_report(const std::vector<Figure>& figures);

}  // namespace allclear
