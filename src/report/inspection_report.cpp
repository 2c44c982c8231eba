#include "report/inspection_report.h"

#include <span>

#include "inspect/movement.h"
#include "inspect/phrases.h"
#include "model/dates.h"
#include "report/terminal_report.h"

namespace allclear {
namespace {

constexpr size_t kMaxShownJobs = 8;
constexpr size_t kMaxStillFolds = 6;
constexpr size_t kMaxMovingFolds = 4;
constexpr size_t kMaxListedRanks = 3;
constexpr size_t kMaxShownGaps = 6;

std::string who_text(const inspect::Fold& fold, bool moves) {
  if (moves) return fmt::format("{:.0f}% of the time", 100 * fold.share);
  if (fold.ranks.size() == 1)
    return fmt::format("rank {} on {}", fold.ranks[0]->number, fold.ranks[0]->node_name);
  return fold.ranks.size() <= kMaxListedRanks ? inspect::ranks_text(fold.ranks)
                                              : counted(fold.ranks.size(), "rank");
}

void write_folds(const inspect::Job& job, Page& page) {
  const bool moves = inspect::has_moved(job);
  std::vector<inspect::Fold> folds = inspect::fold_ranks(job);
  const size_t most = moves ? kMaxMovingFolds : kMaxStillFolds;
  const size_t hidden = folds.size() - std::min(folds.size(), most);
  // Of a job that stands still, the commonest and the rarest tell most.
  const auto cut = moves ? folds.end() - static_cast<ptrdiff_t>(hidden)
                         : folds.begin() + static_cast<ptrdiff_t>(std::min(folds.size(), most / 2));
  folds.erase(cut, cut + static_cast<ptrdiff_t>(hidden));
  size_t width = 0;
  for (const inspect::Fold& fold : folds) width = std::max(width, display_width(who_text(fold, moves)));
  for (const inspect::Fold& fold : folds) {
    page.column(2).add(who_text(fold, moves), Ink::bold).column(width + 4);
    page.paragraph(fold.doing + inspect::at_text(fold.spot->location(), *fold.ranks[0])).end_line();
  }
  if (hidden > 0 && !moves)
    page.column(2).add(fmt::format("and {} more places, which --html shows", hidden), Ink::faint).end_line();
}

}  // namespace

std::string job_headline(const inspect::Job& job) {
  std::set<NodeId> nodes;
  for (const inspect::Rank& rank : job.ranks) nodes.insert(rank.node->node);
  const std::string size = job.ranks.empty() ? ""
                                             : fmt::format("{} on {}, ", counted(job.ranks.size(), "rank"),
                                                           counted(nodes.size(), "node"));
  std::string text = fmt::format("{}: {}started{} {} ago.", job.program, size,
                                 job.launcher.empty() ? "" : " by " + job.launcher,
                                 inspect::duration_text(std::max(job.age_seconds, 1.0)));
  if (job.state == inspect::JobState::hung) {
    text += fmt::format(" Nothing has moved for at least {}.",
                        inspect::duration_text(job.still_seconds.value_or(0)));
  } else if (job.is_judged) {
    text += fmt::format(" It is {}.", name_of(job.state));
  }
  for (const std::string& remark : job.remarks) text += " " + remark;
  return text;
}

std::string closing_words(const inspect::Judgement& judgement) {
  if (judgement.jobs.empty())
    return judgement.inspection.looks.empty() ? "No node could be looked at."
                                              : "No job was found on these nodes.";
  if (judgement.verdict == explain::LogVerdict::unknown) return "Too little could be read to be sure.";
  return judgement.verdict == explain::LogVerdict::clear ? "Nothing holds a job up."
                                                         : "The job was left as it is.";
}

void write_jobs(const inspect::Judgement& judgement, Page& page) {
  auto jobs = mapped(judgement.jobs, [](const inspect::Job& job) { return &job; });
  std::ranges::stable_sort(jobs, std::greater(), [](const inspect::Job* job) {
    return std::max(job->state, inspect::JobState::idle);
  });
  for (const inspect::Job* job : std::span(jobs).first(std::min(jobs.size(), kMaxShownJobs))) {
    page.column(2).paragraph(job_headline(*job)).end_line();
    page.gap();
    write_folds(*job, page);
    page.gap();
  }
  if (jobs.size() > kMaxShownJobs)
    page.column(2).add(fmt::format("--json has {} more jobs.", jobs.size() - kMaxShownJobs)).end_line();
  for (const inspect::JobFinding& found : judgement.findings) {
    write_finding(found.finding, page);
    page.gap();
  }
  for (const NotChecked& gap :
       std::span(judgement.not_checked).first(std::min(judgement.not_checked.size(), kMaxShownGaps)))
    page.column(2).paragraph(fmt::format("Not checked: {} ({}).", gap.what, gap.why), Ink::faint).end_line();
  if (judgement.not_checked.size() > kMaxShownGaps) {
    const size_t hidden = judgement.not_checked.size() - kMaxShownGaps;
    page.column(2)
        .add(fmt::format("Not checked: {} more, which --json lists.", hidden), Ink::faint)
        .end_line();
  }
  page.gap();
}

std::string inspection_report(const inspect::Judgement& judgement, const Diagnosis& unreached, Look look) {
  Page page(look);
  page.gap();
  write_jobs(judgement, page);
  for (const Finding& finding : unreached.findings) {
    write_finding(finding, page);
    page.gap();
  }
  const std::array inks = {Ink::good, Ink::warning, Ink::bad, Ink::warning};
  page.column(2).add(upper(name_of(judgement.verdict)), inks[static_cast<size_t>(judgement.verdict)]);
  const Snapshot& cluster = judgement.inspection.cluster;
  const std::string date = date_in_words(cluster.date);
  page.add(fmt::format(" ({:.1f} s, {}). {}", cluster.seconds, date.empty() ? "date unknown" : date,
                       closing_words(judgement)))
      .end_line();
  return page.text();
}

}  // namespace allclear
