#pragma once

#include <cstdint>

#include "model/facts.h"

// What a controller and an agent say to each other. Both are the same executable, so it has no versions.
// The agent only runs processes; each is a channel with four streams.
namespace allclear {

enum class FrameKind : uint8_t {
  setup,      // To the agent, first: Setup.
  hello,      // Its answer: Hello.
  heartbeat,  // Either way: `value` frames have arrived so far. Any other frame is a sign of life too.
  resume,     // Either way, first on a new login: the same, and the frames after those must be sent again.
  farewell,   // Either way: the sender has gone for good, and no new login will follow.
  outlive,    // To the agent: from now on, a login that ends without a farewell will be made again.
  hold,       // To the agent: the controller is being suspended, so expect nothing until its next frame.
  spawn,      // To the agent: SpawnRequest.
  started,    // From the agent: the process runs, and its pid is `value`.
  data,       // Either way: bytes of a stream.
  close,      // Either way: the end of a stream.
  credit,     // Either way: `value` bytes of a stream were consumed.
  signal,     // To the agent: send signal `value`.
  exit,       // From the agent: the process ended with status `value`, and what it wrote has been sent.
  remains,    // From the agent, after a rank's exit: `value` is the Remains of its process group.
  release,    // To the agent: kill the process if it still runs, and forget the channel.
  sweep,      // To the agent: send signal `value` to all that it started, strays too. Echoed, with their
              // number, and a line for each name of a stray.
};

// What is left of a rank's process group.
enum class Remains : uint8_t {
  nothing,
  processes,
  filter  // One of them, such as tee, has yet to read all that the rank wrote to it.
};

// `control` carries the lines of JSON between the controller and one of our own tasks.
enum class Stream : uint8_t { input, output, errors, control };
inline constexpr size_t kStreams = 4;

inline constexpr size_t kMaxFrameBytes = size_t{16} << 20;
inline constexpr int64_t kWindowBytes = int64_t{512} << 10;  // Unconsumed, of each stream.
inline constexpr double kHeartbeatSeconds = 1;

struct Frame {
  FrameKind kind = FrameKind::heartbeat;
  uint32_t channel = 0;
  Stream stream = Stream::input;
  int32_t value = 0;
  std::string_view payload;
};

// What goes on the wire before the payload.
std::string frame_header(const Frame& frame);

class FrameReader {
 public:
  // New bytes go at its end. This invalidates the payloads of earlier frames.
  std::string& buffer();
  // No frame: more bytes are needed. An error: the stream is not, or no longer, this protocol.
  Result<std::optional<Frame>> next();

 private:
  std::string bytes_;
  size_t consumed_ = 0;
};

struct Setup {
  std::vector<Variable> inherited;  // For a job: the rest of the user's environment.
  std::vector<Variable> exported;   // The communication variables and search paths, and any of -x.
  bool contained = false;           // The agent has a file system of its own, as in a container.
  double silence_seconds = 0;       // After this long without a frame, the agent ends everything.
  double job_silence_seconds = 0;   // The same, once a rank of a job has started.
  double grace_seconds = 0;         // Between SIGTERM and SIGKILL, for the ranks of a job.
  ALLCLEAR_FIELDS(inherited, exported, contained, silence_seconds, job_silence_seconds, grace_seconds)
};

struct Hello {
  Identity identity;
  std::vector<Setting> settings;
  std::string program;  // A path by which other programs on the node can start the agent's executable.
  std::string socket;   // Where what they start can attach to a channel.
  std::string scratch;  // A private directory that goes with the agent; empty if none could be made.
  ALLCLEAR_FIELDS(identity, settings, program, socket, scratch)
};

struct SpawnRequest {
  Strings arguments;
  bool task = false;              // Run `allclear internal ARGUMENTS`, with a control stream.
  std::vector<Variable> changes;  // To the job's environment.
  std::string directory;
  std::string ticket;    // If set, start nothing: the channel is for the process that attaches with this.
  bool is_rank = false;  // Of the user's job: it is never ended without its grace.
  ALLCLEAR_FIELDS(arguments, task, changes, directory, ticket, is_rank)
};

}  // namespace allclear
