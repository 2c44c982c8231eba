#include <linux/rtnetlink.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/lists.h"
#include "node/survey/administration.h"
#include "node/survey/elf_file.h"
#include "node/survey/gpu_host.h"
#include "node/survey/netlink.h"
#include "node/survey/npus.h"
#include "node/survey/routes.h"
#include "node/survey/wrapper_script.h"
#include "support/testing.h"

namespace allclear {
namespace {

TEST(NpuSmi, GivesHealthAndHolders) {
  const auto chips = parse_npu_smi(*read_file(TESTS_DIRECTORY "/samples/npu-smi-info.txt"));
  ASSERT_EQ(chips.size(), 4);
  EXPECT_EQ(chips[2].health, "Warning");
  EXPECT_THAT(mapped(chips[1].processes, [](const GpuProcess& each) { return each.pid; }),
              ElementsAre(481208, 377950));
  EXPECT_THAT(chips[3].processes, IsEmpty());
}

TEST(NpuSmi, ReadsTheTablesOfThe950) {
  const auto chips = parse_npu_smi(R"(
| NPU ID | Name             | Health        | Power(W)    Temp(C)           Hugepages-Usage(page) |
|        |                  | Bus-Id        | NPU Util(%) Memory-Usage(MB)  HBM-Usage(MB)         |
| 0      | Ascend950DT      | OK            | 310.2       48                0     / 0             |
|        |                  | 0000:01:00.0  | 0           0    / 0          4100  / 98304         |
| 1      | Ascend950DT      | Critical      | 322.0       51                0     / 0             |
|        |                  | NA            | 0           0    / 0          58400 / 98304         |
| NPU ID   | Process id    | Process name  | Process memory(MB) | Process id in container |
| No running processes found in NPU 0                                                     |
| 1        | 4711          | python3       | 53599              | 7                       |
)");
  ASSERT_EQ(chips.size(), 2);
  EXPECT_EQ(std::tuple(chips[1].id, chips[1].name, chips[1].health),
            std::tuple(1, "Ascend950DT", "Critical"));
  EXPECT_THAT(chips[0].processes, IsEmpty());
  ASSERT_EQ(chips[1].processes.size(), 1);
  EXPECT_EQ(chips[1].processes[0].pid, 4711);
  EXPECT_EQ(chips[1].processes[0].bytes, int64_t{53599} << 20);
}

TEST(Xids, OfNvlinkSayWhetherTheyAreFatal) {
  const auto xids = find_xids(
      "4,7,1,-;NVRM: Xid (PCI:0019:01:00): 149, NETIR_LINK_EVT Fatal XC0 i0 Link 00\n"
      "4,8,2,-;NVRM: Xid (PCI:0019:01:00): 149, NETIR_LINK_EVT Nonfatal XC0 i0 Link 00\n",
      100);
  EXPECT_THAT(mapped(xids, [](const Xid& xid) { return xid.called_fatal; }), ElementsAre(true, false));
}

TEST(Xids, AreReadFromTheKernelsRecords) {
  const auto xids = find_xids(
      "4,7,60000000,-;NVRM: Xid (PCI:0000:3B:00): 79, pid=1, GPU has fallen off the bus.\n6,8,1,-;Xid 5\n",
      100);
  ASSERT_EQ(xids.size(), 1);
  EXPECT_EQ(std::tuple(xids[0].device, xids[0].number, xids[0].age_seconds),
            std::tuple("0000:3b:00", 79, 40.0));
}

TEST(Xids, OfAMigInstanceBelongToItsGpu) {
  const auto xids = find_xids("4,7,1,-;NVRM: Xid (PCI:0000:3b:00 GPU-I:02): 95, pid=7, Uncontained\n", 100);
  EXPECT_EQ(std::tuple(xids.at(0).device, xids.at(0).number), std::tuple("0000:3b:00", 95));
}

TEST(Routes, LeaveOutWhatTheKernelHasOnlyLearntOfAPeer) {
  const auto message = [](const char* destination, unsigned char prefix, unsigned flags) {
    const rtmsg header{.rtm_family = AF_INET,
                       .rtm_dst_len = prefix,
                       .rtm_table = RT_TABLE_MAIN,
                       .rtm_type = RTN_UNICAST,
                       .rtm_flags = flags};
    return to_raw(header) + netlink::attribute(RTA_DST, IpAddress::parse(destination)->bytes());
  };
  const auto routes = parse_routes({message("10.9.0.0", 16, 0), message("10.9.0.7", 32, RTM_F_CLONED)}, true);
  EXPECT_THAT(mapped(routes, [](const Route& route) { return route.destination.text(); }),
              ElementsAre("10.9.0.0/16"));
}

TEST(WrapperScripts, DoNotWaitForAPipeThatTheySource) {
  const Sandbox box;
  const std::string program = real_path("/proc/self/exe");
  const std::string pipe = box.root() + "/pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_EQ(follow_wrapper(box.write("run.sh", "source " + pipe + "\n" + program), {}).executable, program);
}

TEST(WrapperScripts, AreFollowedHoweverTheyFindThemselves) {
  const Sandbox box;
  const std::string program = real_path(box.link("app/bin/solver", real_path("/proc/self/exe")));
  for (const char* line : {"exec \"$(dirname \"$0\")/bin/solver\" \"$@\"",
                           "D=`dirname $0`\r\nmpirun -n 2 \\\n $D/bin/solver # it's here",
                           "ROOT=${ROOT:-${0%/*}}; numactl -l ${ROOT}/bin/solver | /usr/bin/tee log"}) {
    EXPECT_EQ(follow_wrapper(box.write("app/run.sh", line), {}).executable, program) << line;
  }
}

TEST(Readers, EndOnAFatbinWhoseSizesWrapAround) {
  struct {
    Elf64_Ehdr header{
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64}, .e_shoff = 64, .e_shnum = 2};
    std::array<Elf64_Shdr, 2> sections = {
        {{.sh_name = 1, .sh_offset = 208}, {.sh_offset = 192, .sh_size = ~0ULL}}};
    std::array<uint64_t, 2> container = {0x0010'0001'BA55'ED50, ~0ULL - 15};
    std::array<char, 16> names = {".nv_fatbin"};
  } const file;
  const Sandbox box;
  const ElfFile elf(box.write("wrapping", {reinterpret_cast<const char*>(&file), sizeof file}));
  EXPECT_TRUE(elf.is_elf());
  EXPECT_THAT(elf.gpu_code(), IsEmpty());
}

TEST(Readers, TakeAnyBytes) {
  const Sandbox box;
  const std::string executable = ElfFile("/bin/true").bytes_at(0, 1 << 20);
  for (unsigned seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    const std::string script = box.write("run.sh", "source $0\n" + dice.text("$(){}`'\"\\#;=:-+ \n0ax", 200));
    ASSERT_EQ(follow_wrapper(script, {}).executable, "");
    ASSERT_LE(parse_npu_smi(dice.text("|| 01\n", 200)).size(), 100);
    std::string damaged = executable;
    for (int i = 0; i < 20; ++i) damaged[dice.between(5, 63)] = static_cast<char>(dice.between(0, 3));
    ASSERT_THAT(ElfFile(box.write("damaged", damaged)).gpu_code(), IsEmpty());
  }
}

}  // namespace
}  // namespace allclear
