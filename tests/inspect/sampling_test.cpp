#include <gmock/gmock.h>

#include <random>

#include "fuzz/read_memory.h"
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
