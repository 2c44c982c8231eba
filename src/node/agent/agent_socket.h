#pragma once

#include <functional>
#include <list>

#include "base/descriptor.h"
#include "base/poll_set.h"

namespace allclear {

// The Unix socket by which a new login, and processes that mpirun starts, find the agent. It is abstract, so
// no file can be left behind, and it admits only our own user.
class AgentSocket {
 public:
  using Admit = std::function<void(const std::string& ticket, Descriptor socket)>;
  static Result<AgentSocket> open();
  // The caller's side.
  static Result<Descriptor> connect_to(const std::string& name, const std::string& ticket);

  [[nodiscard]] const std::string& name() const { return name_; }
  void close() { listener_.close(); }
  void watch(PollSet& set, const Admit& admit);

 private:
  struct Caller {
    Descriptor socket;
    std::string said;
  };
  AgentSocket(std::string name, Descriptor listener)
      : name_(std::move(name)), listener_(std::move(listener)) {}
  void accept_caller();

  std::string name_;
  Descriptor listener_;
  std::list<Caller> callers_;
};

}  // namespace allclear
