#include "cluster/bootstrap.h"

#include "base/descriptor.h"
#include "base/lists.h"
#include "base/random.h"
#include "cluster/access/containers.h"

namespace allclear {
namespace {

constexpr size_t kPieceBytes = size_t{512} << 10;
// This allows for 1 Mbit/s.
constexpr double kUploadBytesPerSecond = 125e3;
constexpr double kContainerSeconds = 20;
constexpr size_t kLongestBannerLine = size_t{1} << 20;

// A directory serves only if it is ours, takes a file of the full size, and lets it be executed.
// sshd doesn't notice a cut cable for hours, so the upload has a time limit: for each piece where `head` is
// GNU's, which reads no more than it is asked for.
// `ln` never replaces a copy that another node of a shared home is already running.
constexpr std::string_view kScript = R"sh(
[ "$name" ] || { say failed "it runs $found, and this allclear is built for $machines"; exit 1; }
is_ours() { [ -O "$1" ] && [ ! -L "$1" ]; }
is_whole() { is_ours "$1" && [ -x "$1" ] && [ "$(wc -c <"$1")" -eq "$size" ]; }
start() { is_ours "$1" && is_whole "$1/$name" && say ready && exec "$1/$name" internal $role; }
cache=${XDG_CACHE_HOME:-$HOME/.cache}/allclear
start "$cache"
own=allclear-$(id -u)
set -- "$cache" "/var/tmp/$own" "/tmp/$own" "${TMPDIR:-/tmp}/$own" "${XDG_RUNTIME_DIR:-/tmp}/$own" "/dev/shm/$own"
for dir do start "$dir"; done
receive() {
  command -v timeout >/dev/null 2>&1 || { head -c "$size" >"$draft"; return; }
  head --version >/dev/null 2>&1 || { timeout $((size / 125000 + 20)) head -c "$size" >"$draft"; return; }
  left=$size
  : >"$draft"
  while [ $left -gt 0 ]; do
    say piece
    timeout 20 head -c $((left < piece ? left : piece)) >>"$draft" || return
    left=$((left - piece))
  done
}
draft=
trap 'rm -f "$draft"' EXIT
trap 'exit 1' HUP PIPE TERM
for dir do
  (umask 077; mkdir -p "$dir") 2>/dev/null && is_ours "$dir" && chmod 700 "$dir" 2>/dev/null || continue
  draft=$dir/.$mark
  if (head -c "$size" /dev/zero >"$draft" && chmod 700 "$draft") 2>/dev/null && is_whole "$draft"; then
    say send "${found#* }"
    receive && is_whole "$draft" || { say failed "the copy to $dir broke off"; exit 1; }
    ln "$draft" "$dir/$name" 2>/dev/null || is_whole "$dir/$name" || mv -f "$draft" "$dir/$name"
    rm -f "$draft"
    start "$dir"
    break
  fi
  rm -f "$draft"
  rmdir "$dir" 2>/dev/null
done
say failed "none of these can hold a program of $size bytes and run it: $*"
exit 1
)sh";

}  // namespace

Bootstrap::Bootstrap(const Agents& agents, const Host& host, std::string role)
    : agents_(agents),
      entry_(entry_script(host)),
      start_up_(image_start_up_script(host.access)),
      role_(std::move(role)),
      mark_("allclear-" + random_hex(8)) {}

// The braces make the shell read all of it before it runs any, so the rest of stdin is for what it starts.
std::string Bootstrap::wrapped(const std::string& body) const {
  return fmt::format("{{ mark={}\nsay() {{ printf '\\n%s %s\\n' \"$mark\" \"$*\"; }}\nsay shell\n{}{}}}\n",
                     mark_, entry_.empty() ? "" : kViewScript, body);
}

std::string Bootstrap::agent_script() const {
  std::string choices;
  Strings machines;
  for (const auto& [machine, agent] : agents_) {
    machines.push_back("Linux " + machine);
    choices += fmt::format("'{}') name={} size={};; ", machines.back(), agent.cache_name,
                           agent.files[0].content.size());
  }
  return start_up_ + wrapped(fmt::format(
                         "found=$(uname -sm) piece={} role={} name= machines='{}'\ncase $found in {}esac{}",
                         kPieceBytes, shell_quote(role_), listed(machines), choices, kScript));
}

std::string Bootstrap::script() const { return entry_.empty() ? agent_script() : wrapped(entry_); }

std::string Bootstrap::advance(std::string& received) {
  std::string answer;
  while (state_ != State::ready && !failure_) {
    const auto line = take_line(received);
    if (!line) {
      if (received.size() > kLongestBannerLine) received.clear();
      break;
    }
    if (!line->starts_with(mark_ + " ")) continue;
    const std::string_view said = after(*line, " ");
    const std::string rest(after(said, " "));
    if (said == "shell")
      state_ = state_ == State::logging_in && !entry_.empty() ? State::entering : State::preparing;
    if (said == "ready") state_ = State::ready;
    if (said == "enter" || said.starts_with("enter ")) {
      views_.engine = rest;
      answer = agent_script();
    }
    if (said.starts_with("send ") && agents_.contains(rest)) answer = agents_.at(rest).files[0].content;
    const size_t awaited = said == "piece" ? kPieceBytes : answer.size();
    progress_ =
        state_ == State::entering ? kContainerSeconds : static_cast<double>(awaited) / kUploadBytesPerSecond;
    if (said.starts_with("failed ")) failure_ = rest;
    if (said.starts_with("view ")) {
      auto& view = state_ == State::entering ? views_.outside : views_.inside;
      view = parse_view(rest);
    }
  }
  return answer;
}

std::optional<Containment> Bootstrap::containment() const {
  return entry_.empty() ? std::nullopt : std::optional(views_);
}

}  // namespace allclear
