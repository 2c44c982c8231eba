#pragma once

#include "base/result.h"
#include "model/administration.h"

namespace allclear {

// Makes changes and takes them back. Each is in the undo record before it is made.
class Journal {
 public:
  static Result<Journal> open(const std::string& path);

  // These add what they did to `done`.
  Status apply(const std::vector<RepairStep>& steps, Strings& done);
  // What was applied since open().
  Status roll_back(Strings& done) { return revert_to(earlier_, done); }
  // All of the record. In both, a step that can't be taken back stays in the record, for another try.
  Status undo(Strings& done) { return revert_to(0, done); }
  // The hosts whose repairs belong together with these.
  void note_hosts(const std::vector<RepairedHost>& hosts);

 private:
  Journal(std::string path, UndoRecord record)
      : path_(std::move(path)), record_(std::move(record)), earlier_(record_.steps.size()) {}

  [[nodiscard]] Status save() const;
  Status revert_to(size_t count, Strings& done);

  std::string path_;
  UndoRecord record_;
  size_t earlier_;
};

}  // namespace allclear
