#include "job/line_merger.h"
#include "job/look_schedule.h"
#include "support/testing.h"

namespace allclear {
namespace {

TEST(LineMerger, KeepsLinesWholeAndInOrderHoweverTheyAreCut) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    Dice dice(seed);
    std::string merged;
    size_t consumed = 0;
    size_t added = 0;
    LineMerger merger(
        [&](size_t /*source*/, const std::string& text, size_t count) {
          merged += text;
          consumed += count;
        },
        false);
    std::array<Strings, 3> sent;
    std::array<std::string, 3> unsent;
    for (size_t source = 0; source < sent.size(); ++source) {
      merger.add_source("");
      for (int line = 0; line < 20; ++line) {
        const size_t length = dice.between(1, 50) + (dice.chance(2) ? 2 * LineMerger::kLongestHeldLine : 0);
        unsent[source] += sent[source].emplace_back(length, static_cast<char>('a' + source)) + "\n";
      }
      added += unsent[source].size();
    }
    while (any(unsent, [](const std::string& rest) { return !rest.empty(); })) {
      const size_t source = dice.between(0, 2);
      const size_t count = dice.between(1, dice.chance(50) ? 30 : 50000);
      merger.add(source, unsent[source].substr(0, count));
      unsent[source].erase(0, count);
    }
    std::array<Strings, 3> received;
    for (const std::string& line : split(merged, "\n"))
      received.at(static_cast<size_t>(line[0] - 'a')).push_back(line);
    ASSERT_TRUE(received == sent) << seed;
    ASSERT_EQ(consumed, added);
  }
}

TEST(LineMerger, AnUnfinishedLastLineIsNotContinuedByAnother) {
  std::string merged;
  LineMerger merger([&](size_t /*source*/, const std::string& text, size_t /*count*/) { merged += text; },
                    false);
  merger.add(merger.add_source("[0] "), "one\ntwo");
  merger.end(0);
  merger.add(merger.add_source("[1] "), "three\n");
  EXPECT_EQ(merged, "[0] one\n[0] two\n[1] three\n");
}

TEST(LookSchedule, LooksAtASilentJobAtGrowingIntervalsAndAtATalkingOneSeldom) {
  const auto looks = [](const std::function<double(int)>& silence) {
    LookSchedule schedule;
    std::vector<int> seconds;
    for (int second = 0; second < 600; ++second) {
      if (schedule.take(second, silence(second))) seconds.push_back(second);
    }
    return seconds;
  };
  EXPECT_THAT(looks([](int second) { return second; }), ElementsAre(10, 20, 40, 80, 160, 320, 560));
  EXPECT_THAT(looks([](int) { return 0; }), ElementsAre(240, 480));
  EXPECT_THAT(looks([](int second) { return second % 15; }), ElementsAre(10, 250, 490));
}

TEST(LookSchedule, GivesMoreWeightToALongerSilence) {
  LookSchedule schedule;
  EXPECT_EQ(schedule.take(10, 10), Occasion::brief_silence);
  EXPECT_EQ(schedule.take(80, 80), Occasion::silence);
  EXPECT_EQ(schedule.take(160, 160), Occasion::long_silence);
}

}  // namespace
}  // namespace allclear
