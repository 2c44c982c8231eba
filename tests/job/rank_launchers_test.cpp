#include "job/rank_launchers.h"

#include "inventory/slurm.h"
#include "support/testing.h"

namespace allclear {
namespace {

Result<LauncherStart> start_on_second_node(const std::string& command, const std::string& visible = "") {
  const std::vector<LauncherNode> nodes = {{2, visible, "10.0.0.1"}, {2, visible, "10.0.0.2"}};
  return join_launchers(words(command), "", {nodes, 1, 5000});
}

TEST(RankLaunchers, RefuseOptionsThatWouldSplitTheJob) {
  for (const char* command :
       {"torchrun --standalone t.py", "torchrun --nnodes=1 t.py",
        "torchrun --nproc-per-node 2 --node-rank 0 t.py",
        "python -u -m torch.distributed.run --master_addr localhost t.py", "uv run torchrun --nnodes 3 t.py",
        "accelerate launch --num_machines 1 t.py", "accelerate launch --num_processes 3 t.py",
        "deepspeed --hostfile hosts t.py", "deepspeed --include localhost:0 t.py"})
    EXPECT_FALSE(start_on_second_node(command)) << command;
}

TEST(RankLaunchers, LeaveTheScriptsOwnArgumentsAlone) {
  for (const char* command :
       {"torchrun --nnodes 1:4 t.py --standalone", "torchrun --nnodes 2 -m pkg --nnodes 1",
        "python t.py --launcher deepspeed", "pip install deepspeed"})
    EXPECT_EQ(start_on_second_node(command)->command, words(command));
}

TEST(RankLaunchers, AccelerateCountsTheDevicesOfAllNodes) {
  const std::string line = join(start_on_second_node("accelerate launch t.py")->command, " ");
  EXPECT_THAT(line, HasSubstr("launch --num_machines 2 --machine_rank 1 --main_process_ip 10.0.0.1 "));
  EXPECT_THAT(line, HasSubstr("--num_processes 4 t.py"));
}

TEST(RankLaunchers, DeepspeedKeepsToTheVisibleDevices) {
  const Strings command = start_on_second_node("deepspeed --num_gpus 1 t.py --num_gpus 7", "4,5")->command;
  EXPECT_EQ(command[3], "node0 slots=5\nnode1 slots=5\n");
  EXPECT_THAT(join(command, " "),
              HasSubstr("--no_ssh --include node0:4@node1:4 --node_rank 1 --master_addr 10.0.0.1 "
                        "--master_port 5000 t.py --num_gpus 7"));
}

TEST(RankLaunchers, DeepspeedLeavesAModulesOwnOptionsAlone) {
  const Strings command = start_on_second_node("deepspeed --num_gpus=1 --module pkg --num_gpus 7")->command;
  EXPECT_THAT(join(command, " "), testing::EndsWith("--master_port 5000 --module pkg --num_gpus 7"));
}

TEST(RankLaunchers, AScriptThatKeepsToOneNodeGetsANoticeAndNoVariables) {
  const std::vector<LauncherNode> nodes(2);
  const char* script = "torchrun --standalone t.py";
  EXPECT_THAT(join_launchers({"./job.sh"}, script, {nodes, 1, 5000})->variables, IsEmpty());
  EXPECT_THAT(hidden_launcher_notice({"./job.sh"}, script), HasSubstr("a job of its own"));
  EXPECT_EQ(hidden_launcher_notice({"./job.sh"}, "accelerate launch --machine_rank $NODE_RANK t.py"), "");
}

TEST(SlurmGpus, AreCountedOverTypesAndOnlyWhereSlurmHasSpreadThem) {
  const std::string nodes =
      "  Nodes=n[1-2] CPU_IDs=0 Mem=0 GRES=gpu:a100:2(IDX:0,2),gpu:v100:1(IDX:3),nic:4\n"
      "  Nodes=n3 CPU_IDs=0 Mem=0 GRES=\n";
  EXPECT_EQ(slurm_gpus_by_node(nodes + "TresPerJob=gres/gpu:6"),
            (std::map<std::string, int>{{"n1", 3}, {"n2", 3}, {"n3", 0}}));
  EXPECT_THAT(slurm_gpus_by_node(nodes + "TresPerNode=gres/gpu:3"), IsEmpty());
}

}  // namespace
}  // namespace allclear
