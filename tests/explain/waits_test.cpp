#include "explain/waits.h"

#include "support/testing.h"

namespace allclear::explain {
namespace {

RankState waiting_in(int64_t rank, int64_t sequence, const std::string& operation = "all_reduce") {
  return {rank, Activity::waiting, sequence, sequence, {{sequence, operation}}};
}
RankState idle_after(int64_t rank, int64_t sequence) { return {rank, Activity::elsewhere, sequence}; }

std::pair<HoldupKind, std::vector<int64_t>> judged(const std::vector<Group>& groups) {
  const Holdup holdup = find_holdup(groups).value_or(Holdup{.culprits = {-99}});
  return {holdup.kind, holdup.culprits};
}
std::pair<HoldupKind, std::vector<int64_t>> blames(HoldupKind kind, std::vector<int64_t> ranks) {
  return {kind, std::move(ranks)};
}

TEST(Waits, NamesTheOddRankWhereverItStands) {
  Dice dice(5);
  for (int round = 0; round < 200; ++round) {
    const auto size = static_cast<int64_t>(dice.between(3, 40));
    const auto odd = static_cast<int64_t>(dice.between(0, static_cast<size_t>(size - 1)));
    Group group;
    for (int64_t rank = 0; rank < size; ++rank) {
      group.members.push_back(rank);
      if (rank != odd) group.states.push_back(waiting_in(rank, 9));
    }
    ASSERT_EQ(judged({group}), blames(HoldupKind::silent, {odd}));
    group.states.push_back(idle_after(odd, 8));
    ASSERT_EQ(judged({group}), blames(HoldupKind::stuck, {odd}));
    group.states.back() = waiting_in(odd, 9, "broadcast");
    ASSERT_EQ(judged({group}), blames(HoldupKind::different_call, {odd}));
    group.states.back() = waiting_in(odd, 9);
    ASSERT_EQ(judged({group}), blames(HoldupKind::all_alike, {}));
  }
}

TEST(Waits, FollowsAVictimIntoTheGroupThatHoldsItUp) {
  const Group data{"data", {0, 1}, {waiting_in(0, 5), idle_after(1, 4)}};
  const Group tensor{"tensor", {1, 2}, {waiting_in(1, 80), idle_after(2, 79)}};
  EXPECT_EQ(judged({data, tensor}), blames(HoldupKind::stuck, {2}));
  const Group crossed{"tensor", {0, 1}, {waiting_in(1, 80), idle_after(0, 79)}};
  EXPECT_EQ(judged({data, crossed}).first, HoldupKind::out_of_step);
}

TEST(Waits, BlamesNobodyWhoIsDoneOrLevel) {
  EXPECT_FALSE(find_holdup({{"", {0, 1}, {idle_after(0, 4), idle_after(1, 4)}}}));
  EXPECT_EQ(judged({{"", {0, 1}, {waiting_in(0, 4), idle_after(1, 4)}}}), blames(HoldupKind::all_alike, {}));
}

TEST(Waits, BlamesBothOfTwoThatDiffer) {
  EXPECT_EQ(judged({{"", {}, {waiting_in(0, 4), waiting_in(1, 4, "broadcast")}}}),
            blames(HoldupKind::different_call, {0, 1}));
}

}  // namespace
}  // namespace allclear::explain
