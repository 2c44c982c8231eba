#include "causes/known_frames.h"

#include "causes/toml.h"

namespace allclear {
namespace {

const std::vector<std::pair<const char*, const char*>> kFrameFiles = {
#include "frames.inc"
};

// The files are compiled in, so a mistake in them is a bug, and throws.
KnownFrame parse_frame(const toml::table& table) {
  const auto text = [&](const char* key, const char* fallback) {
    return table[key].value_or(std::string(fallback));
  };
  const bool is_of_kernel = table.contains("kernel");
  KnownFrame frame{.role = parse_name<FrameRole>(text("role", "")).value(),
                   .is_of_kernel = is_of_kernel,
                   .file = Regex(text("file", "")),
                   .function = Regex("^(?:" + text(is_of_kernel ? "kernel" : "function", ".*") + ")$")};
  for (const toml::node& sample : table.at("matches").ref<toml::array>())
    frame.matches.push_back(sample.ref<std::string>());
  return frame;
}

std::vector<KnownFrame> parse_frame_files() {
  std::vector<KnownFrame> frames;
  for (const auto& [name, content] : kFrameFiles) {
    const toml::table file = toml::parse(std::string_view(content));
    for (const toml::node& frame : file.at("frame").ref<toml::array>())
      frames.push_back(parse_frame(frame.ref<toml::table>()));
  }
  return frames;
}

}  // namespace

const std::vector<KnownFrame>& known_frames() {
  static const std::vector<KnownFrame> frames = parse_frame_files();
  return frames;
}

}  // namespace allclear
