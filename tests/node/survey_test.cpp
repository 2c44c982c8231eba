#include "base/files.h"
#include "base/lists.h"
#include "node/processes/processes.h"
#include "node/survey/administration.h"
#include "node/survey/conf_files.h"
#include "node/survey/gpu_host.h"
#include "node/survey/libraries.h"
#include "node/survey/mpi.h"
#include "node/survey/nics.h"
#include "node/survey/rdma.h"
#include "node/survey/system.h"
#include "support/testing.h"

namespace allclear {
namespace {

// One function of a ConnectX-7, as the kernel's sysfs ABI documents it.
void write_connectx(const Sandbox& box) {
  const std::string bridge = "sys/devices/pci0002:00/0002:00:00.0";
  const std::string card = bridge + "/0002:01:00.1";
  const std::string port = "sys/class/infiniband/roceP2p1s0f1/ports/1/";
  const std::vector<std::pair<std::string, std::string>> files = {
      {bridge + "/max_link_width", "4"},
      {card + "/current_link_width", "2"},
      {card + "/max_link_width", "4"},
      {card + "/current_link_speed", "32.0 GT/s PCIe"},
      {card + "/max_link_speed", "Unknown"},
      {card + "/numa_node", "-1"},
      {"sys/class/net/eth1/ifindex", "4"},
      {"sys/class/net/eth1/speed", "200000"},
      {port + "state", "4: ACTIVE"},
      {port + "link_layer", "Ethernet"},
      {port + "rate", "200 Gb/sec (2X NDR)"},
      {port + "counters/port_xmit_data", "250"},
      {port + "gids/0", "fe80:0000:0000:0000:0000:00ff:fe00:0102"},
      {port + "gids/2", "0000:0000:0000:0000:0000:0000:0000:0000"},
      {port + "gids/10", "0000:0000:0000:0000:0000:ffff:c0a8:6402"},
      {port + "gid_attrs/types/10", "RoCE v2"},
      {port + "gid_attrs/ndevs/10", "eth1"}};
  for (const auto& [path, content] : files) box.write(path, content + "\n");
  box.link("sys/class/net/eth1/device", card);
  box.link("sys/class/infiniband/roceP2p1s0f1/device", card);
}

TEST(Nics, ReadSpeedAndPlaceAndLeaveTheUnknownAbsent) {
  const Sandbox box;
  write_connectx(box);
  Interface port{.name = "eth1", .index = 4};
  read_nic_hardware(box.root(), port);
  EXPECT_EQ(port.line_rate_mbps(), 200000);
  ASSERT_TRUE(port.pci);
  EXPECT_EQ(port.pci->address, "0002:01:00.1");
  EXPECT_THAT(port.pci->bridges, ElementsAre("pci0002:00", "0002:00:00.0"));
  EXPECT_EQ(std::tuple(port.pci->lanes, port.pci->slot_lanes, port.pci->gigatransfers),
            std::tuple(2, 4, 32.0));
  EXPECT_FALSE(port.pci->numa_node || port.pci->card_gigatransfers);

  Interface namesake{.name = "eth1", .index = 9};
  read_nic_hardware(box.root(), namesake);
  EXPECT_FALSE(namesake.speed_mbps);
}

TEST(Rdma, ReadsGidsPastHoles) {
  const Sandbox box;
  write_connectx(box);
  const auto ports = read_rdma_ports(box.root());
  ASSERT_EQ(ports.size(), 1U);
  EXPECT_TRUE(ports[0].active());
  EXPECT_EQ(ports[0].rate_gbps, 200);
  EXPECT_THAT(ports[0].interfaces, ElementsAre("eth1"));
  EXPECT_THAT(mapped(ports[0].gids,
                     [](const Gid& gid) { return fmt::format("{} {}", gid.index, gid.address.text()); }),
              ElementsAre("0 fe80::ff:fe00:102", "10 192.168.100.2"));
  EXPECT_EQ(read_rdma_counters(box.root()).at(0).bytes, 1000);
}

TEST(Gpus, LackTheirModuleOnlyIfNoDriverOrNouveauHoldsThem) {
  const Sandbox box;
  const auto add = [&](const std::string& address, const char* kind, const std::string& driver) {
    const std::string device = "sys/bus/pci/devices/" + address;
    box.write(device + "/vendor", "0x10de\n");
    box.write(device + "/class", kind);
    if (!driver.empty()) box.link(device + "/driver", "sys/bus/pci/drivers/" + driver);
  };
  add("0000:01:00.0", "0x030200\n", "");
  add("0000:02:00.0", "0x030000\n", "nouveau");
  add("0000:03:00.0", "0x030200\n", "vfio-pci");
  add("0000:04:00.0", "0x060400\n", "");
  GpuSurvey without_libraries;
  read_gpu_host(box.root(), without_libraries);
  EXPECT_TRUE(without_libraries.without_module.empty());
  GpuSurvey survey{.driver_installed = true};
  read_gpu_host(box.root(), survey);
  EXPECT_THAT(survey.without_module, ElementsAre("0000:01:00.0", "0000:02:00.0"));
}

TEST(System, HasNoMoreMemoryThanEitherKindOfCgroupAllows) {
  const Sandbox box;
  box.write("proc/meminfo", "MemAvailable:   1000 kB\n");
  box.write("proc/self/cgroup", "4:memory:/slurm/job_7/step_0\n0::/job\n");
  EXPECT_EQ(read_system(box.root()).memory_available, 1024000);
  box.write("sys/fs/cgroup/job/memory.max", "900000\n");
  EXPECT_EQ(read_system(box.root()).memory_available, 900000);
  box.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  box.write("sys/fs/cgroup/memory/slurm/job_7/memory.limit_in_bytes", "500000\n");
  box.write("sys/fs/cgroup/memory/slurm/job_7/memory.usage_in_bytes", "100000\n");
  EXPECT_EQ(read_system(box.root()).memory_available, 400000);
}

TEST(NetworkDisks, AreThoseWithATargetsAddress) {
  const Sandbox box;
  box.write("sys/class/nvme/nvme0/address", "0000:05:00.0\n");
  box.write("sys/class/nvme/nvme1/address", "traddr=10.1.0.9,trsvcid=4420,host_traddr=10.1.0.2\n");
  box.write("sys/class/iscsi_connection/connection1:0/persistent_address", "10.2.0.9\n");
  const auto describe = [](const NetworkUse& use) { return use.what + " at " + use.peer.text(); };
  EXPECT_THAT(mapped(network_disks(box.root()), describe),
              ElementsAre("the disk nvme1 at 10.1.0.9", "an iSCSI disk at 10.2.0.9"));
}

TEST(Libraries, AreFoundInTheOrderInWhichAJobTakesThem) {
  const Sandbox box;
  box.write("conda/lib/libnccl.so.2", "");
  box.write("v[1]/lib/python3.12/site-packages/nvidia/nccl/lib/libnccl.so.2", "");
  box.write("own/libnccl.so.2", "");
  const auto found = find_library_candidates({{"CONDA_PREFIX", box.root() + "/conda"},
                                              {"VIRTUAL_ENV", box.root() + "/v[1]"},
                                              {"LD_LIBRARY_PATH", box.root() + "/own"}});
  const Strings origins = mapped(found, [](const Library& library) { return library.origin; });
  EXPECT_THAT(Strings(origins.begin(), origins.begin() + 4),
              ElementsAre("LD_LIBRARY_PATH", "virtualenv", "conda", "system"));
  EXPECT_THAT(inspect_library(found[0])->error, HasSubstr("too short"));
  EXPECT_FALSE(inspect_library({.name = "nccl", .path = "libnot-there.so.2"}));
}

TEST(Mpi, VersionTextsOfBothFlavours) {
  EXPECT_EQ(describe_mpi_library(MpiFlavour::open_mpi, "Open MPI v4.1.7rc1, package: x").title(),
            "Open MPI 4.1.7rc1");
  const Mpi mpich =
      describe_mpi_library(MpiFlavour::mpich, "MPICH Version:\t4.0.2\nMPICH Device:\tch4:ucx\n");
  EXPECT_EQ(mpich.title() + " " + mpich.device, "MPICH 4.0.2 ch4:ucx");
}

TEST(Processes, AreOrphansOnlyIfBothLooksAgree) {
  using enum LauncherState;
  const auto look = [](const std::vector<LauncherState>& states) {
    ProcessSurvey survey;
    for (const LauncherState state : states)
      survey.processes.push_back({.pid = static_cast<int>(survey.processes.size()), .launcher_state = state});
    return survey;
  };
  const auto settled =
      spare_disputed_orphans(look({gone, alive, gone, unknown}), look({gone, gone, alive, gone}));
  EXPECT_THAT(mapped(settled.processes, [](const JobProcess& each) { return each.launcher_state; }),
              ElementsAre(gone, alive, alive, unknown));
}

TEST(ConfFiles, AreRcclsOwnOnAmdAndLoseTheirCrInNewNccl) {
  const Sandbox box;
  box.write("/etc/nccl.conf", "NCCL_IB_HCA=mlx5_0\r\n");
  box.write("/etc/rccl.conf", "NCCL_IB_HCA=bnxt_re0\n");
  const auto value_for = [&](const Library& nccl) {
    return read_conf_files(box.root(), {{"HOME", box.root()}}, "", &nccl).at(0).value;
  };
  EXPECT_EQ(value_for({.name = "nccl", .version = "2.28.9"}), "mlx5_0\r");
  EXPECT_EQ(value_for({.name = "nccl", .version = "2.30.7"}), "mlx5_0");
  EXPECT_EQ(value_for({.name = "rccl", .version = "2.22.5"}), "bnxt_re0");
}

TEST(ConfFiles, AreReadAsNcclReadsThem) {
  const Sandbox box;
  box.write("home/.nccl.conf", "#NCCL_A=0\nNCCL_A==eth1\nNCCL_A=2\nexport NCCL_B=1\nNCCL_C=1\n");
  box.write("etc/nccl.conf", "NCCL_A=3\nNCCL_D=\"4\"\r\n");
  const auto settings = read_conf_files(box.root(), {{"HOME", box.root() + "/home"}, {"NCCL_C", ""}}, "");
  EXPECT_THAT(mapped(settings, [](const Setting& setting) { return setting.name + " " + setting.value; }),
              ElementsAre("NCCL_A =eth1", "NCCL_D \"4\"\r"));
}

}  // namespace
}  // namespace allclear
