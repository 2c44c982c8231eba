#pragma once

#include "causes/regex.h"

namespace allclear {

// What a frame of a stack says of a rank. Those up to `device` are waits, and the earlier explains the later.
enum class FrameRole {
  joining,
  finishing,
  collective,
  send,
  receive,
  request,
  poll,
  device,
  backward,
  futex,
  loader,
  loader_worker,
  build_lock,
  compiling,
  saving,
  model,
  importing,
  exiting,
  debugger,
  serving,
  event_loop,
  queue,
  joining_thread,
  lock,
  file_lock,
  file,
  child,
  network,
  sleep,
  framework
};
constexpr auto names_of(FrameRole) {
  return std::array{"joining",    "finishing", "collective", "send",    "receive",        "request",
                    "poll",       "device",    "backward",   "futex",   "loader",         "loader-worker",
                    "build-lock", "compiling", "saving",     "model",   "importing",      "exiting",
                    "debugger",   "serving",   "event-loop", "queue",   "joining-thread", "lock",
                    "file-lock",  "file",      "child",      "network", "sleep",          "framework"};
}

// An entry of causes/frames/.
struct KnownFrame {
  FrameRole role = FrameRole::framework;
  bool is_of_kernel = false;
  Regex file;       // Fits anywhere in the path of the Python file or the library.
  Regex function;   // Fits the whole name.
  Strings matches;  // Samples, which the tests run: a kernel function, or a path and a function.
};

const std::vector<KnownFrame>& known_frames();

}  // namespace allclear
