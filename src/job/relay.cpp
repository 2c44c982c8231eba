#include "job/relay.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

namespace allclear {
namespace {

constexpr double kLongLineWaitSeconds = 2;
constexpr size_t kTailBytes = size_t{32} << 10;
constexpr size_t kTailBytesOfAllRanks = size_t{8} << 20;

bool lead_to_one_place(int a, int b) {
  struct stat first {};
  struct stat second {};
  return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

// A background job that reads the terminal is stopped.
bool may_read_input() { return isatty(STDIN_FILENO) == 0 || tcgetpgrp(STDIN_FILENO) == getpgrp(); }

// Our own lines have the first outlet.
size_t outlet_index(size_t rank, Stream stream) { return 2 * rank + (stream == Stream::output ? 1 : 2); }

void make_directories(const std::string& path) {
  if (exists(path)) return;
  make_directories(directory_of(path));
  mkdir(path.c_str(), 0777);
}

}  // namespace

Relay::Relay(RelayOptions options, size_t ranks) : options_(std::move(options)), ranks_(ranks) {
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    if (fd == STDERR_FILENO && lead_to_one_place(STDOUT_FILENO, STDERR_FILENO)) break;
    const size_t index = mergers_.size();
    const auto emit = [this, index](size_t source, std::string text, size_t consumed) {
      write(outlets_[outlet_of_source_.at({&mergers_[index], source})], std::move(text), consumed);
    };
    mergers_.emplace_back(emit, isatty(fd) == 1);
  }
  add_outlet(nullptr, Stream::errors, "");
}

Status Relay::open_logs() {
  if (options_.log_directory.empty()) return Done{};
  make_directories(options_.log_directory);
  for (size_t rank = 0; rank < ranks_; ++rank) {
    for (const char* ending : {"out", "err"}) {
      const std::string path = fmt::format("{}/rank{}.{}", options_.log_directory, rank, ending);
      Descriptor log(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
      if (!log) return system_error(path);
      logs_.push_back(std::move(log));
    }
  }
  return Done{};
}

size_t Relay::add_outlet(RemoteProcess* process, Stream stream, const std::string& tag) {
  LineMerger& merger = stream == Stream::output ? mergers_.front() : mergers_.back();
  // A lone rank has nobody to collide with, unless its own two streams meet in a file or a pipe.
  const bool eager = ranks_ == 1 && (mergers_.size() == 2 || isatty(STDOUT_FILENO) == 1);
  Outlet& outlet = outlets_.emplace_back(Outlet{process, stream, &merger, merger.add_source(tag, eager)});
  if (process != nullptr && !logs_.empty()) {
    outlet.log = std::move(logs_.front());
    logs_.pop_front();
  }
  const size_t index = outlets_.size() - 1;
  outlet_of_source_[{&merger, outlet.source}] = index;
  return index;
}

void Relay::connect(RemoteProcess& process, const std::string& node) {
  const size_t rank = outlets_.size() / 2;
  const std::string tag = options_.tag ? fmt::format("[{} {}] ", rank, node) : "";
  const size_t output = add_outlet(&process, Stream::output, tag);
  const size_t errors = add_outlet(&process, Stream::errors, tag);
  process.on_output = [this, output, errors](Stream stream, std::string_view bytes) {
    receive(outlets_[stream == Stream::output ? output : errors], bytes);
  };
  if (rank == 0) {
    first_rank_ = &process;
  } else {
    process.close_input();
  }
}

void Relay::receive(Outlet& outlet, std::string_view bytes) {
  last_activity_ = now();
  const size_t kept = std::min(kTailBytes, kTailBytesOfAllRanks / ranks_);
  outlet.tail += bytes.substr(bytes.size() - std::min(bytes.size(), kept));
  if (outlet.tail.size() > 2 * kept) outlet.tail.erase(0, outlet.tail.size() - kept);
  if (outlet.log) {
    writer_.write(outlet.log.get(), std::string(bytes), [this, &outlet](const Status& written) {
      if (written || !outlet.log) return;
      log_lost_ = true;
      // Kept open, as later writes to its number may still be waiting.
      logs_.push_back(std::move(outlet.log));
      say(written.error().within("a log in " + options_.log_directory + " ends here").message);
    });
  }
  outlet.merger->add(outlet.source, bytes);
}

void Relay::write(Outlet& outlet, std::string text, size_t consumed) {
  const int fd = outlet.stream == Stream::output ? STDOUT_FILENO : STDERR_FILENO;
  writer_.write(fd, std::move(text), [this, &outlet, consumed](const Status& written) {
    last_activity_ = now();
    if (!written && outlet.stream == Stream::output) broken_ = written.error();
    if (!written && outlet.stream == Stream::errors && outlet.process != nullptr)
      errors_lost_ = written.error();
    if (outlet.process != nullptr) outlet.process->acknowledge(outlet.stream, consumed);
  });
}

void Relay::say(const std::string& text) {
  outlets_[0].merger->add(outlets_[0].source, "allclear: " + printable(text) + "\n");
}

void Relay::flush(size_t rank) {
  for (const Stream stream : {Stream::output, Stream::errors}) {
    const Outlet& outlet = outlets_[outlet_index(rank, stream)];
    outlet.merger->end(outlet.source);
  }
}

std::string_view Relay::last_words(size_t rank, Stream stream) const {
  const size_t index = outlet_index(rank, stream);
  return index < outlets_.size() ? outlets_[index].tail : std::string_view();
}

void Relay::forward_input() {
  std::string bytes;
  if (read_some(STDIN_FILENO, bytes) == ReadOutcome::closed) first_rank_->close_input();
  first_rank_->write_input(bytes);
}

void Relay::watch(PollSet& set) {
  for (LineMerger& merger : mergers_) {
    if (merger.others_are_waiting() && silent_seconds() > kLongLineWaitSeconds) merger.stop_waiting();
  }
  set.on_readable(writer_.wake_fd(), [this] { writer_.finish_some(); });
  if (first_rank_ != nullptr && !first_rank_->ended() && first_rank_->wants_input() && may_read_input()) {
    set.on_readable(STDIN_FILENO, [this] { forward_input(); });
  }
}

}  // namespace allclear
