#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include "base/files.h"
#include "base/lists.h"
#include "fuzz/read_memory.h"
#include "node/processes/processes.h"
#include "node/sampling/native_reader.h"
#include "node/sampling/rank_marks.h"

namespace allclear {
namespace {

TEST(MemoryReaders, EndSoonOnMemoryThatIsTornOrFullOfCycles) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 40; ++round) {
    std::string image;
    for (int word = 0; word < 64; ++word) {
      // Small pointers, among the words that the readers look for.
      const std::array<uint64_t, 3> choices = {random() % 64 * 8, 0x65646F63, random()};
      image.append(reinterpret_cast<const char*>(&choices[random() % 8 < 6 ? 0 : 1 + random() % 2]), 8);
    }
    EXPECT_LT(read_as_memory(image, 8 + round % 5, round % 2 == 1), 50'000U);
  }
}

// The memory of a recorder at address 0, laid out as PyTorch 2.11 does.
class RecorderImage {
 public:
  void add(const std::string& operation, int64_t sequence, bool retired) {
    const size_t entry = kRing + count_ * kEntryBytes;
    const size_t text = kTexts + count_ * kTextBytes;
    bytes_.replace(text, operation.size(), operation);
    put(entry, count_);
    put(entry + 96, static_cast<uint64_t>(sequence));
    put(entry + 112, text);
    put(entry + 120, operation.size());
    put(entry + 192, operation.ends_with("coalesced") ? 0 : 1);  // Whether it is point-to-point.
    put(entry + 504, retired ? 1 : 0);
    ++count_;
  }

  std::vector<RecordedCall> calls() {
    put(0, 1);
    put(48, kRing);
    put(56, kRing + count_ * kEntryBytes);
    put(72, 2000);
    put(80, count_);
    put(88, count_);
    const ProcessMemory memory([this](Address address, std::span<char> buffer) {
      return address < bytes_.size() ? bytes_.copy(buffer.data(), buffer.size(), address) : 0;
    });
    const auto recorder = FlightRecorder::at(memory, 0);
    return recorder ? recorder->calls(nullptr) : std::vector<RecordedCall>();
  }

 private:
  static constexpr size_t kTexts = 256;
  static constexpr size_t kTextBytes = 32;
  static constexpr size_t kRing = 1024;
  static constexpr size_t kEntryBytes = 512;

  void put(size_t offset, uint64_t value) { std::memcpy(&bytes_[offset], &value, sizeof value); }

  std::string bytes_ = std::string(8192, '\0');
  size_t count_ = 0;
};

TEST(FlightRecorder, TheCallsOfABatchHaveTheStateOfTheEntryThatClosesIt) {
  RecorderImage image;
  for (const int64_t batch : {1, 2}) {
    image.add("nccl:send 0->1", batch, false);
    image.add("nccl:recv 0<-1", batch, false);
    image.add("nccl:coalesced", batch, batch == 1);
  }
  const auto describe = [](const RecordedCall& call) {
    return fmt::format("{} {}", call.operation, call.finished ? "done" : "pending");
  };
  EXPECT_THAT(mapped(image.calls(), describe),
              testing::ElementsAre("nccl:send 0->1 done", "nccl:recv 0<-1 done", "nccl:send 0->1 pending",
                                   "nccl:recv 0<-1 pending"));
}

TEST(FrameRecords, AreFollowedUpwardsAndNeverInACircle) {
  const std::array<Address, 6> words = {0x1020, 0x501, 7, 7, 0x1000, 0x601};
  const StackCopy stack{.program_counter = 0x400,
                        .start = 0x1000,
                        .bytes = std::string(reinterpret_cast<const char*>(words.data()), sizeof words)};
  EXPECT_THAT(follow_frame_records(stack, 0x1000), testing::ElementsAre(0x400, 0x500, 0x600));
  EXPECT_THAT(follow_frame_records(stack, 0x2000), testing::ElementsAre(0x400));
}

TEST(Leftovers, OwnNeitherADataSetNorALogThatIsNamedLikeALibrarysFile) {
  const auto path = [](const char* start) { return fmt::format("/dev/shm/{}-{}", start, getpid()); };
  const std::map<std::string, int> modes = {
      {path("torch_data"), O_RDONLY}, {path("nccl-log"), O_WRONLY}, {path("nccl-segment"), O_RDWR}};
  std::vector<Descriptor> files;
  files.reserve(modes.size());
  for (const auto& [name, mode] : modes)
    files.emplace_back(open(name.c_str(), mode | O_CREAT | O_CLOEXEC, 0600));
  const pid_t holder = fork();
  if (holder == 0) _exit(pause());
  // Under qemu-user, others see the emulator's name.
  const std::string arguments = read_file(fmt::format("/proc/{}/cmdline", holder)).value_or("");
  const std::string program = base_name(arguments.substr(0, arguments.find('\0')));
  const ProcessSurvey survey = survey_processes({.names = {program}});
  if (holder > 0) kill(holder, SIGKILL);
  waitpid(holder, nullptr, 0);
  for (const auto& entry : modes) unlink(entry.first.c_str());

  const JobProcess* found =
      first(survey.processes, [&](const JobProcess& process) { return process.pid == holder; });
  ASSERT_NE(found, nullptr);
  EXPECT_THAT(found->shared_memory, testing::ElementsAre(path("nccl-segment")));
}

TEST(RankMarks, TheInnermostLauncherCounts) {
  Environment environment = {{"SLURM_PROCID", "1"}, {"SLURM_JOB_ID", "7"}};
  EXPECT_FALSE(identity_from_variables(environment, "here").rank) << "a batch script is no rank";
  environment.insert({{"SLURM_STEP_ID", "0"}, {"SLURM_STEP_NUM_TASKS", "2"}});
  EXPECT_EQ(identity_from_variables(environment, "here").job, "7 0");
  environment.insert({{"RANK", "9"},
                      {"WORLD_SIZE", "16"},
                      {"MASTER_ADDR", "localhost"},
                      {"MASTER_PORT", "5"},
                      {"TORCHELASTIC_RUN_ID", "none"}});
  const RankIdentity identity = identity_from_variables(environment, "here");
  EXPECT_EQ(std::tuple(identity.launcher, identity.rank, identity.size), std::tuple("torchrun", 9, 16));
  EXPECT_NE(identity.job, identity_from_variables(environment, "there").job);
}

TEST(RankMarks, TitlesAndCommandLines) {
  EXPECT_EQ(rank_in_title("VLLM::Worker_TP3"), 3);
  EXPECT_EQ(rank_in_title("VLLM::Worker_PP1_TP3"), std::nullopt);
  EXPECT_EQ(program_named_by({"/env/bin/python3", "-X", "dev", "-u", "-m", "mpi4py", "src/solve.py"}),
            "solve.py");
  EXPECT_EQ(launcher_named_by({"python", "-m", "torch.distributed.run", "train.py"}), "torchrun");
  EXPECT_EQ(launcher_named_by({"python", "train.py", "torchrun"}), "");
}

}  // namespace
}  // namespace allclear
