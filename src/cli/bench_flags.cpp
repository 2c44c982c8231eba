#include "cli/bench_flags.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/lists.h"
#include "cli/outline.h"

namespace allclear {
namespace {

constexpr double kLargestBytes = 1e13;
constexpr int64_t kLargestCount = 1'000'000'000;

// Also as nccl-tests and hccl_test call their programs: build/all_gather_perf, all_reduce_test.
std::optional<Collective> parse_collective(const std::string& text) {
  std::string name = lower(base_name(text));
  for (const std::string_view ending : {"_mpi", "_perf", "_test"}) {
    if (name.ends_with(ending)) name.resize(name.size() - ending.size());
  }
  for (const char* known : names_of(Collective{})) {
    if (join(split(known, "_"), "") == join(split(name, "_-"), "")) return parse_name<Collective>(known);
  }
  return std::nullopt;
}

// Reads the flags one by one, and keeps the first complaint.
class FlagReader {
 public:
  explicit FlagReader(const std::map<char, std::string>& flags) : flags_(flags) {}

  void size(char letter, size_t least, size_t& value) {
    if (!flags_.contains(letter)) return;
    char* end = nullptr;
    double bytes = std::strtod(flags_.at(letter).c_str(), &end);
    const std::string unit = lower(end);
    const size_t power = unit.empty() ? 0 : std::string_view(" kmg").find(unit[0], 1);
    const bool sound = end != flags_.at(letter).c_str() && power != std::string_view::npos &&
                       (unit.empty() || has(Strings{"", "b", "ib"}, unit.substr(1)));
    if (sound) bytes *= static_cast<double>(size_t{1} << (10 * power));
    if (!sound || !(bytes >= static_cast<double>(least) && bytes <= kLargestBytes))
      return refuse(letter, "needs a size, such as 8, 4K, 128M or 1.5G");
    value = static_cast<size_t>(bytes);
  }

  template <typename Number>
  void number(char letter, int64_t least, int64_t most, Number& value) {
    if (!flags_.contains(letter)) return;
    const std::string& text = flags_.at(letter);
    const auto parsed = text.starts_with("0x") ? parse_integer(text.substr(2), 16) : parse_integer(text);
    if (!parsed || *parsed < least || *parsed > most)
      return refuse(letter, least == most ? fmt::format("can only be {} here", least)
                                          : fmt::format("needs a number from {} to {}", least, most));
    value = static_cast<Number>(static_cast<int>(*parsed));
  }

  template <typename Enum>
  void choice(char letter, const std::map<std::string, std::string>& aliases, std::optional<Enum>& value) {
    if (!flags_.contains(letter)) return;
    const std::string text = lower(flags_.at(letter));
    value = parse_name<Enum>(aliases.contains(text) ? aliases.at(text) : text);
    if (!value && text != "all") refuse(letter, "is none of " + join(all_names<Enum>(), ", ") + " and all");
  }

  void refuse(char letter, const std::string& why) {
    if (!error) error = Error{fmt::format("-{} {}: {}", letter, flags_.at(letter), why)};
  }

  std::optional<Error> error;

 private:
  const std::map<char, std::string>& flags_;
};

}  // namespace

Result<BenchRequest> parse_bench_request(const BenchOptions& options) {
  const auto collective = parse_collective(options.collective);
  if (!collective) {
    return Error{fmt::format("\"{}\" is none of {}", options.collective, listed(all_names<Collective>(), 9))};
  }
  BenchRequest request{.collective = *collective, .device_buffers = options.device_buffers};
  Sweep& sweep = request.sweep;
  sweep.distribution = options.json || options.csv || options.save || options.baseline;
  FlagReader reader(options.flags);
  for (const BenchFlag& flag : kBenchFlags) {
    if (flag.help == nullptr && options.flags.contains(flag.letter) && options.flags.at(flag.letter) != "0")
      reader.refuse(flag.letter, fmt::format("allclear doesn't have nccl-tests' --{}", flag.name));
  }
  if (options.flags.contains('d') && lower(options.flags.at('d')).starts_with("f8"))
    reader.refuse('d', "allclear doesn't have nccl-tests' 8-bit floats");
  if (options.flags.contains('z') && options.flags.at('z') == "3")
    reader.refuse('z', "allclear doesn't have nccl-tests' --blocking 3; 1 and 2 are there");
  if (options.flags.contains('N') && options.soak_seconds)
    reader.refuse('N', "--duration says already how long to go on");
  sweep.soak_seconds = options.soak_seconds;
  reader.number('S', 0, 1, request.timestamps);
  reader.size('b', 0, request.least_bytes);
  reader.size('e', 0, request.most_bytes);
  reader.size('i', 1, request.step_bytes);
  reader.number('f', 1, 1024, request.step_factor);
  request.ranks_per_node = options.per_node;
  reader.number('g', 1, 1024, request.gpus_flag);
  reader.number('p', 0, 1024, request.npus_flag);
  reader.number('n', 1, kLargestCount, sweep.iterations);
  reader.number('w', 0, kLargestCount, sweep.warm_ups);
  reader.number('m', 1, 1024, sweep.aggregated);
  reader.number('c', 0, kLargestCount, sweep.checks);
  reader.number('z', 0, 2, sweep.blocking);
  reader.number('a', 0, 3, request.average);
  reader.number('G', 0, kLargestCount, sweep.graph_launches);
  reader.number('N', 0, kLargestCount, sweep.cycles);
  int threads = 1;
  reader.number('t', 1, 1, threads);
  if (options.flags.contains('r') && options.flags.at('r') == "all") {
    request.root = -1;
  } else {
    reader.number('r', -1, kLargestCount, request.root);
  }
  reader.choice(
      'd', {{"fp32", "float"}, {"fp16", "half"}, {"fp64", "double"}, {"bfp16", "bfloat16"}, {"int", "int32"}},
      request.type);
  reader.choice('o', {}, request.reduction);
  if (reader.error) return *reader.error;
  for (const char* name : {"NCCL_TESTS_SPLIT", "NCCL_TESTS_SPLIT_MASK"}) {
    const std::string value = get_variable(name);
    if (!has(Strings{"", "0", "0x0"}, value))
      return Error{fmt::format(
          "{}={}: allclear doesn't split the ranks into groups as nccl-tests does; unset it", name, value)};
  }
  if (request.least_bytes > request.most_bytes)
    return Error{fmt::format("-b {} is more than -e {}", request.least_bytes, request.most_bytes)};
  if (sweep.graph_launches > 0 && sweep.blocking != 0)
    return Error{"-G and -z exclude each other: a graph can't wait"};
  if (sweep.cycles == 0 && (options.tune || sweep.distribution))
    return Error{"-N 0 never ends, so it goes only with the plain table"};
  return request;
}

}  // namespace allclear
