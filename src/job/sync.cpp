#include "job/sync.h"

#include <fcntl.h>

#include "base/units.h"

namespace allclear {
namespace {

constexpr double kBreakOffSeconds = 2;

// One node's part. Files are read as the node takes them, so memory stays small.
class Upload {
 public:
  Upload(Connection& connection, const SyncList& list) : connection_(connection), list_(list) {}

  // Whether it is over.
  bool advance() {
    const bool is_source = needs_no_shell(connection_.host());
    if (is_source || failure_) return true;
    if (!task_ && !connection_.is_ready()) return connection_.is_over();
    if (!task_) ask_for_fingerprints();
    if (!delivery_ && task_->has_message()) choose_files();
    if (delivery_) send_contents();
    if (!task_->ended()) return failure_.has_value();
    if (task_->status() != 0) failure_ = Error{last_words()};
    return true;
  }

  // The task then removes the file that it has half written. Dropping it would kill it before that.
  void break_off() {
    if (is_copying()) task_->close_input();
  }
  [[nodiscard]] bool is_copying() const { return delivery_ && !task_->ended(); }

  [[nodiscard]] const std::string& node() const { return connection_.host().name; }
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

  // "2 files (3 KiB: a.py and b.py)", or "" if there were none.
  [[nodiscard]] std::string summary() const {
    if (!delivery_ || delivery_->files.empty()) return "";
    int64_t bytes = 0;
    for (const FileToCopy& file : delivery_->files) bytes += file.bytes;
    return fmt::format("{} ({}: {})", counted(delivery_->files.size(), "file"), format_bytes(bytes),
                       listed(paths_of(delivery_->files), 3));
  }

 private:
  static Strings paths_of(const std::vector<FileToCopy>& files) {
    return mapped(files, [](const FileToCopy& file) { return file.path; });
  }

  void ask_for_fingerprints() {
    task_ = start_task(connection_, "files");
    task_->send(FileQuery{.directory = list_.directory, .paths = paths_of(list_.files), .for_copying = true});
  }

  void choose_files() {
    const auto theirs = task_->receive<FileFingerprints>();
    if (!theirs || theirs->fingerprints.size() != list_.files.size()) {
      failure_ = Error{"its answer makes no sense"};
      return;
    }
    delivery_.emplace();
    for (size_t i = 0; i < list_.files.size(); ++i) {
      if (theirs->fingerprints[i] != list_.files[i].fingerprint) delivery_->files.push_back(list_.files[i]);
    }
    task_->send(*delivery_);
  }

  void send_contents() {
    while (current_ < delivery_->files.size() && task_->wants_input() && !failure_) {
      const FileToCopy& file = delivery_->files[current_];
      if (sent_bytes_ < file.bytes) {
        send_piece(file);
        continue;
      }
      ++current_;
      sent_bytes_ = 0;
      source_.close();
    }
  }

  void send_piece(const FileToCopy& file) {
    if (!source_)
      source_ = Descriptor(open((list_.directory + "/" + file.path).c_str(), O_RDONLY | O_CLOEXEC));
    std::string piece;
    read_some(source_.get(), piece,
              static_cast<size_t>(std::min(file.bytes - sent_bytes_, kWindowBytes / 2)));
    if (piece.empty()) {
      failure_ = Error{file.path + " was changed meanwhile"};
      return;
    }
    task_->write_input(piece);
    sent_bytes_ += static_cast<int64_t>(piece.size());
  }

  [[nodiscard]] std::string last_words() const {
    const std::string ending = task_->describe_end();
    return contains(ending, "allclear: ") ? std::string(after(ending, "allclear: ")) : ending;
  }

  Connection& connection_;
  const SyncList& list_;
  Process task_;
  std::optional<FileDelivery> delivery_;
  size_t current_ = 0;
  Descriptor source_;
  int64_t sent_bytes_ = 0;
  std::optional<Error> failure_;
};

}  // namespace

Result<Strings> sync_files(Cluster& cluster, const SyncList& list) {
  std::deque<Upload> uploads;
  for (NodeId node = 0; node < cluster.size(); ++node) uploads.emplace_back(cluster.node(node), list);
  const auto all_over = [&] {
    Strings busy;
    for (Upload& upload : uploads) {
      if (!upload.advance()) busy.push_back(upload.node());
    }
    cluster.set_activity("copying to " + listed(busy, 4));
    return busy.empty();
  };
  const bool finished = cluster.wait(all_over, Deadline::never());
  for (Upload& upload : uploads) upload.break_off();
  cluster.wait_despite_interruption([&] { return !any(uploads, std::mem_fn(&Upload::is_copying)); },
                                    Deadline::in(kBreakOffSeconds));
  if (!finished) return Error{"interrupted"};

  std::map<std::string, Strings> nodes_by_summary;
  for (const Upload& upload : uploads) {
    if (upload.failure()) return upload.failure()->within("on " + upload.node());
    if (!upload.summary().empty()) nodes_by_summary[upload.summary()].push_back(upload.node());
  }
  return mapped(nodes_by_summary, [](const auto& entry) {
    return fmt::format("copied {} to {}", entry.first, listed(entry.second));
  });
}

}  // namespace allclear
