#include "schedule/repeats.h"

#include "support/testing.h"

namespace allclear {
namespace {

TEST(Repeats, OnlySilenceDeservesOne) {
  EXPECT_TRUE(deserves_repeat(LinkTrial{.error = "nothing came", .stalled = true}));
  EXPECT_FALSE(deserves_repeat(LinkTrial{.error = "Connection refused"}));
  EXPECT_FALSE(deserves_repeat(LinkTrial{.packet_bytes = 1200, .error = "nothing came", .stalled = true}));
  EXPECT_TRUE(deserves_repeat(RdmaTrial{.error = "retries exceeded"}));
  EXPECT_FALSE(deserves_repeat(RdmaTrial{.error = "Cannot allocate memory", .failed_on = 1}));
  EXPECT_FALSE(deserves_repeat(RdmaTrial{.error = "retries exceeded", .wrong = 3}));
}

TEST(Repeats, OneThatPassesExcusesTheFailure) {
  RdmaTrial trial{.error = "retries exceeded"};
  settle_with_repeat(trial, RdmaTrial{});
  EXPECT_TRUE(trial.passed());
  EXPECT_EQ(trial.first_error, "retries exceeded");
}

TEST(Repeats, OneThatFailsLeavesTheFirstFailure) {
  RdmaTrial trial{.error = "retries exceeded"};
  settle_with_repeat(trial, RdmaTrial{.error = "it didn't end in time"});
  EXPECT_EQ(trial.error, "retries exceeded");
  EXPECT_EQ(trial.first_error, "");
}

TEST(Repeats, ChangedDataExcusesNothing) {
  RdmaTrial trial{.error = "retries exceeded"};
  settle_with_repeat(trial, RdmaTrial{.wrong = 3});
  EXPECT_EQ(trial.wrong, 3);
  EXPECT_EQ(trial.first_error, "");
}

}  // namespace
}  // namespace allclear
