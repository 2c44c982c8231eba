#include <gmock/gmock.h>
#include <sys/stat.h>

#include <random>

#include "base/captured_run.h"
#include "base/files.h"
#include "base/random.h"
#include "job/stale_files.h"
#include "job/sync_list.h"

namespace allclear {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

void make_tree(const std::string& directory, int depth) {
  mkdir(directory.c_str(), 0700);
  for (const char* name : {"x.log", "y", "#z"}) ASSERT_TRUE(replace_file(directory + "/" + name, ""));
  if (depth == 0) return;
  for (const char* name : {"a", "b"}) make_tree(directory + "/" + name, depth - 1);
}

std::string random_ignore_file(std::mt19937& random) {
  const auto pick = [&](const Strings& choices) { return choices[random() % choices.size()]; };
  const Strings parts = {"a", "b", "y", "*", "**", "*.log", "?", "[ab]", "[!a]", "#z", "\\#z"};
  std::string text;
  for (int line = 0; line < 3; ++line) {
    text += pick({"", "", "!"}) + pick({"", "", "/"}) + pick(parts);
    for (auto more = random() % 3; more > 0; --more) text += "/" + pick(parts);
    text += pick({"", "", "/", " "}) + pick({"\n", "\r\n", "\n\n"});
  }
  return text;
}

TEST(SyncList, LeavesOutWhatGitDoes) {
  const std::string top = testing::TempDir() + "allclear-" + random_hex(8);
  make_tree(top, 3);
  ASSERT_TRUE(run_captured({.arguments = {"git", "init", top}}, 60));
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const std::string outer = random_ignore_file(random);
    const std::string inner = random_ignore_file(random);
    ASSERT_TRUE(replace_file(top + "/.gitignore", outer));
    ASSERT_TRUE(replace_file(top + "/a/.gitignore", inner));
    const auto git =
        run_captured({.arguments = {"git", "ls-files", "--others", "--exclude-per-directory=.gitignore"},
                      .directory = top},
                     60);
    const auto list = list_for_sync(".", top);
    ASSERT_TRUE(git && list);
    const Strings paths = mapped(list->files, [](const FileToCopy& file) { return file.path; });
    ASSERT_THAT(paths, testing::UnorderedElementsAreArray(split(git->output, "\n"))) << outer << "and in a:\n"
                                                                                     << inner;
  }

  ASSERT_TRUE(replace_file(top + "/.gitignore", "\xEF\xBB\xBF*.log\n/a/b/a/b\n\\#z\n"));
  ASSERT_TRUE(replace_file(top + "/a/.gitignore", ""));
  const auto part = list_for_sync("../b/a/", top + "/a/a");
  ASSERT_TRUE(part);
  EXPECT_EQ(part->directory, top + "/a/b/a");
  EXPECT_THAT(part->files, ElementsAre(testing::Field(&FileToCopy::path, "y")));
  remove_tree(top);
}

TEST(SyncList, IsRefusedRatherThanMadeWithoutItsIgnoreFile) {
  const std::string top = testing::TempDir() + "allclear-" + random_hex(8);
  make_tree(top, 0);
  ASSERT_TRUE(replace_file(top + "/.gitignore", "y\n" + std::string(size_t{2} << 20, '#')));
  EXPECT_THAT(list_for_sync(".", top).error().message, HasSubstr(".gitignore"));
  remove_tree(top);
}

TEST(StaleFiles, AreLookedForInTheCommandAndItsScripts) {
  EXPECT_THAT(named_files({"/env/bin/python", "-m", "pkg.train", "--config=a.yaml", "/etc/hosts"}, ""),
              ElementsAre("pkg/train.py", "pkg.train", "a.yaml"));
  EXPECT_THAT(named_files({"./go.sh"}, "torchrun train.py --deepspeed=\"ds.json\" out\n"),
              ElementsAre("./go.sh", "train.py", "ds.json"));
  EXPECT_THAT(named_files({"true"}, ""), IsEmpty());
}

TEST(StaleFiles, AreComparedAmongTheNodesIfThisMachineLacksThem) {
  EXPECT_THAT(describe_stale_file("a.py", "", {{"n1", ""}, {"n2", "1"}, {"n3", "2"}}),
              ElementsAre(HasSubstr("on n3 differs from the one on n2"), HasSubstr("missing on n1")));
  EXPECT_THAT(describe_stale_file("a.py", "", {{"n1", ""}, {"n2", ""}}), IsEmpty());
  EXPECT_THAT(describe_stale_file("result.txt", "1", {{"n1", "1"}, {"n2", ""}}), IsEmpty());
}

}  // namespace
}  // namespace allclear
