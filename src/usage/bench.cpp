#include "cli/bench.h"

#include "cli/bench_flags.h"
#include "usage/shared_options.h"

namespace allclear {
namespace {

CLI::App* declare_bench(CLI::App& app, BenchOptions& options) {
  CLI::App* bench =
      app.add_subcommand("bench", "Measure a collective as nccl-tests does, and judge the figure");
  bench
      ->add_option(
          "collective", options.collective,
          "all_reduce, all_gather, reduce_scatter, broadcast, reduce, alltoall, sendrecv, gather or scatter")
      ->type_name("COLLECTIVE")
      ->required();
  add_target_options(*bench, options.target);
  add_engine_option(*bench, options.request);
  for (const BenchFlag& flag : kBenchFlags) {
    const auto keep = [&options, letter = flag.letter](const std::string& value) {
      options.flags[letter] = value;
    };
    CLI::Option* option = bench->add_option_function<std::string>(
        fmt::format("-{},--{}", flag.letter, flag.name), keep, flag.help != nullptr ? flag.help : "");
    option->type_name("VALUE")->take_last()->group(flag.help != nullptr ? "As in nccl-tests" : "");
  }
  bench->add_option("-T,--timeout", options.row_seconds, "How long one size may take (default 600)")
      ->type_name("SECONDS")
      ->check(positive_seconds());
  bench->add_option("--per-node", options.per_node, "Ranks on each node (default: one for each GPU or NPU)")
      ->type_name("N")
      ->check(CLI::Range(int64_t{1}, kMaxRanksPerNode));
  bench->add_flag("--device-buffers", options.device_buffers, "Hand MPI buffers that are on the GPU");
  bench->add_flag("--use-busy-gpus", options.request.use_busy_gpus,
                  "Run even on GPUs or NPUs that a job is using");
  bench->add_option("--min-busbw", options.least_bus_bandwidth, "Fail below this, at the largest size")
      ->type_name("GB/S")
      ->check(CLI::NonNegativeNumber);
  bench->add_option("--save", options.save, "Store the run as JSON")->type_name("FILE");
  CLI::Option* baseline =
      bench->add_option("--baseline", options.baseline, "Fail if slower than that stored run")
          ->type_name("FILE");
  CLI::Option* tune =
      bench->add_flag("--tune", options.tune, "Search for faster settings, and keep them for env and run");
  bench->add_option("--tune-seconds", options.tune_seconds, "How long to search (default 100)")
      ->type_name("SECONDS")
      ->check(positive_seconds())
      ->needs(tune);
  bench
      ->add_option("--duration", options.soak_seconds,
                   "Repeat it for so long, and report dips and link flaps")
      ->type_name("SECONDS")
      ->check(positive_seconds())
      ->excludes(tune, baseline);
  CLI::Option* json = bench->add_flag("--json", options.json, "Print one JSON object instead of the table");
  bench->add_flag("--csv", options.csv, "Print CSV instead")->excludes(json);
  bench->footer(
      "Examples:\n"
      "  allclear bench all_reduce node1 node2 -b 8 -e 1G -f 2\n"
      "  allclear bench all_reduce 'node[1-8]' -b 1G -e 1G --duration 600\n"
      "  allclear bench all_gather 'node[1-8]' --baseline good.json");
  return bench;
}

}  // namespace

Subcommand add_bench(CLI::App& app) {
  const auto options = std::make_shared<BenchOptions>();
  return {declare_bench(app, *options), [options](const Strings&) { return run_bench(*options); }};
}

}  // namespace allclear
