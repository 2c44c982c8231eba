#include "explain/story.h"

#include "base/lists.h"

namespace allclear::explain {
namespace {

constexpr uint64_t kLateOutputBytes = 16384;  // What buffers and other ranks may print after a crash.
constexpr uint64_t kNearbyLines = 100;
constexpr uint64_t kClosingLines = 24;  // What a program prints after an error that it doesn't survive.
constexpr uint64_t kExitLines = 200;    // What a job prints as it shuts down.

// Where one source's run stands. All but the last two are orders, before which the job was still alive.
struct Scene {
  const Run* run = nullptr;
  uint64_t last_milestone = 0;
  uint64_t last_work = 0;  // Not counting a mere claim of success.
  uint64_t lasting = 0;
  bool serving = false;
  const Sighting* finish = nullptr;  // The success with which its progress ends.
};

Scene scene_of(const Run& run) {
  Scene scene{&run};
  std::vector<uint64_t> orders;
  for (const Milestone* milestone : run.milestones) {
    const Signature& signature = *milestone->signature;
    if (signature.name == "timing") continue;
    orders.push_back(milestone->line.order);
    scene.last_milestone = orders.back();
    if (signature.name != "claimed") scene.last_work = orders.back();
    if (orders.size() >= 3) scene.lasting = std::max(scene.lasting, orders[orders.size() - 3]);
    if (signature.kind == SignKind::success) scene.lasting = scene.last_work;
    scene.serving = scene.serving || signature.name == "serving";
    const bool finishes = signature.kind == SignKind::success && signature.name != "serving";
    if (finishes || !contains(milestone->line.text, "100%"))
      scene.finish = finishes ? &milestone->line : nullptr;
  }
  return scene;
}

bool is_trouble(const Signature& signature) {
  return signature.kind == SignKind::signature || signature.kind == SignKind::symptom;
}

// A symptom that no job shrugs off, and that is not the mere effect of a kill.
bool is_grave(const Signature& signature) {
  return signature.kind == SignKind::symptom && !signature.transient && signature.name != "killed";
}

class Narrator {
 public:
  Narrator(const Sightings& sightings, const std::vector<const Run*>& runs, Proof proof)
      : sightings_(sightings), proof_(proof), story_{runs} {
    scenes_ = mapped(runs, [](const Run* run) { return scene_of(*run); });
  }

  Story tell(const std::vector<Exception>& exceptions) {
    sift_exceptions(exceptions);
    for (const Tally& tally : sightings_.tallies) sift_lines(tally);
    cut_at_endings();
    return std::move(story_);
  }

 private:
  [[nodiscard]] bool in_run(const Sighting& line) const { return scenes_[line.source].run->holds(line); }

  [[nodiscard]] bool is_outlived(const Sighting& line) const {
    const Scene& scene = scenes_[line.source];
    if (line.order >= scene.last_work) return false;
    return proof_ == Proof::any_progress || line.order < scene.lasting ||
           line.order + kLateOutputBytes < scene.last_work;
  }

  [[nodiscard]] bool is_said_at_exit(const Sighting& line) const {
    const Sighting* finish = scenes_[line.source].finish;
    return finish != nullptr && line.order > finish->order && line.line < finish->line + kExitLines;
  }

  // `failures` has the lines of grave symptoms, and of the later exceptions that count.
  [[nodiscard]] bool counts(const Exception& exception,
                            const std::map<uint64_t, const Sighting*>& failures) const {
    const Sighting& line = exception.last_line();
    const Scene& scene = scenes_[line.source];
    if (exception.fate == Fate::ignored) return false;
    if (is_said_at_exit(line) && (exception.is_echo() || exception.fate == Fate::aside)) return false;
    // The other ranks may go on for a while before the launcher notices.
    const bool surely_fatal =
        exception.fate == Fate::fatal || (exception.fate == Fate::uncaught && scene.run->failure != nullptr);
    if (surely_fatal && proof_ == Proof::lasting_progress && scene.finish == nullptr)
      return line.order + kLateOutputBytes >= scene.last_work;
    if (is_outlived(line)) return false;
    if (exception.fate >= Fate::uncaught || failures.contains(exception.traceback->head.order)) return true;
    const auto next = failures.upper_bound(line.order);
    if (next != failures.end() && next->second->source == line.source &&
        next->second->line <= line.line + kNearbyLines)
      return true;
    // A server logs the exceptions of single requests.
    const bool at_the_end = line.line + kClosingLines >= sightings_.sources[line.source].lines;
    return exception.fate == Fate::logged && at_the_end && !scene.serving && !is_said_at_exit(line) &&
           line.order > scene.last_milestone;
  }

  void sift_exceptions(const std::vector<Exception>& exceptions) {
    std::map<uint64_t, const Sighting*> failures;
    for (const Tally& tally : sightings_.tallies) {
      if (!is_grave(*tally.signature)) continue;
      for (const Sighting& line : tally.kept) failures.emplace(line.order, &line);
    }
    for (size_t left = exceptions.size(); left > 0; --left) {
      const Exception* exception = &exceptions[left - 1];
      if (!in_run(exception->last_line())) continue;
      const bool counted = counts(*exception, failures);
      (counted ? story_.exceptions : story_.handled).push_back(exception);
      for (const Raise& raise : exception->traceback->chain) raised_[raise.line.order] = counted;
      if (counted) failures.emplace(exception->traceback->head.order, &exception->traceback->head);
    }
    std::ranges::reverse(story_.exceptions);
    std::ranges::reverse(story_.handled);
  }

  [[nodiscard]] bool counts(const Signature& signature, const Sighting& line) const {
    const Scene& scene = scenes_[line.source];
    if (signature.kind == SignKind::fact) return line.order >= scene.lasting;
    const bool mild = signature.kind == SignKind::symptom ? !is_grave(signature)
                                                          : signature.confidence == Confidence::possible;
    if (mild && is_said_at_exit(line)) return false;
    const auto raised = raised_.find(line.order);
    if (raised != raised_.end() && signature.precedence != Precedence::ending) return raised->second;
    if (signature.transient) return line.order >= scene.last_milestone;
    return signature.kind == SignKind::symptom ? line.order >= scene.lasting : !is_outlived(line);
  }

  void sift_lines(const Tally& tally) {
    const Signature& signature = *tally.signature;
    if (signature.kind == SignKind::progress || signature.kind == SignKind::success) return;
    Sign sign{&signature, mapped(tally.kept, [](const Sighting& line) { return &line; }), tally.count,
              tally.complete};
    // What only slows a job is as true after any progress as before it.
    const bool lasts =
        !signature.transient && (!is_trouble(signature) || signature.severity != Severity::error);
    if (!lasts) {
      std::erase_if(sign.lines, [&](const Sighting* line) { return !in_run(*line); });
      const Lines counted =
          filtered(sign.lines, [&](const Sighting* line) { return counts(signature, *line); });
      sign.outlived = counted.empty();
      if (!sign.outlived) sign.lines = counted;
    }
    if (!sign.lines.empty()) story_.signs.push_back(std::move(sign));
  }

  // For each source that was surely ended from outside, the first line that says so.
  [[nodiscard]] std::map<size_t, std::pair<const Sighting*, Confidence>> find_kills() const {
    std::map<size_t, std::pair<const Sighting*, Confidence>> kills;
    for (const Sign& sign : story_.signs) {
      const Confidence confidence = sign.signature->confidence;
      if (sign.signature->precedence != Precedence::ending || confidence == Confidence::possible ||
          sign.outlived)
        continue;
      for (const Sighting* line : sign.lines) {
        auto& kill = kills.try_emplace(line->source, line, confidence).first->second;
        kill.second = std::min(kill.second, confidence);
      }
    }
    // The signal may show in the log before the scheduler's reason for it does.
    for (const Sign& sign : story_.signs) {
      if (sign.signature->precedence != Precedence::ending || sign.outlived) continue;
      for (const Sighting* line : sign.lines) {
        const auto kill = kills.find(line->source);
        if (kill != kills.end() && line->order < kill->second.first->order) kill->second.first = line;
      }
    }
    return kills;
  }

  // Whether the job had failed or hung already. Programs also signal their own processes, after an error that
  // they have only logged, so it takes a scheduler's word to overrule such an error.
  [[nodiscard]] bool failed_before(const Sighting& kill, Confidence confidence) const {
    const auto before = [&](const Sighting* line) {
      return line->source == kill.source && line->order < kill.order;
    };
    const auto is_failure = [&](const Exception* exception) {
      const bool counted = exception->fate >= Fate::uncaught || confidence != Confidence::observed;
      return counted && !exception->is_echo() && before(&exception->last_line());
    };
    return any(story_.exceptions, is_failure) || any(story_.signs, [&](const Sign& sign) {
             return is_grave(*sign.signature) && !sign.outlived && any(sign.lines, before);
           });
  }

  // What follows a kill is no cause, and neither is anything before it that the job had lived with.
  void cut_at_endings() {
    std::map<size_t, uint64_t> cuts;
    for (const auto& [source, kill] : find_kills())
      cuts[source] = failed_before(*kill.first, kill.second) ? kill.first->order : 0;
    const auto is_cut = [&](const Sighting* line) {
      return cuts.contains(line->source) && line->order >= cuts.at(line->source);
    };
    std::erase_if(story_.exceptions,
                  [&](const Exception* exception) { return is_cut(&exception->last_line()); });
    for (Sign& sign : story_.signs) {
      const Signature& signature = *sign.signature;
      // Slurm reports a lack of memory only when the step is over.
      const bool reported_late =
          signature.name == "host-out-of-memory" && signature.confidence == Confidence::observed;
      const bool of_failure = is_trouble(signature) || signature.name == "first-failure";
      if (of_failure && signature.precedence != Precedence::ending && !reported_late)
        std::erase_if(sign.lines, is_cut);
    }
    std::erase_if(story_.signs, [](const Sign& sign) { return sign.lines.empty(); });
  }

  const Sightings& sightings_;
  Proof proof_;
  Story story_;
  std::vector<Scene> scenes_;
  std::map<uint64_t, bool> raised_;  // By the order of an exception's line: whether it counts.
};

}  // namespace

Story tell_story(const Sightings& sightings, const std::vector<Exception>& exceptions,
                 const std::vector<const Run*>& runs, Proof proof) {
  return Narrator(sightings, runs, proof).tell(exceptions);
}

}  // namespace allclear::explain
