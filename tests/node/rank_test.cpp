#include "node/engines/rank.h"

#include <cstring>
#include <numeric>

#include "node/engines/pattern.h"
#include "node/engines/sweeper.h"
#include "support/testing.h"

namespace allclear {
namespace {

constexpr size_t kCount = 1000;

std::string reduce_floats(const Pattern& pattern, Reduction reduction, const std::vector<int>& ranks) {
  std::vector<float> result;
  for (const int rank : ranks) {
    std::vector<float> own(kCount);
    std::memcpy(own.data(), pattern.input_of(rank, 0, kCount).data(), kCount * sizeof(float));
    for (size_t i = 0; i < result.size(); ++i) {
      own[i] = std::array{own[i] + result[i], own[i] * result[i], std::max(own[i], result[i]),
                          std::min(own[i], result[i])}
                   .at(static_cast<size_t>(reduction));
    }
    result = own;
  }
  return {reinterpret_cast<const char*>(result.data()), kCount * sizeof(float)};
}

TEST(Pattern, ReducesExactlyInAnyOrderAtAnyScale) {
  Dice dice(7);
  for (const Reduction reduction : {Reduction::sum, Reduction::prod, Reduction::max, Reduction::min}) {
    for (const int count : {1, 2, 3, 64, 512}) {
      std::vector<int> ranks(static_cast<size_t>(count));
      std::iota(ranks.begin(), ranks.end(), 0);
      dice.shuffle(ranks);
      const Pattern pattern({.reduction = reduction}, count, 1);
      EXPECT_EQ(count_differences(reduce_floats(pattern, reduction, ranks), pattern.reduced(0, kCount), 4, 0),
                0)
          << count;
    }
  }
}

TEST(Pattern, ShowsAMissingRankARepeatedOneAShiftAndAnEarlierRun) {
  const Pattern pattern({}, 3, 1);
  const auto wrong = [&](const std::string& result) {
    return count_differences(result, pattern.reduced(0, kCount), 4, 0);
  };
  EXPECT_GT(wrong(reduce_floats(pattern, Reduction::sum, {0, 1})), 500);
  EXPECT_GT(wrong(reduce_floats(pattern, Reduction::sum, {0, 1, 1})), 500);
  EXPECT_GT(wrong(pattern.reduced(1, kCount)), 900);
  EXPECT_GT(wrong(Pattern({}, 3, 2).reduced(0, kCount)), 900);
}

TEST(Pattern, WritesTheShortFloats) {
  EXPECT_EQ(to_hex(bytes_of(3, DataType::half) + bytes_of(3, DataType::bfloat16)), "00424040");
}

// A group of one, whose large results can be spoiled.
class Loner final : public Communicator {
 public:
  std::function<void(const Operation&, int call)> finish;

  Status join(const RankRequest& /*request*/, const Exchange& /*exchange*/) override { return Done{}; }
  Status start(const Operation& operation) override {
    operation.count == 1 ? static_cast<void>(std::memcpy(operation.output, operation.input, sizeof(float)))
                         : finish(operation, calls_++);
    return Done{};
  }
  Result<char*> allocate(size_t bytes) override { return buffers_.emplace_back(bytes).data(); }

 private:
  std::vector<std::vector<char>> buffers_;
  int calls_ = 0;
};

void copy(const Operation& operation) { std::memmove(operation.output, operation.input, operation.bytes(1)); }

int64_t wrong_with(const decltype(Loner::finish)& finish) {
  Loner group;
  group.finish = finish;
  const RankRequest request{.bytes = kCount * sizeof(float)};
  RankBuffers bench(group, request);
  return bench.allocate(kCount * sizeof(float)) ? prove(bench, request)->wrong : -1;
}

TEST(Proof, CountsAResultThatWasNeverWritten) {
  EXPECT_EQ(wrong_with([](const Operation& operation, int /*call*/) { copy(operation); }), 0);
  EXPECT_EQ(wrong_with([](const Operation& operation, int call) { call == 0 ? copy(operation) : void(); }),
            kCount);
}

TEST(Sweep, CountsOneSpoiledElementOfAnyType) {
  for (const char* name : names_of(DataType{})) {
    const Case row{.type = *parse_name<DataType>(name), .count = 40000};
    Loner group;
    group.finish = [](const Operation& operation, int /*call*/) {
      copy(operation);
      operation.output[operation.bytes(1) - 1] ^= 1;
    };
    RankBuffers bench(group, {});
    ASSERT_TRUE(bench.allocate(row.bytes(1)));
    std::vector<std::optional<int64_t>> wrong;
    ASSERT_TRUE(run_sweep(bench, {.cases = {row}, .iterations = 1}, [&](const RowTimings& timings) {
      wrong = {timings.out_of_place.wrong, timings.in_place.wrong};
      return Done{};
    }));
    EXPECT_THAT(wrong, ElementsAre(1, 1)) << name;
  }
}

}  // namespace
}  // namespace allclear
