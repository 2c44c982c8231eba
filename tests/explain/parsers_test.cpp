#include "base/files.h"
#include "explain/explanation.h"
#include "explain/log_reader.h"
#include "explain/pickle.h"
#include "support/testing.h"

namespace allclear::explain {
namespace {

Sightings sightings_in(const Knowledge& knowledge, std::string_view bytes, size_t piece) {
  LogReader reader(knowledge);
  reader.begin({"trace_1"});
  for (size_t at = 0; at < bytes.size(); at += piece) reader.add(bytes.substr(at, piece));
  return reader.finish();
}

// The lines of one rank's traceback. Each has a time of its own.
Strings traceback_of(size_t rank, size_t depth, bool chained, Dice& dice) {
  Strings lines;
  const auto add_link = [&](const std::string& exception) {
    lines.emplace_back("Traceback (most recent call last):");
    lines.push_back(fmt::format("  File \"/job/own.py\", line {}, in main", rank));
    for (size_t i = 0; i < depth; ++i)
      append(lines, {"  File \"/env/site-packages/lib.py\", line 7, in call", "    raise Wrong: no"});
    lines.push_back(exception);
  };
  if (chained) {
    add_link("OSError: first");
    append(lines, {"", "During handling of the above exception, another exception occurred:", ""});
  }
  add_link(fmt::format("acme.BadShard: {}", rank));
  return mapped(lines, [&](const std::string& line) {
    return fmt::format("10:00:{:02}.{} [rank{}]: {}\n", dice.between(0, 59), dice.between(0, 999), rank,
                       line);
  });
}

TEST(Tracebacks, AreWholeHoweverLongChainedAndInterleaved) {
  const Knowledge knowledge({});
  Dice dice(6);
  for (int round = 0; round < 60; ++round) {
    const bool chained = dice.chance(50);
    std::vector<Strings> ranks(dice.between(1, 9));
    for (size_t rank = 0; rank < ranks.size(); ++rank) {
      ranks[rank] = traceback_of(rank, dice.between(0, 300), chained, dice);
      std::ranges::reverse(ranks[rank]);
    }
    std::string log(dice.between(0, 40000), '\n');
    while (any(ranks, [](const Strings& lines) { return !lines.empty(); })) {
      for (Strings& lines : ranks) {
        for (size_t i = dice.between(1, 4); i > 0 && !lines.empty(); --i) {
          log += lines.back();
          lines.pop_back();
        }
      }
      if (dice.chance(30)) log += "Note: something else\n";
    }
    const Sightings seen = sightings_in(knowledge, log, dice.between(100, 50000));
    ASSERT_EQ(seen.tracebacks.size(), ranks.size()) << round;
    for (const Traceback& traceback : seen.tracebacks) {
      ASSERT_EQ(traceback.chain.size(), chained ? 2U : 1U) << round;
      const Raise& raise = traceback.chain.back();
      ASSERT_EQ(raise.text, "acme.BadShard: " + raise.frame.value_or(Sighting{}).value("line")) << round;
    }
  }
}

TEST(Pickle, ReadsPlainDataAndRefusesCode) {
  using namespace std::string_literals;
  const std::string bytes =
      "\x80\x02}q\x00(X\x01\x00\x00\x00k]q\x01(J\xff\xff\xff\xff\x8a\x02\x00\x80h\x01"
      "eu."s;
  const Result<Pickle> pickle = parse_pickle(bytes);
  ASSERT_TRUE(pickle) << pickle.error().message;
  const auto& root = pickle->values[pickle->root].items;
  EXPECT_EQ(pickle->values[root[0]].text, "k");
  const auto& list = pickle->values[root[1]].items;
  EXPECT_EQ(pickle->values[list[0]].integer, -1);
  EXPECT_EQ(pickle->values[list[1]].integer, -32768);
  EXPECT_EQ(list[2], root[1]);  // It holds itself.
  EXPECT_EQ(parse_pickle("\x80\x02"
                         "cos\nsystem\n.")
                .error()
                .message,
            "the pickle holds more than plain data (opcode 0x63)");
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_FALSE(parse_pickle(bytes.substr(0, size))) << size;
}

// The first finding, such as "rank-stuck likely 1".
std::string first_finding(const std::map<std::string, std::string>& files) {
  static const Knowledge knowledge(built_in_files());
  LogReader reader(knowledge);
  for (const auto& [name, text] : files) {
    reader.begin({name});
    reader.add(text);
  }
  const Explanation explanation = explain_log(reader.finish(), knowledge);
  if (explanation.findings.empty()) return "";
  const LogFinding& found = explanation.findings[0];
  std::string text = found.finding.cause + " " + name_of(found.finding.confidence);
  for (const int64_t rank : found.ranks) text += fmt::format(" {}", rank);
  return text;
}

TEST(Dumps, ABatchThatIsOverIsNoWait) {
  const auto entry = [](const char* name, int collective, int batch, bool retired) {
    return fmt::format(
        R"({{"process_group":["0",""],"profiling_name":"nccl:{}","collective_seq_id":{},"p2p_seq_id":{},"is_p2p":{},"retired":{}}})",
        name, collective, batch, contains(name, "send"), retired);
  };
  const std::string past =
      R"({"entries":[)" +
      join({entry("all_reduce", 1, 0, true), entry("send 0->1", 1, 1, false), entry("coalesced", 1, 1, true)},
           ",");
  const std::string waiting = past + "," + entry("all_reduce", 2, 1, false) + "]}";
  EXPECT_EQ(first_finding({{"trace_0", waiting}, {"trace_1", past + "]}"}, {"trace_2", waiting}}),
            "rank-stuck likely 1");
}

TEST(Timeouts, OfDifferentGroupsMayDiffer) {
  const auto log_of = [](int ranks_in_group) {
    std::string log;
    for (int rank = 0; rank < 3; ++rank) {
      log += fmt::format(
          "[rank{}]:[E207 ProcessGroupNCCL.cpp:607] [Rank {}] Watchdog caught collective operation timeout: "
          "WorkNCCL(SeqNum=7, OpType=ALLREDUCE, NumelIn={}, NumelOut=1)\n",
          rank, rank % ranks_in_group, rank == 2 ? 512 : 1024);
    }
    return log;
  };
  EXPECT_EQ(first_finding({{"job.log", log_of(3)}}), "collective-mismatch likely 2");
  EXPECT_THAT(first_finding({{"job.log", log_of(2)}}), testing::HasSubstr(" possible"));
}

TEST(Dumps, ThatAreDamagedAreReadOrRefusedButNeverClear) {
  const Knowledge knowledge({});
  Dice dice(7);
  for (const char* name : {"watchdog/nccl-order-dumps/comm_lib_trace_rank_1",
                           "rig/recorder-json-dumps/rank1.json", "watchdog/ras-order.log"}) {
    const std::string whole = *read_file(fmt::format("{}/cases/{}", TESTS_DIRECTORY, name));
    ASSERT_FALSE(sightings_in(knowledge, whole, whole.size()).dumps.lines.empty()) << name;
    for (int round = 0; round < 300; ++round) {
      std::string bytes = whole;
      for (size_t i = dice.between(1, 4); i > 0; --i)
        bytes[dice.between(0, bytes.size() - 1)] = whole[dice.between(0, whole.size() - 1)];
      const Sightings seen = sightings_in(knowledge, bytes, bytes.size());
      ASSERT_NE(explain_log(seen, knowledge).verdict, LogVerdict::clear);
    }
  }
}

}  // namespace
}  // namespace allclear::explain
