// The tables of nccl-tests, rccl-tests and hccl_test.
#include <cmath>

#include "base/lists.h"
#include "base/units.h"
#include "explain/inferences.h"
#include "topology/wire.h"

namespace allclear::explain {
namespace {

constexpr double kSparkGigabits = 200;
constexpr double kMinShareOfOneRail = 0.45;
constexpr size_t kMaxTables = 32;

struct Row {
  const Sighting* line;
  int64_t bytes = 0;
  double microseconds = 0;
  double algorithm_bandwidth = 0;
  std::optional<double> bus_bandwidth;
  int64_t wrong = 0;
};

struct Table {
  uint64_t begin = 0;  // Orders: the end of the table before, and of this one's last row.
  uint64_t end = 0;
  std::vector<Row> rows;
};

double figure(const std::string& text) {
  const double value = std::strtod(text.c_str(), nullptr);
  return std::isfinite(value) ? std::clamp(value, 0.0, 1e15) : 0;
}

Row read_row(const Sighting& line) {
  Row row{&line, line.integer("bytes").value_or(0), figure(line.value("time"))};
  const auto bytes = static_cast<double>(row.bytes);
  if (line.values.contains("result")) {
    // Releases of hccl_test disagree about what a GB is.
    row.algorithm_bandwidth = row.microseconds > 0 ? bytes / row.microseconds / 1e3 : 0;
    row.wrong = line.value("result") == "failed" ? 1 : 0;
    return row;
  }
  row.algorithm_bandwidth = figure(line.value("algbw"));
  row.bus_bandwidth = figure(line.value("busbw"));
  // The oldest releases give milliseconds. Their last column is a rounding error, which counts as 0.
  if (row.algorithm_bandwidth > 0 && bytes / row.algorithm_bandwidth / 1e3 > 100 * row.microseconds)
    row.microseconds *= 1e3;
  row.wrong = static_cast<int64_t>(std::max(figure(line.value("wrong")), figure(line.value("wrong2"))));
  return row;
}

// A row is printed in three pieces, between which mpirun repeats its tag and NCCL prints its own lines.
std::optional<Row> mend_row(const Sighting& line) {
  static const Regex intruder(
      R"((\[[\w.@-]+,\d+\] ?<std\w+>:|(\[[\d :-]+\] )?[A-Za-z][\w.-]*:\d+:\d+ \[\d+\] .*|NCCL version .*|(?m:^ *\d+: )))");
  std::string text = line.value("rest") + line.value("more");
  Placeholders unused;
  while (const auto found = intruder.capture(text, unused))
    text.replace(static_cast<size_t>(found->data() - text.data()), found->size(), " ");
  const Strings figures = split(text, " \t\r\n");
  const auto is_figure = [](const std::string& word) {
    return word == "N/A" || word.find_first_not_of("0123456789.e+-") == std::string::npos;
  };
  if (figures.size() < 8 || !std::all_of(figures.begin(), figures.begin() + 8, is_figure))
    return std::nullopt;
  Sighting whole = line;
  whole.values.insert({{"time", figures[0]},
                       {"algbw", figures[1]},
                       {"busbw", figures[2]},
                       {"wrong", figures[3]},
                       {"wrong2", figures[7]}});
  Row row = read_row(whole);
  row.line = &line;
  return row;
}

// A table ends where the sizes start over, or where a new run begins.
std::vector<Table> tables_in(const Evidence& evidence) {
  std::vector<Table> tables;
  const Lines starts = evidence.lines("table-start");
  for (const Sighting* line : evidence.lines("table-row")) {
    const std::optional<Row> read = line->values.contains("torn") ? mend_row(*line) : read_row(*line);
    if (!read) continue;
    const Row& row = *read;
    const uint64_t end = tables.empty() ? 0 : tables.back().end;
    if (tables.empty() || row.bytes < tables.back().rows.back().bytes ||
        any(starts, [&](auto* start) { return start->order > end && start->order < line->order; }))
      tables.push_back({.begin = end});
    tables.back().rows.push_back(row);
    tables.back().end = line->order;
  }
  return tables;
}

Lines lines_of(const Table& table, const Evidence& evidence, std::string_view name) {
  return filtered(evidence.lines(name),
                  [&](auto* line) { return line->order >= table.begin && line->order <= table.end; });
}

TableResult result_of(const Table& table, const Evidence& evidence) {
  const Row& last = table.rows.back();
  const auto said = [&](std::string_view sign, const std::string& field) {
    const Lines lines = lines_of(table, evidence, sign);
    return lines.empty() ? "unknown" : lines.back()->value(field);
  };
  const std::string network = said("network", "value");
  TableResult result{.engine = last.bus_bandwidth ? "nccl" : "hccl",
                     .collective = said("benchmark", "collective"),
                     .transport = network == "Socket"         ? "tcp"
                                  : network.starts_with("IB") ? "rdma"
                                                              : "unknown",
                     .ranks = first_by_value(lines_of(table, evidence, "place"), "rank").size(),
                     .bytes = last.bytes,
                     .microseconds = last.microseconds,
                     .algorithm_bandwidth = last.algorithm_bandwidth,
                     .bus_bandwidth = last.bus_bandwidth};
  if (result.ranks == 0)
    result.ranks = static_cast<size_t>(parse_integer(said("launch", "size")).value_or(0));
  for (const Row& row : table.rows) result.wrong = std::min(result.wrong + row.wrong, int64_t{1} << 60);
  return result;
}

// Where the log doesn't say what ran, the most that any collective has.
double bus_factor(const TableResult& result) {
  const auto ranks = static_cast<double>(result.ranks);
  const double share = result.ranks > 0 ? (ranks - 1) / ranks : 1;
  if (result.collective == "broadcast" || result.collective == "reduce") return 1;
  return result.collective == "all_reduce" || result.collective == "unknown" ? 2 * share : share;
}

void judge_values(const Table& table, const Lines& places, Suspects& suspects) {
  const Row* wrong = first(table.rows, [](const Row& row) { return row.wrong > 0; });
  if (wrong == nullptr) return;
  const bool one_node = first_by_value(places, "node").size() == 1;
  const bool consumer =
      one_node && (contains(places[0]->text, "GeForce") || contains(places[0]->text, "Radeon"));
  std::vector<Origin> blamed;
  if (one_node) blamed.push_back({places[0]->origin.node});
  suspects.push_back(
      {.cause = one_node ? "p2p-broken" : "unexplained",
       .confidence = consumer   ? Confidence::likely
                     : one_node ? Confidence::possible
                                : Confidence::observed,
       .precedence = one_node ? Precedence::cause : Precedence::echo,
       .says = fmt::format("The benchmark got wrong values, first at {}{}.", format_bytes(wrong->bytes),
                           one_node ? ", between the GPUs of one node" : ""),
       .lines = {wrong->line},
       .blamed = blamed,
       .rivals = {"gpu-fault"},
       .where = one_node ? "" : "values"});
}

// Returns why it couldn't be judged, or nothing.
std::string judge_speed(const Table& table, const TableResult& result, const Lines& places,
                        std::optional<double> gigabits, Suspects& suspects) {
  if (first_by_value(places, "node").size() == 1) return "it ran on one node";
  const bool spark = !places.empty() && contains(places[0]->text, "GB10");
  if (!gigabits && !spark) return "give --link-speed, such as 200G";
  const auto bandwidth = [&](const Row& row) {
    return row.bus_bandwidth.value_or(row.algorithm_bandwidth * bus_factor(result));
  };
  const Row* best = nullptr;
  for (const Row& row : table.rows) {
    if (row.bytes >= kSmallestJudgedBytes && (best == nullptr || bandwidth(row) > bandwidth(*best)))
      best = &row;
  }
  if (best == nullptr)
    return fmt::format("that needs a row of {} or more", format_bytes(kSmallestJudgedBytes));
  // The MTU is unknown, so the ceiling is that of the smallest.
  const double ceiling = payload_of(gigabits.value_or(kSparkGigabits), Framing::roce, 1500);
  const double share = bandwidth(*best) / ceiling;
  if (share >= kMinHealthyShare) return "";
  const bool one_rail =
      spark && gigabits.value_or(kSparkGigabits) == kSparkGigabits && share >= kMinShareOfOneRail;
  suspects.push_back(
      {.cause = one_rail ? "rdma-rail-unused" : "link-slow",
       .severity = Severity::warning,
       .confidence = gigabits && !one_rail ? Confidence::likely : Confidence::possible,
       .precedence = Precedence::echo,
       .says = fmt::format("The bus bandwidth is {} GB/s, {:.0f}% of the {} GB/s that {} can carry.{}",
                           format_figure(bandwidth(*best)), 100 * share, format_figure(ceiling),
                           format_bit_rate(gigabits.value_or(kSparkGigabits) * 1e9),
                           one_rail ? " One of a DGX Spark's two rails gives that." : ""),
       .lines = {best->line},
       .blamed = std::vector<Origin>{},
       .rivals = {"link-slow", "rdma-unused"}});
  return "";
}

bool ran_to_its_end(const Table& table, const Evidence& evidence, double most_bytes) {
  if (table.rows[0].bus_bandwidth) {
    return !evidence.has_all_of("table-end") ||
           any(evidence.lines("table-end"), [&](auto* line) { return line->order > table.end; });
  }
  // hccl_test prints no summary. It has ended if one more step would pass its largest size.
  const auto last = static_cast<double>(table.rows.back().bytes);
  const auto before =
      static_cast<double>(table.rows[table.rows.size() > 1 ? table.rows.size() - 2 : 0].bytes);
  return last >= most_bytes || last * last > most_bytes * before;
}

}  // namespace

bool judge_tables(const Evidence& evidence, std::optional<double> gigabits, Suspects& suspects,
                  Explanation& explanation) {
  const std::vector<Table> tables = tables_in(evidence);
  const auto leave_out = [&](const std::string& what, const std::string& why) {
    if (!why.empty() && !any(explanation.not_checked, [&](auto& gap) { return gap.why == why; }))
      explanation.not_checked.push_back({what, why});
  };
  for (const Table& table : tables) {
    const Lines places = lines_of(table, evidence, "place");
    const TableResult result = result_of(table, evidence);
    if (explanation.tables.size() < kMaxTables) explanation.tables.push_back(result);
    judge_values(table, places, suspects);
    leave_out("the benchmark's speed", judge_speed(table, result, places, gigabits, suspects));
  }
  if (tables.empty() && gigabits) leave_out("the speed", "the log holds no benchmark's table");
  if (!evidence.has_all_of("table-row")) leave_out("the later rows", "there are too many");

  const Lines starts = evidence.lines("table-start");
  if (tables.empty() || (!starts.empty() && starts.back()->order > tables.back().end)) return starts.empty();
  const bool whole =
      ran_to_its_end(tables.back(), evidence, starts.empty() ? 0 : figure(starts.back()->value("most")));
  if (!whole) leave_out("the rest of the benchmark", "its table stops before the end");
  return whole;
}

}  // namespace allclear::explain
