#include "libraries/ceiling.h"

#include "support/model_cluster.h"
#include "support/testing.h"

namespace allclear {
namespace {

// How many of the cluster's rails the ceiling of that collective over TCP adds up.
double rails_in_ceiling(ModelCluster& cluster, Engine engine,
                        Collective collective = Collective::all_reduce) {
  const Assessment assessment = cluster.check();
  const Fabric& fabric = assessment.situation.fabric;
  const Measurement measured{
      .engine = engine, .transport = "tcp", .network = Network::fabric, .ranks = 2, .collective = collective};
  const double one_rail = fabric.chosen.at(0).streams.at(0)->bits_per_second() / 8e9;
  return find_ceiling(assessment.situation.snapshot, fabric, measured).gigabytes.value_or(0) / one_rail;
}

TEST(TcpCeiling, CountsOnlyTheRailsThatTheLibraryCanUse) {
  ModelCluster cluster(2);
  for (int rail = 0; rail < 4; ++rail) cluster.plug_all(fmt::format("p{}", rail), 100 + rail);
  cluster.add_open_mpi();
  EXPECT_DOUBLE_EQ(rails_in_ceiling(cluster, Engine::mpi), 4);
  EXPECT_DOUBLE_EQ(rails_in_ceiling(cluster, Engine::gloo), 4);
  EXPECT_DOUBLE_EQ(rails_in_ceiling(cluster, Engine::gloo, Collective::all_gather), 1);
  cluster.facts(0).mpi->flavour = MpiFlavour::mpich;
  EXPECT_DOUBLE_EQ(rails_in_ceiling(cluster, Engine::mpi), 1);
  cluster.facts(0).mpi->device = "ch4:ucx";
  EXPECT_DOUBLE_EQ(rails_in_ceiling(cluster, Engine::mpi), 2);
}

TEST(TcpCeiling, GivesOpenMpiOneRoutedRail) {
  ModelCluster cluster(2);
  for (int rail = 0; rail < 4; ++rail) cluster.route_all(fmt::format("p{}", rail), 16 + rail);
  cluster.add_open_mpi();
  EXPECT_DOUBLE_EQ(rails_in_ceiling(cluster, Engine::mpi), 1);
  EXPECT_DOUBLE_EQ(rails_in_ceiling(cluster, Engine::gloo), 4);
}

}  // namespace
}  // namespace allclear
