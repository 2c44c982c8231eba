#include "causes/recognise.h"
#include "causes/regex.h"
#include "explain/log_reader.h"
#include "support/testing.h"

namespace allclear {
namespace {

using testing::UnorderedElementsAre;

TEST(Catalogue, HasEveryPublicCauseWithAMeaningAndAFix) {
  EXPECT_GE(all_causes().size(), 71U);  // Ids are public, so none may go.
  for (const Cause& cause : all_causes())
    EXPECT_FALSE(cause.meaning.empty() || cause.fixes.empty()) << cause.id;
}

TEST(Catalogue, EverySignatureHasSamplesThatHold) {
  for (const Cause& file : explain::built_in_files()) {
    const Status checked = explain::check_signatures(file);
    EXPECT_TRUE(checked) << file.id << ": " << checked.error().message;
    for (const Signature& signature : file.signatures)
      EXPECT_FALSE(signature.matches.empty()) << signature.pattern;
  }
}

TEST(Catalogue, NamesOnlySignsCausesAndFixesThatExist) {
  const explain::Knowledge knowledge(explain::built_in_files());
  Strings signs = {"failure", "success", "progress", "several-nodes"};
  for (const Cause& file : all_signs())
    append(signs, mapped(file.signatures, [](auto& each) { return each.name; }));
  for (const Cause& file : knowledge.files()) {
    for (const Signature& signature : file.signatures) {
      for (const Strings& names : {signature.with, signature.without}) {
        for (const std::string& name : names) EXPECT_TRUE(has(signs, name)) << name;
      }
      for (const std::string& rival : signature.rivals) EXPECT_TRUE(knowledge.cause(rival)) << rival;
      const char* of_exception = signature.name == "module" ? "library-missing" : "rank-died";
      const Cause& advised = signature.kind == SignKind::exception ? cause_by_id(of_exception) : file;
      EXPECT_TRUE(signature.where.empty() || !advice(advised, signature.where, {}).empty())
          << signature.pattern;
    }
  }
}

// One without would be tried on every line of every log.
TEST(Catalogue, EverySignatureHasLiteralsToSearchFor) {
  const explain::Knowledge knowledge(explain::built_in_files());
  for (const size_t slow : knowledge.unsearchable()) {
    const explain::Matcher& matcher = knowledge.matchers()[slow];
    const auto too_short = [](const std::string& each) {
      return each.size() < explain::LiteralSearch::kShortest;
    };
    ADD_FAILURE() << matcher.signature->pattern << " has "
                  << join(filtered(matcher.literals, too_short), "|");
  }
}

TEST(Catalogue, SaysWhereAFileIsWrong) {
  const auto error_of = [](std::string_view toml) { return parse_cause("x", toml).error().message; };
  EXPECT_EQ(error_of("[[signature]]\npattern = 'a'\nconfidnce = 'likely'"),
            "line 3: there is no field confidnce");
  EXPECT_EQ(error_of("[[signature]]\npattern = 'a'\nmatches = 'a'"), "line 3: matches must be a list");
  EXPECT_EQ(error_of("[[signature]]\nsays = 'a'"), "line 1: pattern is missing");
  EXPECT_EQ(error_of("meaning = 3"), "line 1: meaning must be a string");
}

TEST(Catalogue, SaysWhoseFaultACauseIs) {
  EXPECT_EQ(cause_by_id("gpu-fault").scope, CauseScope::node);
  EXPECT_EQ(cause_by_id("rdma-unused").scope, CauseScope::setting);
  EXPECT_TRUE(cause_by_id("rdma-unused").slows);
  EXPECT_FALSE(cause_by_id("link-down").slows);
  EXPECT_EQ(parse_cause("x", "scope = 'rack'").error().message,
            "line 1: scope must be one of node, link, setting and job");
}

TEST(Literals, AreTheLongestThatEachAlternativeNeeds) {
  EXPECT_THAT(required_literals(R"(\bEI00(04|14)\b)"), UnorderedElementsAre("EI0004", "EI0014"));
  EXPECT_THAT(required_literals(R"(a \d+ (?P<x>long\.er)s* b|other)"),
              UnorderedElementsAre(" long.er", "other"));
  EXPECT_THAT(required_literals("(?i)out of memory"), IsEmpty());
  EXPECT_THAT(required_literals(R"(word|\d+)"), IsEmpty());
}

TEST(Literals, OccurInEveryTextThatFits) {
  const Strings parts = {"a", "b", "ab", "c", "(",    ")",    "(a|bc)", "|",
                         "?", "*", "+",  ".", "[ab]", "[^a]", "{0,2}",  "\\b"};
  Dice dice(1);
  size_t fitted = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string pattern;
    for (size_t i = dice.between(1, 7); i > 0; --i) pattern += parts[dice.between(0, parts.size() - 1)];
    const Regex regex(pattern);
    const Strings literals = required_literals(pattern);
    for (int i = 0; i < 20 && regex.check() && !literals.empty(); ++i) {
      const std::string text = dice.text("abc ", 8);
      if (!regex.fits(text)) continue;
      ++fitted;
      ASSERT_TRUE(any(literals, [&](auto& each) { return contains(text, each); }))
          << pattern << " on " << text;
    }
  }
  EXPECT_GT(fitted, 1000U);
}

TEST(Recognise, TakesOnlyWhatOneLineSettles) {
  const auto cause_of = [](const Strings& lines) { return recognise(lines).value_or(Recognition{}).cause; };
  EXPECT_EQ(cause_of({"NCCL INFO NET/IB : No device found.", "NCCL WARN Cuda failure 2 'out of memory'"}),
            "gpu-out-of-memory");
  EXPECT_EQ(cause_of({"Connection closed by remote peer node2<1>", "connect() to 169.254.7.9:1024 failed",
                      "process rank 0 with PID 0 on node node1 exited on signal 11 (Segmentation fault)."}),
            "");
}

}  // namespace
}  // namespace allclear
