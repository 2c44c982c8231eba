#include "cluster/access/access.h"
#include "cluster/bootstrap.h"
#include "cluster/instruments.h"
#include "node/agent/job_environment.h"
#include "support/testing.h"

namespace allclear {
namespace {

TEST(Transport, NeverPromptsNeverWeakensAndEndsItsOptions) {
  const std::string line =
      join(shell_command({.name = "n1", .user = "ops", .ssh_port = 2222}, {.connect_seconds = 9.5}).arguments,
           " ");
  EXPECT_THAT(line, HasSubstr("-o BatchMode=yes -o ConnectTimeout=10"));
  EXPECT_TRUE(line.ends_with("-p 2222 -l ops -- n1 /bin/sh")) << line;
  EXPECT_FALSE(contains(line, "StrictHostKeyChecking") || contains(line, "KnownHosts"));
}

TEST(Transport, APortOrAnotherUserMeansSshEvenForThisMachine) {
  EXPECT_TRUE(needs_no_shell({.name = "localhost"}));
  EXPECT_FALSE(needs_no_shell({.name = "localhost", .ssh_port = 2222}));
  EXPECT_FALSE(needs_no_shell({.name = "localhost", .user = "somebody-else"}));
}

TEST(Bootstrap, SkipsChatterAndLeavesTheAgentsBytes) {
  const Agents agents = {{"aarch64", {.cache_name = "allclear-1", .files = {{"exe", "ELF"}}}},
                         {"x86_64", {.cache_name = "allclear-2", .files = {{"exe", "other"}}}}};
  Bootstrap bootstrap(agents, {});
  const std::string mark = words(after(bootstrap.script(), "mark="))[0];
  std::string received = "ready\nallclear-0 ready\n" + mark + " shell\n" + mark + " se";
  EXPECT_EQ(bootstrap.advance(received), "");
  EXPECT_EQ(bootstrap.advance(received += "nd aarch64\n"), "ELF");
  bootstrap.advance(received += mark + " ready\nframes\n");
  EXPECT_EQ(bootstrap.state(), Bootstrap::State::ready);
  EXPECT_EQ(received, "frames\n");
}

TEST(JobEnvironment, TakesOnlyDirectoriesThatTheNodeHas) {
  const auto job = make_job_environment(
      {{"PATH", "/bin:/usr"}, {"NCCL_A", "1"}, {"NCCL_B", "1"}},
      {.exported = {{"PATH", "/absent:/usr:."}, {"VIRTUAL_ENV", "/absent"}, {"NCCL_B", "2"}}});
  EXPECT_EQ(job.variables, (Environment{{"PATH", "/usr:/bin"}, {"NCCL_A", "1"}, {"NCCL_B", "2"}}));
  EXPECT_THAT(mapped(job.settings, [](const Setting& setting) { return setting.origin; }),
              ElementsAre("node", "controller"));
}

TEST(JobEnvironment, AContainerKeepsItsOwnPathsAndGetsNoneThatItLacks) {
  const allclear::Setup setup{.inherited = {{"LR", "0.1"},
                                            {"CUDA_HOME", "/usr/cuda"},
                                            {"CERT", "/absent/ca.pem"},
                                            {"OUT", "/tmp/new"}},
                              .contained = true};
  EXPECT_EQ(make_job_environment({{"CUDA_HOME", "/opt/cuda"}}, setup).variables,
            (Environment{{"LR", "0.1"}, {"CUDA_HOME", "/opt/cuda"}, {"OUT", "/tmp/new"}}));
}

TEST(NcclLog, NamesThePath) {
  const auto path = [](const std::string& way) {
    return nccl_path_in("n:1:2 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[0] " + way);
  };
  EXPECT_EQ(path("[send] via NET/IB/1/GDRDMA"), "NET/IB");
  EXPECT_EQ(path("[receive] via NET/IBext_v8/0(3)"), "NET/IB");
  EXPECT_EQ(path("[send] via NET/AWS Libfabric/0"), "NET/Libfabric");
  EXPECT_EQ(path("via P2P/CUMEM"), "P2P");
  EXPECT_EQ(path("via direct shared memory"), "SHM");
  EXPECT_FALSE(nccl_path_in("n:1:2 [0] NCCL INFO Channel 00/02 : 0 1"));
}

}  // namespace
}  // namespace allclear
