#pragma once

#include <utility>

#include "cluster/payload.h"
#include "model/facts.h"
#include "model/host.h"

namespace allclear {

// Turns a shell on a node into an agent, within one login. The script says where it stands in marked lines,
// so that whatever a banner or a start-up file prints is skipped.
class Bootstrap {
 public:
  enum class State { logging_in, entering, preparing, ready };
  // `role` is what follows `allclear internal`.
  Bootstrap(const Agents& agents, const Host& host, std::string role = "agent");

  [[nodiscard]] std::string script() const;
  // Consumes the shell's lines from `received`, and returns what to send in answer. Once the state is ready,
  // what remains there is the agent's.
  std::string advance(std::string& received);

  // If the shell has got further since the last call: how much longer than a login its next step may take.
  std::optional<double> take_progress() { return std::exchange(progress_, std::nullopt); }

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }
  [[nodiscard]] std::optional<Containment> containment() const;

 private:
  [[nodiscard]] std::string wrapped(const std::string& body) const;
  [[nodiscard]] std::string agent_script() const;

  const Agents& agents_;
  std::string entry_;     // For the node's shell, if the agent belongs in a container.
  std::string start_up_;  // For the shell that becomes the agent.
  std::string role_;
  std::string mark_;
  State state_ = State::logging_in;
  std::optional<std::string> failure_;
  std::optional<double> progress_;
  Containment views_;
};

}  // namespace allclear
