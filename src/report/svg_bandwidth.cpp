#include <cmath>

#include "base/lists.h"
#include "base/units.h"
#include "libraries/ceiling.h"
#include "libraries/engines.h"
#include "report/summary.h"
#include "report/svg.h"

namespace allclear {
namespace {

constexpr double kLeft = 56;
constexpr double kRight = 720;
constexpr double kTop = 28;
constexpr double kBottom = 260;
constexpr std::array kStyles = {"first", "second", "faint"};

// From the largest size down, with the mean time of the ranks.
std::vector<Measurement> curve_of(const Situation& situation, const Measurement& largest) {
  std::map<int64_t, double, std::greater<>> seconds;
  if (const CollectiveTrial* trial =
          find_collective(situation.snapshot, situation.fabric, largest.engine, true)) {
    for (const RankResult& rank : trial->ranks) {
      for (const SizeTiming& each : rank.report.value_or(RankReport{}).smaller_sizes)
        seconds[each.bytes] += each.seconds / largest.ranks;
    }
  }
  std::vector<Measurement> curve = {largest};
  for (const auto& [bytes, mean] : seconds) {
    curve.push_back(largest);
    curve.back().bytes = bytes;
    curve.back().seconds = mean;
  }
  std::erase_if(
      curve, [](const Measurement& each) { return each.bytes <= 0 || !std::isfinite(each.bus_bandwidth()); });
  return curve;
}

// 1, 2 or 5 times a power of ten.
double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (least <= factor * power) return factor * power;
  }
  return 10 * power;
}

}  // namespace

Drawing bandwidth_drawing(const Situation& situation) {
  std::vector<std::vector<Measurement>> curves;
  double highest = 0;
  int largest = 12;
  for (const Measurement& measured : situation.measurements) {
    if (measured.ranks < 2 || measured.device_buffers || curves.size() == kStyles.size()) continue;
    for (const Measurement& each : curves.emplace_back(curve_of(situation, measured))) {
      highest = std::max(highest, each.bus_bandwidth());
      largest = std::max(largest, static_cast<int>(std::ceil(std::log2(static_cast<double>(each.bytes)))));
    }
  }
  if (highest <= 0) return {};
  const Ceiling ceiling = find_ceiling(situation.snapshot, situation.fabric, situation.measurements[0]);
  highest = std::max(highest, ceiling.gigabytes.value_or(0));
  const double step = round_step(highest / 5);
  const int steps = static_cast<int>(std::min(highest * 1.02 / step, 10.0)) + 1;
  const auto x_of = [&](double power) { return kLeft + (kRight - kLeft) * (power - 10) / (largest - 10); };
  const auto y_of = [&](double gigabytes) { return kBottom - (kBottom - kTop) * gigabytes / (step * steps); };
  Canvas canvas;
  canvas.text({0, 12}, "bus bandwidth, GB/s", "faint");
  for (int i = 0; i <= steps; ++i) {
    canvas.line({{kLeft, y_of(i * step)}, {kRight, y_of(i * step)}});
    canvas.text({kLeft - 8, y_of(i * step) + 4}, fmt::format("{:g}", i * step), "faint", "end");
  }
  for (int power = 10; power <= std::min(largest, 62); power += 2)
    canvas.text({x_of(power), kBottom + 20}, format_bytes(int64_t{1} << power), "faint", "middle");
  if (ceiling.gigabytes) {
    canvas.line({{kLeft, y_of(*ceiling.gigabytes)}, {kRight, y_of(*ceiling.gigabytes)}}, "good");
    canvas.text({kLeft + 6, y_of(*ceiling.gigabytes) - 6},
                "ceiling, " + format_figure(*ceiling.gigabytes) + " GB/s", "good");
  }
  for (size_t i = 0; i < curves.size(); ++i) {
    std::vector<Canvas::Point> points;
    for (const Measurement& each : curves[i]) {
      points.push_back({x_of(std::log2(static_cast<double>(each.bytes))), y_of(each.bus_bandwidth())});
      canvas.dot(points.back(), kStyles[i], describe_measurement(each));
    }
    canvas.line(points, kStyles[i]);
    if (!points.empty())
      canvas.text({kRight + 20, kTop + 4 + 18 * static_cast<double>(i)}, curves[i][0].library, kStyles[i]);
  }
  return {canvas.svg({kRight + 200, kBottom + 28}),
          describe_ceiling(situation, situation.measurements[0]) +
              (situation.snapshot.request.curve ? "" : " Only a check with --html times the smaller sizes.")};
}

}  // namespace allclear
