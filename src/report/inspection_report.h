#pragma once

#include "inspect/folding.h"
#include "inspect/judgement.h"
#include "report/page.h"

namespace allclear {

// The jobs and what holds them up, without a verdict. It fits a screen however many ranks there are.
void write_jobs(const inspect::Judgement& judgement, Page& page);

// `unreached` has the findings about nodes that gave no answer.
std::string inspection_report(const inspect::Judgement& judgement, const Diagnosis& unreached, Look look);
std::string inspection_json(const inspect::Judgement& judgement, const Diagnosis& unreached);
std::string inspection_html(const inspect::Judgement& judgement, const Diagnosis& unreached);

// With stand-ins for users, hosts and addresses, and without the ends of logs.
Inspection redacted(Inspection inspection, const std::string& key);

// "train.py: 32 ranks on 4 nodes, started by torchrun 3 h ago. Nothing has moved for 11 min."
std::string job_headline(const inspect::Job& job);
// What follows the verdict.
std::string closing_words(const inspect::Judgement& judgement);

}  // namespace allclear
