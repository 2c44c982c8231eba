#include "inspect/phrases.h"
#include "model/dates.h"
#include "report/html_report.h"
#include "report/inspection_report.h"
#include "report/svg.h"

namespace allclear {
namespace {

constexpr size_t kMaxPageFolds = 200;
constexpr size_t kMaxBars = 128;
constexpr double kBarLength = 500;
constexpr double kBarPitch = 18;

std::string folded_stack(const inspect::Fold& fold, bool is_culprit) {
  const inspect::Rank& rank = *fold.ranks[0];
  std::string frames;
  for (const CodeFrame* frame : fold.spot->frames) {
    const std::string text = as_html(inspect::frame_text(*frame, rank));
    frames += has(fold.spot->own, frame) ? "<strong>" + text + "</strong>\n" : text + "\n";
  }
  const std::string title = fmt::format("{}: {}{}", inspect::ranks_text(fold.ranks), fold.doing,
                                        inspect::at_text(fold.spot->location(), rank));
  return fmt::format(
      "<article class=\"{}\"><details{}><summary>{} <small>({:.0f}% of the "
      "time)</small></summary><pre>{}</pre></details></article>\n",
      is_culprit ? "error" : "note", is_culprit ? " open" : "", as_html(title), 100 * fold.share, frames);
}

// Of many ranks, those that wait least.
std::string waiting_bars(const inspect::Job& job, const std::set<const inspect::Rank*>& culprits) {
  inspect::Ranks ranks = job.where([](const inspect::Rank& rank) { return !rank.spots.empty(); });
  std::ranges::stable_sort(ranks, {}, &inspect::Rank::waiting_share);
  const bool is_cut = ranks.size() > kMaxBars;
  ranks.resize(std::min(ranks.size(), kMaxBars));
  std::ranges::sort(ranks, {}, &inspect::Rank::number);
  const auto label_of = [](const inspect::Rank* rank) {
    return fmt::format("rank {} on {}", rank->number, rank->node_name);
  };
  double left = 0;
  for (const inspect::Rank* rank : ranks)
    left = std::max(left, Canvas::kLetterWidth * static_cast<double>(label_of(rank).size() + 1));
  Canvas canvas;
  double top = 0;
  for (const inspect::Rank* rank : ranks) {
    const bool is_culprit = culprits.contains(rank);
    canvas.text({0, top + 12}, label_of(rank), is_culprit ? "bad" : "");
    canvas.box({left, top + 2}, {kBarLength, 12}, "empty");
    canvas.box({left, top + 2}, {kBarLength * rank->waiting_share(), 12}, is_culprit ? "bad" : "first");
    canvas.text({left + kBarLength + 8, top + 12}, fmt::format("{:.0f}%", 100 * rank->waiting_share()),
                is_culprit ? "bad" : "");
    top += kBarPitch;
  }
  return fmt::format(
      "<h3>Time spent waiting for other ranks</h3>\n<figure>{}</figure>\n<p class=\"faint\">The rank that "
      "the others wait for has the shortest bar.{}</p>\n",
      canvas.svg({left + kBarLength + 60, top}),
      is_cut ? fmt::format(" These are the {} that wait least.", kMaxBars) : "");
}

std::string job_section(const inspect::Job& job) {
  std::string text = "<h2>" + as_html(job_headline(job)) + "</h2>\n";
  if (job.ranks.empty()) return text;
  std::set<const inspect::Rank*> culprits;
  for (const inspect::Rank& rank : job.ranks) {
    if (std::ranges::binary_search(job.culprits, rank.number)) culprits.insert(&rank);
  }
  text += waiting_bars(job, culprits) + "<h3>Where the ranks stand</h3>\n";
  const std::vector<inspect::Fold> folds = inspect::fold_ranks(job);
  for (size_t i = 0; i < folds.size(); ++i) {
    const bool is_culprit =
        all(folds[i].ranks, [&](const inspect::Rank* rank) { return culprits.contains(rank); });
    if (i < kMaxPageFolds || is_culprit) text += folded_stack(folds[i], is_culprit);
  }
  return text;
}

}  // namespace

std::string inspection_html(const inspect::Judgement& judgement, const Diagnosis& unreached) {
  const std::string verdict = name_of(judgement.verdict);
  std::string page = html_head();
  page += fmt::format(
      "<title>allclear: {0}</title>\n<h1 class=\"{0}\"><b>{1}</b> <small>{2}</small></h1>\n<p "
      "class=\"faint\">{3}</p>\n",
      verdict, upper(verdict), closing_words(judgement), date_in_words(judgement.inspection.cluster.date));
  for (const inspect::JobFinding& found : judgement.findings) page += html_finding(found.finding);
  for (const Finding& finding : unreached.findings) page += html_finding(finding);
  for (const inspect::Job& job : judgement.jobs) page += job_section(job);
  for (const NotChecked& gap : judgement.not_checked)
    page +=
        fmt::format("<p class=\"faint\">Not checked: {} ({}).</p>\n", as_html(gap.what), as_html(gap.why));
  return page + "</html>\n";
}

}  // namespace allclear
