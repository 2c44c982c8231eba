#include "node/survey/npus.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/isolated.h"
#include "base/lists.h"
#include "base/process.h"
#include "base/shared_library.h"
#include "node/devices/ascend/acl_api.h"
#include "node/survey/rank_table.h"

namespace allclear {
namespace {

constexpr double kNpuToolSeconds = 30;
constexpr const char* kAscend = "/usr/local/Ascend";

std::string find_tool(const char* name, const Environment& environment) {
  return find_program(name, fmt::format("{}:/usr/local/bin:/usr/local/sbin:{}/driver/tools",
                                        value_in(environment, "PATH"), kAscend));
}

std::string version_in(const std::string& pattern) {
  for (const std::string& path : glob_paths(pattern)) {
    for (const std::string& line : lines(read_file(path).value_or(""))) {
      if (lower(line).starts_with("version=")) return std::string(trim(after(line, "=")));
    }
  }
  return "";
}

// CANN has announced the end of the older name, libascendcl.so.
Result<std::string> ask_acl(const Environment& environment) {
  Strings directories =
      mapped(cann_directories(environment), [](const std::string& each) { return each + "/"; });
  directories.insert(directories.begin(), "");
  std::string problem = "there is no libacl_rt.so or libascendcl.so";
  for (const std::string& directory : directories) {
    for (const char* file : {"libacl_rt.so", "libascendcl.so"}) {
      const auto acl = SharedLibrary::open(directory + file);
      if (!acl && !SharedLibrary::is_absent(directory + file, acl.error())) problem = acl.error().message;
      if (!acl) continue;
      uint32_t count = 0;
      int code = acl->call(kAclInit, nullptr);
      if (code == 0) code = acl->call(kAclrtGetDeviceCount, &count);
      return encode(NpuSurvey{.runtime = acl->path(),
                              .visible = static_cast<int>(count),
                              .error = code == 0 ? "" : fmt::format("ACL error {}", code)});
    }
  }
  return Error{problem};
}

// Some of these need root. What the tool doesn't say stays unknown.
void ask_hccn_tool(const std::string& tool, std::vector<Npu>& chips) {
  constexpr std::array subjects = {"-link", "-tls", "-ip"};
  std::vector<Isolated> questions;
  for (const Npu& chip : chips) {
    for (const char* subject : subjects) {
      questions.push_back(
          Isolated::program({tool, "-i", std::to_string(chip.id), subject, "-g"}, kNpuToolSeconds));
    }
  }
  for (size_t i = 0; i < questions.size(); ++i) {
    const auto answer = questions[i].finish();
    const std::string text = answer.value_or(answer.error().message);
    Npu& chip = chips[i / subjects.size()];
    if (contains(text, "link status:")) chip.link_up = contains(text, "link status: UP");
    if (contains(text, "tls switch[")) chip.tls = contains(text, "tls switch[1]");
    if (contains(text, "no ip was preset")) chip.has_address = false;
    if (const Strings rest = words(after(text, "ipaddr:")); !rest.empty())
      chip.address = IpAddress::parse(rest[0]);
    if (chip.address) chip.has_address = true;
  }
}

using Cells = std::vector<Strings>;  // The words in each cell of a row of npu-smi's tables.

struct ListedChip {
  Npu npu;
  std::string card;
  std::string chip;  // On the card. Empty until its second row has been read.
};

int number_in(const std::string& word, int fallback) {
  return static_cast<int>(parse_integer(word).value_or(fallback));
}

// A chip has two rows. Where a card has two chips, the second row gives the physical id. The 950 has one chip
// on a card, its name in a cell of its own, and no number in the second row.
void add_chip_row(const Cells& cells, std::vector<ListedChip>& chips) {
  const std::string& first_word = cells[0][0];
  if (!chips.empty() && chips.back().chip.empty()) {
    chips.back().chip = first_word;
    if (cells[0].size() > 1) chips.back().npu.id = number_in(cells[0][1], chips.back().npu.id);
    return;
  }
  const int id = number_in(first_word, 0);
  if (cells[0].size() == 1 && !cells[2].empty()) {
    chips.push_back({{.id = id, .name = cells[1][0], .health = cells[2][0]}, first_word, "0"});
  } else {
    chips.push_back({{.id = id, .name = cells[0].back(), .health = cells[1][0]}, first_word, ""});
  }
}

// Card and chip, pid, name, memory. Newer drivers add the pid within a container.
void add_process_row(const Cells& cells, std::vector<ListedChip>& chips) {
  const std::string chip = cells[0].size() > 1 ? cells[0][1] : "0";
  ListedChip* holder =
      first(chips, [&](const ListedChip& each) { return each.card == cells[0][0] && each.chip == chip; });
  const auto pid = parse_integer(cells[1][0]);
  if (holder == nullptr || !pid) return;
  GpuProcess process{.pid = static_cast<int>(*pid)};
  const auto megabytes = parse_integer(cells.size() > 3 && !cells[3].empty() ? cells[3][0] : "");
  if (megabytes) process.bytes = (*megabytes & 0xFFFFFFFF) << 20;
  holder->npu.processes.push_back(process);
}

}  // namespace

Strings cann_directories(const Environment& environment) {
  Strings homes = split(value_in(environment, "ASCEND_HOME_PATH"), ":");
  append(homes, {fmt::format("{}/cann", kAscend), fmt::format("{}/ascend-toolkit/latest", kAscend)});
  return filtered(mapped(homes, [](const std::string& home) { return home + "/lib64"; }), is_directory);
}

std::vector<Npu> parse_npu_smi(std::string_view text) {
  std::vector<ListedChip> chips;
  bool in_processes = false;
  for (const std::string& line : lines(text)) {
    in_processes |= contains(line, "Process id");
    const Cells cells = mapped(split(trim(line), "|"), [](const std::string& cell) { return words(cell); });
    const bool is_data =
        cells.size() >= 3 && !cells[0].empty() && !cells[1].empty() && parse_integer(cells[0][0]);
    if (!is_data) continue;
    if (in_processes) {
      add_process_row(cells, chips);
    } else {
      add_chip_row(cells, chips);
    }
  }
  return mapped(chips, [](const ListedChip& each) { return each.npu; });
}

std::optional<NpuSurvey> survey_npus(const Environment& environment) {
  const std::string smi = find_tool("npu-smi", environment);
  const bool on_loaders_path =
      any(split(value_in(environment, "LD_LIBRARY_PATH"), ":"), [](const std::string& directory) {
        return exists(directory + "/libacl_rt.so") || exists(directory + "/libascendcl.so");
      });
  if (smi.empty() && !exists("/dev/davinci_manager") && !on_loaders_path) return std::nullopt;

  const auto answer = Isolated([&] { return ask_acl(environment); }, kNpuToolSeconds).finish();
  NpuSurvey survey = decode<NpuSurvey>(answer.value_or("")).value_or({.error = answer.error().message});
  const auto tables = Isolated::program({smi.empty() ? "npu-smi" : smi, "info"}, kNpuToolSeconds).finish();
  survey.chips = parse_npu_smi(tables.value_or(""));
  if (!tables) survey.tool_error = tables.error().message;
  if (const std::string tool = find_tool("hccn_tool", environment); !tool.empty())
    ask_hccn_tool(tool, survey.chips);

  survey.driver_version = version_in(fmt::format("{}/driver/version.info", kAscend));
  if (const Strings title = words(after(tables.value_or(""), "Version:"));
      survey.driver_version.empty() && !title.empty())
    survey.driver_version = title[0];
  survey.firmware_version = version_in(fmt::format("{}/firmware/version.info", kAscend));
  survey.cann_version = version_in(glob_escape(directory_of(directory_of(survey.runtime))) +
                                   "/*-linux/ascend_toolkit_install.info");
  if (const std::string path = value_in(environment, "RANK_TABLE_FILE"); !path.empty())
    survey.rank_table = read_rank_table(path);
  return survey;
}

void ping_from_npus(std::vector<NpuPing>& pings) {
  const std::string tool = find_tool("hccn_tool", current_environment());
  std::erase_if(pings, [](const NpuPing& ping) { return !ping.to.may_be_contacted(); });
  auto running = mapped(pings, [&](const NpuPing& ping) {
    return Isolated::program(
        {tool, "-i", std::to_string(ping.from), "-ping", "-g", "address", ping.to.text()}, kNpuToolSeconds);
  });
  for (size_t i = 0; i < pings.size(); ++i) {
    const auto answer = running[i].finish();
    const std::string text = answer.value_or(answer.error().message);
    if (contains(text, "packets transmitted")) pings[i].answered = !contains(text, " 0 received");
  }
}

}  // namespace allclear
