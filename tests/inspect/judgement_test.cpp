#include "inspect/judgement.h"

#include <gmock/gmock.h>

#include <random>

#include "inspect/phrases.h"
#include "report/inspection_report.h"
#include "support/model_job.h"

namespace allclear::inspect {
namespace {

using testing::HasSubstr;

const RankLibraries kGloo{.gloo = true};
const RankLibraries kMpi{.mpi = true};
const RankLibraries kNccl{.device = true, .nccl_version = "2.28.9", .ras_port = 28028};
const Stand kOnGpu{{"/usr/lib/libcuda.so.1 cuStreamSynchronize", "/job/train.py:25:step"}, ""};
const Stand kComputing{{"/job/solver solver.c:12:relax"}, ""};

Stand in_mpi(const std::string& call, int line) {
  return {{"/usr/lib/libmpi.so P" + call, fmt::format("/job/solver solver.c:{}:main", line)}, ""};
}

Stand for_share(Stand stand, double share) {
  stand.share = share;
  return stand;
}

// Such as "broken hung rank-stuck rank 2 line 15".
std::string reading_of(const Inspection& inspection) {
  const Judgement judgement(inspection);
  std::string text = name_of(judgement.verdict);
  for (const Job& job : judgement.jobs) text += job.is_judged ? " " + name_of(job.state) : "";
  for (const JobFinding& found : judgement.findings) {
    text += " " + found.finding.cause + (found.ranks.empty() ? "" : " " + numbers_text(found.ranks));
    if (found.location) text += fmt::format(" line {}", found.location->line);
  }
  return text;
}

// Eight steps, the last of which ends with the look. Rank 1 is late for each.
void record_steps(ModelJob& job, int ranks, double step_seconds, double late_seconds) {
  for (int step = 8; step > 0; --step) {
    for (int rank = 0; rank < ranks; ++rank)
      job.record(rank, "all_reduce", step * step_seconds - (rank == 1 ? late_seconds : 0), true);
  }
}

TEST(KnownFrames, FitTheirSamples) {
  for (const KnownFrame& known : known_frames()) {
    for (const std::string& sample : known.matches) {
      const size_t space = sample.rfind(' ');
      EXPECT_TRUE(known.is_of_kernel ? known.function.fits(sample)
                                     : known.file.fits(sample.substr(0, space)) &&
                                           known.function.fits(sample.substr(space + 1)))
          << sample;
    }
  }
}

TEST(Inspect, NamesAnyRankThatStaysAwayEvenIfMostDo) {
  std::mt19937 random(1);
  for (int round = 0; round < 30; ++round) {
    const int ranks = 2 + static_cast<int>(random() % 15);
    ModelJob job(ranks, 1, kGloo, {kInAllReduce});
    std::vector<int> culprits;
    for (int rank = 1; rank < ranks; ++rank) {
      if (rank == ranks - 1 || random() % 2 == 0) culprits.push_back(rank);
    }
    for (const int rank : culprits) job.stand(rank, {kAsleep});
    EXPECT_EQ(reading_of(job.inspection), "broken hung rank-stuck " + numbers_text(culprits) + " line 15");
  }
}

TEST(Inspect, AUsersDirectoryMayHaveALibrarysName) {
  for (const std::string directory : {"/home/ray", "/job/torch", "/jobs/python3.12"}) {
    ModelJob job(2, 1, kGloo, {kInAllReduce});
    job.stand(1, {{{directory + "/train.py:15:step"}, "hrtimer_nanosleep"}});
    EXPECT_EQ(reading_of(job.inspection), "broken hung rank-stuck rank 1 line 15") << directory;
  }
}

TEST(Inspect, FollowsAPipelineToItsStuckStage) {
  ModelJob job(4, 4, kMpi, {in_mpi("MPI_Recv", 30)});
  job.stand(0, {in_mpi("MPI_Send", 32)});
  job.stand(1, {kComputing});
  EXPECT_EQ(reading_of(job.inspection), "broken hung rank-stuck rank 1 line 12");
}

TEST(Inspect, ARankThatComputesIsOnlyPossiblyStuckUntilThatHasLastedTooLong) {
  const auto confidence_after = [](double seconds, const Stand& stand) {
    ModelJob job(4, 4, kGloo, {kInAllReduce});
    job.connect(0, 1, seconds);
    job.stand(0, {stand});
    return Judgement(job.inspection).findings.at(0).finding.confidence;
  };
  const Stand evaluating{{"/job/train.py:40:evaluate"}, ""};
  EXPECT_EQ(confidence_after(30, evaluating), Confidence::possible);
  EXPECT_EQ(confidence_after(900, evaluating), Confidence::likely);
  EXPECT_EQ(confidence_after(30, kAsleep), Confidence::likely);
}

TEST(Inspect, ALongCollectiveWriteIsNoHang) {
  ModelJob job(4, 4, kMpi, {in_mpi("MPI_File_write_all", 50)});
  job.rank(0).process.file_bytes = int64_t{1} << 30;
  EXPECT_EQ(reading_of(job.inspection), "clear running");
  job.rank(0).process.file_bytes = 0;
  Place& place = job.rank(2).process.threads[0].places[0];
  place.state = ThreadState::in_kernel;
  place.file = "/scratch/restart.h5";
  EXPECT_EQ(reading_of(job.inspection), "broken hung rank-stuck rank 2 line 50");
}

TEST(Inspect, ARankThatWasNotSeenMayBeTheSender) {
  ModelJob job(3, 3, kMpi, {in_mpi("MPI_Recv", 30)});
  EXPECT_EQ(reading_of(job.inspection), "broken hung collective-mismatch ranks 0-2 line 30");
  job.rank(0).process.threads.clear();
  EXPECT_EQ(reading_of(job.inspection), "unknown");
}

TEST(Inspect, GlooAndNcclOfOneGroupCountApart) {
  ModelJob job(2, 1, kNccl, {kOnGpu});
  for (const int rank : {0, 1}) {
    job.record(rank, "all_gather", 200, true);
    job.record(rank, "all_gather", 150, true);
    RecordedCall& call = job.record(rank, "", 100, false);
    call.operation = "nccl:all_reduce";
    call.sequence = 100;
  }
  EXPECT_EQ(reading_of(job.inspection), "broken hung unexplained");
}

TEST(Inspect, AGpuIsComparedWithItsOwnKindAndIsTheOneThatTheRankHasToItself) {
  ModelJob job(2, 2, kNccl, {kOnGpu});
  std::vector<GpuActivity>& gpus = job.node_of(0).gpus;
  gpus = {
      {.pids = {1000, 1001}, .busy = 1, .memory_busy = 0.4, .megahertz = 2700, .top_megahertz = 3105},
      {.index = 1, .pids = {1001}, .busy = 1, .memory_busy = 0.4, .megahertz = 1410, .top_megahertz = 1410}};
  EXPECT_EQ(reading_of(job.inspection), "clear running");
  gpus[1].top_megahertz = 3105;
  EXPECT_EQ(reading_of(job.inspection), "degraded slow rank-slow rank 1");
}

TEST(Inspect, ARankThatQueuesItsCallsLaterIsNotSlow) {
  ModelJob job(3, 1, kNccl, {kOnGpu});
  record_steps(job, 3, 2, 0.8);
  EXPECT_EQ(reading_of(job.inspection), "clear running");
}

TEST(Inspect, SpinningWhoseNativeStackWasMissedIsNoWork) {
  const Stand without_stack{{"/job/train.py:25:step"}, ""};
  const Stand in_pytorch{{"/env/libtorch_cuda.so launch", "/job/train.py:25:step"}, ""};
  for (const Stand& unlucky : {without_stack, in_pytorch}) {
    ModelJob job(2, 1, kNccl, {for_share(kAsleep, 0.6), for_share(kOnGpu, 0.4)});
    job.stand(1, {for_share(kAsleep, 0.6), for_share(unlucky, 0.4)});
    EXPECT_EQ(reading_of(job.inspection), "clear running");
    job.stand(1, {for_share(kAsleep, 0.9), for_share(unlucky, 0.1)});
    EXPECT_EQ(reading_of(job.inspection), "degraded slow rank-slow rank 1 line 15");
  }
}

TEST(Inspect, TheFilesOfAMonitorsThreadExcuseNoRank) {
  const auto reading_with = [](const Stand& stand, int64_t own_bytes, int64_t all_bytes) {
    ModelJob job(2, 1, kGloo, {kInAllReduce});
    job.stand(1, {stand});
    job.rank(1).process.threads[0].io_bytes = own_bytes;
    job.rank(1).process.file_bytes = all_bytes;
    return reading_of(job.inspection);
  };
  const Stand on_futex{{"/job/train.py:15:step"}, "futex_wait_queue"};
  EXPECT_EQ(reading_with(kAsleep, 200, 500'000), "broken hung rank-stuck rank 1 line 15");
  EXPECT_EQ(reading_with(on_futex, 0, 500'000), "broken hung rank-stuck rank 1 line 15");
  EXPECT_EQ(reading_with(on_futex, 0, 500'000'000), "clear running");
  EXPECT_EQ(reading_with(kAsleep, 400'000, 500'000), "clear running");
}

TEST(Inspect, AMasterThatWaitsForItsWorkersIsNoHang) {
  ModelJob job(4, 4, kMpi, {kComputing});
  job.stand(0, {in_mpi("MPI_Recv", 30)});
  EXPECT_EQ(reading_of(job.inspection), "clear running");
}

TEST(Inspect, AJobThatIsAlwaysInMpiHangsOnlyIfNothingPasses) {
  ModelJob job(2, 2, kMpi, {in_mpi("MPI_Allreduce", 30)});
  job.rank(0).shared_memory_changed = true;
  EXPECT_EQ(reading_of(job.inspection), "clear running");
  job.rank(0).shared_memory_changed = false;
  EXPECT_EQ(reading_of(job.inspection), "broken hung unexplained");
}

TEST(Inspect, RanksThatAllWaitForTheirGpusAreNeitherClearedNorBlamedWithoutASign) {
  ModelJob job(2, 1, kNccl, {kOnGpu});
  EXPECT_EQ(reading_of(job.inspection), "unknown");
  job.node_of(0).gpus = {{.busy = 1, .memory_busy = 0.4, .megahertz = 1900, .top_megahertz = 1980}};
  EXPECT_EQ(reading_of(job.inspection), "clear running");
  job.node_of(1).gpus = {{.busy = 1, .megahertz = 700, .top_megahertz = 1980}};
  EXPECT_EQ(reading_of(job.inspection), "degraded slow rank-slow rank 1");
}

TEST(Inspect, AsksNcclOnlyWhereThatIsSafe) {
  const auto is_asked = [](const std::function<void(ModelJob&)>& change) {
    ModelJob job(4, 2, kNccl, {kOnGpu});
    change(job);
    const Judgement judgement(job.inspection);
    return safe_way_to_nccl(judgement.jobs.at(0)) != nullptr;
  };
  EXPECT_TRUE(is_asked([](ModelJob&) {}));
  EXPECT_FALSE(is_asked([](ModelJob& job) { job.rank(3).libraries.nccl_version = "2.26.2"; }));
  EXPECT_FALSE(is_asked([](ModelJob& job) { job.rank(3).libraries.nccl_version = ""; }));
  EXPECT_FALSE(is_asked([](ModelJob& job) { job.remove(3); }));
  EXPECT_FALSE(is_asked([](ModelJob& job) { job.connect(0, 3, 5).unanswered = true; }));
  EXPECT_FALSE(is_asked([](ModelJob& job) {
    job.stand(3, {{{"/usr/lib/libnccl.so.2 ncclCommInitRank", "/job/train.py:5:main"}, ""}});
  }));
}

TEST(Inspect, NcclsCountsAreTakenByProcessAndNotByItsOwnNumbers) {
  ModelJob job(4, 2, kNccl, {kOnGpu});
  job.connect(0, 3, 0);
  job.inspection.nccl = {
      {0, 1000,
       "  Communicator ranks have different AllReduce operation counts\n"
       "  2 ranks have launched up to operation 7\n"
       "  Rank 1 has launched up to operation 6 -- GPU 0 managed by process 1003 on node 10.0.0.2\n"}};
  EXPECT_EQ(reading_of(job.inspection), "broken hung rank-stuck rank 3");
  job.inspection.nccl[0].text +=
      "  Communicator ranks have different Broadcast operation counts\n"
      "  Rank 1 has launched up to operation 1 -- GPU 0 managed by process 1003 on node 10.0.0.2\n"
      "  2 ranks have not launched any operations\n";
  EXPECT_EQ(reading_of(job.inspection), "broken hung collective-mismatch rank 3");
}

TEST(Inspect, OfTwoRanksTheOneThatLeavesItsRoutineIsBlamed) {
  for (const int culprit : {0, 1}) {
    ModelJob job(2, 1, kGloo, {kInAllReduce});
    for (const int rank : {0, 1}) {
      for (const double age : {103, 102, 101}) job.record(rank, "all_reduce", age, true);
      job.record(rank, "all_reduce", 100, false, rank == culprit ? 33 : 20).elements =
          rank == culprit ? 16 : 8;
    }
    EXPECT_EQ(reading_of(job.inspection),
              fmt::format("broken hung collective-mismatch rank {} line 33", culprit));
    EXPECT_EQ(Judgement(job.inspection).jobs[0].still_seconds, 100);
  }
}

TEST(Inspect, LongStepsAreNoHang) {
  ModelJob job(2, 1, kGloo, {kInAllReduce});
  job.stand(1, {kAsleep});
  for (const double age : {65, 55, 45, 35, 25, 15}) {
    job.record(0, "all_reduce", age, true);
    job.record(1, "all_reduce", age - 7, true);
  }
  job.record(0, "all_reduce", 5, false);
  EXPECT_EQ(reading_of(job.inspection), "degraded slow rank-slow rank 1 line 15");
}

TEST(Inspect, AClockThatIsAheadMakesNoRankSlow) {
  ModelJob job(3, 1, kGloo, {for_share(kAsleep, 0.9), for_share(kInAllReduce, 0.1)});
  record_steps(job, 3, 2, 0.8);
  job.node_of(1).clock_offset = 0.8;
  EXPECT_EQ(reading_of(job.inspection), "clear running");
}

TEST(Inspect, ARankThatOnlyStandsInLineIsNamedOnlyWithAReason) {
  const Stand working{{"/job/train.py:12:step"}, ""};
  ModelJob job(3, 1, kGloo, {for_share(working, 0.5), for_share(kInAllReduce, 0.5)});
  job.stand(1, {for_share(working, 0.96), for_share(kInAllReduce, 0.04)});
  job.rank(1).process.threads[0].cpu_seconds = 1.5;
  job.rank(1).process.threads[0].queued_seconds = 1.4;
  EXPECT_EQ(reading_of(job.inspection), "clear running");
  job.node_of(1).neighbours = {{77, "tar", 1}};
  EXPECT_EQ(reading_of(job.inspection), "degraded slow rank-slow rank 1 line 12");
  EXPECT_THAT(Judgement(job.inspection).findings[0].finding.evidence[0], HasSubstr("tar (pid 77)"));
}

TEST(Inspect, RanksThatAreAllBoundToOneCpu) {
  ModelJob job(4, 4, kGloo, {{{"/job/train.py:12:step"}, "", 0.8}, for_share(kInAllReduce, 0.2)});
  for (RankLook& rank : job.node_of(0).ranks) rank.process.threads[0].queued_seconds = 6;
  EXPECT_EQ(reading_of(job.inspection), "clear running");
  for (RankLook& rank : job.node_of(0).ranks) std::tie(rank.cpus, rank.cpu_count) = std::pair("0", 1);
  EXPECT_EQ(reading_of(job.inspection), "degraded slow rank-slow ranks 0-3 line 12");
}

TEST(Inspect, ARankIsDeadOnlyIfItsNodeWasLookedAt) {
  ModelJob job(4, 2, kGloo, {kInAllReduce});
  job.connect(0, 2, 100);
  job.remove(3);
  EXPECT_EQ(reading_of(job.inspection), "broken hung rank-died rank 3");
  job.inspection.looks.pop_back();
  job.inspection.cluster.nodes.pop_back();
  EXPECT_EQ(reading_of(job.inspection), "unknown");
}

TEST(Inspect, ARankThatNeverJoinsGetsAMinute) {
  ModelJob job(4, 2, {},
               {{{"/env/site-packages/torch/distributed/distributed_c10d.py:1:init_process_group",
                  "/job/train.py:5:main"},
                 "do_sys_poll"}});
  job.remove(3);
  EXPECT_EQ(reading_of(job.inspection), "broken hung rank-missing rank 3");
  job.rank(2).age_seconds = 20;
  EXPECT_EQ(reading_of(job.inspection), "clear starting");
}

TEST(Inspect, WithoutStacksTheRankThatFellSilentFirstIsNamed) {
  ModelJob job(3, 1, kGloo, {{{}, "futex_wait_queue"}});
  for (const int rank : {0, 1, 2}) job.connect(rank, (rank + 1) % 3, 100);
  EXPECT_EQ(reading_of(job.inspection), "unknown");
  for (SocketLook& socket : job.rank(2).sockets) socket.seconds_since_sent += 0.05;
  EXPECT_EQ(reading_of(job.inspection), "broken hung rank-stuck rank 2");
}

TEST(Inspect, ARankThatAProfilerStopsForMomentsIsNotStopped) {
  ModelJob job(2, 2, kMpi, {in_mpi("MPI_Allreduce", 30)});
  job.rank(0).shared_memory_changed = true;
  ThreadLook& thread = job.rank(1).process.threads[0];
  thread.places[0].state = ThreadState::stopped;
  EXPECT_EQ(reading_of(job.inspection), "clear running");
  thread.cpu_seconds = 0;
  EXPECT_EQ(reading_of(job.inspection), "broken hung rank-stuck rank 1 line 30");
}

TEST(Inspect, AnIdleServerIsNotBlamed) {
  ModelJob job(
      2, 2, kNccl,
      {{{"/env/site-packages/vllm/distributed/device_communicators/shm_broadcast.py:400:acquire_read"}, ""}});
  EXPECT_EQ(reading_of(job.inspection), "clear idle");
}

TEST(Inspect, ATaskThatAServersLoopHasCalledIsNotIdle) {
  ModelJob job(2, 2, kMpi, {in_mpi("MPI_Bcast", 30)});
  const std::string loop = "/env/site-packages/ray/_private/worker.py:900:main_loop";
  job.stand(0, {{{loop}, "do_epoll_wait"}});
  EXPECT_EQ(reading_of(job.inspection), "clear idle");
  job.stand(0, {{{"/job/train.py:15:step", loop}, "futex_wait_queue"}});
  EXPECT_EQ(reading_of(job.inspection), "broken hung rank-stuck rank 0 line 15");
}

TEST(Inspect, TheReportOnManyRanksFitsAScreenAndKeepsTextAsText) {
  ModelJob job(1024, 8, kGloo, {kInAllReduce});
  for (int rank = 7; rank < 1024; rank += 50)
    job.stand(rank, {{{fmt::format("/job/\033[2J<script>.py:{}:step", rank)}, "hrtimer_nanosleep"}});
  const Judgement judgement(job.inspection);
  const std::string report = inspection_report(judgement, {}, {.width = 80});
  EXPECT_LE(lines(report).size(), 24U) << report;
  EXPECT_FALSE(contains(report, "\033"));
  EXPECT_FALSE(contains(inspection_html(judgement, {}), "<script>"));
}

TEST(Inspect, ADateThatCannotBeReadIsSaidToBeUnknown) {
  ModelJob job(2, 1, kGloo, {kAsleep});
  job.inspection.cluster.date = "last Tuesday";
  EXPECT_THAT(inspection_report(Judgement(job.inspection), {}, {.width = 80}), HasSubstr("s, date unknown)"));
}

TEST(Inspect, AStoredInspectionWithAFrameOutOfRangeIsRefused) {
  ModelJob job(2, 1, kGloo, {kInAllReduce});
  EXPECT_TRUE(parse_inspection(encode(job.inspection)));
  job.rank(1).process.frames.clear();
  EXPECT_THAT(parse_inspection(encode(job.inspection)).error().message, HasSubstr("damaged"));
}

}  // namespace
}  // namespace allclear::inspect
